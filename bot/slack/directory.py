"""What Slack knows of people, channels and groups."""

import asyncio
import math
import time
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, timedelta, timezone, tzinfo

import structlog
from async_lru import alru_cache

from bot.slack.client import Identity, Slack, SlackRefused, every
from bot.slack.ids import is_direct, is_group, is_workflow
from bot.slack.roster import PAGE_SIZE, Roster
from infra.knowledge.access.people import Account
from infra.knowledge.sources.connectors.slack.client import is_outsider
from infra.text import clean

log = structlog.get_logger()

CACHE_SECONDS = 60
CACHE_SIZE = 10_000
# Slack allows fifty lookups of channels a minute. Past so many, a recent one serves several posts,
# but only in a channel that has caused a good part of them.
BURST_LOOKUPS, _BUSY_CHANNEL_LOOKUPS = 20, 5
BURST_SECONDS = 5
SPARE_LOOKUPS = 10


@dataclass(frozen=True)
class Person:
    name: str
    outsider: bool
    """A guest, or someone from another company."""
    deactivated: bool = False
    human: bool = False
    """Slack knows them, and not as a bot."""
    title: str = ""
    zone: tzinfo = UTC
    locale: str = ""
    """The language of their Slack, as ko-KR."""
    team: str = ""
    account: Account | None = None
    """As mirrors know them."""


@dataclass(frozen=True)
class Channel:
    private: bool
    shared: bool
    """With another company."""
    name: str = ""
    size: int = 0


