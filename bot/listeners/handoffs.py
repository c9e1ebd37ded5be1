"""A hand-off's buttons, and the expert's answer."""

from dataclasses import replace

from bot.language import of_conversation
from bot.listeners.interactions import Click, Handlers, Submission, TooLate
from bot.listeners.saved import Saving, can_save_for, keeping_the_text, read_form
from bot.policy import Refusal
from bot.services import Services
from bot.views import handoff as handoff_view
from bot.views import saving
from bot.views.actions import Button, Modal
from bot.views.forms import View
from bot.views.saving import Draft
from infra.conversations import handoffs, inbox, outbox, threads
from infra.conversations.handoffs import Handoff, State
from infra.conversations.inbox import Arrival
from infra.postgres.database import Session
from infra.text.catalogue import mark, speaking, tr


async def ask_expert(services: Services, click: Click) -> None:
    handoff = await _own(services, click)
    async with services.db.transaction() as tx:
        after: State = "confirming" if handoff.private else "open"
        if not await handoffs.move(tx, handoff.id, "offered", after):
            raise TooLate(tr("You have asked already. It is further down the thread."))


async def confirm(services: Services, click: Click) -> None:
    handoff = await _own(services, click)
    async with services.db.transaction() as tx:
        confirmed = await handoffs.move(tx, handoff.id, "confirming", "open")
    if not confirmed:
        await _unsettled(services, handoff.id)


async def close(services: Services, click: Click) -> None:
    handoff = await _unsettled(services, click.value)
    if click.user != handoff.asker:
        await _answerable(services, handoff.id, click.user)
    async with services.db.transaction() as tx:
        closed = await handoffs.move(tx, handoff.id, handoff.state, "closed", click.user)
    if not closed:
        await close(services, click)


async def open_answer(services: Services, click: Click) -> View:
    return await _answer_form(services, await _answerable(services, click.value, click.user))


async def submit_answer(services: Services, form: Submission) -> View | None:
    """If the hand-off has ended meanwhile, the form says so, and a second submit sends it."""
    id, _, late = form.subject.partition(":")
    with keeping_the_text():
        handoff = await _existing(services, id)
        await _require_expert(services, form.user)
        answer = await read_form(services, form, handoff.channel)
        if answer.draft.earlier or (handoff.is_settled and not late):
            return await _answer_form(services, handoff, answer.draft)
        async with services.db.transaction() as tx:
            if await _post(services, tx, handoff, form, answer.draft.text):
                await _store(tx, handoff, answer)
                return None
    return await submit_answer(services, form)


async def hear_reply(services: Services, reply: Arrival, names: set[str]) -> bool:
    """Take an expert's message in the thread for their answer. `names` are those it mentions."""
    handoff = await handoffs.latest_open(services.db, reply.thread_id)
    if handoff is None or reply.author == handoff.asker or reply.sent_at < handoff.created_at:
        return False
    # They ask something back, or call somebody else in.
    if not reply.text or reply.text.endswith(("?", "？")) or names - {handoff.asker}:
        return False
    if not await services.policy.is_expert(reply.author):
        return False
    async with services.db.transaction() as tx:
        if await inbox.accept(tx, replace(reply, kind="expert", question=handoff.question)):
            await handoffs.move(
                tx, handoff.id, "open", "answered", reply.author, reply.text, in_thread=True
            )
    return True


async def open_saving(services: Services, click: Click) -> View:
    handoff = await _existing(services, click.value)
    await _require_expert(services, click.user)
    audience = saving.THIS_CHANNEL if handoff.private else saving.EVERYONE
    return await _saving_form(
        services, handoff, Draft(handoff.answer or "", handoff.question, audience)
    )


async def submit_saving(services: Services, form: Submission) -> View | None:
    with keeping_the_text():
        handoff = await _existing(services, form.subject)
        await _require_expert(services, form.user)
        answer = await read_form(services, form, handoff.channel)
        if answer.draft.earlier:
            return await _saving_form(services, handoff, answer.draft)
        async with services.db.transaction() as tx:
            await _store(tx, handoff, answer)
    return None


async def _post(
    services: Services, tx: Session, handoff: Handoff, form: Submission, text: str
) -> bool:
    """Put the answer in the thread and its memory. False if the hand-off has just moved on."""
    thread_id, id = handoff.thread_id, inbox.turn_id("expert", handoff.id, form.view_id)
    # As in `hear_reply`, the thread is locked before the hand-off.
    await threads.touch(tx, thread_id)
    if handoff.state == "answered":
        read = await of_conversation(services, tx, thread_id, handoff.asker, handoff.question)
        with speaking(read):
            await outbox.put(tx, thread_id, f"answer:{id}", handoff_view.answer(form.user, text))
        await handoffs.record(tx, "answered", form.user, handoff.id, thread_id, text)
    elif not await handoffs.move(tx, handoff.id, handoff.state, "answered", form.user, text):
        return False
    arrival = Arrival(
        id=id,
        thread_id=thread_id,
        author=form.user,
        text=text,
        kind="expert",
        question=handoff.question,
    )
    await inbox.accept(tx, arrival)
    return True


async def _store(tx: Session, handoff: Handoff, answer: Saving) -> None:
    if answer.audience:
        await answer.store(tx)
        await handoffs.mark_saved(tx, handoff)


async def _answer_form(services: Services, handoff: Handoff, draft: Draft | None = None) -> View:
    channel = await services.directory.channel(handoff.channel)
    asker = await services.directory.person(handoff.asker)
    return saving.answer(
        handoff,
        in_channel=await can_save_for(services, handoff.channel),
        for_outsiders=channel.shared or asker.outsider,
        draft=draft,
        standing=handoff_view.standing(handoff) if handoff.is_settled else "",
    )


async def _saving_form(services: Services, handoff: Handoff, draft: Draft) -> View:
    in_channel = await can_save_for(services, handoff.channel)
    return saving.saving(Modal.SAVE_REPLY, handoff.id, draft, in_channel=in_channel)


async def _own(services: Services, click: Click) -> Handoff:
    handoff = await _unsettled(services, click.value)
    if click.user != handoff.asker:
        raise await services.policy.refusal(
            click.user, handoffs.ACTION, "Only the person who asked can do that."
        )
    return handoff


async def _existing(services: Services, id: str) -> Handoff:
    if handoff := await handoffs.get(services.db, id):
        return handoff
    raise Refusal("This question no longer exists.")


async def _unsettled(services: Services, id: str) -> Handoff:
    handoff = await _existing(services, id)
    if handoff.is_settled:
        raise TooLate(f"{handoff_view.standing(handoff)} {tr('Nothing was changed.')}")
    return handoff


async def _answerable(services: Services, id: str, user: str) -> Handoff:
    handoff = await _unsettled(services, id)
    await _require_expert(services, user)
    if handoff.state != "open":
        raise Refusal("This question has not been sent to the experts.")
    return handoff


async def _require_expert(services: Services, user: str) -> None:
    if not await services.policy.is_expert(user):
        reason = mark("Only Vouch's experts can do that. You can still reply in the thread.")
        raise await services.policy.refusal(user, handoffs.ACTION, reason)


HANDLERS = Handlers(
    clicks={
        Button.ANSWER: open_answer,
        Button.ASK_EXPERT: ask_expert,
        Button.CONFIRM_HANDOFF: confirm,
        Button.CLOSE_HANDOFF: close,
        Button.SAVE_REPLY: open_saving,
    },
    submissions={Modal.ANSWER: submit_answer, Modal.SAVE_REPLY: submit_saving},
)
