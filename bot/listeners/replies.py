"""The buttons under a reply: Retry, Change question, and the thumbs."""

from dataclasses import replace

from bot.listeners.interactions import Click, Handlers, InvalidField, Submission, TooLate
from bot.policy import Refusal
from bot.services import Services
from bot.slack.ids import is_workflow
from bot.views import long_input, modals, reply
from bot.views.actions import Button, Modal
from bot.views.forms import View
from infra.conversations import closing, feedback, handoffs, inbox, outbox, retention
from infra.conversations.inbox import Arrival, InboxRow
from infra.postgres import queue
from infra.postgres.database import Session
from infra.text.catalogue import mark, trn

_ERASED = mark("That conversation has been erased. Please ask again.")


async def retry(services: Services, click: Click) -> None:
    turn = await inbox.get(services.db, click.value)
    # A workflow cannot click, so anyone may retry for it.
    if not turn or not is_workflow(turn.author):
        turn = await _own_turn(services, click.value, click.user)
    async with services.db.transaction() as tx:
        if not await inbox.accept(tx, _again(turn, inbox.turn_id("retry", turn.id))):
            raise TooLate("That has been retried already. The result is further down the thread.")


async def resend(services: Services, click: Click) -> None:
    async with services.db.transaction() as tx:
        if not await outbox.resend_refused(tx, click.value):
            raise TooLate("That has been retried already.")
        await queue.wake(tx, click.value)


async def open_rewind(services: Services, click: Click) -> View:
    return modals.rewind(await _rewindable(services, click.value, click.user))


async def submit_rewind(services: Services, form: Submission) -> None:
    turn = await _rewindable(services, form.subject, form.user)
    text = long_input.edited(turn.text, form.values).strip()
    if not text:
        raise InvalidField(long_input.FIRST_FIELD, "Please write a question.")
    again = _again(turn, inbox.turn_id("rewind", turn.id, form.view_id))
    async with services.db.transaction() as tx:
        if await inbox.accept(tx, replace(again, text=text, kind="rewind")):
            await _withdraw_since(tx, turn)


async def vote(services: Services, click: Click) -> View:
    verdict, _, turn_id = click.value.partition(":")
    if not await feedback.vote(services.db, turn_id, click.user, helpful=verdict == reply.HELPFUL):
        raise Refusal(_ERASED)
    return modals.comment(turn_id)


async def submit_comment(services: Services, form: Submission) -> None:
    await feedback.comment(
        services.db, form.subject, form.user, form.values.get("text", "").strip()
    )


async def _withdraw_since(tx: Session, turn: InboxRow) -> None:
    """Nobody should work on what the asker has gone back from. Other people's questions stand."""
    await handoffs.withdraw_since(tx, turn.id)
    paused = await inbox.next_turn(tx, turn.thread_id)
    if paused and paused.state == "running" and paused.author == turn.author:
        await closing.withdraw_request(tx, turn.thread_id, reply.WENT_BACK, by=turn.author)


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


async def _own_turn(services: Services, id: str, user: str) -> InboxRow:
    turn = await inbox.get(services.db, id)
    if turn is None:
        raise Refusal(_ERASED)
    if turn.author != user:
        raise Refusal(
            "Only the person who asked can do that. You can mention me with your question."
        )
    return turn


async def _rewindable(services: Services, id: str, user: str) -> InboxRow:
    turn = await _own_turn(services, id, user)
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
    return turn


HANDLERS = Handlers(
    clicks={
        Button.RETRY: retry,
        Button.RESEND: resend,
        Button.REWIND: open_rewind,
        Button.VOTE: vote,
    },
    submissions={Modal.REWIND: submit_rewind, Modal.COMMENT: submit_comment},
)
