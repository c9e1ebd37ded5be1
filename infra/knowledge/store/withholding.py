"""Sources whose audience is in doubt. The view `withheld_sources` says which of them nobody sees.

A withheld source keeps its documents and goes on syncing, so a confirmation counts at once.
"""

from collections.abc import Set
from datetime import datetime
from enum import StrEnum

from infra.postgres.database import Queries


class Doubt(StrEnum):
    """Why somebody must confirm a source's audience."""

    UPGRADED = "upgraded"
    """An earlier release may have assumed it. This one alone withholds nothing."""
    UNSTATED = "unstated"
    """It was public when it was added, and is now read with a credential."""
    NARROWED = "narrowed"
    """Its own service lets fewer people read it than before."""
    OPENED = "opened"
    """A source that kept a part of it closed has left the settings."""
    RESTORED = "restored"
    """It comes from a backup, and may have been restricted since."""


async def doubt(db: Queries, source_id: int | None, reason: Doubt) -> int:
    """Withhold one source, or all, and count them. One that is withheld so keeps its reason."""
    return await db.execute(
        """UPDATE knowledge_sources SET doubt = %s, doubted_at = clock_timestamp()
           WHERE id = coalesce(%s, id) AND location IS NOT NULL
             AND coalesce(doubt, 'upgraded') = 'upgraded'""",
        [reason.value, source_id],
    )


async def after_restore(db: Queries) -> int:
    """Withhold every source until the operator confirms its audience, and count them."""
    await doubt(db, None, Doubt.RESTORED)
    return await count_withheld(db)


async def settle(db: Queries, source_id: int) -> None:
    """Note that somebody has stated the source's audience, which ends any doubt."""
    await db.execute(
        """UPDATE knowledge_sources SET audience_stated = true, doubt = NULL, doubted_at = NULL
           WHERE id = %s""",
        [source_id],
    )


async def confirm(db: Queries, source_id: int, doubted_at: datetime | None) -> bool:
    """End the doubt that began at that time, and say whether it was still open."""
    async with db.transaction() as transaction:
        query = "SELECT true FROM knowledge_sources WHERE id = %s AND doubted_at = %s FOR UPDATE"
        if is_open := bool(await transaction.value(query, [source_id, doubted_at])):
            await settle(transaction, source_id)
    return is_open


async def note_readers(db: Queries, source_id: int, readers: Set[str]) -> None:
    """Store who may read the source itself, and withhold it if any of them is lost."""
    async with db.transaction() as transaction:
        query = "SELECT own_readers FROM knowledge_sources WHERE id = %s FOR NO KEY UPDATE"
        if not readers >= {*(await transaction.value(query, [source_id]) or ())}:
            await doubt(transaction, source_id, Doubt.NARROWED)
        await transaction.execute(
            "UPDATE knowledge_sources SET own_readers = %s WHERE id = %s",
            [sorted(readers), source_id],
        )


async def count_withheld(db: Queries) -> int:
    return int(await db.value("SELECT count(*) FROM withheld_sources"))
