"""Read the sources, stage what changed, and switch to it once it is whole."""

import asyncio
import time
from contextlib import aclosing
from hashlib import sha256

import structlog

from infra import limits
from infra.config.settings import Settings
from infra.knowledge import readers
from infra.knowledge.embedding.embedders import Embedder
from infra.knowledge.indexing import index_store, passages, stored_vectors
from infra.knowledge.indexing.index_store import StoredDocument
from infra.knowledge.indexing.report import OnProgress, Progress, Report, SkippedFile, SourceReport
from infra.knowledge.indexing.vector_index import ChromaUnavailable, VectorIndex
from infra.knowledge.readers.document import Unreadable
from infra.knowledge.sources import CrawlLimits, Entry, Guard, Skipped, SourceUnavailable, entries
from infra.knowledge.sources.source_store import Source, record_sync
from infra.postgres.database import Session
from infra.text import storable

log = structlog.get_logger()


async def reindex(
    session: Session,
    sources: list[Source],
    settings: Settings,
    embedder: Embedder,
    index: VectorIndex,
    progress: OnProgress,
) -> Report:
    """The session must hold the reindex lock. Until the switch, no search sees any of this."""
    started = time.monotonic()
    held = await index.count()
    await index_store.discard_staged(session)
    async with readers.Reader() as reader:
        syncs = [_Sync(session, source, reader) for source in sources]
        for sync in syncs:
            await sync.stage(settings, progress)
    embedded = await stored_vectors.embed_missing(session, embedder, staged=True, progress=progress)
    wanted = await stored_vectors.vector_counts(session, embedder.name)
    previous = await index_store.index_state(session)
    in_step = (
        held == sum(wanted.values())
        and previous.embedder == embedder.name
        and not any(sync.report.added or sync.retired for sync in syncs)
    )
    if not in_step:
        await stored_vectors.copy_to_chroma(session, index, embedder.name, wanted, progress)
    async with session.transaction():
        retired = [id for sync in syncs for id in sync.retired]
        await index_store.switch(session, retired, embedder.name)
        for sync in syncs:
            await record_sync(session, sync.source.id, sync.report)
        version = (await index_store.index_state(session)).version
    if not in_step:
        await _tidy(session, index, embedder)
    log.info("reindexed", version=version, embedded=embedded)
    return Report(
        version=version,
        sources=[sync.report for sync in syncs],
        embedded=embedded,
        seconds=time.monotonic() - started,
    )


async def _tidy(session: Session, index: VectorIndex, embedder: Embedder) -> None:
    await session.execute("ANALYZE knowledge_documents, knowledge_passages, knowledge_vectors")
    try:
        await stored_vectors.sweep(session, index, embedder.name)
    except ChromaUnavailable:
        # The new version is live. Searches pass over leftovers, and the next run deletes them.
        log.warning("sweep_postponed")


class _Sync:
    """One source's part of a reindex."""

    def __init__(self, session: Session, source: Source, reader: readers.Reader) -> None:
        self.source = source
        self.report = SourceReport(location=source.location)
        self.retired: list[int] = []
        """Documents that the switch deletes."""
        self._session = session
        self._reader = reader

    async def stage(self, settings: Settings, progress: OnProgress) -> None:
        try:
            await self._stage_all(settings, progress)
        except SourceUnavailable as error:
            log.warning("source_unavailable", source_id=self.source.id)
            await index_store.discard_staged(self._session, self.source.id)
            self.retired = []
            self.report = SourceReport(
                location=self.source.location,
                skipped=self.report.skipped,
                failure=storable(str(error)),
            )

    async def _stage_all(self, settings: Settings, progress: OnProgress) -> None:
        unseen = await index_store.live_documents(self._session, self.source.id)
        skipped: list[Skipped] = []
        names: set[str] = set()
        listing = entries(
            self.source.location,
            base_url=self.source.base_url,
            crawl=CrawlLimits.of(settings),
            guard=Guard(settings.source_allow) if self.source.guarded else None,
        )
        await progress(Progress(stage="reading", source=self.source.name))
        async with aclosing(listing):
            async for entry in listing:
                name = storable(entry.name)
                if isinstance(entry, Skipped):
                    skipped.append(entry)
                    self._skip(name, entry.reason)
                elif name in names:
                    self._skip(name, "another file has the same name in another encoding")
                else:
                    names.add(name)
                    await self._stage_file(name, entry, unseen.pop(name, None))
                await progress(Progress(stage="reading", source=self.source.name, done=len(names)))
        gone = {skip.name for skip in skipped if not skip.keep}
        kept = [skip for skip in skipped if skip.keep]
        for name, document in unseen.items():
            if name in gone or not any(skip.covers(name) for skip in kept):
                self._remove(document)

    async def _stage_file(self, name: str, entry: Entry, old: StoredDocument | None) -> None:
        digest = await asyncio.to_thread(_digest, entry)
        if old and old.digest == digest:
            if old.problem:
                self._skip(name, old.problem)
            else:
                self.report.unchanged += 1
                self._warn(name, old.warning)
            return
        started = time.monotonic()
        try:
            document = await self._reader.read(entry.filename, entry.data)
        except Unreadable as reason:
            self._skip(name, str(reason))
            # A file that ran out of time may do better on a quieter machine: its old text stays.
            if time.monotonic() - started < limits.DOCUMENT_READ_SECONDS:
                if old:
                    self._remove(old)
                problem = storable(str(reason))
                await index_store.insert_document(
                    self._session, self.source.id, name, digest=digest, problem=problem
                )
            return
        await index_store.insert_document(
            self._session,
            self.source.id,
            name,
            digest=digest,
            title=document.title,
            passages=await asyncio.to_thread(passages.passages_of, document, entry.link),
            warning=document.warning,
        )
        self._warn(name, document.warning)
        (self.report.changed if old and not old.problem else self.report.added).append(name)
        if old:
            self.retired.append(old.id)

    def _remove(self, document: StoredDocument) -> None:
        self.retired.append(document.id)
        if not document.problem:
            self.report.removed.append(document.name)

    def _warn(self, name: str, warning: str | None) -> None:
        if warning:
            self._skip(name, f"in part: {warning}")

    def _skip(self, name: str, reason: str) -> None:
        self.report.skipped.append(SkippedFile(name=name, reason=storable(reason)))


def _digest(entry: Entry) -> str:
    """Of everything that decides what is stored for a file."""
    digest = sha256(ascii((readers.VERSION, passages.VERSION, entry.filename, entry.link)).encode())
    digest.update(entry.data)
    return digest.hexdigest()
