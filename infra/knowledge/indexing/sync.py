"""One sync of one source: the same for a folder, a site and every connector.

Documents are stored in small batches as they come. Each batch is embedded before it is stored, so
a sync that is cut off loses at most the reading of one batch, and the next goes on from there.
"""

import time
from collections.abc import Callable
from contextlib import aclosing, suppress
from dataclasses import dataclass, replace
from typing import Literal

import structlog

from infra import readers
from infra.knowledge.access.sync import sync_rights
from infra.knowledge.access.unmatched import unmatched_in
from infra.knowledge.embedding.embedders import Embedder
from infra.knowledge.indexing import documents, stored_vectors
from infra.knowledge.indexing.documents import Record, Revision, SourceRemoved
from infra.knowledge.indexing.revising import is_stored, revise
from infra.knowledge.indexing.stored_vectors import Content
from infra.knowledge.indexing.throttle import Throttle
from infra.knowledge.report import FileNote, OnProgress, SourceReport, SyncProgress
from infra.knowledge.sources import connectors, syncs
from infra.knowledge.sources.changes import (
    Change,
    Complete,
    Connector,
    ContentUnavailable,
    Cursor,
    Event,
    Extent,
    Listing,
    Readers,
    Removed,
)
from infra.knowledge.sources.source_store import Source
from infra.knowledge.sources.types import Skipped, SourceClosed, SourceGone, SourceUnavailable
from infra.knowledge.store import erasures, withholding
from infra.knowledge.store.source_audiences import add_extent, channels_of
from infra.knowledge.types import MIRROR
from infra.postgres.database import Session
from infra.text import storable
from infra.text.catalogue import mark

log = structlog.get_logger()

_BATCH_PASSAGES = 500
_BATCH_SECONDS = 10
# Only one long document makes such a batch, and a count of documents would stand still.
_LONG_BATCH = 2 * _BATCH_PASSAGES


@dataclass(frozen=True)
class Indexer:
    """What all syncs of a run share."""

    reader: readers.Reader
    embedder: Embedder
    throttle: Throttle
    progress: OnProgress
    after_batch: Callable[[], None]


