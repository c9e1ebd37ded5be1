"""Replay a channel's last month, a step a job. Only the admin who asked is told anything."""

import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import structlog

from bot.policy.quotas import has_spare_budget
from bot.services import Services
from bot.slack.client import SlackBusy, SlackError, SlackRefused
from bot.slack.messages import attachments_of, is_from_a_person, names_a_colleague, references_in
from bot.turns import uncalled
from bot.turns.evidence.names import look_up
from bot.turns.language import speaking_to
from bot.turns.running.meter import Meter
from bot.turns.running.preparation import situation_of
from bot.views.admin import rehearsal as view
from bot.views.kit.blocks import messages
from graphs.evidence.library import tokens_of
from infra.conversations.channels import rehearsals
from infra.conversations.channels.rehearsals import PastMessage, Rehearsal, Said
from infra.conversations.statistics import usage
from infra.conversations.statistics.insights import DAYS
from infra.conversations.threads import Thread
from infra.conversations.turns.inbox import Arrival, Attachment
from infra.errors import VouchError
from infra.knowledge.types import Scope
from infra.postgres import queue
from infra.postgres.database import DatabaseUnavailable, Session
from infra.text.catalogue import mark, tr
from infra.text.slack_messages import Json, text_of

log = structlog.get_logger()

# One lock for all rehearsals, so that they leave help channels a worker.
TASK = LOCK = f"{queue.UNCALLED}:rehearse"
MOST_MESSAGES = 2_000
MOST_REPLIES = 5
# What a turn costs besides its sources: the instructions, the draft and its check.
_OTHER_TOKENS = 4_000
_ESTIMATED_AT_ONCE = 20
_PAGE_SIZE = 200
_SHOWN_EVERY = timedelta(seconds=10)


async def go_on(tx: Session, id: int) -> None:
    if not await queue.is_waiting(tx, LOCK, id=id):
        await queue.enqueue(tx, TASK, lock=LOCK, priority=queue.LAST, id=id)


async def rehearse(services: Services, session: Session, id: int) -> None:
    if (rehearsal := await rehearsals.get(session, id)) and (step := _STEPS.get(rehearsal.state)):
        await _show(services, session, rehearsal)
        await queue.yield_to_turns(session)
        try:
            await step(services, session, rehearsal)
        except SlackBusy as busy:
            raise queue.Postponed(busy.retry_after) from busy
        except DatabaseUnavailable:
            raise
        except (SlackRefused, VouchError) as error:
            log.warning("rehearsal_stopped", reason=type(error).__name__)
            await rehearsals.move(session, id, _STEPS, "stopped", str(error))
    if rehearsal := await rehearsals.get(session, id):
        await _show(services, session, rehearsal)
        if rehearsal.state in _STEPS:
            await go_on(session, id)


async def _read(services: Services, session: Session, rehearsal: Rehearsal) -> None:
    """Those of its messages that a help channel would have taken."""
    channel, oldest = rehearsal.channel, f"{time.time() - DAYS * 86_400:.6f}"
    found: list[PastMessage] = []
    cursor = None
    while len(found) <= MOST_MESSAGES:
        page = await services.slack.conversations_history(
            channel=channel, oldest=oldest, limit=_PAGE_SIZE, cursor=cursor
        )
        found += [
            PastMessage(
                rehearsal_id=rehearsal.id,
                thread_id=Thread(channel, each["ts"]).id,
                author=each["user"],
                text=text_of(each),
                files=[file["name"] for file in attachments_of(each)],
                has_replies=bool(each.get("reply_count")),
            )
            for each in page["messages"]
            if _is_said(each) and each.get("thread_ts", each["ts"]) == each["ts"]
            if not names_a_colleague(each)
        ]
        metadata: Json = page.get("response_metadata") or {}
        if not (cursor := metadata.get("next_cursor")):
            break
    async with session.transaction() as tx:
        is_cut = len(found) > MOST_MESSAGES
        await rehearsals.add_messages(tx, rehearsal.id, found[:MOST_MESSAGES], is_cut=is_cut)
        await rehearsals.move(tx, rehearsal.id, ["reading"], "estimating")


