"""One turn's content from Slack, and the notice of whatever was not read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, tzinfo

from bot.services import Services
from bot.slack.ids import is_direct
from bot.slack.messages import attachments_of, forwards_of, permalink, references_in
from bot.turns.evidence.fetching import fetch_files
from bot.turns.evidence.names import Names, look_up
from bot.turns.evidence.reading import Uses, content_of
from bot.turns.evidence.thread import Transcript, read_channel, read_thread
from graphs.state.thread import Message, ThreadContent, Unread
from graphs.word_rules.rules import is_empty
from graphs.word_rules.subject import open_question, pointed_at
from infra import limits
from infra.conversations import attachments
from infra.conversations.attachments import StoredAttachment
from infra.conversations.files import File
from infra.conversations.threads import Thread
from infra.conversations.turns import direct, history, inbox
from infra.conversations.turns.inbox import Forward, InboxRow
from infra.knowledge.types import Scope
from infra.postgres.database import Queries
from infra.text import shorten
from infra.text.catalogue import mark
from infra.text.slack_messages import Json, text_of

THE_THREAD = mark("this thread")


async def gather(
    services: Services, db: Queries, turn: InboxRow, scope: Scope, uses: Uses, zone: tzinfo
) -> ThreadContent:
    thread = Thread.from_id(turn.thread_id)
    is_first = inbox.opens_thread(thread, turn.sent_at)
    is_bare = is_first and not (turn.attachments or turn.forwards or is_direct(thread.channel))
    if turn.kind == "expert" or is_bare:
        return ThreadContent()
    turns = [each for each in await inbox.of_thread(db, thread.id) if each.sent_at <= turn.sent_at]
    asked = turns
    if origin := await direct.origin_of(db, thread) if is_direct(thread.channel) else None:
        # A question that was moved here is about the thread in which it was asked.
        asked = [
            each for each in await inbox.of_thread(db, origin.id) if each.author == turn.author
        ]
        thread = origin
    transcript = await read_thread(services, thread, asked)
    files = {
        inbox.turn_id(thread.channel, message["ts"]): attachments_of(message)
        for message in transcript.messages
    }
    # A guest's file is of use only to a program, which somebody has to approve.
    may_keep = scope.members or uses.programs
    stored = await fetch_files(services, db, turn, files, uses if may_keep else None)
    new = {each.id for each in _brought(turn, stored)}
    if is_direct(thread.channel):
        stored = [*await _sent_just_before(db, turns[0]), *stored]
    content = await content_of(db, stored, new, uses)

    # Whoever spoke last is named first, should there be more names than are looked up.
    ids = [
        *(id for each in reversed(turns) for id in (*_authors(each.forwards), *each.mentions)),
        *(message.get("user", "") for message in reversed(transcript.messages)),
        *(id for message in reversed(transcript.messages) for id in references_in(message)),
    ]
    has_text = transcript.messages or any(each.forwards for each in turns)
    names = await look_up(services.directory, ids if has_text else [], scope)
    writer = _Writer(services.slack.base_url, thread, names, zone, _last_answered(turn, turns))
    messages = [each for message in transcript.messages for each in writer.posted(message)]
    earlier = [each for row in turns for each in row.forwards if each not in turn.forwards]
    messages += [writer.forwarded(each) for each in earlier]
    messages += [writer.forwarded(each, is_new=True) for each in turn.forwards]
    is_new = turn.addressed_at is not None or turn.id in (direct.turn_id(each.id) for each in asked)
    unread = _unread_messages(transcript, messages, is_new=is_new)
    return replace(
        content,
        messages=tuple(
            replace(each, text=shorten(each.text, limits.THREAD_MESSAGE_LENGTH))
            for each in dict.fromkeys(messages)
        ),
        unread=(*unread, *content.unread),
    )


async def channel_messages(
    services: Services, turn: InboxRow, scope: Scope, zone: tzinfo
) -> list[Message]:
    """What was said in the scope's channel before the question. It is never stored."""
    assert scope.channel
    said = await read_channel(services, scope.channel, turn.sent_at)
    ids = [id for each in reversed(said) for id in (each.get("user", ""), *references_in(each))]
    names = await look_up(services.directory, ids, scope)
    return [
        replace(each, text=shorten(each.text, limits.THREAD_MESSAGE_LENGTH))
        for message in said
        for each in _Writer(
            services.slack.base_url, Thread(scope.channel, message["ts"]), names, zone, 0
        ).posted(message)
    ]


