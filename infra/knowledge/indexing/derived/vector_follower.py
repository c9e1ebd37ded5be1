"""Keeps Chroma in step with the log, and replaces a collection that has worn out."""

import math
import time
from collections.abc import Sequence

import structlog

from infra.knowledge.embedding.embedders import Embedder
from infra.knowledge.indexing import stored_vectors
from infra.knowledge.indexing.derived import collections
from infra.knowledge.indexing.derived.collections import Collection
from infra.knowledge.indexing.derived.vector_index import VectorIndex
from infra.knowledge.indexing.stored_vectors import Content
from infra.knowledge.indexing.throttle import Throttle
from infra.knowledge.report import OnProgress, SyncProgress, unwatched
from infra.knowledge.store import log as change_log
from infra.knowledge.store import state
from infra.knowledge.store.log import LogEntry
from infra.postgres.database import Queries, Session

log = structlog.get_logger()

# A search of a collection waits for the write that Chroma is making to it.
_BATCH = 50
# A replacement is filled in slices, between which the collection that serves gets its turn.
_SLICE_SECONDS = 5
_PROBES = 5


class VectorFollower:
    """One process at a time, of all that share the database, follows for an embedder."""

    def __init__(self, index: VectorIndex, embedder: Embedder, throttle: Throttle) -> None:
        self.index = index
        self.lock = f"knowledge:vectors:{embedder.name}"
        self._embedder = embedder
        self._throttle = throttle
        # Once only, or processes with different embedders would take turns for ever.
        self._may_take_over = True

    async def position(self, db: Queries) -> int:
        return next((each.position for each in await collections.of(db, self._embedder.name)), 0)

    async def catch_up(self, db: Queries, *, wait: bool, progress: OnProgress = unwatched) -> int:
        """Apply the log as it is now, and count the passages that had to be embedded for it."""
        if not self._may_take_over and await self.position(db) >= await change_log.head(db):
            return 0
        if wait:
            async with state.turn(db, self.lock, progress) as session:
                return await self._serve(session, progress)
        async with db.session() as session, session.try_lock(self.lock) as locked:
            return await self._serve(session, progress) if locked else 0

    async def repair(self, db: Queries, progress: OnProgress = unwatched) -> None:
        """Add what the collection has lost. If that is not enough, begin its replacement."""
        async with db.session() as session, session.try_lock(self.lock) as locked:
            if not (locked and (found := await collections.of(session, self._embedder.name))):
                return
            serving, *replacements = found
            if await self._surplus(session, serving) < 0:
                log.warning("vectors_refilling", embedder=self._embedder.name)
                serving.position, serving.filled = 0, False
                await self._follow(session, serving, progress)
            if not replacements and (
                await collections.is_worn(session, serving)
                or await self._surplus(session, serving)
                or not await self._is_searchable(session, serving)
            ):
                log.info("vectors_replacing", embedder=self._embedder.name)
                await collections.begin(session, self._embedder.name)

    async def replace(self, db: Queries) -> bool:
        """Fill the replacement for a while, if there is one. Says whether more is left to do."""
        async with db.session() as session, session.try_lock(self.lock) as locked:
            found = await collections.of(session, self._embedder.name)
            if len(found) < 2 or not locked:
                return len(found) > 1
            serving, replacement = found
            await self._follow(session, replacement, unwatched, seconds=_SLICE_SECONDS)
            if replacement.filled:
                await collections.delete(session, serving)
                await self.index.keep_only([replacement.label])
            return not replacement.filled

    async def forget(self, db: Queries) -> None:
        """Delete this embedder's vectors everywhere, so that following makes them again."""
        async with state.turn(db, self.lock, unwatched) as session:
            await stored_vectors.delete_all(session, self._embedder.name)
            await self.index.keep_only([])

    async def _serve(self, session: Session, progress: OnProgress) -> int:
        name = self._embedder.name
        found = await collections.of(session, name) or [await collections.begin(session, name)]
        embedded = await self._follow(session, found[0], progress)
        if self._may_take_over:
            await stored_vectors.take_over(session, name)
            await self.index.keep_only([each.label for each in found])
            self._may_take_over = False
        return embedded

    async def _surplus(self, db: Queries, collection: Collection) -> int:
        """How many more vectors it holds than the log says, as far as that can be told."""
        held = await self.index.size(collection.label)
        wanted = await change_log.size_at(db, collection.position)
        return 0 if wanted is None else held - wanted

    async def _is_searchable(self, db: Queries, collection: Collection) -> bool:
        oldest = await change_log.oldest(db, collection.position, _PROBES)
        vectors = await stored_vectors.whole_vectors(db, collection.embedder, oldest)
        return not vectors or await self.index.finds(collection.label, [*vectors.values()])

    async def _follow(
        self, db: Queries, collection: Collection, progress: OnProgress, seconds: float = math.inf
    ) -> int:
        head, until = await change_log.head(db), time.monotonic() + seconds
        total = await change_log.count_after(db, collection.position)
        done = embedded = 0

        async def before_embedding(*_: int) -> None:
            await progress(SyncProgress(stage="embedding", done=min(done, total), total=total))
            await self._throttle.give_way()

        while collection.position < head:
            if done and time.monotonic() > until:
                return embedded
            if done and not embedded:
                await progress(SyncProgress(stage="storing", done=min(done, total), total=total))
            await self._throttle.give_way()
            entries = await change_log.entries_after(db, collection.position, _BATCH)
            present = {e.digest: Content(e.title, e.place, e.text) for e in entries if e.present}
            embedded += await stored_vectors.embed_new(
                db, self._embedder, present, before_embedding
            )
            await self._apply(db, collection, entries)
            done += len(entries)
        if not collection.filled:
            collection.filled = True
            await collections.save(db, collection)
        return embedded

    async def _apply(
        self, db: Queries, collection: Collection, entries: Sequence[LogEntry]
    ) -> None:
        """A text that Chroma holds already, as after a change of rights, is left alone."""
        held = await self.index.held(collection.label, [entry.digest for entry in entries])
        new = [entry.digest for entry in entries if entry.present and entry.digest not in held]
        gone = [entry.digest for entry in entries if not entry.present]
        if new and (vectors := await stored_vectors.whole_vectors(db, collection.embedder, new)):
            await self.index.put(collection.label, vectors)
        if deleted := [digest for digest in gone if digest in held]:
            await self.index.remove(collection.label, deleted)
        if gone:
            await stored_vectors.delete_unused(db, gone)
        collection.position = entries[-1].position
        collection.deleted += len(deleted)
        await collections.save(db, collection)