class Directory:
    """Answers are remembered for a minute, except `users_in`, on which decisions rest."""

    def __init__(self, slack: Slack, identity: Identity) -> None:
        self._slack = slack
        self._identity = identity
        self.person = alru_cache(CACHE_SIZE, ttl=CACHE_SECONDS)(self._person)
        self.channel = alru_cache(CACHE_SIZE, ttl=CACHE_SECONDS)(self._channel)
        self.roster = Roster(slack, identity)
        self._members_at = alru_cache(CACHE_SIZE, ttl=CACHE_SECONDS)(self._members)
        self._known_members_at = alru_cache(CACHE_SIZE, ttl=CACHE_SECONDS)(self._known_members)
        self._recent_users_in = alru_cache(CACHE_SIZE, ttl=CACHE_SECONDS)(self._users_in)
        self._refreshed: deque[tuple[float, str]] = deque(maxlen=BURST_LOOKUPS)
        self._spared = deque([-math.inf] * SPARE_LOOKUPS, maxlen=SPARE_LOOKUPS)

    def refresh(self, channel: str, *, sparingly: bool = False) -> None:
        """Have the next lookup of the channel ask Slack, since its readers may have changed."""
        now, recent = time.monotonic(), self._refreshed
        in_burst = len(recent) == BURST_LOOKUPS and now - recent[0][0] < CACHE_SECONDS
        own = [at for at, id in recent if id == channel]
        is_spared = len(own) >= _BUSY_CHANNEL_LOOKUPS and now - own[-1] < BURST_SECONDS
        if not is_direct(channel) and not (sparingly and in_burst and is_spared):
            recent.append((now, channel))
            self.channel.cache_invalidate(channel)

    def refresh_if_quiet(self, channel: str) -> None:
        """For a new question. If its channel has changed unseen, its answer is withheld later."""
        now = time.monotonic()
        if not is_direct(channel) and now - self._spared[0] > CACHE_SECONDS:
            self._spared.append(now)
            self.channel.cache_invalidate(channel)

    def note_joined(self, channel: str, user: str) -> None:
        """A guest who takes the place of someone who left does not change the channel's size."""
        if self.roster.outsiders_among([user]):
            self.channel.cache_invalidate(channel)
            self._members_at.cache_clear()
            self._known_members_at.cache_clear()

    async def _person(self, id: str) -> Person:
        if is_workflow(id):
            # The intake hears only those that the operator has listed.
            return Person("A workflow", outsider=False)
        try:
            user = (await self._slack.users_info(user=id, include_locale=True))["user"]
        except SlackRefused as refusal:
            if refusal.code in ("user_not_found", "user_not_visible"):
                return Person(id, outsider=True)
            raise
        self.roster.note(user)
        company = self._identity.team_id, self._identity.enterprise_id
        profile = user.get("profile") or {}
        offset = timedelta(seconds=user.get("tz_offset") or 0)
        name = profile.get("display_name") or user.get("real_name")
        return Person(
            clean(name or user.get("name") or id),
            outsider=is_outsider(user, *company),
            deactivated=bool(user.get("deleted")),
            human=not user.get("is_bot"),
            title=clean(profile.get("title") or ""),
            zone=timezone(offset, user.get("tz") or "UTC"),
            locale=user.get("locale") or "",
            team=user.get("team_id") or "",
            account=Account.of(user, *company),
        )

    async def with_email(self, email: str) -> str | None:
        """The id of the member who has it. None too in an app that may not read addresses."""
        try:
            user = (await self._slack.users_lookupByEmail(email=email))["user"]
        except SlackRefused:
            return None
        account = Account.of(user, self._identity.team_id, self._identity.enterprise_id)
        return account.id if account.email else None

    async def _channel(self, id: str) -> Channel:
        if is_direct(id):
            return Channel(private=True, shared=False)
        try:
            info = await self._slack.conversations_info(channel=id, include_num_members=True)
        except SlackRefused as refusal:
            if refusal.code == "channel_not_found":
                # It is gone, or closed to the bot. Assume what discloses least.
                return Channel(private=True, shared=True)
            raise
        channel = info["channel"]
        return Channel(
            private=bool(channel.get("is_private") or channel.get("is_mpim")),
            shared=bool(channel.get("is_ext_shared") or channel.get("is_pending_ext_shared")),
            name=clean(channel.get("name") or ""),
            size=channel.get("num_members") or 0,
        )

    async def members(self, channel: str) -> set[str]:
        """Listed again whenever their number has changed, which takes only one call to learn."""
        return await self._members_at(channel, (await self.channel(channel)).size)

    async def outsiders_in(self, channel: str) -> set[str]:
        members = await self._known_members_at(channel, (await self.channel(channel)).size)
        return self.roster.outsiders_among(members)

    async def _members(self, channel: str, size: int) -> set[str]:
        listing = {"channel": channel, "limit": PAGE_SIZE}
        return {*await every(self._slack, "conversations.members", "members", **listing)}

    async def _known_members(self, channel: str, size: int) -> set[str]:
        members = await self._members_at(channel, size)
        await self.roster.look_up_unlisted(members, self.person)
        return members

    async def users_in(self, ids: Iterable[str]) -> set[str]:
        """The users among `ids`, and the members of the groups among them."""
        return set().union(*await asyncio.gather(*map(self._users_in, ids)))

    async def recent_users_in(self, ids: Iterable[str]) -> set[str]:
        """Slack allows twenty such lookups a minute, so all but decisions share one a group."""
        return set().union(*await asyncio.gather(*map(self._recent_users_in, ids)))

    async def _users_in(self, id: str) -> list[str]:
        if not is_group(id):
            return [id]
        try:
            team = self._identity.team_id
            return [*(await self._slack.usergroups_users_list(usergroup=id, team_id=team))["users"]]
        except SlackRefused as refusal:
            # A deleted group, or a plan without groups, has no members.
            log.warning("group_unreadable", group=id, reason=refusal.code)
            return []

    async def conversations_of(self, user: str) -> set[str]:
        """The conversations that hold both this user and the bot."""
        types = "public_channel,private_channel,mpim,im"
        listed = await every(self._slack, "users.conversations", "channels", user=user, types=types)
        return {conversation["id"] for conversation in listed}
