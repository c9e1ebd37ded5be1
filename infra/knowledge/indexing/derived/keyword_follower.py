"""Keeps this machine's keyword index in step with the log. A repair only reads the log again."""

import asyncio

import structlog

from infra.knowledge.indexing.derived.keyword_index import (
    KeywordIndex,
    KeywordsUnavailable,
    KeywordWriter,
)
from infra.knowledge.indexing.throttle import Throttle
from infra.knowledge.store import log as change_log
from infra.postgres.database import Queries

log = structlog.get_logger()

# Terms are made in Python, where a question would have to share the interpreter with a large batch.
_BATCH = 100
_PER_COMMIT = 20_000
_WAIT_SECONDS = 0.05


class KeywordFollower:
    def __init__(self, index: KeywordIndex, throttle: Throttle) -> None:
        self.index = index
        self._throttle = throttle

    async def position(self) -> int:
        return (await asyncio.to_thread(self.index.snapshot)).bookmark.position

    async def catch_up(self, db: Queries, *, wait: bool, anew: bool = False) -> None:
        """Apply the log as it is now. If another is doing so, `wait` for it or leave it to them."""
        try:
            await self._catch_up(db, wait=wait, anew=anew)
        except KeywordsUnavailable:
            if not (await asyncio.to_thread(self.index.verified)).is_damaged:
                raise
            await self._catch_up(db, wait=wait, anew=True)

    async def _catch_up(self, db: Queries, *, wait: bool, anew: bool) -> None:
        head = await change_log.head(db)
        while anew or await self.position() < head:
            if writer := await asyncio.to_thread(self.index.writer):
                try:
                    await self._apply(db, writer, anew=anew)
                finally:
                    await asyncio.to_thread(writer.close)
                # Opens the new commit, so that no search has to.
                await self.position()
            if writer or not wait:
                return
            await asyncio.sleep(_WAIT_SECONDS)

    async def repair(self, db: Queries) -> None:
        """Build it again if it is damaged, holds erased words, or is not what the log says."""
        snapshot = await asyncio.to_thread(self.index.verified)
        at = snapshot.bookmark
        if snapshot.is_damaged or (
            at.position
            and (
                at.position > await change_log.head(db)
                or await change_log.size_at(db, at.position) not in (None, snapshot.size())
                or await change_log.is_purge_due(db, at.begun, at.begun_at)
            )
        ):
            log.warning("keywords_rebuilding", is_damaged=snapshot.is_damaged)
            await self.catch_up(db, wait=False, anew=True)

    async def _apply(self, db: Queries, writer: KeywordWriter, *, anew: bool) -> None:
        head = await change_log.head(db)
        # An index that is being replaced serves better than a part of the new one.
        is_replacing = anew and writer.bookmark.position > 0
        if anew or not writer.bookmark.position:
            writer.start_over(head)
        pending = 0
        while writer.bookmark.position < head:
            await self._throttle.give_way()
            entries = await change_log.entries_after(db, writer.bookmark.position, _BATCH)
            applying = asyncio.ensure_future(asyncio.to_thread(writer.apply, entries))
            try:
                await asyncio.shield(applying)
            finally:
                # Even when cancelled: the writer cannot be closed while its thread uses it.
                await applying
            pending += len(entries)
            if pending >= _PER_COMMIT and not is_replacing:
                await asyncio.to_thread(writer.commit)
                pending = 0
        await asyncio.to_thread(writer.commit)
