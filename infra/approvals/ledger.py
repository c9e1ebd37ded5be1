"""The ledger: each call that was asked for, and the card that it is on. Every change is audited.

A statement that changes several calls locks them by age and position, so that none deadlock.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from typing import Literal, LiteralString, NamedTuple
from uuid import uuid4

from psycopg.types.json import Jsonb
from pydantic import BaseModel

from infra.approvals.grants import Grant, Terms
from infra.approvals.types import Action, Decision, Request, Result, ToolSpec
from infra.conversations import audit
from infra.conversations.threads import TERMINAL, Thread
from infra.postgres import queue
from infra.postgres.database import Queries, Session
from infra.telemetry.metrics import DECISIONS
from infra.text.catalogue import StoredText, to_json

# The reminder comes when this share of a card's life has passed.
REMIND_AFTER = 0.5
IN_ORDER: LiteralString = "ORDER BY created_at, card_id, position"

Run = Literal["not run", "started", "finished", "failed", "interrupted", "skipped"]


class Approval(BaseModel, frozen=True):
    """One call. What concerns its whole card, such as the votes, is on each open call alike."""

    id: str
    card_id: str
    position: int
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
    """How many different people must approve. 0 for a call that runs without a card."""
    voters: list[str] = []
    """Who has approved the present revision, or who gave the grant that it runs under."""
    revision: int = 0
    """Rises whenever the votes are cleared. A vote names the revision that its voter saw."""
    revised_by: str = ""
    edited_text: str = ""
    editor: str = ""
    editor_name: str = ""
    """Who last changed the text: an approver, or the asker before sending it."""
    restored: bool = False
    """It was under way in a backup, so it may have run between that and the restore."""
    struck: bool = False
    """It was rejected alone, out of a batch."""
    grant_terms: Terms | None = None
    """The grant that approving it gives as well."""
    grant_id: str | None = None
    """The grant under which it needs no card."""

    @property
    def is_approved(self) -> bool:
        return self.decision in ("approve", "edit")

    @property
    def succeeded(self) -> bool:
        return self.run == "finished" and bool(self.result and self.result.ok)

    @property
    def channel(self) -> str:
        return Thread.from_id(self.thread_id).channel

    @property
    def action(self) -> Action:
        """An edit replaces the request."""
        asked = self.request.action
        edited = self.note if self.decision == "edit" else self.edited_text
        return asked.model_copy(update={"text": edited}) if edited else asked


@dataclass(frozen=True)
class Card:
    """The calls that are decided together, in the order in which they run."""

    calls: Sequence[Approval]

    @property
    def id(self) -> str:
        return self.calls[0].card_id

    @property
    def is_batch(self) -> bool:
        return len(self.calls) > 1

    @property
    def open(self) -> list[Approval]:
        return [call for call in self.calls if not call.decision]

    @property
    def lead(self) -> Approval:
        """The call that speaks for the card: the first that is open, or else the last decided."""
        if self.open:
            return self.open[0]
        return max(self.calls, key=lambda call: (call.decided_at, call.position))

    @property
    def holds_messages(self) -> bool:
        return any(call.holds_messages for call in self.calls)

    @property
    def tools(self) -> list[ToolSpec]:
        return [*{call.spec.name: call.spec for call in self.open or self.calls}.values()]

    @property
    def is_grantable(self) -> bool:
        spec, *others = self.tools
        return bool(spec.server) and spec.grantable and not others

    def call(self, id: str) -> Approval:
        return next(call for call in self.calls if call.id == id)


class Call(NamedTuple):
    request: Request
    spec: ToolSpec
    warnings: Sequence[str]


async def open_card(
    db: Queries,
    calls: Sequence[Call],
    *,
    thread_id: str,
    interrupt_id: str,
    asker: str,
    ttl: float,
    approvers: Sequence[str],
    copies: Sequence[str],
    private: bool,
    confirmed: bool,
    quorum: int,
    grant: Grant | None,
) -> Card:
    """Store the calls. Those that need no card are approved as they are stored."""
    needs_card = not grant and any(call.spec.needs_card for call in calls)
    if not needs_card:
        approvers, copies, confirmed = (), (), True
    ids = [uuid4().hex for _ in calls]
    stored = []
    async with db.transaction() as tx:
        for position, (request, spec, warnings) in enumerate(calls):
            [call] = await tx.all(
                Approval,
                """INSERT INTO approvals (id, card_id, position, thread_id, interrupt_id, asker,
                                          request, spec, warnings, approvers, copies, private,
                                          confirmed, grant_id, voters, quorum,
                                          expires_at, remind_at, restored)
                   VALUES (%s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s,
                           now() + make_interval(secs => %s), now() + make_interval(secs => %s),
                           EXISTS (SELECT FROM inbox
                                   WHERE thread_id = %s AND state = 'running' AND restored))
                   RETURNING *""",
                [
                    *(ids[position], ids[0], position, thread_id, interrupt_id, asker),
                    *(request.model_dump_json(), spec.model_dump_json()),
                    *(as_stored(warnings), [*approvers], [*copies], private, confirmed),
                    *((grant.id, grant.granters) if grant else (None, [])),
                    *(max(quorum, 1) if needs_card else 0, ttl, ttl * REMIND_AFTER, thread_id),
                ],
            )
            text, is_shown = request.action.text, confirmed and bool(copies or not private)
            await record(tx, call, "requested", asker, text if is_shown else audit.digest(text))
            if not needs_card:
                call = await close(tx, call, "approve", audit.SYSTEM)
                leave = ("allowed by a grant", grant.id) if grant else None
                event, note = leave or ("allowed without a card", text)
                await record(tx, call, event, audit.SYSTEM, note)
            stored.append(call)
    return Card(stored)


async def get(db: Queries, id: str) -> Approval | None:
    return await db.one(Approval, "SELECT * FROM approvals WHERE id = %s", [id])


async def card_of(db: Queries, id: str, *, lock: bool = False) -> Card | None:
    """The card that holds the call with that id."""
    where: LiteralString = "card_id = (SELECT card_id FROM approvals WHERE id = %s)"
    return next(iter(await _cards(db, where, [id], "FOR UPDATE" if lock else "")), None)


async def for_interrupt(db: Queries, thread_id: str, interrupt_id: str) -> Card | None:
    cards = await _cards(db, "thread_id = %s AND interrupt_id = %s", [thread_id, interrupt_id])
    return next(iter(cards), None)


async def undecided(db: Queries) -> list[Card]:
    """Slack's open cards, oldest first."""
    return await _cards(
        db,
        """card_id IN (SELECT card_id FROM approvals
                       WHERE decision IS NULL AND NOT starts_with(thread_id, %s))""",
        [TERMINAL],
    )


