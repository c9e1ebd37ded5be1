"""A hand-off's buttons, and the expert's answer."""

from bot.listeners.interactions import Click, Handlers, OnClick, Submission, TooLate
from bot.listeners.saved import record_change
from bot.policy import Refusal
from bot.services import Services
from bot.views import handoff as handoff_view
from bot.views import modals
from bot.views.actions import Button, Modal
from bot.views.forms import View
from infra.knowledge.saved_answers import save_answer
from infra.knowledge.types import Audience
from infra.postgres import handoffs, inbox
from infra.postgres.handoffs import Handoff, State
from infra.postgres.inbox import Arrival
from infra.postgres.threads import Thread


def asker_moves_to(state: State) -> OnClick:
    async def move(services: Services, click: Click) -> None:
        handoff = await _unsettled(services, click.value)
        if click.user != handoff.asker:
            raise Refusal("Only the person who asked can do that.")
        async with services.db.transaction() as tx:
            moved = await handoffs.move(tx, handoff.id, "confirming", state)
        if not moved:
            await _unsettled(services, handoff.id)
            raise TooLate("The question has already been sent to the experts.")

    return move


async def open_answer(services: Services, click: Click) -> View:
    handoff = await _answerable(services, click.value, click.user)
    channel = await services.directory.channel(Thread.from_id(handoff.thread_id).channel)
    return modals.answer(handoff, in_channel=not channel.direct)


async def submit_answer(services: Services, form: Submission) -> None:
    handoff = await _answerable(services, form.subject, form.user)
    text = form.required("text")
    audience = {
        modals.EVERYONE: Audience(),
        modals.THIS_CHANNEL: Audience(channels=(Thread.from_id(handoff.thread_id).channel,)),
    }.get(form.values.get("audience", ""))
    question = form.required("question") if audience else ""
    name = (await services.directory.person(form.user)).name

    async with services.db.transaction() as tx:
        if await handoffs.move(tx, handoff.id, "open", "answered", form.user, text):
            arrival = Arrival(
                id=inbox.turn_id("expert", handoff.id),
                thread_id=handoff.thread_id,
                author=form.user,
                text=text,
                kind="expert",
            )
            await inbox.accept(tx, arrival)
            if audience:
                saved = await save_answer(
                    tx,
                    question=question,
                    answer=text,
                    author_id=form.user,
                    author_name=name,
                    audience=audience,
                )
                await record_change(tx, "added", form.user, saved)
            return
    await _unsettled(services, handoff.id)


async def _unsettled(services: Services, id: str) -> Handoff:
    handoff = await handoffs.get(services.db, id)
    if handoff is None:
        raise Refusal("This question no longer exists.")
    if handoff.state in ("answered", "withdrawn"):
        raise TooLate(f"{handoff_view.standing(handoff)} Nothing was changed.")
    return handoff


async def _answerable(services: Services, id: str, user: str) -> Handoff:
    handoff = await _unsettled(services, id)
    if handoff.state != "open" or not await services.policy.is_expert(user):
        raise Refusal("Only Vouch's experts can answer here. You can still reply in the thread.")
    return handoff


HANDLERS = Handlers(
    clicks={
        Button.ANSWER: open_answer,
        Button.CONFIRM_HANDOFF: asker_moves_to("open"),
        Button.WITHDRAW_HANDOFF: asker_moves_to("withdrawn"),
    },
    submissions={Modal.ANSWER: submit_answer},
)
