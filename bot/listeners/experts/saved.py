"""Reading an answer from any form, and correcting or removing one from the Home tab."""

from dataclasses import replace

from bot.changes import answers
from bot.changes.answers import Saving
from bot.listeners.experts.corrections import tells
from bot.listeners.interactions import Click, Handlers, InvalidField, Submission
from bot.services import Services
from bot.views import saving
from bot.views.actions import Button, Modal
from bot.views.kit.forms import View
from bot.views.saving import AnswerForm
from infra.knowledge.types import Audience
from infra.text.catalogue import tr


async def read_form(
    services: Services, form: Submission, channel: str
) -> tuple[AnswerForm, Saving | None]:
    """What was typed, and what to save. With `AnswerForm.earlier`, the person must choose first."""
    chosen = form.values.get("audience") or saving.UNSAVED
    question, wordings = (form.values.get(name, "").strip() for name in ("question", "wordings"))
    draft = AnswerForm(form.required("text"), question, chosen, wordings)
    if chosen == saving.UNSAVED:
        return draft, None
    question = form.required("question")
    if chosen == saving.THIS_CHANNEL and not await answers.can_save_for(services, channel):
        problem = tr("This channel is shared with another company, so it gets no saved answers.")
        raise InvalidField("audience", problem)
    audience = Audience(channels=(channel,) if chosen == saving.THIS_CHANNEL else None)
    verdict, earlier = form.values.get("earlier"), None
    if verdict != saving.KEEP_BOTH:
        earlier = await answers.earlier(services, form.user, question, audience)
    if earlier and earlier.revision != verdict:
        people = await answers.people_given(services.db, earlier)
        return replace(draft, earlier=earlier, people=people), None
    name = (await services.directory.person(form.user)).name
    return draft, Saving(
        question, wordings.splitlines(), draft.text, form.user, name, audience, earlier, tells(form)
    )


async def open_correction(services: Services, click: Click) -> View:
    saved = await answers.get_editable(services, click.value, click.user)
    return saving.correct_answer(saved, await answers.people_given(services.db, saved))


async def submit_correction(services: Services, form: Submission) -> View | None:
    text, question = form.required("text"), form.required("question")
    wordings = form.values.get("wordings", "")
    newer = await answers.correct(
        services, form.subject, form.user, question, wordings.splitlines(), text, tell=tells(form)
    )
    if not newer:
        return None
    typed = {"text": text, "question": question, "wordings": wordings}
    return saving.correct_answer(newer, await answers.people_given(services.db, newer), typed)


async def remove(services: Services, click: Click) -> None:
    await answers.remove(services, click.value, click.user)


HANDLERS = Handlers(
    clicks={Button.CORRECT_ANSWER: open_correction, Button.REMOVE_ANSWER: remove},
    submissions={Modal.CORRECT_ANSWER: submit_correction},
)