class Sync:
    def __init__(self, session: Session, source: Source, indexer: Indexer) -> None:
        """The session must hold the source's lock."""
        self.report = SourceReport(location=source.location)
        self.embedded = 0
        self._session = session
        self._source = source
        self._indexer = indexer
        self._known: dict[str, Record] | None = None
        self._seen: set[str] = set()
        self._skipped: list[Skipped] = []
        self._expected = None if source.cursor else source.documents
        self._may_advance = True
        # What the next batch stores, each with the record that it replaces.
        self._batch: list[tuple[Revision, Record | None]] = []
        self._batch_passages = 0
        self._batch_began = time.monotonic()
        # Pages that have all turned into one text, as into a notice of maintenance.
        self._texts: set[int] = set()
        self._lookalikes: list[tuple[Revision, Record | None]] = []

    async def run(self, connector: Connector, listing: Listing) -> None:
        listing = replace(listing, erased=await erasures.erased(self._session))
        if self._source.cursor is None and not listing.only:
            known = self._known = await documents.records_of(self._session, self._source.id)
            listing = replace(
                listing, stored=known, is_stored=lambda each: is_stored(each, known.get(each.id))
            )
        await self._show("reading")
        try:
            try:
                await self._require_audience(listing)
                if listing.mirror and not listing.only:
                    await self._mirror_rights(listing)
                async with aclosing(connector(listing)) as events:
                    async for event in events:
                        await self._take(event)
                await self._finish()
            except SourceUnavailable as error:
                log.warning("source_unavailable", source_id=self._source.id)
                self.report.failure = storable(str(error))
                self.report.is_gone = isinstance(error, SourceGone)
                self.report.is_closed = isinstance(error, SourceClosed)
                await self._store()
        except SourceRemoved:
            return
        if not listing.only:
            await syncs.record_sync(self._session, listing.settings, self._source.id, self.report)

    async def _require_audience(self, listing: Listing) -> None:
        """A public repository needs none, until the operator sets a token that covers it."""
        source = self._source
        if (
            connectors.needs_audience(listing.settings, source.location)
            and not source.audience_stated
        ):
            await withholding.doubt(self._session, source.id, withholding.Doubt.UNSTATED)
            raise SourceUnavailable("It is read with a credential, so its audience must be stated.")

    async def _mirror_rights(self, listing: Listing) -> None:
        """Before the text, which may have been written only once its page was closed."""
        # The listing will find that too, and remove the documents.
        with suppress(SourceGone):
            await sync_rights(self._session, self._source.id, listing)
            self.report.unmatched, *_ = await unmatched_in(self._session, self._source.id)

    async def _take(self, event: Event) -> None:
        match event:
            case Change():
                await self._change(event)
                await self._show("reading")
            case Skipped():
                self._skipped.append(event)
                self._skip(event.name, event.reason)
            case Removed():
                self._seen.add(key := storable(event.id))
                if old := await self._record(key):
                    await self._remove([old])
                if event.reason:
                    self._skip(self._called(key, event.name or key), event.reason)
            case Extent():
                self._expected = event.documents or self._expected
                await add_extent(self._session, self._source.id, event.address)
            case Readers():
                await withholding.note_readers(self._session, self._source.id, event.ids)
            case Cursor():
                await self._finish()
                if self._may_advance:
                    await syncs.save_cursor(self._session, self._source.id, event.value)
            case Complete():
                await self._remove_unseen(event)
        is_due = time.monotonic() - self._batch_began > _BATCH_SECONDS
        if is_due or self._batch_passages + len(self._batch) >= _BATCH_PASSAGES:
            await self._store()
            self._indexer.after_batch()

    async def _record(self, key: str) -> Record | None:
        if self._known is None:
            return await documents.record_of(self._session, self._source.id, key)
        return self._known.get(key)

    async def _change(self, change: Change) -> None:
        key = storable(change.id)
        name = self._called(key, change.name)
        if self._source.mirror:
            # Should the source get another audience, this stays closed until it is listed for that.
            change = replace(change, audience=MIRROR)
        if key in self._seen:
            self._skip(name, mark("another document of this source has the same name"))
            return
        self._seen.add(key)
        await self._indexer.throttle.give_way()
        old = await self._record(key)
        if old and (channels := channels_of(change.audience)) != old.channels:
            # New rights hold at once, whatever becomes of the text and of its batch.
            old = replace(old, channels=channels)
            await documents.write(self._session, self._source.id, [Revision(old)])
        try:
            revision = await revise(change, old, self._indexer.reader)
        except ContentUnavailable as error:
            # Past a cursor, the source would never offer the document again.
            self._may_advance = False
            self._skip(name, str(error))
            return
        record = revision.record
        if record.problem:
            self._skip(name, record.problem)
        elif record.warning:
            self.report.warned.append(_noted(name, record.warning))
        if revision.passages is None and not record.problem:
            self.report.unchanged += 1
        if old and self._is_lookalike(revision):
            self._lookalikes.append((revision, old))
        elif record != old:
            self._batch.append((revision, old))
            self._batch_passages += len(revision.passages or ())

    def _is_lookalike(self, revision: Revision) -> bool:
        if revision.passages is None:
            return False
        count = len(self._texts)
        self._texts.add(hash(tuple(passage.text for passage in revision.passages)))
        return len(self._texts) == count

    async def _remove_unseen(self, listing: Complete) -> None:
        known = self._known or await documents.records_of(self._session, self._source.id)
        gone = {storable(skip.name) for skip in self._skipped if not skip.keep}
        kept = [skip for skip in self._skipped if skip.keep]
        unseen = [
            record
            for key, record in known.items()
            if key not in self._seen
            if key in gone or not any(skip.covers(key) for skip in kept)
        ]
        lost = sum(not record.problem for record in unseen) + len(self._lookalikes)
        # With no page left as it was, a notice may have taken the place of one more.
        replaced = bool(lost and not self.report.unchanged)
        suspect = not listing.certain and 2 * (lost + replaced) > self._source.documents
        if await syncs.hold_removal(self._session, self._source.id, suspect):
            # What is left may be the notice itself, so it replaces nothing either.
            self._batch = [(new, old) for new, old in self._batch if not (old and new.passages)]
            raise SourceUnavailable(
                "{lost:,} of its {count:,} documents seem to be gone, as when a site "
                "shows a maintenance or sign-in page. They are removed if that lasts "
                "a day, or at once with `/vouch sources confirm {name}` or `vouch "
                "index --confirm {again}`.",
                lost=lost,
                count=self._source.documents,
                name=self._source.name,
                again=self._source.name,
            )
        # A document that has moved is stored under its new name before it loses the old.
        await self._finish()
        await self._remove(unseen)

    async def _remove(self, gone: list[Record]) -> None:
        if gone:
            await documents.write(self._session, self._source.id, [], [each.key for each in gone])
            self.report.removed += [self._called(r.key, r.name) for r in gone if not r.problem]

    async def _finish(self) -> None:
        self._batch += self._lookalikes
        self._lookalikes = []
        await self._store()

    async def _store(self) -> None:
        batch = self._batch
        contents = {
            passage.digest: Content(revision.record.title, passage.place, passage.text)
            for revision, _ in batch
            for passage in revision.passages or ()
        }

        async def before_embedding(done: int, total: int) -> None:
            if total > _LONG_BATCH:
                await self._indexer.progress(
                    SyncProgress(stage="embedding", done=done, total=total)
                )
            else:
                await self._show("embedding", unfinished=len(batch) * (total - done) // total)
            await self._indexer.throttle.give_way()

        if batch:
            self.embedded += await stored_vectors.embed_new(
                self._session, self._indexer.embedder, contents, before_embedding
            )
            await self._show("storing")
            await self._indexer.throttle.give_way()
            await documents.write(self._session, self._source.id, [new for new, _ in batch])
        for new, old in batch:
            was_indexed = bool(old and not old.problem)
            name = self._called(new.record.key, new.record.name)
            if new.passages is not None and not new.record.problem:
                (self.report.changed if was_indexed else self.report.added).append(name)
            elif new.record.problem and was_indexed:
                self.report.removed.append(name)
        self._batch, self._batch_passages = [], 0
        self._batch_began = time.monotonic()

    async def _show(
        self, stage: Literal["reading", "embedding", "storing"], unfinished: int = 0
    ) -> None:
        listed = len(self._seen)
        total = self._expected if self._expected and self._expected >= listed else None
        done = max(listed - unfinished, 0)
        await self._indexer.progress(
            SyncProgress(stage=stage, source=self._source.name, done=done, total=total)
        )

    def _called(self, key: str, name: str) -> str:
        """Admins read the report, and the name of a mirror's document may be a secret from them."""
        return f"item {key}" if self._source.mirror else name

    def _skip(self, name: str, reason: str) -> None:
        self.report.skipped.append(_noted(name, reason))


def _noted(name: str, reason: str) -> FileNote:
    return FileNote(name=storable(name), reason=storable(reason))
