"""A Slack channel's history, with each thread as a document."""

import asyncio
import json
import re
import time
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial

import aiohttp

from infra.errors import VouchError
from infra.knowledge.sources.changes import Change, ChatThread, Event, Listing, Removed
from infra.knowledge.sources.connectors.api import Api, Denied, Json, finding_root
from infra.knowledge.sources.connectors.service import Service
from infra.knowledge.sources.location import web_address
from infra.knowledge.sources.types import SourceGone, SourceUnavailable
from infra.knowledge.types import EVERYONE, Audience
from infra.readers.document import Section, Unreadable
from infra.text import clean, looks_like_a_question
from infra.text.catalogue import mark
from infra.text.mrkdwn import as_typed, references

_FROM_PEOPLE = (None, "file_share", "thread_broadcast")
_SLACKBOT = "USLACKBOT"
# An edit to a reply shows nowhere in the history. If its event was missed, this finds it.
REREAD_SECONDS = 7 * 86_400
# By host, the seconds between two threads of a sync. Slack hands over some fifty threads a minute,
# and a question in a thread needs one of them.
PAUSES = {"slack.com": 3.0}
_STATUSES = {
    401: "invalid_auth not_authed token_expired token_revoked account_inactive missing_scope",
    404: "channel_not_found not_in_channel thread_not_found user_not_found user_not_visible",
    429: "ratelimited",
    500: "internal_error fatal_error service_unavailable request_timeout",
}
_NOT_THERE = mark(
    "Vouch is not in that channel, or it is archived or gone. Use /invite @Vouch there."
)


def spell(address: str) -> str:
    if not re.fullmatch(r"[CG][A-Z0-9_]+", address):
        raise VouchError("Write a channel as slack:C012ABCDE. Direct messages cannot be a source.")
    return address


async def changes(listing: Listing) -> AsyncGenerator[Event]:
    settings = listing.settings
    if not settings.slack_bot_token:
        raise SourceUnavailable("Set SLACK_BOT_TOKEN, from the app's OAuth & Permissions page.")
    bearer = f"Bearer {settings.slack_bot_token.get_secret_value()}"
    async with Api(
        settings.slack_api_url, bearer, listing.guard, variable="SLACK_BOT_TOKEN", meaning=_meaning
    ) as api:
        with finding_root(_NOT_THERE):
            info = (await api.json("conversations.info", {"channel": listing.location}))["channel"]
        if info.get("is_archived") or info.get("is_mpim") or not info.get("is_member"):
            raise SourceGone(_NOT_THERE)
        channel = Channel(api, listing, info, await api.json("auth.test"))
        for id in listing.only:
            thread = await channel.thread(id.partition(":")[2])
            is_evidence = thread and channel.evidence(thread)
            yield channel.change(thread[0], thread) if is_evidence else Removed(id)
        if not listing.only:
            async for root in channel.messages("conversations.history"):
                is_root = root.get("thread_ts", root["ts"]) == root["ts"]
                if is_root and channel.may_hold_evidence(root):
                    yield channel.change(root, None if root.get("reply_count") else [root])