async def question_of(
    services: Services, turn: InboxRow, scope: Scope, content: ThreadContent
) -> str:
    """The message with names for its ids. A bare mention asks what stands above it."""
    if is_empty(turn.text) and pointed_at(content) and (asked := open_question(content)):
        return asked.text
    return (await look_up(services.directory, turn.mentions, scope)).put_in(turn.text)


async def files_of(db: Queries, turn: InboxRow, content: ThreadContent) -> list[File]:
    """The files that the turn adds to those that a program may be given."""
    if not (content or content.unread):
        return []
    stored = await attachments.of_thread(db, turn.thread_id)
    return [each.usable_file for each in _brought(turn, stored) if each.usable_file]


async def _sent_just_before(db: Queries, first: InboxRow) -> list[StoredAttachment]:
    """In a direct message each line opens a thread, though it goes on from the lines above."""
    threads = {
        each.thread_id: None for each in await history.just_before(db, first) if each.attachments
    }
    return [file for id in threads for file in await attachments.of_thread(db, id)]


def _brought(turn: InboxRow, stored: Sequence[StoredAttachment]) -> list[StoredAttachment]:
    own = {file["id"] for file in turn.attachments}
    return [each for each in stored if each.id in own or each.turn_id == turn.id]


@dataclass(frozen=True)
class _Writer:
    """Turns Slack's messages into the graph's, with names, links and the asker's local times."""

    api_url: str
    thread: Thread
    names: Names
    zone: tzinfo
    last_answered: float

    def posted(self, message: Json) -> Iterator[Message]:
        app = message.get("username") or (message.get("bot_profile") or {}).get("name")
        is_new = float(message["ts"]) > self.last_answered
        if text := text_of(message):
            yield Message(
                author=self.names.of(message["user"]) if "user" in message else app or "An app",
                text=self.names.put_in(text),
                link=permalink(self.api_url, self.thread, message["ts"]),
                sent=self._time(message["ts"]),
                is_new=is_new,
            )
        for forward in forwards_of(message):
            yield replace(self.forwarded(forward), is_new=is_new)

    def forwarded(self, forward: Forward, *, is_new: bool = False) -> Message:
        link = forward["link"] or None
        if not link and forward["channel"] and forward["ts"]:
            link = permalink(self.api_url, Thread(forward["channel"], forward["ts"]), forward["ts"])
        return Message(
            author=forward["author_name"] or self.names.of(forward["author"]) or "Someone",
            text=self.names.put_in(forward["text"]),
            link=link,
            sent=self._time(forward["ts"]) if forward["ts"] else "",
            forwarded=is_new,
            is_new=is_new,
        )

    def _time(self, ts: str) -> str:
        return f"{datetime.fromtimestamp(float(ts), self.zone):%Y-%m-%d %H:%M}"


def _last_answered(turn: InboxRow, turns: Sequence[InboxRow]) -> float:
    """When the last question with a reply was sent. A rewind forgets those that it goes past."""
    answered = (each for each in turns if each.outcome not in (None, "failure", "refused"))
    times = [each.sent_at.timestamp() for each in answered if turn.kind != "rewind"]
    return max(times, default=0)


def _authors(forwards: Sequence[Forward]) -> list[str]:
    return [each["author"] for each in forwards if not each["author_name"]]


def _unread_messages(
    transcript: Transcript, messages: Sequence[Message], *, is_new: bool
) -> Iterator[Unread]:
    if transcript.problem:
        yield Unread(THE_THREAD, transcript.problem, bool(transcript.messages), is_new=is_new)
    most = limits.THREAD_MESSAGE_LENGTH
    for message in messages:
        if len(message.text) > most:
            reason = mark("I read its first {count:,} characters", count=most)
            yield Unread(
                mark("{name}'s message", name=message.author), reason, partly=True, is_new=is_new
            )
