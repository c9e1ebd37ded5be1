"""The job that keeps a mirror's rights in step, between the syncs of its documents."""

import asyncio
from functools import partial

import structlog

from bot.services import Services
from infra.errors import VouchError
from infra.knowledge.access import readers, sync
from infra.knowledge.sources import source_store
from infra.postgres import queue
from infra.postgres.database import DatabaseUnavailable, Session

log = structlog.get_logger()

_TASK = "sync_rights"
# They have places of their own, since the syncs of documents may keep theirs for hours.
_AT_ONCE = 2


def handlers(services: Services) -> dict[str, queue.Handler]:
    slots = asyncio.Semaphore(max(min(_AT_ONCE, services.settings.workers // 4), 1))
    return {_TASK: partial(_sync, services, slots)}


async def request_rights(tx: Session, source_id: int) -> None:
    lock = f"job:rights:{source_id}"
    if not await queue.is_waiting(tx, lock):
        await queue.enqueue(tx, _TASK, lock=lock, priority=1, source_id=source_id)


async def request_due_rights(services: Services) -> None:
    async with services.db.transaction() as tx:
        for source_id in await sync.claim_due(tx):
            await request_rights(tx, source_id)


async def forget_unused_rights(services: Services) -> None:
    await readers.forget_unused(services.db)


async def _sync(
    services: Services, slots: asyncio.Semaphore, session: Session, source_id: int
) -> None:
    if slots.locked():
        raise queue.Postponed(1)
    async with slots:
        try:
            if source := await source_store.get_source(session, source_id):
                await sync.sync_rights(session, source_id, source.listing(services.settings))
        except DatabaseUnavailable:
            raise
        except VouchError as error:
            # The source's own sync fails in the same way, and reports it.
            log.warning("rights_not_synced", source_id=source_id, reason=type(error).__name__)
