"""Reading what was said before a question: in its Slack thread, or in its channel."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from bot.services import Services
from bot.slack.client import SlackRefused
from infra import limits
from infra.conversations.threads import Thread
from infra.conversations.turns import inbox
from infra.conversations.turns.inbox import InboxRow
from infra.errors import VouchError
from infra.text.catalogue import mark
from infra.text.slack_messages import Json

# Slack lists a thread from its start, so the latest messages are on the last page.
PAGE_SIZE = 1_000
MOST_PAGES = 5
_SAID = (None, "file_share", "thread_broadcast", "bot_message", "me_message")


@dataclass(frozen=True)
class Transcript:
    messages: list[Json] = field(default_factory=list)
    """Oldest first. The bot's posts and the questions to it are in the thread's memory instead."""
    problem: str = ""
    """Why it was not read, or what of it was not."""


async def read_thread(services: Services, thread: Thread, turns: Sequence[InboxRow]) -> Transcript:
    """What people say after the last mention is their own talk, and is never fetched."""
    mentions = [each.sent_at for each in turns if each.addressed_at]
    if not mentions or inbox.opens_thread(thread, max(mentions)):
        return Transcript()
    try:
        fetched, is_whole = await _fetch(services, thread, max(mentions))
    except SlackRefused as refusal:
        return Transcript(problem=mark("Slack would not hand it over ({code})", code=refusal.code))
    asked = {each.id for each in turns}
    messages = [
        message
        for message in fetched
        if _is_talk(services, message) and inbox.turn_id(thread.channel, message["ts"]) not in asked
    ]
    most = limits.THREAD_MESSAGES
    if not is_whole:
        return Transcript(
            messages[:1],
            mark("it has over {count:,} messages; I read the first", count=len(fetched)),
        )
    if len(messages) > most:
        problem = mark(
            "of its {count:,} messages I read the first and the latest {latest}",
            count=len(messages),
            latest=most - 1,
        )
        return Transcript([messages[0], *messages[1 - most :]], problem)
    return Transcript(messages)


async def read_channel(services: Services, channel: str, before: datetime) -> list[Json]:
    """The latest messages, oldest first, without the replies in their threads."""
    try:
        page = await services.slack.conversations_history(
            channel=channel, latest=f"{before.timestamp():.6f}", limit=limits.THREAD_MESSAGES
        )
    except SlackRefused as refusal:
        raise VouchError(
            "Slack would not hand over this channel's messages ({code}).", code=refusal.code
        ) from refusal
    return [message for message in reversed(page["messages"]) if _is_talk(services, message)]


def _is_talk(services: Services, message: Json) -> bool:
    return message.get("subtype") in _SAID and message.get("user") != services.identity.user_id


async def _fetch(services: Services, thread: Thread, before: datetime) -> tuple[list[Json], bool]:
    """The messages, and whether they are all."""
    # Slack repeats the parent on each page.
    messages: dict[str, Json] = {}
    cursor = None
    for _ in range(MOST_PAGES):
        page = await services.slack.conversations_replies(
            channel=thread.channel,
            ts=thread.ts,
            latest=f"{before.timestamp():.6f}",
            limit=PAGE_SIZE,
            cursor=cursor,
        )
        messages |= {message["ts"]: message for message in page["messages"]}
        metadata: dict[str, Any] = page.get("response_metadata") or {}
        if not (cursor := metadata.get("next_cursor")):
            break
    return [*messages.values()], not cursor
