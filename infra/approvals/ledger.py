"""The ledger: each request, its one decision, and its run. Every change is audited."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal, NamedTuple
from uuid import uuid4

from psycopg.types.json import Jsonb
from pydantic import BaseModel

from infra.approvals.types import Action, Decision, Request, Result, ToolSpec
from infra.conversations import audit
from infra.conversations.threads import TERMINAL, Thread
from infra.postgres import queue
from infra.postgres.database import Queries, Session
from infra.telemetry.metrics import DECISIONS
from infra.text.catalogue import StoredText, to_json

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
    warnings: list[StoredText]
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
    quorum: int = 1
    """How many different people must approve. 0 for a tool that runs without a card."""
    voters: list[str] = []
    """Who has approved the present revision. After an edit, the editor comes first."""
    revision: int = 0
    """Rises whenever the votes are cleared. A vote names the revision that its voter saw."""
    edited_text: str = ""
    editor_name: str = ""
    """Who last changed the text: an approver, or the asker before sending it."""
    restored: bool = False
    """It was under way in a backup, so it may have run between that and the restore."""

    @property
    def channel(self) -> str:
        return Thread.from_id(self.thread_id).channel

    @property
    def action(self) -> Action:
        """An edit replaces the request."""
        asked = self.request.action
        edited = self.note if self.decision == "edit" else self.edited_text
        return asked.model_copy(update={"text": edited}) if edited else asked


class Rewording(NamedTuple):
    text: str
    by: str
    """A name to credit."""
    warnings: Sequence[str]


async def open_request(
    db: Queries,
    *,
    thread_id: str,
    interrupt_id: str,
    asker: str,
    request: Request,
    spec: ToolSpec,
    ttl: float,
    warnings: Sequence[str],
    approvers: Sequence[str],
    copies: Sequence[str],
    private: bool,
    confirmed: bool,
    quorum: int,
) -> Approval:
    """Store a request. One for a tool that needs no card is approved as it is stored."""
    if not spec.needs_card:
        approvers, copies, confirmed = (), (), True
    async with db.transaction() as tx:
        [approval] = await tx.all(
            Approval,
            """INSERT INTO approvals (id, thread_id, interrupt_id, asker, request, spec, warnings,
                                      approvers, copies, private, confirmed, quorum,
                                      expires_at, remind_at, restored)
               VALUES (%s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s,
                       now() + make_interval(secs => %s), now() + make_interval(secs => %s),
                       EXISTS (SELECT FROM inbox
                               WHERE thread_id = %s AND state = 'running' AND restored))
               RETURNING *""",
            [
                *(uuid4().hex, thread_id, interrupt_id, asker),
                *(request.model_dump_json(), spec.model_dump_json()),
                *(_as_json(warnings), [*approvers], [*copies], private, confirmed),
                *(max(quorum, 1) if spec.needs_card else 0, ttl, ttl * REMIND_AFTER, thread_id),
            ],
        )
        text, is_shown = request.action.text, confirmed and bool(copies or not private)
        await record(tx, approval, "requested", asker, text if is_shown else audit.digest(text))
        if not approval.quorum:
            approval = await _close(tx, approval, "approve", audit.SYSTEM)
            await record(tx, approval, "allowed without a card", audit.SYSTEM, text)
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
    db: Queries,
    id: str,
    decision: Decision,
    *,
    by: str,
    name: str = "",
    note: str = "",
    revision: int,
    quorum: int,
    warnings: Sequence[str],
    self_approval: bool,
) -> Approval | None:
    """Store a person's decision, or return None if the request cannot take it.

    An approval or an edit is a vote, and decides the request once enough people have cast one.
    `quorum` is today's rule: it can raise the request's own, and never lowers it.
    `warnings` are those for an edit's text. Without `self_approval`, the asker can only withdraw.
    """
    async with db.transaction() as tx:
        approval = await tx.one(
            Approval,
            """SELECT * FROM approvals WHERE id = %(id)s AND decision IS NULL
                 AND (expires_at <= now()) = (%(decision)s = 'expired')
                 AND (confirmed OR %(decision)s IN ('expired', 'withdrawn'))
               FOR UPDATE""",
            {"id": id, "decision": decision},
        )
        # One person's text must not stand in for what takes several to approve.
        if approval is None or (decision == "respond" and max(approval.quorum, quorum) > 1):
            return None
        if not self_approval and by == approval.asker and decision != "withdrawn":
            return None
        if decision not in ("approve", "edit"):
            approval = await _close(tx, approval, decision, by, name, note)
            await record(tx, approval, decision, by, note)
        elif revision != approval.revision or (decision == "approve" and by in approval.voters):
            return None
        else:
            if decision == "edit":
                approval = await _revise(tx, approval, note, name, warnings)
            if not self_approval and approval.asker in approval.voters:
                # They voted before four eyes were required, so it takes one more.
                quorum += 1
            approval = await _vote(tx, approval, by, name, quorum)
            event = decision if approval.decision else f"vote to {decision}"
            await record(tx, approval, event, by, approval.action.text)
        await _wake(tx, approval)
    if approval.decision:
        DECISIONS.labels(approval.spec.name, approval.decision).inc()
    return approval


async def expire(db: Queries, id: str) -> None:
    """Close the request if its time is up."""
    await decide(
        db, id, "expired", by=audit.SYSTEM, revision=0, quorum=0, warnings=(), self_approval=False
    )


def _as_json(warnings: Sequence[str]) -> Jsonb:
    return Jsonb([*map(to_json, warnings)])


async def _revise(
    tx: Session, approval: Approval, text: str, name: str, warnings: Sequence[str]
) -> Approval:
    [revised] = await tx.all(
        Approval,
        """UPDATE approvals SET revision = revision + 1, voters = '{}', edited_text = %s,
               editor_name = %s, warnings = %s
           WHERE id = %s RETURNING *""",
        [text, name, _as_json(warnings), approval.id],
    )
    return revised


async def _vote(tx: Session, approval: Approval, by: str, name: str, quorum: int) -> Approval:
    [voted] = await tx.all(
        Approval,
        """UPDATE approvals SET voters = voters || %s::text, quorum = greatest(quorum, %s),
               stale = true
           WHERE id = %s RETURNING *""",
        [by, quorum, approval.id],
    )
    if len(voted.voters) < voted.quorum:
        return voted
    return await _close(
        tx, voted, "edit" if voted.edited_text else "approve", by, name, voted.edited_text
    )


async def _close(
    tx: Session, approval: Approval, decision: Decision, by: str, name: str = "", note: str = ""
) -> Approval:
    [closed] = await tx.all(
        Approval,
        """UPDATE approvals SET decision = %s, decided_by = %s, decider_name = %s, note = %s,
               decided_at = now(), stale = true
           WHERE id = %s RETURNING *""",
        [decision, by, name, note, approval.id],
    )
    return closed


async def confirm(db: Queries, id: str, reworded: Rewording | None = None) -> Approval | None:
    """The asker agrees that approvers see the action, or what they have made of it."""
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
            approval = await reword(tx, approval, reworded) if reworded else approval
            await record(tx, approval, "confirmed", approval.asker, approval.action.text)
            await _wake(tx, approval)
    return approval


async def reword(tx: Session, approval: Approval, reworded: Rewording) -> Approval:
    """Replace the request's text. Unlike after an edit, no card shows what it was before."""
    action = approval.action.model_copy(update={"text": reworded.text})
    request = approval.request.model_copy(update={"action": action})
    [changed] = await tx.all(
        Approval,
        """UPDATE approvals SET request = %s, edited_text = '', editor_name = %s, warnings = %s
           WHERE id = %s RETURNING *""",
        [request.model_dump_json(), reworded.by, _as_json(reworded.warnings), approval.id],
    )
    return changed


async def expire_due(db: Queries) -> None:
    for id in await db.values(
        "SELECT id FROM approvals WHERE decision IS NULL AND expires_at <= now()"
    ):
        await expire(db, id)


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
            """UPDATE approvals SET run = %s, result = %s, waits_for = NULL
               WHERE id = %s AND run = %s""",
            [run, result and result.model_dump_json(), approval.id, approval.run],
        )
        if moved:
            await record(tx, approval, f"run {run}", audit.SYSTEM, _run_note(approval, run, result))
    return bool(moved)


def _run_note(approval: Approval, run: Run, result: Result | None) -> str:
    """A result belongs to the conversation and is erased with it, so only its gist is audited."""
    if result is None:
        return approval.action.text
    if run != "finished":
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
