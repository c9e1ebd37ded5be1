"""The inbox: one row for each turn, from its arrival to its outcome."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal, NotRequired, TypedDict
from uuid import NAMESPACE_URL, uuid5

from psycopg.types.json import Jsonb
from pydantic_core import to_json

from infra.conversations import threads
from infra.conversations.threads import Thread
from infra.postgres import queue
from infra.postgres.database import Queries, Session
from infra.text import looks_like_a_question

# Slack's last retry of an event comes about six minutes after the first try.
OVERHEARD_MINUTES = 10


class Attachment(TypedDict):
    id: str
    name: str
    size: int
    url: str
    link: NotRequired[str]
    """Where a person opens it."""
    text: NotRequired[str]
    """The content itself, for a table that was pasted into the message."""


class Forward(TypedDict):
    """A message that was forwarded. Whatever Slack did not say of it is empty."""

    author: str
    author_name: str
    text: str
    channel: str
    ts: str
    link: str


def turn_id(*identity: str) -> str:
    """The same message, click or hand-off always makes the same turn, so it is stored once."""
    return uuid5(NAMESPACE_URL, "/".join(identity)).hex


def opens_thread(thread: Thread, sent_at: datetime) -> bool:
    """Whether what was sent then is the thread's first message."""
    return sent_at <= datetime.fromtimestamp(float(thread.ts), UTC)


@dataclass(frozen=True, kw_only=True)
class Arrival:
    id: str
    thread_id: str
    author: str
    text: str
    attachments: list[Attachment] = field(default_factory=list)
    kind: Literal["question", "rewind", "expert", "search", "uncalled"] = "question"
    """`search` is a click on Search the web, and repeats the text of the turn above the button.
    `uncalled` is a message in a help channel that did not mention the bot."""
    shared: bool = False
    """Slack said that the channel is shared with another company."""
    sent_at: datetime = field(default_factory=lambda: datetime.now(UTC))
    base_checkpoint: str | None = None
    """The checkpoint that the turn continues from. None for the start of the thread."""
    question: str | None = None
    """What an expert's text answers. Once a turn has ended, its question as it stands alone."""
    forwards: list[Forward] = field(default_factory=list)
    mentions: list[str] = field(default_factory=list)
    """The people and channels that its text and forwards give by id, as @U012 or #C012."""
    addressed_at: datetime | None = None
    """When it came to mention the bot, if it does: as it was sent, or at an edit."""


@dataclass(frozen=True, kw_only=True)
class InboxRow(Arrival):
    state: Literal["overheard", "waiting", "running", "done"]
    attempts: int
    received_at: datetime
    checkpoint: str | None
    outcome: str | None
    finished_at: datetime | None
    calls: int
    tokens: int
    seconds: float
    asks: bool = False
    """It was put as a question when it arrived."""
    deleted: bool = False
    awaits_direct: bool = False
    """It is to be asked again in a direct message, once there is a thread for it."""
    restored: bool = False
    """It was unfinished in a backup, so what it asks for may have been done since."""
    cited: list[int] | None = None
    """The passages behind its reply."""


async def accept(tx: Session, *arrivals: Arrival) -> bool:
    """Store turns and queue their jobs. False if they were all stored before."""
    await threads.touch(tx, *(arrival.thread_id for arrival in arrivals))
    if not (new := await _insert(tx, arrivals, "waiting")):
        return False
    # Later messages of theirs may have overtaken these, and are adopted by the rule for follow-ups.
    # The rest of the query makes each turn due a second later for each one ahead of it in its
    # channel. A burst then yields to quieter channels, though never for ever. The date only keeps
    # the priority within an integer.
    turns = await tx.all(
        dict,
        """WITH adopted AS (
               UPDATE inbox SET state = 'waiting'
               FROM inbox AS new JOIN threads ON threads.id = new.thread_id
               WHERE new.id = ANY(%(ids)s) AND new.kind = 'question' AND inbox.state = 'overheard'
                 AND (inbox.thread_id, inbox.author) = (new.thread_id, new.author)
                 AND inbox.sent_at > coalesce(new.addressed_at, new.sent_at)
                 AND (inbox.asks OR (aside_at BETWEEN new.sent_at AND inbox.sent_at) IS NOT TRUE)
           ), backlog AS (
               SELECT id, thread_id, extract(epoch FROM sent_at - '2026-01-01')::int + row_number()
                   OVER (PARTITION BY split_part(thread_id, ':', 1) ORDER BY sent_at) AS due
               FROM inbox WHERE state IN ('waiting', 'running') AND kind <> 'uncalled'
                 AND split_part(thread_id, ':', 1) = ANY(%(channels)s))
           SELECT thread_id, due FROM backlog WHERE id = ANY(%(ids)s)""",
        {"ids": new, "channels": [Thread.from_id(each.thread_id).channel for each in arrivals]},
    )
    await queue.wake_all(tx, {turn["thread_id"]: -turn["due"] for turn in turns})
    return True


