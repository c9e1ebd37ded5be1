"""Saving an answer from any form, and correcting or removing one from the Home tab."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from bot.home.saved import editable
from bot.listeners.interactions import Click, Handlers, InvalidField, Submission
from bot.services import Services
from bot.slack.ids import is_direct
from bot.views import saving
from bot.views.actions import Button, Modal
from bot.views.forms import View
from bot.views.saving import Draft
from infra.conversations import audit
from infra.errors import VouchError
from infra.knowledge import saved_answers
from infra.knowledge.saved_answers import SavedAnswer
from infra.knowledge.search.same_question import same_question
from infra.knowledge.types import Audience
from infra.postgres.database import Session
from infra.text.catalogue import retell, tr

_ACTION = "saved answer"


@dataclass(frozen=True)
class Saving:
    """A submitted answer, checked as far as it can be outside its transaction."""

    draft: Draft
    author_id: str
    author_name: str
    audience: Audience | None = None
    """None if it is not to be saved."""
    replaces: SavedAnswer | None = None

    async def store(self, tx: Session) -> None:
        if self.audience is None:
            return
        if self.replaces:
            await saved_answers.remove_answer(tx, self.replaces.id)
            await record_change(tx, "replaced", self.author_id, self.replaces)
        saved = await saved_answers.save_answer(
            tx,
            question=self.draft.question,
            answer=self.draft.text,
            author_id=self.author_id,
            author_name=self.author_name,
            audience=self.audience,
        )
        await record_change(tx, "added", self.author_id, saved)


async def read_form(services: Services, form: Submission, channel: str) -> Saving:
    """If its draft has an `earlier` answer, the person must first choose whether to replace it."""
    chosen = form.values.get("audience") or saving.UNSAVED
    draft = Draft(form.required("text"), form.values.get("question", "").strip(), chosen)
    unsaved = Saving(draft, form.user, (await services.directory.person(form.user)).name)
    if chosen == saving.UNSAVED:
        return unsaved
    question = form.required("question")
    if chosen == saving.THIS_CHANNEL and not await can_save_for(services, channel):
        problem = tr("This channel is shared with another company, so it gets no saved answers.")
        raise InvalidField("audience", problem)
    audience = Audience(channels=(channel,) if chosen == saving.THIS_CHANNEL else None)
    verdict = form.values.get("earlier")
    earlier = None
    if verdict != saving.KEEP_BOTH:
        earlier = await _earlier(services, form.user, question, audience)
    if earlier and earlier.revision != verdict:
        return replace(unsaved, draft=replace(draft, earlier=earlier))
    return replace(unsaved, audience=audience, replaces=earlier)


async def can_save_for(services: Services, channel: str) -> bool:
    return not is_direct(channel) and await services.policy.is_trusted_channel(channel)


@contextmanager
def keeping_the_text() -> Iterator[None]:
    """Show a refusal under the answer, and not in the form's place."""
    try:
        yield
    except VouchError as error:
        raise InvalidField("text", retell(str(error))) from error


async def open_correction(services: Services, click: Click) -> View:
    return saving.correct_answer(await _editable(services, click.value, click.user))


async def submit_correction(services: Services, form: Submission) -> View | None:
    typed = {name: form.required(name) for name in ("text", "question")}
    name = (await services.directory.person(form.user)).name
    with keeping_the_text():
        id = (await _editable(services, form.subject.partition("@")[0], form.user)).id
        async with services.db.transaction() as tx:
            before = await saved_answers.lock_answer(tx, id)
            if before.revision != form.subject:
                return saving.correct_answer(before, typed)
            saved = await saved_answers.correct_answer(
                tx,
                id,
                question=typed["question"],
                answer=typed["text"],
                author_id=form.user,
                author_name=name,
            )
            await record_change(tx, "corrected", form.user, saved)
    return None


async def remove(services: Services, click: Click) -> None:
    saved = await _editable(services, click.value, click.user)
    async with services.db.transaction() as tx:
        await record_change(
            tx, "removed", click.user, await saved_answers.remove_answer(tx, saved.id)
        )


async def record_change(tx: Session, event: str, user: str, saved: SavedAnswer) -> None:
    text = f"{saved.question}\n{saved.answer}"
    await audit.record(tx, event, actor=user, action=_ACTION, subject=str(saved.id), text=text)


async def _earlier(
    services: Services, user: str, question: str, audience: Audience
) -> SavedAnswer | None:
    """The newest answer to that question that some of the same people would get."""
    overlapping = [
        each
        for each in await saved_answers.list_answers(services.db)
        if not (each.channels and audience.channels) or {*each.channels} & {*audience.channels}
    ]
    asked = (each.question for each in overlapping)
    same = await same_question(services.knowledge.embedder, question, asked)
    theirs = await editable(services, user, [a for a in overlapping if a.question in same])
    return next(iter(theirs), None)


async def _editable(services: Services, id: str, user: str) -> SavedAnswer:
    policy = services.policy
    if not await policy.is_curator(user):
        raise await policy.refusal(
            user, _ACTION, "Only Vouch's experts and admins can change saved answers."
        )
    saved = await saved_answers.get_answer(services.db, int(id))
    if not await editable(services, user, [saved]):
        raise await policy.refusal(
            user, _ACTION, "That answer is saved for a channel that you cannot read."
        )
    return saved


HANDLERS = Handlers(
    clicks={Button.CORRECT_ANSWER: open_correction, Button.REMOVE_ANSWER: remove},
    submissions={Modal.CORRECT_ANSWER: submit_correction},
)
