"""Sending a question to the experts, answering it and closing it."""

import re
from dataclasses import replace

from bot.changes import TooLate
from bot.changes.answers import Saving
from bot.policy.roles import NOT_THE_ASKER, Refusal
from bot.services import Services
from bot.slack.ids import is_direct
from bot.turns.evidence.names import look_up
from bot.turns.language import of_conversation
from bot.views import dispute
from bot.views import handoff as view
from graphs.word_rules.rules import small_talk
from infra.conversations import handoffs, threads
from infra.conversations.handoffs import Handoff, State
from infra.conversations.posts import outbox
from infra.conversations.turns import inbox
from infra.conversations.turns.inbox import Arrival
from infra.knowledge.search.access import Access
from infra.knowledge.types import Scope
from infra.postgres.database import Queries
from infra.text.catalogue import mark, speaking, tr

NOT_AN_EXPERT = mark("Only Vouch's experts can do that. You can still reply in the thread.")


async def send(services: Services, id: str, user: str, before: State) -> bool:
    """Take it one step towards the experts. False if that step has been taken already."""
    handoff = await _own(services, id, user)
    after: State = "confirming" if handoff.private and before == "offered" else "open"
    async with services.db.transaction() as tx:
        moved = await handoffs.move(tx, id, before, after)
    if not moved:
        _unsettled(await _existing(services, id))
    return bool(moved)


async def reword(services: Services, id: str, user: str, question: str) -> None:
    """Send the experts this wording, and never the one before."""
    await unsent(services, id, user)
    async with services.db.transaction() as tx:
        moved = await handoffs.reword(tx, id, question)
    if not moved:
        await unsent(services, id, user)


async def unsent(services: Services, id: str, user: str) -> Handoff:
    handoff = await _own(services, id, user)
    if handoff.state == "open":
        raise TooLate("The experts have it already. You can still close it.")
    return handoff


async def close(services: Services, id: str, user: str) -> None:
    handoff = _unsettled(await _existing(services, id))
    if user != handoff.asker:
        await answerable(services, id, user)
    async with services.db.transaction() as tx:
        if await handoffs.move(tx, id, handoff.state, "closed", user):
            return
    await close(services, id, user)


async def answer(
    services: Services, handoff: Handoff, by: str, text: str, form_id: str, to_save: Saving | None
) -> bool:
    """Put the answer in the thread and its memory. False if the hand-off has just moved on."""
    id, thread_id = inbox.turn_id("expert", handoff.id, form_id), handoff.thread_id
    async with services.db.transaction() as tx:
        # As in `hear_reply`, the thread is locked before the hand-off.
        await threads.touch(tx, thread_id)
        if handoff.state == "answered":
            read = await of_conversation(services, tx, thread_id, handoff.asker, handoff.question)
            with speaking(read):
                await outbox.put(tx, thread_id, f"answer:{id}", view.answer(by, text), guard=None)
            await handoffs.record_answer(tx, handoff, by, text)
        elif not await handoffs.move(tx, handoff.id, handoff.state, "answered", by, text):
            return False
        said = Arrival(id=id, thread_id=thread_id, author=by, text=text, kind="expert")
        await inbox.accept(tx, replace(said, question=handoff.question))
        if to_save:
            await save(tx, handoff, to_save)
    return True


async def hear_reply(services: Services, reply: Arrival) -> bool:
    """Take in an expert's message in the thread. Only a click says that it is the answer."""
    handoff = await handoffs.latest_open(services.db, reply.thread_id)
    if handoff is None or reply.author == handoff.asker or reply.sent_at < handoff.created_at:
        return False
    if not reply.text or small_talk(reply.text):
        return False
    if not await services.policy.may_settle(reply.author, handoff):
        return False
    async with services.db.transaction() as tx:
        if await inbox.accept(tx, replace(reply, kind="expert", question=handoff.question)):
            await handoffs.note_reply(tx, handoff, reply.id, reply.author)
    return True


async def settle(services: Services, id: str, user: str) -> None:
    """The asker or an expert says that the expert's latest message is the answer."""
    handoff = _unsettled(await _existing(services, id))
    if user != handoff.asker:
        await answerable(services, id, user)
    reply = await inbox.get(services.db, handoff.last_reply or "")
    if not reply or reply.deleted:
        raise Refusal("That reply has been deleted, so the question is still open.")
    # Whoever gets it as a saved answer is not the person that it addressed.
    text = re.sub(rf"^@{handoff.asker}\b[:,]?\s*", "", reply.text)
    scope = Scope(members=True, channel=handoff.channel)
    text = (await look_up(services.directory, reply.mentions, scope)).put_in(text)
    async with services.db.transaction() as tx:
        moved = await handoffs.move(tx, id, "open", "answered", reply.author, text, in_thread=True)
    if not moved:
        _unsettled(await _existing(services, id))


async def save(db: Queries, handoff: Handoff, to_save: Saving) -> None:
    async with db.transaction() as tx:
        await to_save.store(tx)
        await handoffs.mark_saved(tx, handoff)


async def is_personal(services: Services, handoff: Handoff) -> bool:
    """Whether its question may draw on documents that a mirror keeps from part of the company."""
    person = handoff.asker if is_direct(handoff.channel) else None
    access = Access(services.db, Scope(members=True, person=person))
    return bool(await access.personal(handoff.documents))


async def for_expert(services: Services, id: str, user: str) -> Handoff:
    handoff = await _existing(services, id)
    if not await services.policy.may_settle(user, handoff):
        raise await services.policy.refusal(user, handoffs.ACTION, NOT_AN_EXPERT)
    return handoff


async def answerable(services: Services, id: str, user: str) -> Handoff:
    handoff = _unsettled(await for_expert(services, id, user))
    if handoff.state != "open":
        raise Refusal("This question has not been sent to the experts.")
    return handoff


async def _own(services: Services, id: str, user: str) -> Handoff:
    handoff = _unsettled(await _existing(services, id))
    if user != handoff.asker:
        raise await services.policy.refusal(user, handoffs.ACTION, NOT_THE_ASKER)
    return handoff


async def _existing(services: Services, id: str) -> Handoff:
    if handoff := await handoffs.get(services.db, id):
        return handoff
    raise Refusal("This question no longer exists.")


def _unsettled(handoff: Handoff) -> Handoff:
    if handoff.is_settled:
        standing = dispute.standing(handoff) if handoff.passage_id else view.standing(handoff)
        raise TooLate(f"{standing} {tr('Nothing was changed.')}")
    return handoff
