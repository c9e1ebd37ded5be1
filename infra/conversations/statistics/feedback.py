"""Thumbs and comments on answers: one verdict from each person for each turn."""

from infra.postgres.database import Queries


async def vote(db: Queries, turn_id: str, author: str, *, helpful: bool) -> bool:
    """False if the turn has been erased."""
    return bool(
        await db.execute(
            """INSERT INTO feedback (turn_id, author, helpful)
               SELECT id, %s, %s FROM inbox WHERE id = %s
               ON CONFLICT (turn_id, author)
                   DO UPDATE SET helpful = excluded.helpful, given_at = now()""",
            [author, helpful, turn_id],
        )
    )


async def comment(db: Queries, turn_id: str, author: str, text: str) -> None:
    query = "UPDATE feedback SET comment = %s WHERE turn_id = %s AND author = %s"
    await db.execute(query, [text, turn_id, author])
