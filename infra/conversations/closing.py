"""Closing the requests and hand-offs that nobody can act on.

No row is loaded, since a row that cannot be loaded is one of the reasons.
"""

from infra.conversations import audit, handoffs
from infra.postgres import queue
from infra.postgres.database import Session
from infra.telemetry.metrics import DECISIONS


async def withdraw_request(
    tx: Session, thread_id: str, reason: str, *, by: str, id: str | None = None
) -> bool:
    """Withdraw the thread's open card, or only the one with that id. False if there is none."""
    withdrawn = await tx.all(
        dict,
        """UPDATE approvals SET decision = 'withdrawn', decided_by = %s, note = %s,
               decided_at = clock_timestamp(), stale = true
           WHERE id IN (SELECT id FROM approvals
                        WHERE thread_id = %s AND card_id = coalesce(%s, card_id)
                          AND decision IS NULL ORDER BY position FOR UPDATE)
           RETURNING id AS subject, coalesce(spec ->> 'name', '') AS action""",
        [by, reason, thread_id, id],
    )
    for request in withdrawn:
        await audit.record(
            tx, "withdrawn", actor=audit.SYSTEM, thread_id=thread_id, text=reason, **request
        )
        DECISIONS.labels(request["action"], "withdrawn").inc()
        await queue.wake(tx, thread_id)
    return bool(withdrawn)


async def close_handoff(tx: Session, thread_id: str, id: str, *, by: str) -> bool:
    closed = await tx.execute(
        """UPDATE handoffs SET state = 'closed', settled_by = %s, stale = true
           WHERE id = %s AND state IN ('confirming', 'open')""",
        [by, id],
    )
    if closed:
        await handoffs.record(tx, "closed", audit.SYSTEM, id, thread_id)
        await queue.wake(tx, thread_id)
    return bool(closed)


async def stale_cards(tx: Session, thread_id: str) -> list[str]:
    """The outbox names of the cards that wait to be drawn."""
    return await tx.values(
        """SELECT 'card:' || card_id FROM approvals WHERE thread_id = %(id)s AND stale
           UNION SELECT 'handoff:' || id FROM handoffs WHERE thread_id = %(id)s AND stale""",
        {"id": thread_id},
    )


async def mark_drawn(tx: Session, thread_id: str) -> None:
    await tx.execute(
        """WITH drawn AS (UPDATE approvals SET stale = false WHERE thread_id = %(id)s AND stale)
           UPDATE handoffs SET stale = false WHERE thread_id = %(id)s AND stale""",
        {"id": thread_id},
    )
