"""All that writes: syncs into Postgres, and the two followers of its log."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from functools import partial

import structlog

from infra import readers
from infra.config.settings import Settings
from infra.knowledge.embedding.embedders import Embedder
from infra.knowledge.indexing.derived.chroma import ChromaServer, ChromaUnavailable
from infra.knowledge.indexing.derived.keyword_follower import KeywordFollower
from infra.knowledge.indexing.derived.keyword_index import (
    KeywordIndex,
    KeywordsUnavailable,
    require_sound,
)
from infra.knowledge.indexing.derived.vector_follower import VectorFollower
from infra.knowledge.indexing.derived.vector_index import VectorIndex
from infra.knowledge.indexing.sync import Indexer, Sync
from infra.knowledge.indexing.throttle import Throttle
from infra.knowledge.report import OnProgress, Report, SyncProgress, timed, unwatched
from infra.knowledge.sources import source_store
from infra.knowledge.sources.connectors import connector_of
from infra.knowledge.sources.source_store import Source
from infra.knowledge.sources.syncs import share_progress
from infra.knowledge.store import log as change_log
from infra.knowledge.store import state
from infra.postgres.database import Database
from infra.retry import is_cancelled, rest

log = structlog.get_logger()

_FOLLOW_SECONDS = 1
_AFTER_FAILURE_SECONDS = 10
# How long a partial loss in a derived index can go unnoticed.
_REPAIR_SECONDS = 60
# A small index is whole again within this, and a start waits no longer for a large one.
_SETTLE_SECONDS = 3
_SHARE_PROGRESS_SECONDS = 1
_ANALYZE_PASSAGES = 1_000


class Index:
    def __init__(
        self,
        id: str,
        settings: Settings,
        db: Database,
        chroma: ChromaServer,
        embedder: Embedder,
        throttle: Throttle,
    ) -> None:
        self.id = id
        self.keywords = KeywordFollower(KeywordIndex(settings.data_dir, id), throttle)
        self.vectors = VectorFollower(VectorIndex(chroma, id, embedder.name), embedder, throttle)
        self._settings = settings
        self._db = db
        self._embedder = embedder
        self._throttle = throttle
        self._losses = 0
        self._failures: dict[object, Exception] = {}
        self._first_rounds = asyncio.Event(), asyncio.Event()

    async def sync(
        self,
        sources: Sequence[Source],
        progress: OnProgress,
        *,
        repair: bool = False,
        only: Sequence[str] = (),
    ) -> Report:
        """`only` names the documents that a source has said are changed, and spares the rest."""
        started, progress = time.monotonic(), timed(progress)
        await source_store.follow_links(self._db)
        async with readers.Reader(is_patient=True) as reader, self._following(progress) as follow:
            # Restricted ones first: where they turn out to lie narrows the others' documents.
            syncs = {
                source.id: await self._sync(source, reader, follow, progress, only)
                for source in sorted(sources, key=lambda source: source.channels is None)
            }
        embedded = sum(sync.embedded for sync in syncs.values())
        if embedded >= _ANALYZE_PASSAGES:
            await self._db.execute(
                "ANALYZE knowledge_documents, knowledge_passages, knowledge_vectors, knowledge_log"
            )
        embedded += await self.catch_up(progress, repair=repair)
        version = (await state.index_state(self._db)).version
        log.info("reindexed", version=version, embedded=embedded)
        return Report(
            version=version,
            sources=[syncs[source.id].report for source in sources],
            embedded=embedded,
            seconds=time.monotonic() - started,
        )

    async def catch_up(self, progress: OnProgress = unwatched, *, repair: bool = False) -> int:
        """Bring both derived indexes up to the log, and count the passages embedded for it."""
        await self.keywords.catch_up(self._db, wait=True)
        embedded = await self.vectors.catch_up(self._db, wait=True, progress=progress)
        if repair:
            await self.keywords.repair(self._db)
            await self.vectors.repair(self._db, progress)
        return embedded

    async def keep_up(self) -> None:
        """Follow the log until cancelled. Neither index waits for the other."""
        first, second = self._first_rounds
        async with asyncio.TaskGroup() as followers:
            followers.create_task(self._keep_up(self.keywords, first))
            followers.create_task(self._keep_up(self.vectors, second))

    async def settle(self) -> None:
        """Give `keep_up` a moment for its first round."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_SETTLE_SECONDS):
                for first_round in self._first_rounds:
                    await first_round.wait()

    def suspect_loss(self) -> None:
        """Have the derived indexes checked at the next round."""
        self._losses += 1

    async def check(self) -> None:
        """Raise what is wrong with this machine's keywords, or what has stopped a follower."""
        await asyncio.to_thread(lambda: require_sound(self.keywords.index.snapshot()))
        for failure in self._failures.values():
            raise failure.with_traceback(None)

    async def behind(self) -> tuple[int, int]:
        """How many changes the keyword index, and Chroma, have yet to take in."""
        return (
            await change_log.count_after(self._db, await self.keywords.position()),
            await change_log.count_after(self._db, await self.vectors.position(self._db)),
        )

    async def _keep_up(
        self, follower: KeywordFollower | VectorFollower, first_round: asyncio.Event
    ) -> None:
        repair_at, losses, may_replace = 0.0, 0, False
        while not is_cancelled():
            pause = _FOLLOW_SECONDS
            try:
                await follower.catch_up(self._db, wait=False)
                if time.monotonic() >= repair_at or losses != self._losses:
                    repair_at, losses = time.monotonic() + _REPAIR_SECONDS, self._losses
                    await follower.repair(self._db)
                    may_replace = follower is self.vectors
                self._failures.pop(follower, None)
                first_round.set()
                may_replace = may_replace and await self.vectors.replace(self._db)
            except Exception as error:
                log.error("index_not_following", exc_info=error)
                if isinstance(error, ChromaUnavailable | KeywordsUnavailable):
                    self._failures[follower] = error
                pause = _AFTER_FAILURE_SECONDS
            first_round.set()
            await rest(pause)

    @asynccontextmanager
    async def _following(self, progress: OnProgress) -> AsyncIterator[Callable[[], None]]:
        """Gives a function that sets the idle followers going, while a sync reads on."""
        tasks: dict[object, asyncio.Task[int | None]] = {}
        has_read = False

        async def show(now: SyncProgress) -> None:
            if has_read:
                await progress(now)

        def follow() -> None:
            for start in starts:
                if task := tasks.get(start):
                    if not task.done():
                        continue
                    task.result()
                tasks[start] = asyncio.create_task(start())

        starts = (
            partial(self.keywords.catch_up, self._db, wait=False),
            partial(self.vectors.catch_up, self._db, wait=False, progress=show),
        )
        try:
            yield follow
            has_read = True
            await asyncio.gather(*tasks.values())
        finally:
            for task in tasks.values():
                task.cancel()
            await asyncio.gather(*tasks.values(), return_exceptions=True)

    async def _sync(
        self,
        source: Source,
        reader: readers.Reader,
        follow: Callable[[], None],
        progress: OnProgress,
        only: Sequence[str],
    ) -> Sync:
        shared_at = 0.0

        async def show(now: SyncProgress) -> None:
            nonlocal shared_at
            if time.monotonic() - shared_at >= _SHARE_PROGRESS_SECONDS:
                shared_at = time.monotonic()
                await share_progress(session, source.id, now)
            await progress(now)

        async with state.turn(self._db, state.sync_lock(source.id), progress) as session:
            # The sync that this one has waited for may have moved the cursor.
            source = await source_store.get_source(session, source.id) or source
            listing = replace(source.listing(self._settings), only=only)
            indexer = Indexer(reader, self._embedder, self._throttle, timed(show), follow)
            sync = Sync(session, source, indexer)
            await sync.run(connector_of(source.location), listing)
        return sync