async def _estimate(services: Services, session: Session, rehearsal: Rehearsal) -> None:
    if not (some := await rehearsals.unestimated(session, rehearsal.id, _ESTIMATED_AT_ONCE)):
        await rehearsals.move(session, rehearsal.id, ["estimating"], "ready")
    for message in some:
        # The admin stands in for each asker, which spares Slack a call for every one of them.
        as_admin = replace(_arrival(message), author=rehearsal.admin)
        situation, tokens = await situation_of(services, as_admin), 0
        if not await uncalled.without_a_model(services, message.text, situation):
            sources = await services.library.first_look([message.text], situation.scope)
            tokens = sum(map(tokens_of, sources)) + _OTHER_TOKENS
        await rehearsals.store(session, replace(message, likely_tokens=tokens))


async def _replay(services: Services, session: Session, rehearsal: Rehearsal) -> None:
    if not (message := await rehearsals.next_message(session, rehearsal.id)):
        await rehearsals.move(session, rehearsal.id, ["running"], "done")
        return
    if not await has_spare_budget(services.settings, session):
        problem = mark("What is left of today's model budget is kept for people's questions.")
        await rehearsals.move(session, rehearsal.id, ["running"], "stopped", problem)
        return
    arrival = _arrival(message)
    situation = await situation_of(services, arrival)
    replies = await _replies(services, message, situation.scope) if message.has_replies else []
    verdict, reply = await uncalled.without_a_model(services, message.text, situation), None
    with Meter() as meter:
        if not verdict:
            turn, context = await uncalled.inputs_for(services, session, arrival, situation)
            state = await services.assistant.ainvoke(
                {"turn": turn}, {"callbacks": [meter]}, context=context
            )
            verdict = uncalled.verdict_on(state["reply"])
            reply = state["reply"].model_dump(mode="json") if verdict == "answer" else None
    async with session.transaction() as tx:
        await rehearsals.store(tx, replace(message, verdict=verdict, reply=reply, replies=replies))
        await rehearsals.add_tokens(tx, rehearsal.id, meter.cost.tokens)
        await usage.record(tx, None, meter.cost)


async def _replies(services: Services, message: PastMessage, scope: Scope) -> list[Said]:
    thread = Thread.from_id(message.thread_id)
    try:
        page = await services.slack.conversations_replies(channel=thread.channel, ts=thread.ts)
    except SlackRefused:
        return []
    said = [*filter(_is_said, page["messages"][1:])][:MOST_REPLIES]
    ids = [id for each in said for id in references_in(each)]
    names = await look_up(services.directory, ids, scope)
    return [Said(author=each["user"], text=names.put_in(text_of(each))) for each in said]


def _is_said(message: Json) -> bool:
    return is_from_a_person(message) and not message.get("bot_id")


def _arrival(message: PastMessage) -> Arrival:
    return Arrival(
        id=message.thread_id,
        thread_id=message.thread_id,
        author=message.author,
        text=message.text,
        attachments=[Attachment(id=name, name=name, size=0, url="") for name in message.files],
    )


async def _show(services: Services, session: Session, rehearsal: Rehearsal) -> None:
    """In one direct message, which is kept up to date. Home shows the same."""
    is_recent = rehearsal.shown_at and datetime.now(UTC) - rehearsal.shown_at < _SHOWN_EVERY
    if is_recent and rehearsal.shown_state == rehearsal.state:
        return
    async with speaking_to(services, rehearsal.admin):
        [message] = messages(tr("Your rehearsal"), view.status(rehearsal))
    channel, ts = rehearsal.status_channel, rehearsal.status_ts
    with suppress(SlackError):
        if channel and ts:
            sent = await services.slack.chat_update(channel=channel, ts=ts, **message)
        else:
            sent = await services.slack.tell(rehearsal.admin, **message)
        await rehearsals.note_shown(session, rehearsal, sent["channel"], sent["ts"])


_STEPS: dict[rehearsals.State, Callable[[Services, Session, Rehearsal], Awaitable[None]]] = {
    "reading": _read,
    "estimating": _estimate,
    "running": _replay,
}
