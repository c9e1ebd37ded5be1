"""Reading the log of changes. Triggers on the passages write it, so no change can escape it."""

from dataclasses import dataclass

from infra.postgres.database import Queries


@dataclass(frozen=True)
class LogEntry:
    position: int
    audience_id: int
    digest: str
    present: bool
    """False if the audience no longer holds that text. The rest is then empty."""
    title: str
    place: str
    text: str


async def entries_after(db: Queries, position: int, limit: int) -> list[LogEntry]:
    return await db.all(
        LogEntry,
        """SELECT log.position, log.audience_id, log.digest, log.present,
                  coalesce(title, '') AS title, coalesce(place, '') AS place,
                  coalesce(text, '') AS text
           FROM (SELECT * FROM knowledge_log WHERE position > %s ORDER BY position LIMIT %s) log
           LEFT JOIN LATERAL (
               SELECT title, place, text
               FROM knowledge_passages p JOIN knowledge_documents d ON d.id = p.document_id
               WHERE log.present AND p.digest = log.digest LIMIT 1) passage ON true
           ORDER BY log.position""",
        [position, limit],
    )


async def head(db: Queries) -> int:
    return int(await db.value("SELECT coalesce(max(position), 0) FROM knowledge_log"))


async def count_after(db: Queries, position: int) -> int:
    return int(await db.value("SELECT count(*) FROM knowledge_log WHERE position > %s", [position]))


async def sizes_at(db: Queries, position: int) -> dict[int, int] | None:
    """How many texts each audience holds, or None if the log has moved past that position."""
    rows = await db.all(
        dict,
        """SELECT audience_id, count(*) FILTER (WHERE present) AS size, max(position) AS last
           FROM knowledge_log GROUP BY audience_id""",
    )
    if any(row["last"] > position for row in rows):
        return None
    return {row["audience_id"]: row["size"] for row in rows if row["size"]}
