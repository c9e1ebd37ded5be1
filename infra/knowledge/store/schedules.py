"""When each source syncs by itself, and when its failures are worth an admin's attention."""

import re

from infra.errors import VouchError
from infra.postgres.database import Queries

FAILURES_BEFORE_TELLING = 3
UNITS = {"d": 86_400, "h": 3_600, "m": 60}


def seconds_of(interval: str) -> int:
    """From 30m, 2h or 1d. The word off is 0."""
    if interval.lower() == "off":
        return 0
    if not (match := re.fullmatch(r"([1-9][0-9]{0,3})([dhm])", interval.lower())):
        raise VouchError("Write how often as 30m, 2h, 1d or off.")
    return int(match[1]) * UNITS[match[2]]


async def claim_due(transaction: Queries) -> list[int]:
    """The sources whose time has come. The caller queues their syncs in the same transaction."""
    return await transaction.values(
        """UPDATE knowledge_sources SET due_at = now() + every * interval '1 s'
           WHERE id IN (SELECT id FROM knowledge_sources WHERE due_at <= now()
                        FOR NO KEY UPDATE SKIP LOCKED) RETURNING id"""
    )


async def count_failing(db: Queries) -> int:
    return int(await db.value("SELECT count(*) FROM knowledge_sources WHERE failures > 0"))


async def needs_telling(db: Queries, source_id: int) -> bool:
    """Whether it keeps failing, and the admins have not heard since it last worked."""
    query = "SELECT NOT admins_told AND failures >= %s FROM knowledge_sources WHERE id = %s"
    return bool(await db.value(query, [FAILURES_BEFORE_TELLING, source_id]))


async def note_told(db: Queries, source_id: int) -> None:
    query = "UPDATE knowledge_sources SET admins_told = failures > 0 WHERE id = %s"
    await db.execute(query, [source_id])
