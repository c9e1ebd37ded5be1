"""The index as a whole: its version, its size, and the locks of those who work on it."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import datetime

from infra.knowledge.report import OnProgress, SyncProgress
from infra.postgres.database import Queries, Session

_LOCK_POLL_SECONDS = 0.1


@dataclass(frozen=True)
class IndexState:
    id: str
    """Differs even in a copy of the database, which may share its Chroma server."""
    version: int
    embedder: str | None
    """The one that last took over the whole index."""
    indexed_at: datetime | None


async def added_at(db: Queries, passage_id: int | None = None) -> datetime | None:
    """When that passage came into the index, or without an id, the latest one."""
    query = """SELECT added_at FROM knowledge_passages
               WHERE id = coalesce(%s, (SELECT max(id) FROM knowledge_passages))"""
    at: datetime | None = await db.value(query, [passage_id])
    return at


async def index_state(db: Queries) -> IndexState:
    state = await db.one(
        IndexState,
        """SELECT id || '-' || oid AS id, version, embedder, indexed_at
           FROM knowledge_index, pg_database WHERE datname = current_database()""",
    )
    assert state, "The migration inserts the row."
    return state


async def lock_index(transaction: Queries) -> None:
    """Call this first in a transaction: the row's lock puts all writers in one order."""
    await transaction.execute("SELECT FROM knowledge_index FOR UPDATE")


async def raise_version(transaction: Queries) -> None:
    """Mark a change to what a search may return. This takes the same lock as `lock_index`."""
    await transaction.execute("UPDATE knowledge_index SET version = version + 1")


async def count_live(db: Queries) -> tuple[int, int]:
    """Documents and passages."""
    documents, passages = await db.value(
        """SELECT ARRAY[(SELECT count(*) FROM knowledge_documents WHERE problem IS NULL),
                        (SELECT count(*) FROM knowledge_passages)]"""
    )
    return documents, passages


async def is_empty(db: Queries) -> bool:
    return not await db.value("SELECT true FROM knowledge_passages LIMIT 1")


@asynccontextmanager
async def turn(db: Queries, lock: str, progress: OnProgress) -> AsyncIterator[Session]:
    """Wait for a lock. Write through its session, so that losing the lock ends the writes."""
    while True:
        async with db.session() as session, session.try_lock(lock) as locked:
            if locked:
                yield session
                return
        await progress(SyncProgress(stage="waiting"))
        await asyncio.sleep(_LOCK_POLL_SECONDS)


def sync_lock(source_id: int) -> str:
    return f"knowledge:sync:{source_id}"


async def running_syncs(db: Queries) -> list[SyncProgress]:
    """How far each source that is being synced has come, in whichever process."""
    rows = await db.all(
        dict, "SELECT id, progress FROM knowledge_sources WHERE progress IS NOT NULL ORDER BY id"
    )
    return [
        SyncProgress(**row["progress"]) for row in rows if await db.is_locked(sync_lock(row["id"]))
    ]


async def is_reindexing(db: Queries) -> bool:
    return bool(await running_syncs(db))
