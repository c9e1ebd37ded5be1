"""What an asker makes of a quote or an uncalled answer. A way on makes a knowledge gap."""

from bot.changes import TooLate, handoffs
from bot.changes.turns import own_turn
from bot.policy.roles import Refusal
from bot.services import Services
from bot.turns.audience import scope_of
from bot.turns.language import of_conversation
from bot.views import reply
from graphs.word_rules.subject import only_points
from infra.conversations import closing
from infra.conversations import handoffs as stored
from infra.conversations.posts import outbox
from infra.conversations.statistics import feedback
from infra.conversations.threads import Thread
from infra.conversations.turns import inbox
from infra.conversations.turns.inbox import Arrival, InboxRow
from infra.knowledge import corrections
from infra.knowledge.search.access import Access
from infra.knowledge.store.references import references
from infra.postgres import queue
from infra.text.catalogue import mark, speaking

_ASKED_ALREADY = mark("You have asked already. It is further down the thread.")


async def search_web(services: Services, id: str, user: str) -> None:
    turn = await own_turn(services, id, user)
    search = Arrival(
        id=inbox.turn_id("search", turn.id),
        thread_id=turn.thread_id,
        author=turn.author,
        # A follow-up's question holds an earlier message too, which must not reach approvers.
        text=turn.question if turn.question and only_points(turn.text) else turn.text,
        mentions=turn.mentions,
        kind="search",
        shared=turn.shared,
    )
    async with services.db.transaction() as tx:
        if not await inbox.accept(tx, search):
            raise TooLate(_ASKED_ALREADY)
        await inbox.mark_unanswered(tx, turn.id)


async def mark_solved(services: Services, id: str, user: str) -> None:
    """The thread is told, so that no colleague looks into it for nothing."""
    turn = await own_turn(services, id, user)
    read = await of_conversation(services, services.db, turn.thread_id, user, turn.text)
    async with services.db.transaction() as tx:
        await feedback.vote(tx, turn.id, user, helpful=True)
        await closing.close_handoff(tx, turn.thread_id, turn.id, by=user)
        with speaking(read):
            await outbox.put(tx, turn.thread_id, f"solved:{id}", reply.solved(user), guard=None)
        await queue.wake(tx, turn.thread_id)


async def hand_on(services: Services, id: str, user: str) -> None:
    turn = await own_turn(services, id, user)
    channel = Thread.from_id(turn.thread_id).channel
    if not await services.policy.has_expert(channel):
        raise Refusal("No experts are set up here, so please ask a colleague directly.")
    experts = await services.policy.experts(channel)
    copies = await services.policy.needing_copies(experts, channel)
    is_private = (await services.directory.channel(channel)).private
    documents = await _own_documents(services, turn)
    async with services.db.transaction() as tx:
        # This locks the turn, so that of two clicks only one finds no hand-off.
        await inbox.mark_unanswered(tx, turn.id)
        if not await stored.get(tx, turn.id):
            await stored.open_handoff(
                tx,
                id=turn.id,
                thread_id=turn.thread_id,
                asker=turn.author,
                question=turn.question or turn.text,
                explanation="",
                tried=[],
                experts=experts,
                copies=copies,
                private=is_private,
                documents=documents,
                offered=True,
            )
    if not await handoffs.send(services, turn.id, user, "offered"):
        raise TooLate(_ASKED_ALREADY)


async def _own_documents(services: Services, turn: InboxRow) -> list[str]:
    """Those of its quotes that not everyone may open. A question on one may give it away."""
    db, thread = services.db, Thread.from_id(turn.thread_id)
    quoted = await corrections.standings(db, turn.cited or ())
    held = [reference for each in quoted.values() for reference in references(each.document_id)]
    personal = await Access(db, await scope_of(services, db, thread, turn.author)).personal(held)
    return [reference for id in personal for reference in references(id)]
