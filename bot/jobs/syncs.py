"""The jobs that keep each source in step, and what queues them: the clock, a start, an event."""

import asyncio
from contextlib import suppress
from functools import partial

import structlog

from bot.jobs.rights import request_rights
from bot.jobs.source_notices import request_notices
from bot.services import Services
from infra.errors import VouchError
from infra.knowledge.access import readers
from infra.knowledge.report import SourceReport
from infra.knowledge.sources import source_store, syncs
from infra.knowledge.sources.connectors import is_crawled
from infra.knowledge.store import configured, state
from infra.knowledge.store.source_audiences import set_audience
from infra.knowledge.types import Audience
from infra.postgres import queue
from infra.postgres.database import DatabaseUnavailable, Session
from infra.text.catalogue import mark

log = structlog.get_logger()

SYNCS_AT_ONCE = 2
# How long questions wait at a start: for a first index, or else for the folders.
FIRST_INDEX_SECONDS = 120
FOLDERS_SECONDS = 10
# A start rereads the threads that were active in so many days.
RECENT_DAYS = 7
_SYNC, _REFRESH, _CLOSE = "sync_source", "refresh_document", "close_source"


def handlers(services: Services) -> dict[str, queue.Handler]:
    # The other workers stay free for questions, however many sources there are.
    slots = asyncio.Semaphore(max(min(SYNCS_AT_ONCE, services.settings.workers - 1), 1))
    return {
        _SYNC: partial(_sync_source, services, slots),
        _REFRESH: partial(_refresh, services),
        _CLOSE: _close,
    }


async def sync_at_start(services: Services) -> None:
    """Catch up with what changed while Vouch was down. A site waits for its own time."""
    db = services.db
    named = await configured.entries(db)
    waiting = [
        each
        for each in sorted(await source_store.list_sources(db), key=lambda s: s.channels is None)
        if each.location in named or (each.every and not is_crawled(each.location))
    ]
    await syncs.look_afresh(db, [each.id for each in waiting], RECENT_DAYS)
    is_first = await state.is_empty(db)
    awaited = [each for each in waiting if is_first or each.location.startswith("/")]
    # Whatever is cut off or fails here is left to a job, which reports it.
    with suppress(TimeoutError, VouchError):
        async with asyncio.timeout(FIRST_INDEX_SECONDS if is_first else FOLDERS_SECONDS):
            for source in awaited:
                await services.knowledge.reindex(source.location)
                waiting.remove(source)
    async with db.transaction() as tx:
        for source in waiting:
            await request_sync(tx, source.id)
        await request_notices(tx)


async def request_due_syncs(services: Services) -> None:
    async with services.db.transaction() as tx:
        for source_id in await syncs.claim_due(tx):
            await request_sync(tx, source_id)


async def request_sync(tx: Session, source_id: int, run: str | None = None) -> None:
    """Queue a source's sync. One that nobody follows is left out if another is waiting."""
    lock = f"job:sync:{source_id}"
    if run or not await queue.is_waiting(tx, lock, run=None):
        await queue.enqueue(tx, _SYNC, lock=lock, priority=1, source_id=source_id, run=run)


async def request_refresh(tx: Session, source_id: int, id: str) -> None:
    """Queue the fetching of one document, which its source has said is changed."""
    lock = f"job:sync:{source_id}"
    if not await queue.is_waiting(tx, lock, id=id):
        await queue.enqueue(tx, _REFRESH, lock=lock, priority=1, source_id=source_id, id=id)


async def request_closing(tx: Session, source_id: int, channel: str) -> None:
    """Keep a source to one channel. This does not wait for its sync, which may take hours."""
    lock = f"job:close:{source_id}"
    await queue.enqueue(tx, _CLOSE, lock=lock, priority=1, source_id=source_id, channel=channel)


async def _sync_source(
    services: Services, slots: asyncio.Semaphore, session: Session, source_id: int, run: str | None
) -> None:
    if slots.locked():
        # The more there are in line, the less often each asks.
        query = "SELECT count(*) FROM procrastinate_jobs WHERE task_name = %s"
        raise queue.Postponed(await session.value(query, [_SYNC]) / 10)
    async with slots:
        if not (source := await source_store.get_source(session, source_id)):
            return
        try:
            await services.knowledge.reindex(source.location)
        except DatabaseUnavailable:
            raise
        except Exception as error:
            log.error("reindex_failed", exc_info=error)
            is_plain = isinstance(error, VouchError)
            failure = str(error) if is_plain else mark("The details are in Vouch's log.")
            report = SourceReport(location=source.location, failure=failure)
            await syncs.record_sync(session, services.settings, source_id, report)
    await request_notices(session)


async def _refresh(services: Services, session: Session, source_id: int, id: str) -> None:
    if source := await source_store.get_source(session, source_id):
        try:
            await services.knowledge.refresh(source, [id])
        except DatabaseUnavailable:
            raise
        except VouchError as error:
            # The next sync fetches it, or reports why it cannot.
            log.warning("refresh_failed", source_id=source_id, exc_info=error)


async def _close(session: Session, source_id: int, channel: str) -> None:
    async with session.transaction() as tx:
        await state.lock_index(tx)
        if (source := await source_store.get_source(tx, source_id)) and source.mirror:
            await readers.store(tx, source_id, {})
            await request_rights(tx, source_id)
        elif await set_audience(tx, source_id, Audience(channels=(channel,))):
            await state.raise_version(tx)
