"""Fail closed after a restore: what happened between the backup and now is not known."""

import structlog

from infra.approvals import restoring
from infra.config.settings import Settings
from infra.conversations import audit
from infra.knowledge.store import withholding
from infra.postgres import restore_mark
from infra.postgres.database import Database, Session

log = structlog.get_logger()


async def settle(tx: Session, settings: Settings, by: str) -> list[str]:
    """Void what may no longer hold. Returns what the operator should know."""
    await restore_mark.renew(tx)
    await audit.record(tx, "restored", actor=by, action="database")
    requests = await restoring.after_restore(tx, settings.approval_ttl)
    sources = await withholding.after_restore(tx)
    return [
        f"Requests that are asked afresh, since they may have run: {requests:,}.",
        f"Sources withheld until you run `vouch index --confirm-audience`: {sources:,}.",
    ]


async def settle_if_restored(db: Database, settings: Settings) -> None:
    async with db.transaction() as tx:
        if await restore_mark.was_restored(tx):
            log.warning("restore_noticed", done=await settle(tx, settings, audit.SYSTEM))
