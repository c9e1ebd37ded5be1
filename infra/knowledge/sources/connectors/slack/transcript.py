"""A thread as a document: all that colleagues said in it, and a mark for whatever else.

No message is judged by its words. A reply that ends in a question may hold the correction.
"""

from collections.abc import Mapping
from contextlib import suppress
from itertools import pairwise
from typing import Literal

from infra.knowledge.sources.changes import ChatThread
from infra.knowledge.sources.connectors.api import Api, Denied, Json
from infra.knowledge.sources.connectors.slack.client import is_of_company
from infra.readers.document import Section
from infra.readers.outline import left_out
from infra.readers.tables import pipe_table
from infra.text import clean
from infra.text.mrkdwn import references
from infra.text.slack_messages import shared_in, tables_in, text_of

Speaker = Literal["colleague", "guest", "outsider", "app", "vouch", "nobody"]

_SAID = (None, "file_share", "thread_broadcast", "me_message", "bot_message")
_SLACKBOT = "USLACKBOT"
_LABELS = {"guest": " (a guest)", "outsider": " (from another company)", "app": " (an app)"}
_GAPS = {
    "outsider": "a message from another company",
    "app": "an app's message",
    # It may quote documents that this source's audience may not see.
    "vouch": "Vouch's reply",
    "nobody": "a message that is gone",
}


class Transcriber:
    def __init__(self, api: Api, channel: str, me: Json, erased: Mapping[str, float]) -> None:
        self._api = api
        self._me = me
        self._erased = erased
        self._users: dict[str, Json] = {}
        self._may_quote = {channel: True}

    async def has_a_colleagues_words(self, thread: list[Json]) -> bool:
        """What Vouch was asked is no evidence, or each question would find itself."""
        me = self._me["user_id"]
        for message, following in pairwise([*thread, {}]):
            is_to_vouch = f"<@{me}" in message.get("text", "") or following.get("user") == me
            if not is_to_vouch and await self._speaker(message) in ("colleague", "guest"):
                return True
        return False

    async def transcript(self, title: str, thread: list[Json]) -> ChatThread:
        """An app's or an outsider's first message stays, under its label: replies refer to it."""
        paragraphs: list[str] = []
        authors: dict[str, float] = {}
        for message in thread:
            speaker = await self._speaker(message, look_up=True)
            opens = message is thread[0] and speaker in _LABELS
            if speaker in _GAPS and not opens:
                if paragraphs[-1:] != [gap := left_out(_GAPS[speaker])]:
                    paragraphs.append(gap)
                continue
            paragraphs.append(await self._said(message, speaker, authors))
            for each in shared_in(message):
                paragraphs.append(await self._forwarded({**each}, authors))
        if len(thread) == 1:
            paragraphs.append("(No replies.)")
        sections = [Section((), clean("\n\n".join(paragraphs)))]
        return ChatThread(title, sections, authors=authors)

    async def _said(self, message: Json, speaker: Speaker, authors: dict[str, float]) -> str:
        name, text = message.get("username") or "", text_of(message)
        if user := message.get("user"):
            name, at = await self._name_of(user), float(message["ts"])
            authors[user] = min(at, authors.get(user, at))
        for id in references(message.get("text") or ""):
            if id[0] in "UW":
                text = text.replace(f"@{id}", f"@{await self._name_of(id)}")
        files = [
            left_out(f"the file {each.get('name', '')}") for each in message.get("files") or ()
        ]
        tables = map(pipe_table, tables_in(message))
        return "\n\n".join([f"{name}{_LABELS.get(speaker, '')}: {text}", *tables, *files])

    async def _forwarded(self, forward: Json, authors: dict[str, float]) -> str:
        message = forward | {"user": forward.get("author_id"), "ts": forward.get("ts") or "0"}
        if await self._is_public(forward.get("channel_id") or ""):
            speaker = await self._speaker(message, look_up=True)
            if speaker in ("colleague", "guest", "app"):
                message["username"] = forward.get("author_name")
                return f"Forwarded from {await self._said(message, speaker, authors)}"
        return left_out("a forwarded message")

    async def _speaker(self, message: Json, *, look_up: bool = False) -> Speaker:
        """Most messages show by themselves that they are not an app's or an outsider's."""
        id = message.get("user") or ""
        is_empty = not any(map(message.get, ("text", "blocks", "attachments", "files")))
        is_erased = id in self._erased and float(message["ts"]) <= self._erased[id]
        if is_empty or is_erased or message.get("subtype") not in _SAID:
            return "nobody"
        if id == self._me["user_id"]:
            return "vouch"
        if not id or id == _SLACKBOT:
            return "app"
        team = message.get("user_team") or message.get("team")
        if team == self._me["team_id"] and not (look_up or message.get("bot_id")):
            return "colleague"
        user = await self._user(id)
        if user.get("is_bot"):
            return "app"
        if not is_of_company(user, self._me["team_id"], self._me.get("enterprise_id")):
            return "outsider"
        return "guest" if user.get("is_restricted") else "colleague"

    async def _name_of(self, id: str) -> str:
        user = await self._user(id)
        return str(user.get("profile", {}).get("display_name") or user.get("real_name") or id)

    async def _user(self, id: str) -> Json:
        if id not in self._users:
            user = {}
            with suppress(Denied):
                user = (await self._api.json("users.info", {"user": id}))["user"]
            self._users[id] = user
        return self._users[id]

    async def _is_public(self, channel: str) -> bool:
        """A link to a private message may unfurl for Vouch, and not for the channel's readers."""
        if channel not in self._may_quote:
            info = {}
            with suppress(Denied):
                if channel:
                    info = (await self._api.json("conversations.info", {"channel": channel}))[
                        "channel"
                    ]
            self._may_quote[channel] = info.get("is_private") is False
        return self._may_quote[channel]
