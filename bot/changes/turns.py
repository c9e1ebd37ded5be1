"""Asking a turn's question again: as it was, or changed and from that point in the thread."""

from dataclasses import replace

from bot.changes import TooLate
from bot.policy.roles import Refusal
from bot.services import Services
from bot.slack.ids import is_workflow
from bot.views import reply
from infra.approvals import grants
from infra.conversations import closing, handoffs, retention
from infra.conversations.posts import outbox
from infra.conversations.turns import inbox
from infra.conversations.turns.inbox import Arrival, InboxRow
from infra.postgres import queue
from infra.text.catalogue import mark, trn

ERASED = mark("That conversation has been erased. Please ask again.")


async def retry(services: Services, id: str, user: str) -> None:
    turn = await inbox.get(services.db, id)
    # A workflow cannot click, so anyone may retry for it.
    if not turn or not is_workflow(turn.author):
        turn = await own_turn(services, id, user)
    async with services.db.transaction() as tx:
        if not await inbox.accept(tx, _again(turn, inbox.turn_id("retry", turn.id))):
            raise TooLate("That has been retried already. The result is further down the thread.")


async def resend(services: Services, thread_id: str) -> None:
    async with services.db.transaction() as tx:
        if not await outbox.resend_refused(tx, thread_id):
            raise TooLate("That has been retried already.")
        await queue.wake(tx, thread_id)


async def rewind(services: Services, turn: InboxRow, text: str, form_id: str) -> None:
    """Nobody should work on what the asker has gone back from. Other people's questions stand."""
    again = _again(turn, inbox.turn_id("rewind", turn.id, form_id))
    async with services.db.transaction() as tx:
        if not await inbox.accept(tx, replace(again, text=text, kind="rewind")):
            return
        await handoffs.withdraw_since(tx, turn.id)
        paused = await inbox.next_turn(tx, turn.thread_id)
        if paused and paused.state == "running" and paused.author == turn.author:
            await closing.withdraw_request(tx, turn.thread_id, reply.WENT_BACK, by=turn.author)
        await grants.end_all(tx, turn.thread_id, "a rewind", by=turn.author)


async def rewindable(services: Services, id: str, user: str) -> InboxRow:
    """Its text is what Change question opens with."""
    turn = await own_turn(services, id, user)
    base = turn.base_checkpoint
    if base and not await retention.has_checkpoint(services.db, turn.thread_id, base):
        reach = services.settings.rewind_turns
        raise Refusal(
            trn(
                "I can go back {count} turn, and this one is older. Please ask it again.",
                "I can go back {count} turns, and this one is older. Please ask it again.",
                reach,
            )
        )
    # Quote mode shows what it took the question to be. A model's rewording is never shown.
    question = turn.question or ""
    is_own = turn.text.startswith(question.removesuffix("…"))
    if is_own or (services.settings.has_model and turn.text):
        return turn
    return replace(turn, text=question)


async def own_turn(services: Services, id: str, user: str) -> InboxRow:
    turn = await inbox.get(services.db, id)
    if turn is None:
        raise Refusal(ERASED)
    if turn.author != user:
        raise Refusal(
            "Only the person who asked can do that. You can mention me with your question."
        )
    return turn


def _again(turn: InboxRow, id: str) -> Arrival:
    return Arrival(
        id=id,
        thread_id=turn.thread_id,
        author=turn.author,
        text=turn.text,
        attachments=turn.attachments,
        forwards=turn.forwards,
        mentions=turn.mentions,
        kind=turn.kind,
        shared=turn.shared,
        base_checkpoint=turn.base_checkpoint,
    )
