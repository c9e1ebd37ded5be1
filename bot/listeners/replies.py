"""The buttons under a reply: Retry, the ways on, Change question, and the thumbs."""

from bot.changes import corrections, turns, ways_on
from bot.listeners.interactions import Click, Handlers, InvalidField, Submission
from bot.policy.roles import Refusal
from bot.services import Services
from bot.views import modals, reply
from bot.views.actions import Button, Modal
from bot.views.kit import long_input
from bot.views.kit.forms import View
from infra.conversations.statistics import feedback
from infra.text.catalogue import mark


async def retry(services: Services, click: Click) -> None:
    await turns.retry(services, click.value, click.user)


async def resend(services: Services, click: Click) -> None:
    await turns.resend(services, click.value)


async def search_web(services: Services, click: Click) -> None:
    await ways_on.search_web(services, click.value, click.user)


async def hand_on(services: Services, click: Click) -> None:
    await ways_on.hand_on(services, click.value, click.user)


async def mark_solved(services: Services, click: Click) -> None:
    await ways_on.mark_solved(services, click.value, click.user)


async def open_rewind(services: Services, click: Click) -> View:
    return modals.rewind(await turns.rewindable(services, click.value, click.user))


async def submit_rewind(services: Services, form: Submission) -> None:
    turn = await turns.rewindable(services, form.subject, form.user)
    if not (text := long_input.edited(turn.text, form.values).strip()):
        raise InvalidField(long_input.FIRST_FIELD, mark("Please write a question."))
    await turns.rewind(services, turn, text, form.view_id)


async def vote(services: Services, click: Click) -> View:
    verdict, _, turn_id = click.value.partition(":")
    helpful = verdict == reply.HELPFUL
    if not await feedback.vote(services.db, turn_id, click.user, helpful=helpful):
        raise Refusal(turns.ERASED)
    passages = [] if helpful else await corrections.disputable(services, turn_id, click.user)
    return modals.comment(turn_id, passages)


async def submit_comment(services: Services, form: Submission) -> None:
    text = form.values.get("text", "").strip()
    await feedback.comment(services.db, form.subject, form.user, text)
    if (passage := form.values.get("passage", "")).isdigit():
        if not text:
            raise InvalidField("text", mark("Say what is wrong with it."))
        await corrections.dispute(services, form.subject, form.user, int(passage), text)


HANDLERS = Handlers(
    clicks={
        Button.RETRY: retry,
        Button.RESEND: resend,
        Button.SEARCH_WEB: search_web,
        Button.HAND_ON: hand_on,
        Button.SOLVED: mark_solved,
        Button.REWIND: open_rewind,
        Button.VOTE: vote,
    },
    submissions={Modal.REWIND: submit_rewind, Modal.COMMENT: submit_comment},
)