async def accept_uncalled(tx: Session, arrival: Arrival) -> None:
    await threads.touch(tx, arrival.thread_id)
    if await _insert(tx, [arrival], "waiting"):
        await queue.wake_uncalled(tx, arrival.thread_id)


async def accept_follow_up(tx: Session, arrival: Arrival, *, started_thread: bool) -> bool:
    """Accept a reply without a mention, if its author is already talking to the bot here.

    Once people have talked to each other since, it must also be put as a question.
    """
    if started_thread:
        # Wait for their mention, should another transaction be storing it right now.
        await threads.touch(tx, arrival.thread_id)
    if await tx.value(
        """SELECT 1 FROM inbox JOIN threads ON threads.id = thread_id
           WHERE thread_id = %(thread_id)s AND author = %(author)s
             AND (kind = 'question' OR kind = 'uncalled' AND EXISTS (
                 SELECT FROM outbox WHERE key = 'uncalled:' || inbox.id || '#0'
                   AND (slack_id IS NOT NULL OR attempted_at IS NOT NULL)))
             AND state <> 'overheard' AND outcome IS DISTINCT FROM 'refused'
             AND coalesce(addressed_at, sent_at) < %(sent_at)s
             AND (%(asks)s OR (aside_at BETWEEN sent_at AND %(sent_at)s) IS NOT TRUE)
           LIMIT 1""",
        {**vars(arrival), "asks": looks_like_a_question(arrival.text)},
    ):
        return await accept(tx, arrival)
    if started_thread:
        # Their mention may still be on its way: Slack does not keep events in order.
        await _insert(tx, [arrival], "overheard")
    else:
        await threads.note_aside(tx, arrival.thread_id, arrival.sent_at)
    return False


async def _insert(tx: Session, arrivals: Sequence[Arrival], state: str) -> list[str]:
    """The ids of those that are new."""
    rows = [
        {**vars(each), "state": state, "asks": looks_like_a_question(each.text)}
        for each in arrivals
    ]
    return await tx.values(
        """INSERT INTO inbox (id, thread_id, author, text, attachments, kind, shared, sent_at,
                              base_checkpoint, question, state, forwards, mentions, addressed_at,
                              asks)
           SELECT id, thread_id, author, text, attachments, kind, shared, sent_at,
                  base_checkpoint, question, state, forwards, mentions, addressed_at, asks
           FROM jsonb_populate_recordset(NULL::inbox, %s)
           ON CONFLICT (id) DO UPDATE SET (state, text, mentions, addressed_at) = (
                   excluded.state, excluded.text, excluded.mentions, excluded.addressed_at)
               WHERE inbox.state = 'overheard'
           RETURNING id""",
        [Jsonb(rows, dumps=to_json)],
    )


async def reword(db: Queries, id: str, text: str, edited: Arrival | None = None) -> None:
    """Apply an edit, unless the turn has begun. `edited` gives the rest of the message."""
    rest = vars(edited) if edited else {}
    await db.execute(
        """UPDATE inbox SET (text, attachments, forwards, mentions) = (
               SELECT text, attachments, forwards, mentions FROM jsonb_populate_record(inbox, %s))
           WHERE id = %s AND state IN ('waiting', 'overheard')""",
        [Jsonb({**rest, "text": text}, dumps=to_json), id],
    )