async def count_undecided(db: Queries) -> int:
    query = "SELECT count(DISTINCT card_id) FROM approvals WHERE decision IS NULL"
    return int(await db.value(query))


async def _cards(
    db: Queries, where: LiteralString, values: Sequence[object], lock: LiteralString = ""
) -> list[Card]:
    query = f"SELECT * FROM approvals WHERE {where} {IN_ORDER} {lock}"
    calls = await db.all(Approval, query, values)
    return [Card([*group]) for _, group in groupby(calls, lambda call: call.card_id)]


def as_stored(warnings: Sequence[str]) -> Jsonb:
    return Jsonb([*map(to_json, warnings)])


async def close(
    tx: Session, call: Approval, decision: Decision, by: str, name: str = "", note: str = ""
) -> Approval:
    [closed] = await tx.all(
        Approval,
        """UPDATE approvals SET decision = %s, decided_by = %s, decider_name = %s, note = %s,
               decided_at = clock_timestamp(), stale = true
           WHERE id = %s RETURNING *""",
        [decision, by, name, note, call.id],
    )
    return closed


async def expire_due(db: Queries) -> None:
    due: LiteralString = "decision IS NULL AND expires_at <= now()"
    for id in await db.values(f"SELECT DISTINCT card_id FROM approvals WHERE {due}"):
        async with db.transaction() as tx:
            for card in await _cards(tx, f"card_id = %s AND {due}", [id], "FOR UPDATE"):
                for call in card.calls:
                    await close(tx, call, "expired", audit.SYSTEM)
                    await record(tx, call, "expired", audit.SYSTEM)
                    DECISIONS.labels(call.spec.name, "expired").inc()
                await wake(tx, card.lead)


async def remind_due(db: Queries) -> None:
    async with db.transaction() as tx:
        calls = await tx.all(
            Approval,
            f"""UPDATE approvals SET reminded = true, stale = true WHERE id IN (
                    SELECT id FROM approvals
                    WHERE decision IS NULL AND confirmed AND NOT reminded
                      AND remind_at <= now() AND expires_at > now() {IN_ORDER} FOR UPDATE)
                RETURNING *""",
        )
        for call in {call.card_id: call for call in calls}.values():
            await wake(tx, call)


async def mark_holding(db: Queries, id: str) -> None:
    await db.execute("UPDATE approvals SET holds_messages = true, stale = true WHERE id = %s", [id])


async def take_stale(tx: Session, thread_id: str) -> list[Card]:
    """The cards that have changed since they were last drawn."""
    ids = await tx.values(
        f"""UPDATE approvals SET stale = false WHERE id IN (
                SELECT id FROM approvals WHERE thread_id = %s AND stale {IN_ORDER} FOR UPDATE)
            RETURNING card_id""",
        [thread_id],
    )
    return await _cards(tx, "card_id = ANY(%s)", [ids]) if ids else []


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


async def wake(tx: Session, approval: Approval) -> None:
    if approval.channel != TERMINAL:
        await queue.wake(tx, approval.thread_id)
