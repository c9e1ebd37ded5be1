"""Get the index ready, then run jobs."""

import asyncio
import gc
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

import structlog

from bot.changes import corrections
from bot.jobs import rehearsals, reindex, rights, source_notices, syncs
from bot.jobs.buttons import remove_buttons
from bot.jobs.corrections import tell_of_correction
from bot.jobs.periodic import periodic_jobs
from bot.jobs.waiting import serve_waiting_actions
from bot.services import Services
from bot.turns.advance import advance
from bot.turns.posting.delivery import deliver
from infra.conversations.posts import buttons
from infra.postgres import queue
from infra.postgres.database import Session, open_database

log = structlog.get_logger()

_QUEUE_CONNECTIONS = 3
DELIVERY_WORKERS = 4
PERIODIC_WORKERS = 3
UNCALLED_WORKERS = 2


@asynccontextmanager
async def working(services: Services) -> AsyncIterator[asyncio.Event]:
    """Gives an event that is set once the index is ready and jobs are being taken."""
    settings, url = services.settings, services.db.url
    handlers: dict[str, queue.Handler] = {
        queue.ADVANCE: partial(_advance_before_indexing, services),
        buttons.TASK: partial(remove_buttons, services),
        source_notices.TASK: partial(source_notices.tell_admins, services),
        corrections.TELL: partial(tell_of_correction, services),
        **reindex.handlers(services),
        **syncs.handlers(services),
        **rights.handlers(services),
    }
    uncalled: dict[str, queue.Handler] = {
        queue.ADVANCE_UNCALLED: partial(advance, services),
        rehearsals.TASK: partial(rehearsals.rehearse, services),
    }
    deliveries: dict[str, queue.Handler] = {queue.DELIVER: partial(deliver, services)}
    periodic = periodic_jobs(services)
    ready, others = asyncio.Event(), DELIVERY_WORKERS + PERIODIC_WORKERS + UNCALLED_WORKERS

    async def work() -> None:
        await _prepare_index(services)
        # A full collection would walk all that is loaded, and hold up every acknowledgement.
        gc.freeze()
        # A turn allocates thousands of objects, and the default would collect after every 700.
        gc.set_threshold(20_000)
        ready.set()
        async with asyncio.TaskGroup() as workers:
            workers.create_task(queue.work(queue_db, jobs_db, handlers, settings.workers))
            workers.create_task(queue.work(queue_db, jobs_db, uncalled, UNCALLED_WORKERS))

    # Jobs hold their connections for long, so they get a pool of their own: however busy they
    # are, an event is stored and acknowledged at once.
    async with (
        open_database(url, _QUEUE_CONNECTIONS) as queue_db,
        open_database(url, settings.workers + others) as jobs_db,
    ):
        tasks = [
            asyncio.create_task(queue.rescue_jobs(services.db)),
            asyncio.create_task(
                queue.work_periodically(queue_db, jobs_db, periodic, PERIODIC_WORKERS)
            ),
            asyncio.create_task(queue.work(queue_db, jobs_db, deliveries, DELIVERY_WORKERS)),
            asyncio.create_task(serve_waiting_actions(services.db, services.tools)),
            asyncio.create_task(work()),
        ]
        try:
            yield ready
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)


async def _advance_before_indexing(services: Services, session: Session, thread_id: str) -> None:
    with services.knowledge.throttle.question():
        await advance(services, session, thread_id=thread_id)


async def _prepare_index(services: Services) -> None:
    try:
        try:
            await syncs.sync_at_start(services)
        finally:
            await services.knowledge.start()
    except Exception as error:
        # Turns go ahead and fail visibly. /readyz and `vouch doctor` name the cause.
        log.error("index_not_ready", exc_info=error)