class Channel:
    def __init__(self, api: Api, listing: Listing, info: Json, me: Json) -> None:
        self._api = api
        self._id = listing.location
        self._erased = listing.erased
        self._name = f"#{clean(info['name'])}"
        is_public = info.get("is_private") is False
        self._audience = EVERYONE if is_public else Audience(channels=(self._id,))
        self._pause = PAUSES.get(web_address(listing.settings.slack_api_url).host or "", 0)
        self._me = me
        self._names: dict[str, str] = {}

    async def messages(self, method: str, **query: str) -> AsyncIterator[Json]:
        async for page in self._api.pages(
            method, {"channel": self._id, "limit": 999, **query}, _on
        ):
            for message in page["messages"]:
                yield message

    async def thread(self, ts: str) -> list[Json]:
        """Oldest first. Slack repeats the parent on each page."""
        try:
            found = {m["ts"]: m async for m in self.messages("conversations.replies", ts=ts)}
        except Denied:
            return []
        return sorted(found.values(), key=lambda message: float(message["ts"]))

    def may_hold_evidence(self, root: Json) -> bool:
        """A question with replies by Vouch and its asker alone is not worth a request."""
        is_erased = f"{self._id}:{root['ts']}" in self._erased
        asking = {self._me["user_id"], self._is_a_persons(root) and root["user"]}
        others = {*(root.get("reply_users") or ["unknown"])} - asking
        return not is_erased and bool((root.get("reply_count") and others) or self.evidence([root]))

    def evidence(self, thread: list[Json]) -> list[Json]:
        """What people have stated, with the questions that led to it."""
        if f"{self._id}:{thread[0]['ts']}" in self._erased:
            return []
        said = [message for message in thread if self._is_a_persons(message)]
        asker = said[0]["user"] if said and self._asks(said[0], opens=True) else None
        while said and self._asks(said[-1]):
            said.pop()
        return said if any(m["user"] != asker and not self._asks(m) for m in said) else []

    def change(self, root: Json, thread: list[Json] | None) -> Change:
        ts, replies = root["ts"], root.get("reply_count")
        # Each thread has its own moment in the week, so that they do not all fall due at once.
        week = replies and (time.time() - float(ts)) // REREAD_SECONDS
        return Change(
            id=f"{self._id}:{ts}",
            name=f"thread of {_time(ts):%Y-%m-%d %H:%M:%S} UTC",
            content=partial(self._document, ts, thread),
            version=f"{root.get('edited')} {replies} {root.get('latest_reply')} {week}",
            date=_time(root.get("latest_reply") or ts).date(),
            link=f"{self._me['url'].rstrip('/')}/archives/{self._id}/p{ts.replace('.', '')}",
            audience=self._audience,
        )

    async def _document(self, ts: str, thread: list[Json] | None) -> ChatThread:
        if not thread:
            await asyncio.sleep(self._pause)
            thread = await self.thread(ts)
        if not (said := thread and self.evidence(thread)):
            raise Unreadable("no person has stated anything in it")
        lines = []
        for message in said:
            text = message["text"]
            for user in (id for id in references(text) if id[0] in "UW"):
                text = text.replace(f"<@{user}>", f"@{await self._name_of(user)}")
            lines.append(f"{await self._name_of(message['user'])}: {clean(as_typed(text))}")
        authors = {message["user"]: float(message["ts"]) for message in reversed(said)}
        return ChatThread(
            f"Chat in {self._name}", [Section((), "\n\n".join(lines))], authors=authors
        )

    def _is_a_persons(self, message: Json) -> bool:
        user = message.get("user")
        return (
            user not in (None, _SLACKBOT, self._me["user_id"])
            and not message.get("bot_id")
            and message.get("subtype") in _FROM_PEOPLE
            and bool(message.get("text", "").strip())
            and float(message["ts"]) > self._erased.get(user or "", 0)
        )

    def _asks(self, message: Json, *, opens: bool = False) -> bool:
        """A reply such as "run make deploy" has a request's form, but is an answer."""
        # An address may hold a question mark, and an emoji may follow one.
        text = re.sub(r"<[^>]*>|:[\w+-]+:", "", message["text"]).strip()
        if f"<@{self._me['user_id']}" in message["text"] or text.endswith(("?", "？")):
            return True
        is_statement = text.endswith((".", "!")) and not re.search("[?？]", text)
        return opens and not is_statement and looks_like_a_question(text.replace("```", ""))

    async def _name_of(self, id: str) -> str:
        if id not in self._names:
            user = {}
            with suppress(Denied):
                user = (await self._api.json("users.info", {"user": id}))["user"]
            name = user.get("profile", {}).get("display_name") or user.get("real_name")
            self._names[id] = clean(name or id)
        return self._names[id]


def _on(page: Json, query: Json) -> Json | None:
    cursor = (page.get("response_metadata") or {}).get("next_cursor")
    if page.get("has_more") and not cursor:
        raise SourceUnavailable("Slack cut the listing short. The next sync tries again.")
    return {"cursor": cursor} if cursor else None


def _meaning(response: aiohttp.ClientResponse, body: bytes) -> int:
    """Slack refuses with status 200, and a word for the cause."""
    if response.status != 200 or response.content_type != "application/json":
        # A 404 here speaks of the method or of a proxy, and not of the channel.
        return 400 if response.status in (403, 404) else response.status
    reply = json.loads(body)
    causes = (status for status, words in _STATUSES.items() if reply.get("error") in words.split())
    return 200 if reply.get("ok") else next(causes, 400)


def _time(ts: str) -> datetime:
    return datetime.fromtimestamp(float(ts), UTC)


SERVICE = Service(
    "Slack",
    changes,
    spell,
    self_hosted=False,
    caveat=mark(
        "Vouch now stores what people write in that channel, so tell them. "
        "A private channel's messages are used only in that channel."
    ),
)
