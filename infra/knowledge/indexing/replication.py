"""Keep Chroma and the keyword index in step with the log. Repairs only read it again."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence

import structlog

from infra.knowledge.embedding.embedders import Embedder
from infra.knowledge.indexing import stored_vectors
from infra.knowledge.indexing.keyword_index import KeywordIndex, KeywordWriter
from infra.knowledge.indexing.stored_vectors import Content
from infra.knowledge.indexing.throttle import Throttle
from infra.knowledge.indexing.vector_index import VectorIndex
from infra.knowledge.report import OnProgress, SyncProgress, unwatched
from infra.knowledge.store import log as change_log
from infra.knowledge.store import state
from infra.knowledge.store.log import LogEntry
from infra.postgres.database import Queries, Session

log = structlog.get_logger()

# Terms are made in Python, where a question would have to share the interpreter with a large batch.
_KEYWORD_BATCH = 100
# A search of a collection waits for the write that Chroma is making to it.
_VECTOR_BATCH = 50
_KEYWORDS_PER_COMMIT = 20_000
_WAIT_SECONDS = 0.05


class KeywordFollower:
    def __init__(self, index: KeywordIndex, throttle: Throttle) -> None:
        self.index = index
        self._throttle = throttle

    async def position(self) -> int:
        return (await asyncio.to_thread(self.index.snapshot)).position

    async def catch_up(self, db: Queries, *, wait: bool, anew: bool = False) -> None:
        """Apply the log as it is now. If another is doing so, `wait` for it or leave it to them."""
        head = await change_log.head(db)
        while anew or await self.position() < head:
            if writer := await asyncio.to_thread(self.index.writer, anew=anew):
                try:
                    await self._apply(db, writer, head)
                finally:
                    await asyncio.to_thread(writer.close)
                # Opens the new commit, so that no search has to.
                await self.position()
            if writer or not wait:
                return
            await asyncio.sleep(_WAIT_SECONDS)

    async def repair(self, db: Queries) -> None:
        """Build the folder again if it is not what the log says, as after a restore of Postgres."""
        snapshot = await asyncio.to_thread(self.index.snapshot)
        sizes = await change_log.sizes_at(db, snapshot.position)
        is_ahead = snapshot.position > await change_log.head(db)
        if is_ahead or (sizes is not None and sum(sizes.values()) != snapshot.size()):
            log.warning("keywords_rebuilding")
            await self.catch_up(db, wait=False, anew=True)

    async def _apply(self, db: Queries, writer: KeywordWriter, head: int) -> None:
        pending = 0
        while writer.position < head:
            await self._throttle.give_way()
            entries = await change_log.entries_after(db, writer.position, _KEYWORD_BATCH)
            applying = asyncio.ensure_future(asyncio.to_thread(writer.apply, entries))
            try:
                await asyncio.shield(applying)
            finally:
                # Even when cancelled: the writer cannot be closed while its thread uses it.
                await applying
            pending += len(entries)
            if pending >= _KEYWORDS_PER_COMMIT or writer.position >= head:
                await asyncio.to_thread(writer.commit)
                pending = 0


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
        return (await stored_vectors.embedder_state(db, self._embedder.name)).position

    async def catch_up(self, db: Queries, *, wait: bool, progress: OnProgress = unwatched) -> int:
        """Apply the log as it is now, and count the passages that had to be embedded for it."""
        if not self._may_take_over and await self.position(db) >= await change_log.head(db):
            return 0
        if wait:
            async with state.turn(db, self.lock, progress) as session:
                return await self._follow(session, progress)
        async with db.session() as session, session.try_lock(self.lock) as locked:
            return await self._follow(session, progress) if locked else 0

    async def repair(self, db: Queries, progress: OnProgress = unwatched) -> None:
        """Read the log again if Chroma holds other numbers of vectors than it says."""
        async with db.session() as session, session.try_lock(self.lock) as locked:
            # A first reading adds what is missing. Only a second drops a collection, for vectors
            # that the log never knew, as after a restore of Postgres.
            for may_drop in (False, True) if locked else ():
                wanted = await change_log.sizes_at(session, await self.position(session))
                if wanted is None or (held := await self.index.sizes()) == wanted:
                    return
                log.warning("vectors_refilling", embedder=self._embedder.name)
                await stored_vectors.save_position(session, self._embedder.name, 0, filled=False)
                for audience, size in held.items():
                    if may_drop and size > wanted.get(audience, 0):
                        await self.index.drop(audience)
                await self._follow(session, progress)

    async def forget(self, db: Queries) -> None:
        """Delete this embedder's vectors everywhere, so that following makes them again."""
        async with state.turn(db, self.lock, unwatched) as session:
            await self.index.drop()
            await stored_vectors.delete_all(session, self._embedder.name)

    async def _follow(self, session: Session, progress: OnProgress) -> int:
        name = self._embedder.name
        began = await stored_vectors.embedder_state(session, name)
        position, head = began.position, await change_log.head(session)
        total = await change_log.count_after(session, position)
        done = embedded = 0

        async def before_embedding(*_: int) -> None:
            await progress(SyncProgress(stage="embedding", done=min(done, total), total=total))
            await self._throttle.give_way()

        while position < head:
            if done and not embedded:
                await progress(SyncProgress(stage="storing", done=min(done, total), total=total))
            await self._throttle.give_way()
            entries = await change_log.entries_after(session, position, _VECTOR_BATCH)
            present = {e.digest: Content(e.title, e.place, e.text) for e in entries if e.present}
            embedded += await stored_vectors.embed_new(
                session, self._embedder, present, before_embedding
            )
            await self._apply(session, entries)
            position, done = entries[-1].position, done + len(entries)
            await stored_vectors.save_position(session, name, position, filled=began.filled)
        if not began.filled:
            await stored_vectors.save_position(session, name, position, filled=True)
        if self._may_take_over:
            await stored_vectors.take_over(session, name)
            await self.index.drop_others()
            self._may_take_over = False
        return embedded

    async def _apply(self, db: Queries, entries: Sequence[LogEntry]) -> None:
        present = [entry.digest for entry in entries if entry.present]
        vectors = await stored_vectors.whole_vectors(db, self._embedder.name, present)
        added: dict[int, list[str]] = defaultdict(list)
        gone: dict[int, list[str]] = defaultdict(list)
        for entry in entries:
            (added if entry.present else gone)[entry.audience_id].append(entry.digest)
        for audience, digests in added.items():
            await self.index.put(audience, {d: vectors[d] for d in digests if d in vectors})
        for audience, digests in gone.items():
            await self.index.remove(audience, digests)
            await stored_vectors.delete_unused(db, digests)
