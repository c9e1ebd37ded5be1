"""What a thread's job has to do."""

from dataclasses import dataclass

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
