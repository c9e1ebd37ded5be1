"""Correcting and removing saved answers, from the Home tab."""

from bot.listeners.interactions import Click, Handlers, Submission
from bot.services import Services
from bot.views import modals
from bot.views.actions import Button, Modal
from bot.views.forms import View
from infra.conversations import audit
from infra.knowledge import saved_answers
from infra.knowledge.saved_answers import SavedAnswer
from infra.postgres.database import Session

_ACTION = "saved answer"


async def open_correction(services: Services, click: Click) -> View:
    return modals.correct_answer(await _editable(services, click.value, click.user))


async def submit_correction(services: Services, form: Submission) -> None:
    saved = await _editable(services, form.subject, form.user)
    name = (await services.directory.person(form.user)).name
    async with services.db.transaction() as tx:
        saved = await saved_answers.correct_answer(
            tx,
            saved.id,
            question=form.required("question"),
            answer=form.required("text"),
            author_id=form.user,
            author_name=name,
        )
        await record_change(tx, "corrected", form.user, saved)


async def remove(services: Services, click: Click) -> None:
    saved = await _editable(services, click.value, click.user)
    async with services.db.transaction() as tx:
        await record_change(
            tx, "removed", click.user, await saved_answers.remove_answer(tx, saved.id)
        )


async def record_change(tx: Session, event: str, user: str, saved: SavedAnswer) -> None:
    text = f"{saved.question}\n{saved.answer}"
    await audit.record(tx, event, actor=user, action=_ACTION, subject=str(saved.id), text=text)


async def _editable(services: Services, id: str, user: str) -> SavedAnswer:
    policy = services.policy
    if not await policy.is_curator(user):
        raise await policy.refusal(
            user, _ACTION, "Only Vouch's experts and admins can change saved answers."
        )
    saved = await saved_answers.get_answer(services.db, int(id))
    if saved.channels is not None and not await policy.readable(user, saved.channels):
        raise await policy.refusal(
            user, _ACTION, "That answer is saved for a channel that you cannot read."
        )
    return saved


HANDLERS = Handlers(
    clicks={Button.CORRECT_ANSWER: open_correction, Button.REMOVE_ANSWER: remove},
    submissions={Modal.CORRECT_ANSWER: submit_correction},
)
