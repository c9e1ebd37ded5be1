"""A hand-off's buttons, and the expert's answer."""

from bot.changes import TooLate, handoffs
from bot.changes.answers import Saving, can_save_for
from bot.listeners.experts.saved import read_form
from bot.listeners.interactions import Click, Handlers, InvalidField, Submission
from bot.services import Services
from bot.turns.sensitive import sensitive_among
from bot.views import modals, saving
from bot.views.actions import Button, Modal
from bot.views.kit import long_input
from bot.views.kit.forms import View
from bot.views.saving import AnswerForm
from infra.conversations.handoffs import Handoff
from infra.text.catalogue import mark, tr

_PERSONAL = mark(
    "The question may draw on documents that not everyone may open, so its answer cannot be saved."
)


async def ask_expert(services: Services, click: Click) -> None:
    if not await handoffs.send(services, click.value, click.user, "offered"):
        raise TooLate(tr("You have asked already. It is further down the thread."))


async def confirm(services: Services, click: Click) -> None:
    await handoffs.send(services, click.value, click.user, "confirming")


async def open_rewording(services: Services, click: Click) -> View:
    return modals.reword_handoff(await handoffs.unsent(services, click.value, click.user))


async def submit_rewording(services: Services, form: Submission) -> None:
    handoff = await handoffs.unsent(services, form.subject, form.user)
    if not (question := long_input.edited(handoff.question, form.values).strip()):
        raise InvalidField(long_input.FIRST_FIELD, tr("Write a question."))
    await handoffs.reword(services, handoff.id, form.user, question)


async def close(services: Services, click: Click) -> None:
    await handoffs.close(services, click.value, click.user)


async def settle(services: Services, click: Click) -> None:
    await handoffs.settle(services, click.value, click.user)


async def open_answer(services: Services, click: Click) -> View:
    handoff = await handoffs.answerable(services, click.value, click.user)
    return await _answer_form(services, handoff)


async def submit_answer(services: Services, form: Submission) -> View | None:
    """If the hand-off has ended meanwhile, the form says so, and a second submit sends it."""
    id, _, late = form.subject.partition(":")
    handoff = await handoffs.for_expert(services, id, form.user)
    draft, to_save = await _read(services, form, handoff)
    if draft.earlier or (handoff.is_settled and not late):
        return await _answer_form(services, handoff, draft)
    is_stored = await handoffs.answer(
        services, handoff, form.user, draft.text, form.view_id, to_save
    )
    return None if is_stored else await submit_answer(services, form)


async def open_saving(services: Services, click: Click) -> View:
    handoff = await handoffs.for_expert(services, click.value, click.user)
    audience = saving.THIS_CHANNEL if handoff.private else saving.EVERYONE
    draft = AnswerForm(handoff.answer or "", handoff.question, audience)
    return await _saving_form(services, handoff, draft)


async def submit_saving(services: Services, form: Submission) -> View | None:
    handoff = await handoffs.for_expert(services, form.subject, form.user)
    draft, to_save = await _read(services, form, handoff)
    if not to_save:
        return await _saving_form(services, handoff, draft)
    await handoffs.save(services.db, handoff, to_save)
    return None


async def _read(
    services: Services, form: Submission, handoff: Handoff
) -> tuple[AnswerForm, Saving | None]:
    draft, to_save = await read_form(services, form, handoff.channel)
    if draft.audience != saving.UNSAVED and await handoffs.is_personal(services, handoff):
        raise InvalidField("audience", tr(_PERSONAL))
    return draft, to_save


async def _answer_form(
    services: Services, handoff: Handoff, draft: AnswerForm | None = None
) -> View:
    channel = await services.directory.channel(handoff.channel)
    is_trusted = await services.policy.is_trusted_channel(handoff.channel)
    asker = await services.directory.person(handoff.asker)
    return saving.answer(
        handoff,
        in_channel=await can_save_for(services, handoff.channel),
        for_outsiders=channel.shared or asker.outsider or not is_trusted,
        draft=draft,
        note=await _caveat(services, handoff),
    )


async def _saving_form(services: Services, handoff: Handoff, draft: AnswerForm) -> View:
    in_channel = await can_save_for(services, handoff.channel)
    note = await _caveat(services, handoff)
    return saving.saving(Modal.SAVE_REPLY, handoff.id, draft, in_channel=in_channel, note=note)


async def _caveat(services: Services, handoff: Handoff) -> str:
    if await handoffs.is_personal(services, handoff):
        return f"🔒 {tr(_PERSONAL)}"
    if await sensitive_among(services, [handoff.question]):
        return tr("⚠️ This topic is sensitive, so it goes to a person even with a saved answer.")
    return ""


HANDLERS = Handlers(
    clicks={
        Button.ANSWER: open_answer,
        Button.ASK_EXPERT: ask_expert,
        Button.CONFIRM_HANDOFF: confirm,
        Button.REWORD_HANDOFF: open_rewording,
        Button.CLOSE_HANDOFF: close,
        Button.SETTLE_HANDOFF: settle,
        Button.SAVE_REPLY: open_saving,
    },
    submissions={
        Modal.ANSWER: submit_answer,
        Modal.REWORD_HANDOFF: submit_rewording,
        Modal.SAVE_REPLY: submit_saving,
    },
)