async def retract(db: Queries, id: str) -> None:
    """Drop a deleted message unless its turn has begun. The row stays, to stop a late retry."""
    await db.execute(
        """UPDATE inbox SET state = 'done', outcome = 'refused', text = '', attachments = '[]',
               addressed_at = NULL, finished_at = now()
           WHERE id = %s AND state IN ('waiting', 'overheard')""",
        [id],
    )
    # Later turns would go on reading these.
    await db.execute("UPDATE inbox SET forwards = '[]', deleted = true WHERE id = %s", [id])


async def forget_overheard(db: Queries) -> None:
    await db.execute(
        """WITH forgotten AS (
               DELETE FROM inbox WHERE state = 'overheard'
                 AND received_at < now() - make_interval(mins => %(minutes)s)
               RETURNING thread_id)
           DELETE FROM threads WHERE id IN (SELECT thread_id FROM forgotten)
             AND active_at < now() - make_interval(mins => %(minutes)s)
             AND NOT EXISTS (SELECT FROM inbox
                             WHERE thread_id = threads.id AND state <> 'overheard')""",
        {"minutes": OVERHEARD_MINUTES},
    )


async def get(db: Queries, id: str) -> InboxRow | None:
    return await db.one(InboxRow, "SELECT * FROM inbox WHERE id = %s", [id])


async def of_thread(db: Queries, thread_id: str) -> list[InboxRow]:
    """Its turns. A message that Vouch has left alone is none."""
    return await db.all(
        InboxRow,
        """SELECT * FROM inbox WHERE thread_id = %s AND state <> 'overheard'
             AND NOT (kind = 'uncalled' AND state = 'done' AND checkpoint IS NULL)
           ORDER BY finished_at, sent_at""",
        [thread_id],
    )


async def next_turn(db: Queries, thread_id: str) -> InboxRow | None:
    """The turn in progress, else the earliest that waits."""
    return await db.one(
        InboxRow,
        """SELECT * FROM inbox
           WHERE thread_id = %s AND finished_at IS NULL AND state IN ('running', 'waiting')
           ORDER BY state = 'waiting', sent_at LIMIT 1""",
        [thread_id],
    )


async def has_waiting_question(db: Queries, thread_id: str) -> bool:
    query = "SELECT 1 FROM inbox WHERE thread_id = %s AND state = 'waiting' AND kind <> 'expert'"
    return bool(await db.value(query, [thread_id]))


async def start_attempt(db: Queries, id: str) -> None:
    """Count the attempt before it is made: one that kills the process must count too."""
    await db.execute(
        """UPDATE inbox SET state = 'running', attempts = attempts + 1,
               base_checkpoint = CASE WHEN kind = 'rewind' THEN base_checkpoint ELSE (
                   SELECT checkpoint FROM inbox AS earlier
                   WHERE earlier.thread_id = inbox.thread_id AND checkpoint IS NOT NULL
                   ORDER BY finished_at DESC LIMIT 1) END
           WHERE id = %s""",
        [id],
    )


async def reset_attempts(db: Queries, id: str) -> None:
    await db.execute("UPDATE inbox SET attempts = 0 WHERE id = %s", [id])


async def mark_unanswered(db: Queries, id: str) -> None:
    """The asker has found that its reply does not answer."""
    await db.execute("UPDATE inbox SET outcome = 'unknown' WHERE id = %s", [id])


async def finish(
    db: Queries,
    id: str,
    outcome: str,
    question: str,
    checkpoint: str | None,
    cited: Sequence[int] = (),
) -> None:
    await db.execute(
        """UPDATE inbox SET state = 'done', outcome = %s, question = nullif(%s, ''),
               checkpoint = %s, cited = %s::bigint[], finished_at = clock_timestamp()
           WHERE id = %s""",
        [outcome, question, checkpoint, [*cited] or None, id],
    )
