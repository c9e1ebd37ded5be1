"""Questions that were handed to a person. A dispute of a passage is one too."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from infra.conversations import audit
from infra.conversations.threads import Thread
from infra.postgres import queue
from infra.postgres.database import Queries, Session

State = Literal["offered", "confirming", "open", "answered", "closed", "expired"]
ACTION = "hand-off"

# The reminder comes when this share of a hand-off's time has passed.
REMIND_AFTER = 1 / 3


@dataclass(frozen=True)
class Handoff:
    id: str
    """The id of the turn that ended in it, if one did."""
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
    waiting_since: datetime | None = None
    reminded: bool = False
    in_thread: bool = False
    """The expert wrote the answer in the thread, so it needs no posting."""
    saved: bool = False
    passage_id: int | None = None
    """Of a dispute: the passage. Its `question` is then the member's claim."""
    last_reply: str | None = None
    """The turn in which an expert last wrote in the thread. It settles nothing by itself."""
    replied_by: str | None = None

    @property
    def is_settled(self) -> bool:
        return self.state in ("answered", "closed", "expired")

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
    passage_id: int | None = None,
) -> None:
    """One that is only `offered` has no card until the asker takes it up."""
    state = "offered" if offered else "confirming" if private else "open"
    await db.execute(
        """INSERT INTO handoffs (id, thread_id, asker, question, explanation, tried, experts,
                                 copies, private, state, documents, stale, passage_id)
           VALUES (%s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s)""",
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
            passage_id,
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
    *,
    in_thread: bool = False,
) -> Handoff | None:
    """Change the state, unless someone else was quicker."""
    handoff = await tx.one(
        Handoff,
        """UPDATE handoffs SET state = %(after)s, settled_by = %(by)s, answer = %(answer)s,
               shared = shared OR %(after)s = 'open', waiting_since = now(),
               in_thread = %(in_thread)s, stale = true
           WHERE id = %(id)s AND state = %(before)s RETURNING *""",
        {
            "id": id,
            "before": before,
            "after": after,
            "by": by,
            "answer": answer,
            "in_thread": in_thread,
        },
    )
    if handoff:
        if by and answer:
            await record_answer(tx, handoff, by, answer)
        elif handoff.is_settled:
            await record(tx, after, by or audit.SYSTEM, id, handoff.thread_id)
        await queue.wake(tx, handoff.thread_id)
    return handoff


async def reword(tx: Session, id: str, question: str) -> Handoff | None:
    """Send the experts this in place of the question, unless it has been sent or closed."""
    query = "UPDATE handoffs SET question = %s WHERE id = %s AND state = 'confirming'"
    await tx.execute(query, [question, id])
    return await move(tx, id, "confirming", "open")


async def record(tx: Session, event: str, by: str, id: str, thread_id: str, text: str = "") -> None:
    """The question is left out, since it is erased with its thread and the record is not."""
    await audit.record(
        tx, event, actor=by, action=ACTION, subject=id, thread_id=thread_id, text=text
    )


async def record_answer(tx: Session, handoff: Handoff, by: str, answer: str) -> None:
    """The answer to a private question would give that question away."""
    text = audit.digest(answer) if handoff.private else answer
    await record(tx, "answered", by, handoff.id, handoff.thread_id, text)


async def mark_saved(tx: Session, handoff: Handoff) -> None:
    await tx.execute("UPDATE handoffs SET saved = true, stale = true WHERE id = %s", [handoff.id])
    await queue.wake(tx, handoff.thread_id)


async def latest_open(db: Queries, thread_id: str) -> Handoff | None:
    query = """SELECT * FROM handoffs WHERE thread_id = %s AND state = 'open' AND passage_id IS NULL
               ORDER BY waiting_since DESC LIMIT 1"""
    return await db.one(Handoff, query, [thread_id])


