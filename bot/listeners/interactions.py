"""Clicks and submitted modals: typed, and acknowledged only once they are stored or refused."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import structlog
from slack_bolt.async_app import AsyncAck

from bot.changes import TooLate
from bot.home.publish import publish_home
from bot.services import Services
from bot.slack.client import SlackError
from bot.turns.language import speaking_to
from bot.views.actions import Button, Modal
from bot.views.kit import forms
from bot.views.kit.blocks import escape, section
from infra.errors import VouchError
from infra.postgres.database import DatabaseUnavailable
from infra.text import storable
from infra.text.catalogue import mark, tr, translated

log = structlog.get_logger()

# Slack waits three seconds. A slower result follows by itself.
ACKNOWLEDGE_SECONDS = 2
STILL_WORKING = mark("Not stored yet: I am still working on it. The result will show here.")

Payload = dict[str, Any]
Listener = Callable[..., Awaitable[None]]


class InvalidField(Exception):
    def __init__(self, name: str, problem: str, others: Mapping[str, str] | None = None) -> None:
        super().__init__(problem)
        self.name = name
        self.problems = {name: problem, **(others or {})}


@dataclass(frozen=True)
class Click:
    user: str
    value: str
    trigger_id: str
    response_url: str = ""
    """Empty on the Home tab and in a modal."""


@dataclass(frozen=True)
class HomePage:
    name: str


@dataclass(frozen=True)
class Submission:
    user: str
    subject: str
    values: Mapping[str, str]
    files: list[Payload]
    view_id: str

    def required(self, name: str) -> str:
        if text := self.values.get(name, "").strip():
            return text
        raise InvalidField(name, mark("Please write something here."))


# A click's handler returns the modal to open, the page to show or a sentence to say, if any.
OnClick = Callable[[Services, Click], Awaitable[forms.View | HomePage | str | None]]
# A submission's handler returns a sentence or the next modal to show in its place, if any.
OnSubmit = Callable[[Services, Submission], Awaitable[forms.View | str | None]]


@dataclass(frozen=True)
class Handlers:
    clicks: Mapping[Button, OnClick]
    submissions: Mapping[Modal, OnSubmit] = field(default_factory=dict)


def _is_meant_for_them(error: Exception) -> bool:
    return isinstance(error, TooLate | VouchError) and not isinstance(error, DatabaseUnavailable)


def explain(error: Exception) -> str:
    """The one error boundary of listeners: mrkdwn for the person, a traceback for the log."""
    if _is_meant_for_them(error):
        said = translated(error)
        return said if isinstance(error, TooLate) else escape(said)
    log.error("interaction_failed", exc_info=error)
    if isinstance(error, SlackError):
        return tr("Slack did not answer me, so nothing was changed. Please try again.")
    return tr("Something went wrong on my side, and that was not stored. Please try again.")


def in_their_language(services: Services, listen: Listener) -> Listener:
    """The listener, speaking the language of whoever clicked, submitted or sent the command."""

    async def translated(ack: AsyncAck, body: Payload) -> None:
        async with speaking_to(services, body.get("user_id") or body["user"]["id"]):
            await listen(ack, body)

    return translated


def on_click(services: Services, handle: OnClick) -> Listener:
    async def listen(ack: AsyncAck, body: Payload) -> None:
        value = body["actions"][0].get("value", "")
        click = Click(body["user"]["id"], value, body["trigger_id"], body.get("response_url", ""))
        view = body.get("view") or {}
        home_page = view.get("private_metadata", "") if view.get("type") == "home" else None
        try:
            match await handle(services, click):
                case HomePage(name):
                    home_page = name
                case str(sentence):
                    await _tell(services, body, click, escape(sentence))
                case dict(modal):
                    if home_page is not None:
                        modal["private_metadata"] += f"|{home_page}"
                    await _open(services, click, modal)
        except Exception as error:
            # Left unacknowledged for three seconds, a click also shows Slack's own warning.
            await _tell(services, body, click, explain(error))
        await ack()
        if home_page is not None:
            await publish_home(services, click.user, home_page)

    return in_their_language(services, listen)


def on_submit(services: Services, handle: OnSubmit) -> Listener:
    async def listen(ack: AsyncAck, body: Payload) -> None:
        view = body["view"]
        subject, from_home, home_page = view.get("private_metadata", "").partition("|")
        inputs = {
            name: state for name, row in view["state"]["values"].items() for state in row.values()
        }
        submission = Submission(
            user=body["user"]["id"],
            subject=subject,
            values={name: _value(state) for name, state in inputs.items()},
            files=[file for state in inputs.values() for file in state.get("files") or []],
            view_id=view["id"],
        )
        running = asyncio.create_task(_submit(services, handle, submission, view))
        if await ends_in_time(running):
            await _acknowledge(ack, running.result())
        else:
            await ack(response_action="update", view=forms.notice(tr(STILL_WORKING)))
            late = await running or forms.notice(tr("Done."))
            if isinstance(late, InvalidField):
                late = forms.refilled(
                    view, escape(" ".join(map(translated, late.problems.values())))
                )
            with suppress(SlackError):
                await services.slack.views_update(view_id=submission.view_id, view=late)
        if from_home:
            await publish_home(services, submission.user, home_page)

    return in_their_language(services, listen)


async def ends_in_time(running: asyncio.Task[Any]) -> bool:
    """Whether its result can still go into the acknowledgement."""
    await asyncio.wait([running], timeout=ACKNOWLEDGE_SECONDS)
    return running.done()


async def _submit(
    services: Services, handle: OnSubmit, form: Submission, view: Payload
) -> forms.View | InvalidField | None:
    """A modal to show in the modal's place, or a problem to show in it. What was typed stays."""
    try:
        result = await handle(services, form)
    except InvalidField as invalid:
        return invalid
    except Exception as error:
        if _is_meant_for_them(error) or not form.values:
            return forms.refilled(view, explain(error))
        return InvalidField(next(iter(form.values)), explain(error))
    if isinstance(result, dict):
        origin = view.get("private_metadata", "").removeprefix(form.subject)
        return {**result, "private_metadata": result["private_metadata"] + origin}
    return forms.notice(escape(result)) if result else None


