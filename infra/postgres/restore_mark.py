"""Noticing that the database has been loaded from a dump, with whatever program."""

from infra.postgres.database import Session


async def was_restored(tx: Session) -> bool:
    """Other processes wait here until the transaction ends."""
    await tx.execute("LOCK restore_mark")
    query = "SELECT 1 FROM restore_mark WHERE NOT (table_id = tableoid AND written_by = xmin)"
    return bool(await tx.value(query))


async def renew(tx: Session) -> None:
    await tx.execute(
        "UPDATE restore_mark SET table_id = tableoid, written_by = pg_current_xact_id()::xid"
    )