async def note_reply(tx: Session, handoff: Handoff, turn_id: str, by: str) -> None:
    """Somebody is at work on it, so its time starts again."""
    await tx.execute(
        """UPDATE handoffs SET last_reply = %s, replied_by = %s, waiting_since = now(), stale = true
           WHERE id = %s AND state = 'open'""",
        [turn_id, by, handoff.id],
    )
    await queue.wake(tx, handoff.thread_id)


async def open_disputes(db: Queries, passage_id: int) -> list[Handoff]:
    query = "SELECT * FROM handoffs WHERE passage_id = %s AND state = 'open' ORDER BY id"
    return await db.all(Handoff, query, [passage_id])


async def move_disputes(
    tx: Session, passage_id: int, twin_id: int, references: Mapping[str, str]
) -> None:
    """To the same passage under a new id. `references` gives its document's new ones."""
    for each in await open_disputes(tx, passage_id):
        await tx.execute(
            "UPDATE handoffs SET passage_id = %s, documents = %s, stale = true WHERE id = %s",
            [twin_id, [references.get(old, old) for old in each.documents], each.id],
        )
        await queue.wake(tx, each.thread_id)


async def close_outdated_disputes(db: Queries) -> None:
    """Those whose passage has changed. Nobody is named as having closed them."""
    for due in await db.all(
        dict,
        """SELECT id, state FROM handoffs h
           WHERE state IN ('confirming', 'open') AND passage_id IS NOT NULL
             AND NOT EXISTS (SELECT FROM knowledge_passages WHERE id = h.passage_id)""",
    ):
        async with db.transaction() as tx:
            await move(tx, due["id"], due["state"], "closed")


async def follow_up_due(db: Queries, ttl: float) -> None:
    """Expire the hand-offs that have waited `ttl` seconds, and before that remind of each once.

    A dispute that has been sent never expires, since answers would stop warning of it.
    """
    for due in await db.all(
        dict,
        """SELECT id, state, thread_id, now() - waiting_since >= make_interval(secs => %(ttl)s)
                  AND (passage_id IS NULL OR state = 'confirming') AS is_over
           FROM handoffs WHERE state IN ('confirming', 'open')
             AND NOT (passage_id IS NOT NULL AND reminded)
             AND waiting_since <= now() - make_interval(secs => CASE
                 WHEN state = 'open' AND NOT reminded THEN %(early)s ELSE %(ttl)s END)""",
        {"ttl": float(ttl), "early": ttl * REMIND_AFTER},
    ):
        async with db.transaction() as tx:
            if due["is_over"]:
                await move(tx, due["id"], due["state"], "expired")
            elif await tx.execute(
                "UPDATE handoffs SET reminded = true, stale = true WHERE id = %s AND NOT reminded",
                [due["id"]],
            ):
                await queue.wake(tx, due["thread_id"])


async def withdraw_since(tx: Session, turn_id: str) -> None:
    """Close the hand-offs of that turn and of its asker's later turns in the thread."""
    closed = await tx.all(
        Handoff,
        """UPDATE handoffs h
           SET state = 'closed', settled_by = h.asker, stale = h.state <> 'offered'
           FROM inbox turn
           WHERE turn.id = %s AND (h.thread_id, h.asker) = (turn.thread_id, turn.author)
             AND h.state IN ('offered', 'confirming', 'open')
             AND h.id IN (SELECT id FROM inbox
                          WHERE thread_id = turn.thread_id AND finished_at >= turn.finished_at)
           RETURNING h.*""",
        [turn_id],
    )
    for handoff in closed:
        if handoff.stale:
            await record(tx, "closed", handoff.asker, handoff.id, handoff.thread_id)
            await queue.wake(tx, handoff.thread_id)


async def take_stale(tx: Session, thread_id: str) -> list[Handoff]:
    query = "UPDATE handoffs SET stale = false WHERE thread_id = %s AND stale RETURNING *"
    return await tx.all(Handoff, query, [thread_id])


async def waiting(db: Queries) -> list[Handoff]:
    return await db.all(Handoff, "SELECT * FROM handoffs WHERE state = 'open' ORDER BY created_at")
