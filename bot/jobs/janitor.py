"""What time alone sets off. Every process does this, and any one of them is enough."""

import asyncio

import structlog

from bot.jobs import reindex
from infra.approvals import ledger
from infra.config.settings import Settings
from infra.conversations import handoffs, inbox, retention
from infra.glossary import pending_store
from infra.knowledge.store import schedules
from infra.postgres import queue, schedule
from infra.postgres.database import Database
from infra.retry import is_cancelled

log = structlog.get_logger()

ROUND_SECONDS = 1
TIDY_SECONDS = 60


async def run_janitor(settings: Settings, db: Database) -> None:
    while not is_cancelled():
        try:
            await do_round(settings, db)
        except Exception as error:
            log.error("janitor_failed", exc_info=error)
        await asyncio.sleep(ROUND_SECONDS)


async def do_round(settings: Settings, db: Database) -> None:
    if jobs := await queue.requeue_abandoned(db):
        log.warning("jobs_requeued", jobs=jobs)
    await ledger.expire_due(db)
    await ledger.remind_due(db)
    await handoffs.follow_up_due(db, settings.handoff_ttl or 3 * settings.approval_ttl)
    await pending_store.retire_notices(db)
    async with db.transaction() as tx:
        for source_id in await schedules.claim_due(tx):
            await reindex.request_sync(tx, source_id)
    if settings.reindex_interval:
        async with db.transaction() as tx:
            due = await schedule.claim_if_due(tx, "reindex", settings.reindex_interval)
            if due and not await queue.is_queued(tx, reindex.LOCK):
                await reindex.request_reindex(tx)
    if await schedule.claim_if_due(db, "tidy", TIDY_SECONDS):
        await inbox.forget_overheard(db)
        if settings.retention_days:
            await retention.erase_idle_threads(db, settings.retention_days)