async def _acknowledge(ack: AsyncAck, result: forms.View | InvalidField | None) -> None:
    if isinstance(result, InvalidField):
        problems = {name: translated(problem) for name, problem in result.problems.items()}
        await ack(response_action="errors", errors=problems)
    else:
        await (ack(response_action="update", view=result) if result else ack())


async def _open(services: Services, click: Click, modal: forms.View) -> None:
    try:
        await services.slack.views_open(trigger_id=click.trigger_id, view=modal)
    except SlackError as error:
        log.warning("modal_not_opened", reason=str(error))
        raise VouchError("Slack did not open the form. Please click again.") from error


def _value(state: Payload) -> str:
    chosen = state.get("selected_option") or state
    return storable(chosen.get("value") or "")


async def _tell(services: Services, body: Payload, click: Click, mrkdwn: str) -> None:
    """Tell the clicker alone, by the first way that works."""
    slack, blocks = services.slack, [section(mrkdwn)]
    ways: list[Callable[[], Awaitable[object]]] = []
    if channel := (body.get("channel") or {}).get("id"):
        thread_ts = (body.get("message") or {}).get("thread_ts")
        ways += [
            lambda: slack.chat_postEphemeral(
                channel=channel, user=click.user, thread_ts=thread_ts, text=mrkdwn, blocks=blocks
            ),
            lambda: slack.reply_to(body["response_url"], text=mrkdwn, blocks=blocks),
        ]
    ways += [
        lambda: slack.views_open(trigger_id=click.trigger_id, view=forms.notice(mrkdwn)),
        lambda: slack.tell(click.user, text=mrkdwn, blocks=blocks),
    ]
    for way in ways:
        try:
            await way()
        except SlackError as error:
            log.warning("clicker_not_told", reason=str(error))
        else:
            return
