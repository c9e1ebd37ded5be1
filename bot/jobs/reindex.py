"""A reindex that an admin asks for: it queues the syncs, shows their progress, and reports."""

import time
from contextlib import suppress
from functools import partial
from uuid import uuid4

import structlog

from bot.jobs.syncs import request_sync
from bot.services import Services
from bot.slack.client import SlackError
from bot.turns.language import speaking_to
from bot.views.admin import indexing
from bot.views.kit import blocks
from bot.views.kit.blocks import Message
from infra.knowledge.report import Report, SyncProgress
from infra.knowledge.sources import source_store, syncs
from infra.knowledge.store import state
from infra.postgres import queue
from infra.postgres.database import Session
from infra.text.catalogue import tr

log = structlog.get_logger()

TASK = "reindex"
LOCK = "job:reindex"
_REPORT = "report_reindex"
# Seconds into the run at which progress is shown. A command's reply address works five times,
# and the report needs one of them.
_PROGRESS_AT = (0, 10, 60)
_NAMES_IN_REPORT = 20


def handlers(services: Services) -> dict[str, queue.Handler]:
    return {TASK: partial(reindex, services), _REPORT: partial(_report, services)}


async def request_reindex(tx: Session, only: str | None, admin: str, response_url: str) -> None:
    # Admins are few and the work is long, so it should not queue behind a burst of questions.
    await queue.enqueue(
        tx, TASK, lock=LOCK, priority=1, only=only, admin=admin, response_url=response_url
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
    await syncs.look_afresh(session, [source.id for source in sources])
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


async def _report(
    services: Services, session: Session, of: dict[str, str], started: float, shown: int
) -> None:
    """Show progress while the run's syncs last, holding no worker between looks, then report."""
    seconds = time.time() - started
    query = "SELECT true FROM procrastinate_jobs WHERE args->>'run' = %s LIMIT 1"
    if await session.value(query, [of["run"]]):
        if shown == len(_PROGRESS_AT) or seconds < _PROGRESS_AT[shown]:
            raise queue.Postponed(min(seconds / 10, 5))
        running = await state.running_syncs(session)
        async with speaking_to(services, of["admin"]):
            await _show(services, of["url"], running or [SyncProgress(stage="waiting")])
        lock = f"job:report:{of['run']}"
        await queue.enqueue(session, _REPORT, lock=lock, of=of, started=started, shown=shown + 1)
        return
    listed = await source_store.list_sources(session)
    sources = [each for each in listed if of["only"] in (None, each.location)]
    report = Report(
        version=(await state.index_state(session)).version,
        sources=[each.report for each in sources if each.report],
        embedded=0,
        seconds=seconds,
    )
    async with speaking_to(services, of["admin"]):
        said = [*indexing.report(report, _NAMES_IN_REPORT), *indexing.withheld(sources)]
        lines = [indexing.as_mrkdwn(line, 1_000) for line in said]
        pages = blocks.messages(lines[0], blocks.listing(lines))
    for page in pages:
        await _tell(services, of["admin"], of["url"], page)


async def _show(services: Services, response_url: str, running: list[SyncProgress]) -> None:
    [message, *_] = indexing.notice("\n".join(f"{indexing.progress(each)}…" for each in running))
    with suppress(SlackError):
        # After a click, the original is the reply that holds the warnings, so it is not replaced.
        await services.slack.reply_to(response_url, **message)


async def _tell(services: Services, admin: str, response_url: str, page: Message) -> None:
    try:
        await services.slack.reply_to(response_url, **page)
    except SlackError:
        # The address lasts half an hour, and a crawl may take longer.
        try:
            await services.slack.tell(admin, **page)
        except SlackError as error:
            log.warning("report_not_sent", reason=str(error))
