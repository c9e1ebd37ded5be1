"""What a thread's job has to do, and for which question."""

from dataclasses import dataclass

from infra.conversations.inbox import InboxRow
from infra.postgres.database import Queries


@dataclass(frozen=True)
class Backlog:
    stale_cards: bool
    pending_posts: bool
    open_turns: bool
    older_checkpoints: bool


async def of(db: Queries, thread_id: str) -> Backlog:
    """One round trip, since most of it is usually nothing."""
    [backlog] = await db.all(
        Backlog,
        """SELECT EXISTS (SELECT FROM approvals WHERE thread_id = %(id)s AND stale)
                   OR EXISTS (SELECT FROM handoffs WHERE thread_id = %(id)s AND stale)
                   AS stale_cards,
               EXISTS (SELECT FROM outbox WHERE thread_id = %(id)s AND state = 'pending')
                   AS pending_posts,
               EXISTS (SELECT FROM inbox WHERE thread_id = %(id)s AND finished_at IS NULL
                         AND state IN ('running', 'waiting')) AS open_turns,
               EXISTS (SELECT FROM checkpoints WHERE thread_id = %(id)s OFFSET 1)
                   AS older_checkpoints""",
        {"id": thread_id},
    )
    return backlog


async def last_begun(db: Queries, thread_id: str) -> InboxRow | None:
    """The question that the thread is at work on, or else the last that it finished."""
    query = """SELECT * FROM inbox
               WHERE thread_id = %s AND kind <> 'expert' AND state IN ('running', 'done')
               ORDER BY finished_at DESC NULLS FIRST LIMIT 1"""
    return await db.one(InboxRow, query, [thread_id])


async def opening_question(db: Queries, thread_id: str, author: str) -> str | None:
    """The first thing that this person asked in the thread."""
    query = """SELECT text FROM inbox WHERE thread_id = %s AND author = %s AND kind = 'question'
               ORDER BY sent_at LIMIT 1"""
    text: str | None = await db.value(query, [thread_id, author])
    return text
