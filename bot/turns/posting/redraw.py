"""Draw again the cards whose rows have changed. All copies of a card change together."""

import asyncio
from collections.abc import Sequence

from bot.services import Services
from bot.slack.ids import is_direct
from bot.turns import language
from bot.views import dispute, handoff, withheld
from bot.views.approvals import card as card_view
from bot.views.approvals import votes
from infra.approvals import ledger
from infra.approvals.ledger import Card
from infra.conversations import handoffs
from infra.conversations.handoffs import Handoff
from infra.conversations.posts import outbox
from infra.conversations.posts.outbox import Guard
from infra.conversations.threads import Thread
from infra.knowledge import corrections
from infra.knowledge.search.access import Access
from infra.knowledge.store.references import MEMBERS
from infra.knowledge.types import Scope
from infra.postgres.database import Session
from infra.text import Language
from infra.text.catalogue import speaking


async def redraw(services: Services, session: Session, thread_id: str) -> None:
    """The thread's card is in its language, and each copy in its reader's."""
    async with session.transaction():
        cards = await ledger.take_stale(session, thread_id)
        handed_off = await handoffs.take_stale(session, thread_id)
        if cards or handed_off:
            # These come at people's pace, so even a burst can afford to ask who reads the channel.
            services.directory.refresh(Thread.from_id(thread_id).channel)
        for card in cards:
            copies = card.lead.copies if card.lead.confirmed else []
            await _take_back_notices(session, card)
            readers = await _languages(services, session, thread_id, copies)
            for recipient, read in readers.items():
                with speaking(read):
                    await _draw_request(
                        session, card, recipient, is_told=bool(recipient or not copies)
                    )
        for asked in handed_off:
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


async def _draw_request(tx: Session, card: Card, recipient: str | None, *, is_told: bool) -> None:
    """`is_told`: approvers get their card here, so their notices come here too."""
    id, lead, thread_id = card.id, card.lead, card.lead.thread_id
    # A request from 0.1.0 does not say what it drew on.
    documents = [MEMBERS] if lead.request.documents is None else lead.request.documents
    instead = withheld.request(card, is_copy=bool(recipient))
    guard = Guard(asker=lead.asker, documents=documents, instead=instead)
    if recipient:
        name = f"card:{id}:{recipient}"
        await outbox.put(tx, thread_id, name, card_view.copy(card), recipient, guard=guard)
    else:
        pages = card_view.in_thread(card, await _personal(tx, thread_id, guard))
        await outbox.put(tx, thread_id, f"card:{id}", pages, guard=guard)
        if card.holds_messages:
            await outbox.put(tx, thread_id, f"holding:{id}", card_view.holding(lead), guard=None)
    if not is_told or lead.decision or lead.spec.signs_in or recipient in lead.voters:
        return
    if lead.revised_by not in ("", recipient) and lead.quorum > 1:
        name = f"edited:{id}:{lead.revision}:{recipient}"
        await outbox.put(tx, thread_id, name, votes.revised(lead), recipient, guard=None)
    if lead.reminded:
        name = f"reminder:{id}:{recipient}"
        await outbox.put(tx, thread_id, name, votes.reminder(lead), recipient, guard=None)


async def _personal(tx: Session, thread_id: str, guard: Guard) -> list[str]:
    """The titles of the asker's own documents that a card may draw on."""
    person = guard["asker"] if is_direct(Thread.from_id(thread_id).channel) else None
    return [
        *(
            await Access(tx, Scope(members=True, person=person)).personal(guard["documents"])
        ).values()
    ]


async def _take_back_notices(tx: Session, card: Card) -> None:
    """Those that say that someone is waited for, once that is no longer so."""
    lead = card.lead
    if lead.revision:
        current = "" if lead.decision else f"edited:{card.id}:{lead.revision}:"
        await outbox.take_back(tx, lead.thread_id, f"edited:{card.id}:", but=current)
    if lead.reminded and lead.decision:
        await outbox.take_back(tx, lead.thread_id, f"reminder:{card.id}:", but="")


async def _draw_handoff(tx: Session, asked: Handoff, recipient: str | None) -> None:
    id, thread_id = asked.id, asked.thread_id
    guard = Guard(asker=asked.asker, documents=asked.documents, instead=withheld.handoff(asked))
    passage = await corrections.standing(tx, asked.passage_id) if asked.passage_id else None
    if recipient:
        pages = dispute.copy(asked, passage) if asked.passage_id else handoff.copy(asked)
        await outbox.put(tx, thread_id, f"handoff:{id}:{recipient}", pages, recipient, guard=guard)
    elif asked.passage_id:
        pages = dispute.card(asked, passage, await _personal(tx, thread_id, guard))
        await outbox.put(tx, thread_id, f"handoff:{id}", pages, guard=guard)
        silent = Guard(asker=asked.asker, documents=asked.documents, instead=None)
        await outbox.put(tx, thread_id, f"answer:{id}", dispute.ending(asked), guard=silent)
    else:
        pages = handoff.card(asked, await _personal(tx, thread_id, guard))
        await outbox.put(tx, thread_id, f"handoff:{id}", pages, guard=guard)
        await _ask_if_settled(tx, asked)
        if ending := handoff.ending(asked):
            name = f"expired:{id}" if asked.state == "expired" else f"answer:{id}"
            await outbox.put(tx, thread_id, name, ending, guard=None)
    if asked.state == "open" and asked.reminded and (recipient or not asked.copies):
        name = f"reminder:{id}:{recipient}"
        await outbox.put(tx, thread_id, name, handoff.reminder(asked), recipient, guard=None)
    elif asked.reminded and asked.is_settled:
        await outbox.take_back(tx, thread_id, f"reminder:{id}:", but="")


async def _ask_if_settled(tx: Session, asked: Handoff) -> None:
    """The question stands under an expert's latest message, and under no earlier one."""
    if not asked.last_reply:
        return
    name = "" if asked.is_settled else f"settled:{asked.id}:{asked.last_reply}"
    await outbox.take_back(tx, asked.thread_id, f"settled:{asked.id}:", but=name)
    if name:
        await outbox.put(tx, asked.thread_id, name, handoff.is_it_settled(asked), guard=None)
