"""Draw again the cards whose rows have changed. All copies of a card change together."""

from collections.abc import Sequence

from bot.views import card, handoff, withheld
from infra.approvals import ledger
from infra.approvals.ledger import Approval
from infra.conversations import handoffs, outbox
from infra.conversations.handoffs import Handoff
from infra.conversations.outbox import Guard
from infra.knowledge.search.access import MEMBERS
from infra.postgres.database import Session


async def redraw(session: Session, thread_id: str) -> None:
    async with session.transaction():
        for approval in await ledger.take_stale(session, thread_id):
            await _draw_request(session, approval)
        for each in await handoffs.take_stale(session, thread_id):
            await _draw_handoff(session, each)


async def _draw_request(tx: Session, approval: Approval) -> None:
    id, thread_id = approval.id, approval.thread_id
    copies = approval.copies if approval.confirmed else []
    # A request from 0.1.0 does not say what it drew on.
    documents = [MEMBERS] if approval.request.documents is None else approval.request.documents
    guard = Guard(asker=approval.asker, documents=documents, instead=withheld.request(approval))
    await outbox.put(tx, thread_id, f"card:{id}", card.card(approval), guard=guard)
    guard["instead"] = withheld.request(approval, is_copy=True)
    for approver in copies:
        await outbox.put(
            tx, thread_id, f"card:{id}:{approver}", card.copy(approval), approver, guard
        )
    if approval.holds_messages:
        await outbox.put(tx, thread_id, f"holding:{id}", card.holding(approval))
    # A notice goes wherever the approvers got their card.
    recipients: Sequence[str | None] = () if approval.decision else copies or (None,)
    for recipient in (each for each in recipients if each not in approval.voters):
        if approval.revision and approval.voters:
            name = f"edited:{id}:{approval.revision}:{recipient}"
            await outbox.put(tx, thread_id, name, card.edited(approval), recipient)
        if approval.reminded:
            name = f"reminder:{id}:{recipient}"
            await outbox.put(tx, thread_id, name, card.reminder(approval), recipient)


async def _draw_handoff(tx: Session, asked: Handoff) -> None:
    id, thread_id = asked.id, asked.thread_id
    guard = Guard(asker=asked.asker, documents=asked.documents, instead=withheld.handoff(asked))
    await outbox.put(tx, thread_id, f"handoff:{id}", handoff.card(asked), guard=guard)
    for expert in asked.copies if asked.shared or not asked.private else []:
        await outbox.put(
            tx, thread_id, f"handoff:{id}:{expert}", handoff.copy(asked), expert, guard
        )
    if asked.settled_by and asked.answer:
        await outbox.put(
            tx, thread_id, f"answer:{id}", handoff.answer(asked.settled_by, asked.answer)
        )
