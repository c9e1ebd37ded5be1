"""The index in Postgres: its version, documents and passages."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import datetime

from infra.knowledge.indexing.passages import NewPassage
from infra.knowledge.indexing.report import OnProgress, Progress
from infra.postgres.database import Queries, Session

_LOCK = "knowledge:reindex"
_LOCK_POLL_SECONDS = 0.25


@dataclass(frozen=True)
class IndexState:
    id: str
    """Differs even in a copy of the database, which may share its Chroma server."""
    version: int
    embedder: str | None
    indexed_at: datetime | None


@dataclass(frozen=True)
class StoredDocument:
    id: int
    name: str
    digest: str
    problem: str | None
    warning: str | None


async def index_state(db: Queries) -> IndexState:
    state = await db.one(
        IndexState,
        """SELECT id || '-' || oid AS id, version, embedder, indexed_at
           FROM knowledge_index, pg_database WHERE datname = current_database()""",
    )
    assert state, "The migration inserts the row."
    return state


async def raise_version(transaction: Queries) -> None:
    """Call this first in a transaction: the row's lock puts all writers in one order."""
    await transaction.execute("UPDATE knowledge_index SET version = version + 1")


@asynccontextmanager
async def reindex_turn(db: Queries, progress: OnProgress) -> AsyncIterator[Session]:
    """Wait for the lock. Write through its session, so that losing the lock ends the writes."""
    while True:
        async with db.session() as session, session.try_lock(_LOCK) as locked:
            if locked:
                yield session
                return
        await progress(Progress(stage="waiting"))
        await asyncio.sleep(_LOCK_POLL_SECONDS)


async def is_reindexing(db: Queries) -> bool:
    """Look at the lock without taking it, which others would mistake for a reindex."""
    return bool(
        await db.value(
            """SELECT true FROM pg_locks JOIN pg_database ON pg_database.oid = database
               WHERE locktype = 'advisory' AND granted AND datname = current_database()
                 AND (classid::bigint << 32) | objid::bigint = hashtextextended(%s, 0)""",
            [_LOCK],
        )
    )


async def live_documents(db: Queries, source_id: int) -> dict[str, StoredDocument]:
    documents = await db.all(
        StoredDocument,
        """SELECT id, name, digest, problem, warning FROM knowledge_documents
           WHERE source_id = %s AND live""",
        [source_id],
    )
    return {document.name: document for document in documents}


async def insert_document(
    db: Queries,
    source_id: int,
    name: str,
    *,
    digest: str = "",
    title: str = "",
    passages: Sequence[NewPassage] = (),
    problem: str | None = None,
    warning: str | None = None,
    live: bool = False,
) -> None:
    """Does nothing if the source has been removed meanwhile."""
    await db.execute(
        """WITH document AS (
               INSERT INTO knowledge_documents
                   (source_id, name, digest, title, problem, warning, live)
               SELECT id, %s, %s, %s, %s, %s, %s FROM knowledge_sources
               WHERE id = %s FOR KEY SHARE
               RETURNING id)
           INSERT INTO knowledge_passages (document_id, digest, place, link, text)
           SELECT document.id, passage.*
           FROM document, unnest(%b::text[], %b::text[], %b::text[], %b::text[]) AS passage""",
        [
            *(name, digest, title, problem, warning, live, source_id),
            [passage.digest for passage in passages],
            [passage.place for passage in passages],
            [passage.link for passage in passages],
            [passage.text for passage in passages],
        ],
    )


async def discard_staged(db: Queries, source_id: int | None = None) -> None:
    await db.execute(
        """DELETE FROM knowledge_documents
           WHERE NOT live AND source_id = coalesce(%s, source_id)""",
        [source_id],
    )


async def switch(transaction: Queries, retired: list[int], embedder: str) -> None:
    """Replace the retired documents with the staged ones."""
    previous = await transaction.value("SELECT embedder FROM knowledge_index FOR UPDATE")
    changes = await transaction.execute(
        "DELETE FROM knowledge_documents WHERE id = ANY(%s::bigint[])", [retired]
    )
    changes += await transaction.execute(
        "UPDATE knowledge_documents SET live = true WHERE NOT live"
    )
    if changes or previous != embedder:
        await raise_version(transaction)
    if previous != embedder:
        # The previous embedder's vectors stay, for processes that still use it and for a way back.
        await transaction.execute(
            "DELETE FROM knowledge_vectors WHERE embedder NOT IN (%s, %s)", [embedder, previous]
        )
    await transaction.execute(
        "UPDATE knowledge_index SET embedder = %s, indexed_at = now()", [embedder]
    )


async def count_live(db: Queries) -> tuple[int, int]:
    """Documents and passages."""
    documents, passages = await db.value(
        """SELECT ARRAY[count(DISTINCT d.id) FILTER (WHERE problem IS NULL), count(p.id)]
           FROM knowledge_documents d LEFT JOIN knowledge_passages p ON p.document_id = d.id
           WHERE live"""
    )
    return documents, passages
