"""Writing and removing a passage's correction, and dismissing a conflict."""

from bot.changes import corrections
from bot.listeners.interactions import Click, Handlers, Submission
from bot.services import Services
from bot.views import dispute
from bot.views.actions import Button, Modal
from bot.views.kit.forms import View


def tells(form: Submission) -> bool:
    """A form that showed nobody has no such choice, though someone may have asked since."""
    return form.values.get(dispute.TELL, dispute.TELL) == dispute.TELL


async def open_correction(services: Services, click: Click) -> View:
    passage = await corrections.correctable(services, click.value, click.user)
    people = await corrections.people_given(services.db, [passage.id])
    return dispute.correcting(click.value, passage, people)


async def submit_correction(services: Services, form: Submission) -> None:
    text = form.required("text")
    await corrections.correct(services, form.subject, form.user, text, tell=tells(form))


async def remove(services: Services, click: Click) -> None:
    await corrections.remove(services, click.value, click.user)


async def dismiss_conflict(services: Services, click: Click) -> None:
    await corrections.dismiss_conflict(services, click.value, click.user)


HANDLERS = Handlers(
    clicks={
        Button.CORRECT_PASSAGE: open_correction,
        Button.REMOVE_CORRECTION: remove,
        Button.DISMISS_CONFLICT: dismiss_conflict,
    },
    submissions={Modal.CORRECT_PASSAGE: submit_correction},
)
