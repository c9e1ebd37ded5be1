"""Which of many people are outsiders. One listing of the workspace serves every channel."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable, Collection, Mapping
from typing import Any

from bot.slack.client import Identity, Slack, SlackBusy
from infra.knowledge.sources.connectors.slack.client import is_outsider

PAGE_SIZE = 1_000
# Slack allows twenty pages a minute, to all processes together.
SECONDS_PER_PAGE = 60
# A long listing goes on in the background, while the last one serves for up to an hour.
PATIENCE_SECONDS = 2
OLDEST_SECONDS = 3_600
# People whom the listing lacks cost a call each, of a hundred a minute.
MOST_LOOKUPS = 20


class Roster:
    def __init__(self, slack: Slack, identity: Identity) -> None:
        self._slack = slack
        self._identity = identity
        self._harmless: dict[str, bool] = {}
        """By id, whether they are a member or can no longer sign in."""
        self._listed_at = self._due_at = -math.inf
        self._listing: asyncio.Task[None] | None = None

    def note(self, user: Mapping[str, Any]) -> None:
        """Take in what Slack has just said of someone."""
        is_gone, me = bool(user.get("deleted")), self._identity
        self._harmless[user["id"]] = is_gone or not is_outsider(user, me.team_id, me.enterprise_id)

    async def look_up_unlisted(
        self, ids: Collection[str], look_up: Callable[[str], Awaitable[object]]
    ) -> None:
        """Those who joined since the listing, or belong to another of the company's workspaces."""
        await self._keep_fresh()
        unlisted = [id for id in ids if id not in self._harmless]
        await asyncio.gather(*map(look_up, unlisted[:MOST_LOOKUPS]))

    def outsiders_among(self, ids: Collection[str]) -> set[str]:
        """Whoever is not known counts as one."""
        return {id for id in ids if not self._harmless.get(id)}

    async def _keep_fresh(self) -> None:
        if time.monotonic() < self._due_at:
            return
        if not self._listing or self._listing.done():
            self._listing = asyncio.create_task(self._list())
            # Nobody may be waiting by the time that it fails. The next caller tries again.
            self._listing.add_done_callback(lambda task: task.cancelled() or task.exception())
        listing = self._listing
        await asyncio.wait([listing], timeout=PATIENCE_SECONDS)
        if time.monotonic() - self._listed_at > OLDEST_SECONDS:
            raise (listing.done() and listing.exception()) or SlackBusy(PATIENCE_SECONDS)

    async def _list(self) -> None:
        cursor, pages = None, 0
        while cursor or not pages:
            try:
                page = await self._slack.users_list(
                    team_id=self._identity.team_id, limit=PAGE_SIZE, cursor=cursor
                )
            except SlackBusy as busy:
                await asyncio.sleep(busy.retry_after)
                continue
            for user in page["members"]:
                self.note(user)
            metadata: dict[str, str] = page.get("response_metadata") or {}
            cursor, pages = metadata.get("next_cursor"), pages + 1
        self._listed_at = time.monotonic()
        self._due_at = self._listed_at + min(pages * SECONDS_PER_PAGE, OLDEST_SECONDS / 2)
