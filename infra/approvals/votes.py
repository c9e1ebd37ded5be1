"""What people do to an open card. Each change locks all its calls, and is audited."""

from collections.abc import Sequence
from typing import NamedTuple

from infra.approvals import grants, ledger
from infra.approvals.grants import Terms
from infra.approvals.ledger import Approval, Card
from infra.approvals.types import Decision
from infra.postgres.database import Queries, Session
from infra.telemetry.metrics import DECISIONS


class Rewording(NamedTuple):
    text: str
    by: str
    """A name to credit."""
    warnings: Sequence[str]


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
    grant: Terms | None = None,
) -> Card | None:
    """Store a person's decision on that call's card, or return None if the card cannot take it.

    An approval is a vote, and decides the card once enough people have cast one. An edit or a
    `grant` first clears the votes. An edit in a batch is no vote: its form showed only one call.
    `quorum` is today's rule: it can raise the card's own, and never lowers it.
    `warnings` are those for an edit's text. Without `self_approval`, the asker can only withdraw.
    """
    async with db.transaction() as tx:
        card = await _open_card(tx, id)
        if not card or not (card.lead.confirmed or decision == "withdrawn"):
            return None
        lead, was_open = card.lead, card.open
        # One person's text must not stand in for several approvals, or for several results.
        if decision == "respond" and (max(lead.quorum, quorum) > 1 or card.is_batch):
            return None
        if not self_approval and by == lead.asker and decision != "withdrawn":
            return None
        if decision not in ("approve", "edit"):
            for call in card.open:
                await ledger.close(tx, call, decision, by, name, note)
                await ledger.record(tx, call, decision, by, note)
        elif revision != lead.revision or (grant and not card.is_grantable):
            return None
        elif decision == "edit":
            if card.call(id).decision:
                return None
            await _edit(tx, card.call(id), by, Rewording(note, name, warnings))
            if card.is_batch:
                await ledger.record(tx, card.call(id), "edited", by, note)
            else:
                await _vote(tx, lead, "edit", by, name, quorum)
        elif grant:
            await _clear_votes(tx, lead, by, grant)
            await ledger.record(tx, lead, "grant proposed", by, grant.model_dump_json())
            await _vote(tx, lead, "approve", by, name, quorum)
        elif by in lead.voters:
            return None
        else:
            # If the asker voted before four eyes were required, it takes one more.
            quorum += not self_approval and lead.asker in lead.voters
            await _vote(tx, lead, "approve", by, name, quorum)
        await ledger.wake(tx, lead)
        card = await ledger.card_of(tx, id) or card
    for call in (card.call(each.id) for each in was_open):
        if call.decision:
            DECISIONS.labels(call.spec.name, call.decision).inc()
    return card


async def strike(db: Queries, id: str, *, by: str, name: str) -> bool:
    """Reject one call of a batch. The rest may have relied on it, so their votes are cleared."""
    async with db.transaction() as tx:
        card = await _open_card(tx, id)
        if not card or not card.lead.confirmed or (call := card.call(id)).decision:
            return False
        await ledger.close(tx, call, "reject", by, name)
        await tx.execute("UPDATE approvals SET struck = true WHERE id = %s", [id])
        await _clear_votes(tx, call, by)
        await ledger.record(tx, call, "struck out", by)
        await ledger.wake(tx, call)
    DECISIONS.labels(call.spec.name, "reject").inc()
    return True


async def strike_grant(db: Queries, id: str, *, by: str) -> bool:
    """Leave the card with its calls alone."""
    async with db.transaction() as tx:
        if not (card := await _open_card(tx, id)) or not card.lead.grant_terms:
            return False
        await _clear_votes(tx, card.lead, by)
        await ledger.record(tx, card.lead, "grant struck out", by)
        await ledger.wake(tx, card.lead)
    return True


async def raise_quorum(db: Queries, id: str, quorum: int) -> None:
    async with db.transaction() as tx:
        if (card := await _open_card(tx, id)) and card.lead.quorum < quorum:
            await tx.execute(
                """UPDATE approvals SET quorum = %s, stale = true
                   WHERE card_id = %s AND decision IS NULL""",
                [quorum, card.id],
            )
            await ledger.wake(tx, card.lead)


async def confirm(db: Queries, id: str, reworded: Rewording | None = None) -> bool:
    """The asker agrees that approvers see the card, or what they have made of that call.

    As with an edit, rewording one call of a batch does not yet send it.
    """
    async with db.transaction() as tx:
        if not (card := await _open_card(tx, id)) or card.lead.confirmed:
            return False
        if reworded:
            await reword(tx, card.call(id), reworded)
        if not (reworded and card.is_batch):
            for call in await tx.all(
                Approval,
                """UPDATE approvals SET confirmed = true, stale = true,
                       remind_at = now() + (expires_at - now()) * %s
                   WHERE card_id = %s RETURNING *""",
                [ledger.REMIND_AFTER, card.id],
            ):
                await ledger.record(tx, call, "confirmed", call.asker, call.action.text)
        await ledger.wake(tx, card.lead)
    return True


async def reword(tx: Session, call: Approval, reworded: Rewording) -> None:
    """Replace the request's text. Unlike after an edit, no card shows what it was before."""
    action = call.action.model_copy(update={"text": reworded.text})
    request = call.request.model_copy(update={"action": action})
    await tx.execute(
        """UPDATE approvals SET request = %s, edited_text = '', editor = '', editor_name = %s,
               warnings = %s, stale = true
           WHERE id = %s""",
        [request.model_dump_json(), reworded.by, ledger.as_stored(reworded.warnings), call.id],
    )


async def _open_card(tx: Session, id: str) -> Card | None:
    card = await ledger.card_of(tx, id, lock=True)
    is_open = card and card.open and await tx.value("SELECT %s > now()", [card.lead.expires_at])
    return card if is_open else None


async def _edit(tx: Session, call: Approval, by: str, edit: Rewording) -> None:
    await tx.execute(
        """UPDATE approvals SET edited_text = %s, editor = %s, editor_name = %s, warnings = %s
           WHERE id = %s""",
        [edit.text, by, edit.by, ledger.as_stored(edit.warnings), call.id],
    )
    await _clear_votes(tx, call, by)


async def _clear_votes(tx: Session, call: Approval, by: str, grant: Terms | None = None) -> None:
    """A grant that was proposed goes too, since it pinned the arguments as they were."""
    await tx.execute(
        """UPDATE approvals SET revision = revision + 1, voters = '{}', revised_by = %s,
               grant_terms = %s, stale = true
           WHERE card_id = %s AND decision IS NULL""",
        [by, grant and grant.model_dump_json(), call.card_id],
    )


async def _vote(tx: Session, lead: Approval, how: str, by: str, name: str, quorum: int) -> None:
    calls = await tx.all(
        Approval,
        """UPDATE approvals SET voters = voters || %s::text, quorum = greatest(quorum, %s),
               stale = true
           WHERE card_id = %s AND decision IS NULL RETURNING *""",
        [by, quorum, lead.card_id],
    )
    is_met = all(len(call.voters) >= call.quorum for call in calls)
    for call in sorted(calls, key=lambda call: call.position):
        if is_met:
            decision: Decision = "edit" if call.edited_text else "approve"
            await ledger.close(tx, call, decision, by, name, call.edited_text)
        await ledger.record(tx, call, how if is_met else f"vote to {how}", by, call.action.text)
    if is_met and calls[0].grant_terms:
        await grants.give(tx, lead.id)
