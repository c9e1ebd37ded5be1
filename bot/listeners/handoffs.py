"""A hand-off's buttons, and the expert's answer."""

from bot.listeners.interactions import Click, Handlers, Submission, TooLate
from bot.listeners.saved import record_change
from bot.policy import Refusal
from bot.services import Services
from bot.slack.ids import is_direct
from bot.views import handoff as handoff_view
from bot.views import modals
from bot.views.actions import Button, Modal
from bot.views.forms import View
from infra.conversations import handoffs, inbox
from infra.conversations.handoffs import Handoff, State
from infra.conversations.inbox import Arrival
from infra.knowledge.saved_answers import save_answer
from infra.knowledge.types import Audience

_ACTION = "hand-off"


async def ask_expert(services: Services, click: Click) -> None:
    handoff = await _own(services, click)
    async with services.db.transaction() as tx:
        after: State = "confirming" if handoff.private else "open"
        if not await handoffs.move(tx, handoff.id, "offered", after):
            raise TooLate("You have asked already. It is further down the thread.")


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
    handoff = await _answerable(services, click.value, click.user)
    channel = await services.directory.channel(handoff.channel)
    asker = await services.directory.person(handoff.asker)
    return modals.answer(
        handoff,
        in_channel=not is_direct(handoff.channel),
        for_outsiders=channel.shared or asker.outsider,
    )


async def submit_answer(services: Services, form: Submission) -> None:
    handoff = await _answerable(services, form.subject, form.user)
    text = form.required("text")
    audience = {
        modals.EVERYONE: Audience(),
        modals.THIS_CHANNEL: Audience(channels=(handoff.channel,)),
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
                question=handoff.question,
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


async def _own(services: Services, click: Click) -> Handoff:
    handoff = await _unsettled(services, click.value)
    if click.user != handoff.asker:
        raise await services.policy.refusal(
            click.user, _ACTION, "Only the person who asked can do that."
        )
    return handoff


async def _unsettled(services: Services, id: str) -> Handoff:
    handoff = await handoffs.get(services.db, id)
    if handoff is None:
        raise Refusal("This question no longer exists.")
    if handoff.state in ("answered", "closed"):
        raise TooLate(f"{handoff_view.standing(handoff)} Nothing was changed.")
    return handoff


async def _answerable(services: Services, id: str, user: str) -> Handoff:
    handoff = await _unsettled(services, id)
    if handoff.state != "open" or not await services.policy.is_expert(user):
        reason = "Only Vouch's experts can do that. You can still reply in the thread."
        raise await services.policy.refusal(user, _ACTION, reason)
    return handoff


HANDLERS = Handlers(
    clicks={
        Button.ANSWER: open_answer,
        Button.ASK_EXPERT: ask_expert,
        Button.CONFIRM_HANDOFF: confirm,
        Button.CLOSE_HANDOFF: close,
    },
    submissions={Modal.ANSWER: submit_answer},
)
