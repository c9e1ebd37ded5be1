"""The ledger: each request, its one decision, and its run. Every change is audited."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal
from uuid import uuid4

from pydantic import BaseModel

from infra.approvals.types import Action, Decision, Request, Result, ToolSpec
from infra.conversations import audit
from infra.conversations.threads import TERMINAL, Thread
from infra.postgres import queue
from infra.postgres.database import Queries, Session
from infra.telemetry.metrics import DECISIONS

# The reminder comes when this share of a card's life has passed.
REMIND_AFTER = 0.5

Run = Literal["not run", "started", "finished", "failed", "interrupted"]


class Approval(BaseModel, frozen=True):
    id: str
    thread_id: str
    interrupt_id: str
    asker: str
    request: Request
    spec: ToolSpec
    """As it was when the card was raised, so that the card outlives a change of settings."""
    warnings: list[str]
    approvers: list[str]
    """Who is notified. Who may decide is checked at the click."""
    copies: list[str]
    """The approvers who get their own card, once the asker has confirmed."""
    private: bool
    confirmed: bool
    created_at: datetime
    expires_at: datetime
    reminded: bool
    holds_messages: bool
    decision: Decision | None
    decided_by: str
    decider_name: str
    decided_at: datetime | None
    note: str
    run: Run
    result: Result | None

    @property
    def channel(self) -> str:
        return Thread.from_id(self.thread_id).channel

    @property
    def action(self) -> Action:
        """An edit replaces the request."""
        asked = self.request.action
        return asked.model_copy(update={"text": self.note}) if self.decision == "edit" else asked


async def open_request(
    db: Queries,
    *,
    thread_id: str,
    interrupt_id: str,
    asker: str,
    request: Request,
    spec: ToolSpec,
    ttl: float,
    warnings: Sequence[str] = (),
    approvers: Sequence[str] = (),
    copies: Sequence[str] = (),
    private: bool = False,
    confirmed: bool = True,
) -> Approval:
    async with db.transaction() as tx:
        [approval] = await tx.all(
            Approval,
            """INSERT INTO approvals (id, thread_id, interrupt_id, asker, request, spec, warnings,
                                      approvers, copies, private, confirmed, expires_at, remind_at)
               VALUES (%s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s,
                       now() + make_interval(secs => %s), now() + make_interval(secs => %s))
               RETURNING *""",
            [
                *(uuid4().hex, thread_id, interrupt_id, asker),
                *(request.model_dump_json(), spec.model_dump_json()),
                *([*warnings], [*approvers], [*copies], private, confirmed),
                *(ttl, ttl * REMIND_AFTER),
            ],
        )
        await record(tx, approval, "requested", asker, request.action.text)
    return approval


async def get(db: Queries, id: str) -> Approval | None:
    return await db.one(Approval, "SELECT * FROM approvals WHERE id = %s", [id])


async def for_interrupt(db: Queries, thread_id: str, interrupt_id: str) -> Approval | None:
    query = "SELECT * FROM approvals WHERE thread_id = %s AND interrupt_id = %s"
    return await db.one(Approval, query, [thread_id, interrupt_id])


async def undecided(db: Queries) -> list[Approval]:
    """Slack's open requests, oldest first."""
    return await db.all(
        Approval,
        """SELECT * FROM approvals WHERE decision IS NULL AND NOT starts_with(thread_id, %s)
           ORDER BY created_at""",
        [TERMINAL],
    )


async def count_undecided(db: Queries) -> int:
    return int(await db.value("SELECT count(*) FROM approvals WHERE decision IS NULL"))


async def decide(
    db: Queries, id: str, decision: Decision, *, by: str, name: str = "", note: str = ""
) -> Approval | None:
    """Store the request's one decision. None if it has one already, or its time is up."""
    async with db.transaction() as tx:
        approval = await tx.one(
            Approval,
            """UPDATE approvals SET decision = %(decision)s, decided_by = %(by)s, note = %(note)s,
                   decider_name = %(name)s, decided_at = now(), stale = true
               WHERE id = %(id)s AND decision IS NULL
                 AND (expires_at <= now()) = (%(decision)s = 'expired')
                 AND (confirmed OR %(decision)s IN ('expired', 'withdrawn'))
               RETURNING *""",
            {"id": id, "decision": decision, "by": by, "name": name, "note": note},
        )
        if approval is None:
            return None
        text = approval.action.text if decision == "approve" else note
        await record(tx, approval, decision, by, text)
        await _wake(tx, approval)
    DECISIONS.labels(approval.spec.name, decision).inc()
    return approval


async def confirm(db: Queries, id: str) -> Approval | None:
    """The asker agrees that approvers see the action."""
    async with db.transaction() as tx:
        approval = await tx.one(
            Approval,
            """UPDATE approvals SET confirmed = true, stale = true,
                   remind_at = now() + (expires_at - now()) * %s
               WHERE id = %s AND decision IS NULL AND NOT confirmed AND expires_at > now()
               RETURNING *""",
            [REMIND_AFTER, id],
        )
        if approval:
            await record(tx, approval, "confirmed", approval.asker)
            await _wake(tx, approval)
    return approval


async def expire_due(db: Queries) -> None:
    for id in await db.values(
        "SELECT id FROM approvals WHERE decision IS NULL AND expires_at <= now()"
    ):
        await decide(db, id, "expired", by=audit.SYSTEM)


async def remind_due(db: Queries) -> None:
    async with db.transaction() as tx:
        for approval in await tx.all(
            Approval,
            """UPDATE approvals SET reminded = true, stale = true
               WHERE decision IS NULL AND confirmed AND NOT reminded
                 AND remind_at <= now() AND expires_at > now()
               RETURNING *""",
        ):
            await _wake(tx, approval)


async def mark_holding(db: Queries, id: str) -> None:
    await db.execute("UPDATE approvals SET holds_messages = true, stale = true WHERE id = %s", [id])


async def take_stale(tx: Session, thread_id: str) -> list[Approval]:
    """The requests that have changed since their cards were last drawn."""
    query = "UPDATE approvals SET stale = false WHERE thread_id = %s AND stale RETURNING *"
    return sorted(await tx.all(Approval, query, [thread_id]), key=lambda each: each.created_at)


async def move_run(db: Queries, approval: Approval, run: Run, result: Result | None = None) -> bool:
    """Take the run to its next state, unless it has moved since `approval` was read."""
    async with db.transaction() as tx:
        moved = await tx.execute(
            "UPDATE approvals SET run = %s, result = %s WHERE id = %s AND run = %s",
            [run, result and result.model_dump_json(), approval.id, approval.run],
        )
        if moved:
            await record(tx, approval, f"run {run}", audit.SYSTEM, _run_note(approval, run, result))
    return bool(moved)


def _run_note(approval: Approval, run: Run, result: Result | None) -> str:
    """A result belongs to the conversation and is erased with it, so only its gist is audited."""
    if result is None:
        return approval.action.text
    if run == "failed":
        return result.text
    return "succeeded" if result.ok else "ended with an error"


async def record(tx: Queries, approval: Approval, event: str, actor: str, text: str = "") -> None:
    await audit.record(
        tx,
        event,
        actor=actor,
        action=approval.spec.name,
        subject=approval.id,
        thread_id=approval.thread_id,
        text=text,
    )


async def _wake(tx: Session, approval: Approval) -> None:
    if approval.channel != TERMINAL:
        await queue.wake(tx, approval.thread_id)
