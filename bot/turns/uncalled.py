"""A help channel's message that did not call Vouch. It gets a checked answer, or silence."""

from dataclasses import replace

import structlog

from bot.policy.quotas import has_spare_budget
from bot.services import Services
from bot.slack.client import SlackBusy, SlackError
from bot.turns.endings import Endings
from bot.turns.evidence.names import look_up
from bot.turns.language import fixed_for
from bot.turns.running.context import run_context
from bot.turns.running.driver import Driver
from bot.turns.running.preparation import Situation, situation_of
from bot.turns.sensitive import sensitive_among
from bot.views import help_channel
from graphs.conversation import Finished
from graphs.evidence.library import RETRIEVAL_LENGTH
from graphs.state.context import RunContext
from graphs.state.thread import ThreadContent, Unread
from graphs.state.turn import Reply, Turn
from graphs.word_rules.rules import is_empty, small_talk
from infra import limits
from infra.conversations import retention
from infra.conversations.channels import channel_settings, uncalled
from infra.conversations.channels.uncalled import Verdict
from infra.conversations.people import preferences
from infra.conversations.threads import Thread
from infra.conversations.turns import inbox
from infra.conversations.turns.inbox import Arrival, InboxRow
from infra.postgres import queue
from infra.postgres.database import DatabaseUnavailable, Queries, Session, translated_errors
from infra.postgres.queue import Postponed, backoff
from infra.text import shorten
from infra.text.catalogue import speaking

log = structlog.get_logger()

ATTEMPTS = 3


async def take_uncalled(services: Services, session: Session, turn: InboxRow) -> None:
    if turn.attempts >= ATTEMPTS or await uncalled.has_company(session, turn.thread_id):
        await _leave(session, turn, "for a person")
        return
    await queue.yield_to_turns(session)
    await inbox.start_attempt(session, turn.id)
    try:
        with translated_errors():
            await _take(services, session, turn)
    except DatabaseUnavailable:
        raise
    except SlackError as error:
        wait = error.retry_after if isinstance(error, SlackBusy) else backoff(turn.attempts)
        raise Postponed(wait) from error
    except Exception as error:
        log.error("uncalled_turn_failed", exc_info=error)
        await _leave(session, turn, "failure")


async def _take(services: Services, session: Session, turn: InboxRow) -> None:
    settings, thread = services.settings, Thread.from_id(turn.thread_id)
    await tell_channel(services, session, thread.channel)
    situation = await situation_of(services, turn)
    if verdict := await without_a_model(services, turn.text, situation):
        return await _leave(session, turn, verdict)
    is_busy = await uncalled.put_to_the_model(session, thread.channel) >= settings.uncalled_per_hour
    if is_busy or not await has_spare_budget(settings, session):
        return await _leave(session, turn, "for a person")

    driver = Driver(settings, services.assistant, session, turn.thread_id)
    asked, context = await inputs_for(services, session, turn, situation)
    async with driver.run(turn.id, context, lambda event: None) as run:
        finished = await driver.conversation.begin(asked, run)
    assert isinstance(finished, Finished), "It has no tools, so it cannot pause."
    verdict = verdict_on(finished.reply)
    if verdict == "answer" and await _has_replies(services, thread):
        verdict = "for a person"
    if verdict == "answer":
        return await Endings(services, session, turn).answer_uncalled(finished)
    return await _leave(session, turn, verdict, finished.reply.question)


async def without_a_model(services: Services, text: str, situation: Situation) -> Verdict | None:
    """None if the message is worth a model's call."""
    if is_empty(text) or small_talk(text) or len(text) > limits.QUESTION_LENGTH:
        return "no question"
    if not situation.scope.members or await sensitive_among(services, [text]):
        return "for a person"
    found = await services.library.search(shorten(text, RETRIEVAL_LENGTH), situation.scope)
    return None if found.is_near else "nothing near"


async def inputs_for(
    services: Services, session: Session, message: Arrival, situation: Situation
) -> tuple[Turn, RunContext]:
    """Nobody gave Vouch the message's files, so the model learns only that there are some."""
    scope, asker = situation.scope, await services.directory.person(message.author)
    chosen = await preferences.of(session, message.author)
    guarded = await run_context(
        services.settings,
        services.glossary,
        session,
        message.thread_id,
        scope=scope,
        tools=[],
        zone=asker.zone,
    )
    unread = [Unread(file["name"], "not read") for file in message.attachments]
    context = replace(
        guarded,
        is_uncalled=True,
        shows_drafts=False,
        instructions=situation.instructions,
        language=fixed_for(services, message.thread_id) or chosen.language,
        length=chosen.length,
        asker_title=asker.title,
        thread=ThreadContent(unread=(*unread,)),
    )
    text = (await look_up(services.directory, message.mentions, scope)).put_in(message.text)
    return Turn(id=message.id, text=text, author=asker.name, scope=scope), context


def verdict_on(reply: Reply) -> Verdict:
    if reply.kind == "failure":
        return "failure"
    if not reply.question:
        return "no question"
    if reply.kind == "noted":
        return "for a person"
    return "answer" if reply.kind == "answer" and reply.cited else "not answered"


async def tell_channel(services: Services, db: Queries, channel: str) -> None:
    """Say once that Vouch reads the channel."""
    if (await channel_settings.of(db, channel)).is_told:
        return
    async with db.transaction() as tx:
        if await channel_settings.mark_told(tx, channel):
            with speaking(services.settings.language or "en"):
                await services.slack.chat_postMessage(channel=channel, **help_channel.notice())


async def _has_replies(services: Services, thread: Thread) -> bool:
    """Slack's events may be minutes late, so it is asked."""
    found = await services.slack.conversations_replies(channel=thread.channel, ts=thread.ts)
    return any(not each.get("bot_id") for each in found["messages"][1:])


async def _leave(session: Session, turn: InboxRow, verdict: Verdict, question: str = "") -> None:
    async with session.transaction() as tx:
        if not any(each.checkpoint for each in await inbox.of_thread(tx, turn.thread_id)):
            await retention.forget_checkpoints(tx, turn.thread_id)
        await uncalled.leave(tx, turn.id, verdict, question)
    log.info("left_alone", verdict=verdict)
