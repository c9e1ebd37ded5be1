"""Answering and dismissing knowledge gaps, from the Home tab."""

from bot.changes.answers import can_save_for
from bot.changes.handoffs import is_personal
from bot.home.gaps import grouped, readable_gaps
from bot.listeners.experts.saved import read_form
from bot.listeners.interactions import Click, Handlers, Submission
from bot.policy.roles import Refusal
from bot.services import Services
from bot.views import saving
from bot.views.actions import Button, Modal
from bot.views.kit.forms import View
from bot.views.saving import AnswerForm
from infra.conversations import audit, handoffs
from infra.conversations.statistics import insights
from infra.conversations.statistics.insights import Gap
from infra.text.catalogue import tr
from infra.text.same_question import same_question

_ACTION = "knowledge gap"


async def open_answer(services: Services, click: Click) -> View:
    gap, group = await _open_gap(services, click.value, click.user)
    # What was asked in private is offered to everyone only by choice.
    private = {
        each.channel for each in group if (await services.directory.channel(each.channel)).private
    }
    wordings = dict.fromkeys(
        " ".join(each.text.split())
        for each in group
        if each.channel not in private - {gap.channel} and not same_question(each.text, gap.text)
    )
    audience = "" if gap.channel in private else saving.EVERYONE
    handoff = await handoffs.get(services.db, gap.id)
    answer = "" if handoff and await is_personal(services, handoff) else gap.expert_answer
    draft = AnswerForm(answer, gap.text, audience, "\n".join(wordings))
    return await _form(services, gap.id, gap.channel, draft)


async def submit_answer(services: Services, form: Submission) -> View | None:
    """The gaps that have one of its wordings close by themselves."""
    id, _, channel = form.subject.partition(":")
    await services.policy.require_admin(form.user, _ACTION)
    draft, to_save = await read_form(services, form, channel)
    if not to_save:
        return await _form(services, id, channel, draft)
    async with services.db.transaction() as tx:
        await to_save.store(tx)
        await insights.note_checked(tx, [id], closed=True)
    return None


async def dismiss(services: Services, click: Click) -> None:
    gap, group = await _open_gap(services, click.value, click.user)
    ids = [each.id for each in group]
    async with services.db.transaction() as tx:
        await insights.note_checked(tx, ids, closed=True)
        # The question is left out, since it is erased with its thread and the record is not.
        await audit.record(
            tx,
            "dismissed",
            actor=click.user,
            action=_ACTION,
            subject=gap.id,
            text=f"Questions: {len(ids):,}",
        )


async def _open_gap(services: Services, id: str, user: str) -> tuple[Gap, list[Gap]]:
    """That gap, and its group among those that the user may read."""
    await services.policy.require_admin(user, _ACTION)
    theirs, _ = await readable_gaps(services, user)
    if gap := next((each for each in theirs if each.id == id), None):
        return gap, next(group for group in await grouped(services, theirs) if gap in group)
    raise Refusal("That gap has been closed already.")


async def _form(services: Services, id: str, channel: str, draft: AnswerForm) -> View:
    in_channel = await can_save_for(services, channel)
    note = tr("It was asked in {channel}.", channel=f"<#{channel}>") if in_channel else ""
    subject = f"{id}:{channel}"
    return saving.saving(Modal.ANSWER_GAP, subject, draft, in_channel=in_channel, note=note)


HANDLERS = Handlers(
    clicks={Button.ANSWER_GAP: open_answer, Button.DISMISS_GAP: dismiss},
    submissions={Modal.ANSWER_GAP: submit_answer},
)
