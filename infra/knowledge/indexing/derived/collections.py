"""What Postgres knows of an embedder's collections: one serves, and one may be replacing it."""

from dataclasses import dataclass
from datetime import datetime

from infra.knowledge.store import log as change_log
from infra.postgres.database import Queries

# Fewer deleted vectors than this are not worth a refill, however few live ones there are.
FEWEST_DELETED = 1_000


@dataclass
class Collection:
    embedder: str
    label: str
    position: int
    """How far it has followed the log."""
    filled: bool
    """Whether it has reached the log's end since it last started from its beginning."""
    deleted: int
    begun: int
    """The end of the log when it was begun."""
    begun_at: datetime


async def of(db: Queries, embedder: str) -> list[Collection]:
    """The one that serves comes first."""
    query = "SELECT * FROM knowledge_collections WHERE embedder = %s ORDER BY begun_at"
    return await db.all(Collection, query, [embedder])


async def begin(db: Queries, embedder: str) -> Collection:
    await db.execute(
        "INSERT INTO knowledge_embedders (name) VALUES (%s) ON CONFLICT DO NOTHING", [embedder]
    )
    [collection] = await db.all(
        Collection,
        "INSERT INTO knowledge_collections (embedder, begun) VALUES (%s, %s) RETURNING *",
        [embedder, await change_log.head(db)],
    )
    return collection


async def save(db: Queries, collection: Collection) -> None:
    await db.execute(
        """UPDATE knowledge_collections
           SET position = %(position)s, filled = %(filled)s, deleted = %(deleted)s
           WHERE embedder = %(embedder)s AND label = %(label)s""",
        vars(collection),
    )


async def delete(db: Queries, collection: Collection) -> None:
    query = "DELETE FROM knowledge_collections WHERE embedder = %s AND label = %s"
    await db.execute(query, [collection.embedder, collection.label])


async def is_worn(db: Queries, collection: Collection) -> bool:
    """Whether its deleted vectors outnumber the live ones, or may be those of erased words."""
    live = await db.value("SELECT passages FROM knowledge_index")
    return collection.deleted > max(live, FEWEST_DELETED) or await change_log.is_purge_due(
        db, collection.begun, collection.begun_at
    )
