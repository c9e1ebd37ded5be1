"""Questions that were handed to a person."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from infra.conversations.threads import Thread
from infra.postgres import queue
from infra.postgres.database import Queries, Session

State = Literal["offered", "confirming", "open", "answered", "closed"]


@dataclass(frozen=True)
class Handoff:
    id: str
    """The id of the turn that ended in it."""
    thread_id: str
    asker: str
    question: str
    explanation: str
    tried: list[str]
    experts: list[str]
    copies: list[str]
    """The experts who get a copy, since they may not see the conversation."""
    state: State
    private: bool
    shared: bool
    """The asker has agreed to the copies."""
    answer: str | None
    settled_by: str | None
    created_at: datetime
    stale: bool
    documents: list[str] = field(default_factory=list)
    """References to those that its question and explanation may draw on."""

    @property
    def channel(self) -> str:
        return Thread.from_id(self.thread_id).channel


async def open_handoff(
    db: Queries,
    *,
    id: str,
    thread_id: str,
    asker: str,
    question: str,
    explanation: str,
    tried: Sequence[str],
    experts: Sequence[str],
    copies: Sequence[str],
    private: bool,
    documents: Sequence[str] = (),
    offered: bool = False,
) -> None:
    """One that is only `offered` has no card until the asker takes it up."""
    state = "offered" if offered else "confirming" if private else "open"
    await db.execute(
        """INSERT INTO handoffs (id, thread_id, asker, question, explanation, tried, experts,
                                 copies, private, state, documents, stale)
           VALUES (%s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s)""",
        [
            id,
            thread_id,
            asker,
            question,
            explanation,
            [*tried],
            [*experts],
            [*copies],
            private,
            state,
            [*documents],
            not offered,
        ],
    )


async def get(db: Queries, id: str) -> Handoff | None:
    return await db.one(Handoff, "SELECT * FROM handoffs WHERE id = %s", [id])


async def move(
    tx: Session,
    id: str,
    before: State,
    after: State,
    by: str | None = None,
    answer: str | None = None,
) -> Handoff | None:
    """Change the state, unless someone else was quicker."""
    handoff = await tx.one(
        Handoff,
        """UPDATE handoffs SET state = %(after)s, settled_by = %(by)s, answer = %(answer)s,
               shared = shared OR %(after)s = 'open', stale = true
           WHERE id = %(id)s AND state = %(before)s RETURNING *""",
        {"id": id, "before": before, "after": after, "by": by, "answer": answer},
    )
    if handoff:
        await queue.wake(tx, handoff.thread_id)
    return handoff


async def withdraw_since(tx: Session, turn_id: str) -> None:
    """Close the hand-offs of that turn and of its asker's later turns in the thread."""
    ids = await tx.values(
        """UPDATE handoffs h
           SET state = 'closed', settled_by = h.asker, stale = h.state <> 'offered'
           FROM inbox turn
           WHERE turn.id = %s AND (h.thread_id, h.asker) = (turn.thread_id, turn.author)
             AND h.state IN ('offered', 'confirming', 'open')
             AND h.id IN (SELECT id FROM inbox
                          WHERE thread_id = turn.thread_id AND finished_at >= turn.finished_at)
           RETURNING h.thread_id""",
        [turn_id],
    )
    if ids:
        await queue.wake(tx, ids[0])


async def take_stale(tx: Session, thread_id: str) -> list[Handoff]:
    query = "UPDATE handoffs SET stale = false WHERE thread_id = %s AND stale RETURNING *"
    return await tx.all(Handoff, query, [thread_id])


async def waiting(db: Queries) -> list[Handoff]:
    return await db.all(Handoff, "SELECT * FROM handoffs WHERE state = 'open' ORDER BY created_at")
