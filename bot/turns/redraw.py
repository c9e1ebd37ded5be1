"""Draw again the cards whose rows have changed. All copies of a card change together."""

import asyncio
from collections.abc import Sequence

from bot.policy import language
from bot.services import Services
from bot.views import handoff, withheld
from bot.views.approvals import card
from infra.approvals import ledger
from infra.approvals.ledger import Approval
from infra.conversations import handoffs, outbox
from infra.conversations.handoffs import Handoff
from infra.conversations.outbox import Guard
from infra.knowledge.search.access import MEMBERS
from infra.postgres.database import Session
from infra.text import Language
from infra.text.catalogue import speaking


async def redraw(services: Services, session: Session, thread_id: str) -> None:
    """The thread's card is in its language, and each copy in its reader's."""
    async with session.transaction():
        for approval in await ledger.take_stale(session, thread_id):
            copies = approval.copies if approval.confirmed else []
            readers = await _languages(services, session, thread_id, copies)
            for recipient, read in readers.items():
                with speaking(read):
                    await _draw_request(
                        session, approval, recipient, is_told=bool(recipient or not copies)
                    )
        for asked in await handoffs.take_stale(session, thread_id):
            copies = asked.copies if asked.shared or not asked.private else []
            readers = await _languages(services, session, thread_id, copies, asked)
            for recipient, read in readers.items():
                with speaking(read):
                    await _draw_handoff(session, asked, recipient)


async def _languages(
    services: Services,
    tx: Session,
    thread_id: str,
    copies: Sequence[str],
    asked: Handoff | None = None,
) -> dict[str | None, Language]:
    """By recipient. None is the thread, which may have moved on since a hand-off."""
    shared = await (
        language.of_conversation(services, tx, thread_id, asked.asker, asked.question)
        if asked
        else language.of_thread(services, tx, thread_id)
    )
    own = await asyncio.gather(*(language.of_person(services, tx, id) for id in copies))
    return dict(zip([None, *copies], [shared, *own], strict=True))


async def _draw_request(
    tx: Session, approval: Approval, recipient: str | None, *, is_told: bool
) -> None:
    """`is_told`: approvers get their card here, so their notices come here too."""
    id, thread_id = approval.id, approval.thread_id
    # A request from 0.1.0 does not say what it drew on.
    documents = [MEMBERS] if approval.request.documents is None else approval.request.documents
    instead = withheld.request(approval, is_copy=bool(recipient))
    guard = Guard(asker=approval.asker, documents=documents, instead=instead)
    if recipient:
        name = f"card:{id}:{recipient}"
        await outbox.put(tx, thread_id, name, card.copy(approval), recipient, guard=guard)
    else:
        await outbox.put(tx, thread_id, f"card:{id}", card.card(approval), guard=guard)
        if approval.holds_messages:
            await outbox.put(tx, thread_id, f"holding:{id}", card.holding(approval), guard=None)
    if not is_told or approval.decision or recipient in approval.voters:
        return
    if approval.revision and approval.voters:
        name = f"edited:{id}:{approval.revision}:{recipient}"
        await outbox.put(tx, thread_id, name, card.edited(approval), recipient, guard=None)
    if approval.reminded:
        name = f"reminder:{id}:{recipient}"
        await outbox.put(tx, thread_id, name, card.reminder(approval), recipient, guard=None)


async def _draw_handoff(tx: Session, asked: Handoff, recipient: str | None) -> None:
    id, thread_id = asked.id, asked.thread_id
    guard = Guard(asker=asked.asker, documents=asked.documents, instead=withheld.handoff(asked))
    if recipient:
        name = f"handoff:{id}:{recipient}"
        await outbox.put(tx, thread_id, name, handoff.copy(asked), recipient, guard=guard)
    else:
        await outbox.put(tx, thread_id, f"handoff:{id}", handoff.card(asked), guard=guard)
        if ending := handoff.ending(asked):
            name = f"expired:{id}" if asked.state == "expired" else f"answer:{id}"
            await outbox.put(tx, thread_id, name, ending, guard=None)
    if asked.state == "open" and asked.reminded and (recipient or not asked.copies):
        name = f"reminder:{id}:{recipient}"
        await outbox.put(tx, thread_id, name, handoff.reminder(asked), recipient, guard=None)
