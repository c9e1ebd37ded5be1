"""Reading the log of changes. Triggers write it, so no change can escape it."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from infra.postgres.database import Queries

# Building an index anew costs much, so it is done for erasures at most this often.
BETWEEN_PURGES = timedelta(hours=6)
# A follower that stays away for longer finds its size wrong, and builds its index anew.
REMOVALS_KEPT = timedelta(days=1)


@dataclass(frozen=True)
class LogEntry:
    position: int
    digest: str
    present: bool
    """False if no document holds that text any more. The rest is then empty."""
    title: str
    place: str
    text: str
    audiences: list[int]
    """Of the documents that hold it."""
    sources: list[int]


async def entries_after(db: Queries, position: int, limit: int) -> list[LogEntry]:
    return await db.all(
        LogEntry,
        """SELECT log.position, log.digest, log.present, holders.*
           FROM (SELECT * FROM knowledge_log WHERE position > %s ORDER BY position LIMIT %s) log,
           LATERAL (SELECT coalesce(min(title), '') AS title, coalesce(min(place), '') AS place,
                           coalesce(min(text), '') AS text,
                           coalesce(array_agg(DISTINCT audience_id), '{}') AS audiences,
                           coalesce(array_agg(DISTINCT source_id), '{}') AS sources
                    FROM knowledge_passages p JOIN knowledge_documents d ON d.id = p.document_id
                    WHERE p.digest = log.digest) holders
           ORDER BY log.position""",
        [position, limit],
    )


async def head(db: Queries) -> int:
    return int(await db.value("SELECT coalesce(max(position), 0) FROM knowledge_log"))


async def count_after(db: Queries, position: int) -> int:
    return int(await db.value("SELECT count(*) FROM knowledge_log WHERE position > %s", [position]))


async def size_at(db: Queries, position: int) -> int | None:
    """How many texts there are, or None if the log has moved past that position."""
    size: int | None = await db.value(
        """SELECT count(*) FILTER (WHERE present) FROM knowledge_log
           HAVING coalesce(max(position), 0) <= %s""",
        [position],
    )
    return size


async def oldest(db: Queries, position: int, count: int) -> list[str]:
    """The digests of the first texts, up to that position."""
    return await db.values(
        """SELECT digest FROM knowledge_log WHERE present AND position <= %s
           ORDER BY position LIMIT %s""",
        [position, count],
    )


async def is_purge_due(db: Queries, begun: int, begun_at: datetime) -> bool:
    """Whether an index that was begun at that position and time must go, for an erasure since.

    Both Chroma and Tantivy only mark what is deleted, and keep its bytes.
    """
    query = "SELECT erased_through > %s AND now() - %s::interval > %s FROM knowledge_index"
    return bool(await db.value(query, [begun, BETWEEN_PURGES, begun_at]))


async def trim(db: Queries) -> int:
    """Forget old removals. The last entry stays, since it marks the end."""
    return await db.execute(
        """DELETE FROM knowledge_log
           WHERE NOT present AND changed_at < now() - %s::interval
             AND position < (SELECT max(position) FROM knowledge_log)
             AND NOT EXISTS (SELECT FROM knowledge_vectors v WHERE v.digest = knowledge_log.digest)
        """,
        [REMOVALS_KEPT],
    )
