"""A Slack channel's history, with each thread as a document."""

import asyncio
import re
import time
from collections.abc import AsyncGenerator
from datetime import UTC, datetime
from functools import partial

from infra.errors import VouchError
from infra.knowledge.sources.changes import Change, ChatThread, Event, Listing, Removed
from infra.knowledge.sources.connectors.api import Api, Denied, Json, finding_root
from infra.knowledge.sources.connectors.service import Service
from infra.knowledge.sources.connectors.slack.client import listed, open_api
from infra.knowledge.sources.connectors.slack.transcript import Transcriber
from infra.knowledge.sources.location import web_address
from infra.knowledge.sources.rights import ANYONE, Group, Items, in_channel, members_of, slack_user
from infra.knowledge.sources.types import SourceGone
from infra.knowledge.types import EVERYONE, Audience
from infra.readers.document import Unreadable
from infra.text import clean
from infra.text.catalogue import mark

# An edit to a reply shows nowhere in the history. If its event was missed, this finds it.
REREAD_SECONDS = 7 * 86_400
# By host, the seconds between two threads of a sync. Slack hands over some fifty threads a minute,
# and a question in a thread needs one of them.
PAUSES = {"slack.com": 3.0}
_NOT_THERE = mark(
    "Vouch is not in that channel, or it is archived or gone. Use /invite @Vouch there."
)


def spell(address: str) -> str:
    if not re.fullmatch(r"[CG][A-Z0-9_]+", address):
        raise VouchError("Write a channel as slack:C012ABCDE. Direct messages cannot be a source.")
    return address


async def changes(listing: Listing) -> AsyncGenerator[Event]:
    async with open_api(listing.settings, listing.guard) as api:
        channel = Channel(api, listing, await _info(api, listing), await api.json("auth.test"))
        for id in listing.only:
            thread = await channel.thread(id.partition(":")[2])
            counts = thread and await channel.counts(thread)
            yield channel.change(thread[0], thread) if counts else Removed(id)
        if not listing.only:
            history = listed(api, "conversations.history", "messages", channel=listing.location)
            async for root in history:
                if root.get("thread_ts", root["ts"]) == root["ts"] and await channel.may_count(
                    root
                ):
                    yield channel.change(root, None if root.get("reply_count") else [root])


async def rights(listing: Listing) -> AsyncGenerator[Items | Group]:
    """A private channel's messages are for itself, and for its members in direct messages."""
    id = listing.location
    async with open_api(listing.settings, listing.guard) as api:
        info = await _info(api, listing)
        if info.get("is_private") is False:
            yield Items({id: frozenset([frozenset([in_channel(id), ANYONE])])})
            return
        yield Items({id: frozenset([frozenset([in_channel(id), members_of(id)])])})
        listing_members = listed(api, "conversations.members", "members", channel=id)
        members = frozenset([slack_user(member) async for member in listing_members])
        # A private channel's name may be a secret from an admin.
        yield Group(members_of(id), f"slack:{id}", members)


async def _info(api: Api, listing: Listing) -> Json:
    with finding_root(_NOT_THERE):
        info: Json = (await api.json("conversations.info", {"channel": listing.location}))[
            "channel"
        ]
    if info.get("is_archived") or info.get("is_mpim") or not info.get("is_member"):
        raise SourceGone(_NOT_THERE)
    return info


class Channel:
    def __init__(self, api: Api, listing: Listing, info: Json, me: Json) -> None:
        self._api = api
        self._id = listing.location
        self._erased = listing.erased
        self._name = f"#{clean(info['name'])}"
        is_open = info.get("is_private") is False
        self._audience = EVERYONE if is_open else Audience(channels=(self._id,))
        self._pause = PAUSES.get(web_address(listing.settings.slack_api_url).host or "", 0)
        self._me = me
        self._transcriber = Transcriber(api, self._id, me, listing.erased)

    async def thread(self, ts: str) -> list[Json]:
        """Oldest first. Slack repeats the parent on each page."""
        replies = listed(self._api, "conversations.replies", "messages", channel=self._id, ts=ts)
        try:
            found = {message["ts"]: message async for message in replies}
        except Denied:
            return []
        return sorted(found.values(), key=lambda message: float(message["ts"]))

    async def may_count(self, root: Json) -> bool:
        """From its first message alone, since a thread costs a request."""
        if not root.get("reply_count") or f"{self._id}:{root['ts']}" in self._erased:
            return await self.counts([root])
        return root.get("reply_users") != [self._me["user_id"]]

    async def counts(self, thread: list[Json]) -> bool:
        is_erased = f"{self._id}:{thread[0]['ts']}" in self._erased
        return not is_erased and await self._transcriber.has_a_colleagues_words(thread)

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
        if not (thread and await self.counts(thread)):
            raise Unreadable(mark("no colleague has said anything in it, except to Vouch"))
        return await self._transcriber.transcript(f"Chat in {self._name}", thread)


def _time(ts: str) -> datetime:
    return datetime.fromtimestamp(float(ts), UTC)


SERVICE = Service(
    "Slack",
    changes,
    spell,
    self_hosted=False,
    rights=rights,
    matches_by_email=False,
    knows_audience=True,
    caveat=mark(
        "Vouch now stores what people write in that channel, so tell them. "
        "A private channel's messages reach only those who are in it."
    ),
)
