"""Erased threads and people, which stay out of the index though Slack still has their words."""

from infra.conversations import audit
from infra.knowledge.store.state import raise_version
from infra.postgres.database import Queries


async def erase(db: Queries, subject: str, *, by: str, is_known: bool) -> int:
    """Erase a thread for good, or what a person has written so far. Counts the documents.

    A thread that a person wrote in goes whole, and the next sync brings back the others' words.
    Unless the subject `is_known` from elsewhere, finding nothing of it changes nothing.
    """
    async with db.transaction() as transaction:
        await raise_version(transaction)
        held = "SELECT 1 FROM knowledge_documents WHERE key = %s AND authors IS NOT NULL LIMIT 1"
        if not is_known and not await transaction.value(held, [subject]):
            return 0
        await transaction.execute(
            """INSERT INTO knowledge_erasures (subject) VALUES (%s)
               ON CONFLICT (subject) DO UPDATE SET erased_at = excluded.erased_at""",
            [subject],
        )
        if count := await purge(transaction):
            note = f"Threads: {count:,}"
            await audit.record(
                transaction, "erased", actor=by, action="index", subject=subject, text=note
            )
        return count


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
