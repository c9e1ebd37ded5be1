"""Erased threads and people, which stay out of the index though Slack still has their words."""

from infra.knowledge.store.state import raise_version
from infra.postgres.database import Queries


async def erase(db: Queries, subject: str) -> int:
    """Erase a thread for good, or what a person has written so far. Counts the documents.

    A thread that a person wrote in goes whole, and the next sync brings back the others' words.
    """
    async with db.transaction() as transaction:
        await raise_version(transaction)
        await transaction.execute(
            """INSERT INTO knowledge_erasures (subject) VALUES (%s)
               ON CONFLICT (subject) DO UPDATE SET erased_at = excluded.erased_at""",
            [subject],
        )
        return await purge(transaction)


async def purge(transaction: Queries, ids: list[int] | None = None) -> int:
    """Delete what is erased, among these documents or all. The caller holds the index's lock."""
    return await transaction.execute(
        """DELETE FROM knowledge_documents d USING knowledge_erasures e
           WHERE authors IS NOT NULL AND (%(ids)s::bigint[] IS NULL OR id = ANY(%(ids)s))
             AND (key = subject OR (authors ->> subject)::float8 <= erased_at)""",
        {"ids": ids},
    )


async def erased(db: Queries) -> dict[str, float]:
    rows = await db.all(dict, "SELECT subject, erased_at FROM knowledge_erasures")
    return {row["subject"]: row["erased_at"] for row in rows}
