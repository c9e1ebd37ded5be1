"""A reindex as jobs: one to sync each source, and one that tells its admin how it goes."""

import asyncio
import time
from contextlib import suppress
from functools import partial
from uuid import uuid4

import structlog

from bot.policy.language import speaking_to
from bot.services import Services
from bot.slack.client import SlackError
from bot.views.admin import indexing
from bot.views.kit import blocks
from bot.views.kit.blocks import Message
from infra.errors import VouchError
from infra.knowledge.report import Report, SourceReport, SyncProgress
from infra.knowledge.sources import source_store
from infra.knowledge.store import schedules, state
from infra.knowledge.types import Audience
from infra.postgres import queue, schedule
from infra.postgres.database import DatabaseUnavailable, Session
from infra.text.catalogue import mark, tr

log = structlog.get_logger()

TASK = "reindex"
LOCK = "job:reindex"
SYNCS_AT_ONCE = 2
_SYNC, _REFRESH, _REPORT = "sync_source", "refresh_document", "report_reindex"
_CLOSE = "close_source"
# Seconds into the run at which progress is shown. A command's reply address works five times,
# and the report needs one of them.
_PROGRESS_AT = (0, 10, 60)
_NAMES_IN_REPORT = 20


def handlers(services: Services) -> dict[str, queue.Handler]:
    # The other workers stay free for questions, however many sources there are.
    slots = asyncio.Semaphore(max(min(SYNCS_AT_ONCE, services.settings.workers - 1), 1))
    return {
        TASK: partial(reindex, services),
        _SYNC: partial(_sync_source, services, slots),
        _REFRESH: partial(_refresh, services),
        _REPORT: partial(_report, services),
        _CLOSE: _close,
    }


async def request_reindex(
    tx: Session, only: str | None = None, admin: str | None = None, response_url: str | None = None
) -> None:
    # Admins are few and the work is long, so it should not queue behind a burst of questions.
    await queue.enqueue(
        tx, TASK, lock=LOCK, priority=1, only=only, admin=admin, response_url=response_url
    )


async def request_sync(tx: Session, source_id: int, run: str | None = None) -> None:
    """Queue a source's sync. One that nobody follows is left out if another is waiting."""
    lock = f"job:sync:{source_id}"
    if run or not await _is_waiting(tx, lock):
        await queue.enqueue(tx, _SYNC, lock=lock, priority=1, source_id=source_id, run=run)


async def request_due_syncs(services: Services) -> None:
    async with services.db.transaction() as tx:
        for source_id in await schedules.claim_due(tx):
            await request_sync(tx, source_id)
        interval = services.settings.reindex_interval
        due = interval and await schedule.claim_if_due(tx, "reindex", interval)
        if due and not await queue.is_queued(tx, LOCK):
            await request_reindex(tx)


async def request_refresh(tx: Session, source_id: int, id: str) -> None:
    """Queue the fetching of one document, which its source has said is changed."""
    lock = f"job:sync:{source_id}"
    if not await _is_waiting(tx, lock, id):
        await queue.enqueue(tx, _REFRESH, lock=lock, priority=1, source_id=source_id, id=id)


async def request_closing(tx: Session, source_id: int, channel: str) -> None:
    """Keep a source to one channel. This does not wait for its sync, which may take hours."""
    lock = f"job:close:{source_id}"
    await queue.enqueue(tx, _CLOSE, lock=lock, priority=1, source_id=source_id, channel=channel)


async def _is_waiting(tx: Session, lock: str, id: str | None = None) -> bool:
    return bool(
        await tx.value(
            """SELECT true FROM procrastinate_jobs WHERE lock = %s AND status = 'todo'
                 AND args->>'id' IS NOT DISTINCT FROM %s LIMIT 1""",
            [lock, id],
        )
    )


async def reindex(
    services: Services,
    session: Session,
    only: str | None,
    admin: str | None,
    response_url: str | None,
) -> None:
    """Queue a sync of the source at that location, or of each source."""
    sources = [s for s in await source_store.list_sources(session) if only in (None, s.location)]
    run = uuid4().hex if admin and response_url else None
    if admin and response_url:
        async with speaking_to(services, admin):
            name = sources[0].name if len(sources) == 1 else tr("all sources")
            await _show(services, response_url, [SyncProgress(stage="reading", source=name)])
    async with session.transaction() as tx:
        for source in sorted(sources, key=lambda source: source.channels is None):
            await request_sync(tx, source.id, run)
        if run:
            await queue.enqueue(
                tx,
                _REPORT,
                lock=f"job:report:{run}",
                priority=1,
                of={"run": run, "only": only, "admin": admin, "url": response_url},
                started=time.time(),
                shown=1,
            )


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
            await source_store.record_sync(session, source_id, report)
    if await schedules.needs_telling(session, source_id):
        await _tell_of_failure(services, session, source_id)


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
        if await source_store.set_audience(tx, source_id, Audience(channels=(channel,))):
            await state.raise_version(tx)


async def _tell_of_failure(services: Services, session: Session, source_id: int) -> None:
    """If Slack reaches no admin, the next failure tries again."""
    if not (source := await source_store.get_source(session, source_id)):
        return
    with suppress(SlackError):
        for admin in await services.directory.users_in(services.settings.admins):
            with suppress(SlackError):
                if await services.policy.is_admin(admin):
                    async with speaking_to(services, admin):
                        await services.slack.tell(admin, **indexing.keeps_failing(source))
                    await schedules.note_told(session, source_id)


async def _report(
    services: Services, session: Session, of: dict[str, str], started: float, shown: int
) -> None:
    """Show progress while the run's syncs last, holding no worker between looks, then report."""
    seconds = time.time() - started
    query = "SELECT true FROM procrastinate_jobs WHERE args->>'run' = %s LIMIT 1"
    if await session.value(query, [of["run"]]):
        if shown == len(_PROGRESS_AT) or seconds < _PROGRESS_AT[shown]:
            raise queue.Postponed(min(seconds / 10, 5))
        syncs = await state.running_syncs(session)
        async with speaking_to(services, of["admin"]):
            await _show(services, of["url"], syncs or [SyncProgress(stage="waiting")])
        lock = f"job:report:{of['run']}"
        await queue.enqueue(session, _REPORT, lock=lock, of=of, started=started, shown=shown + 1)
        return
    sources = await source_store.list_sources(session)
    report = Report(
        version=(await state.index_state(session)).version,
        sources=[s.report for s in sources if s.report and of["only"] in (None, s.location)],
        embedded=0,
        seconds=seconds,
    )
    async with speaking_to(services, of["admin"]):
        lines = [blocks.escape(line, 1_000) for line in indexing.report(report, _NAMES_IN_REPORT)]
        pages = blocks.messages(lines[0], blocks.listing(lines))
    for page in pages:
        await _tell(services, of["admin"], of["url"], page)


async def _show(services: Services, response_url: str, syncs: list[SyncProgress]) -> None:
    [message, *_] = blocks.notice("\n".join(f"{indexing.progress(each)}…" for each in syncs))
    with suppress(SlackError):
        await services.slack.reply_to(response_url, **message, replace_original=True)


async def _tell(services: Services, admin: str, response_url: str, page: Message) -> None:
    try:
        await services.slack.reply_to(response_url, **page)
    except SlackError:
        # The address lasts half an hour, and a crawl may take longer.
        try:
            await services.slack.tell(admin, **page)
        except SlackError as error:
            log.warning("report_not_sent", reason=str(error))
