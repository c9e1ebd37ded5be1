"""Rehearsals: a channel's past messages, and what Vouch would have done with each."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, LiteralString, TypedDict

from psycopg.types.json import Jsonb
from pydantic_core import to_json

from infra.conversations.channels.uncalled import Verdict
from infra.postgres.database import Queries

# They hold people's words, which nobody addressed to Vouch.
KEPT_DAYS = 7

State = Literal["reading", "estimating", "ready", "running", "stopped", "done"]


class Said(TypedDict):
    author: str
    text: str


@dataclass(frozen=True)
class Rehearsal:
    id: int
    channel: str
    admin: str
    state: State
    problem: str
    is_cut: bool
    """The month held more messages than are read."""
    tokens: int
    created_at: datetime
    status_channel: str | None
    status_ts: str | None
    shown_state: State | None
    shown_at: datetime | None
    messages: int
    likely_tokens: int
    near: int
    """The messages that a model will be given."""
    replayed: int
    questions: int
    """Of those replayed, without those on which the model failed."""
    answered: int
    failed: int
    unestimated: int

    @property
    def can_go_on(self) -> bool:
        """Only once its cost has been shown."""
        return not self.unestimated and (self.replayed < self.messages or self.failed > 0)


@dataclass(frozen=True)
class PastMessage:
    rehearsal_id: int
    thread_id: str
    author: str
    text: str
    files: list[str]
    """Their names."""
    has_replies: bool
    likely_tokens: int | None = None
    verdict: Verdict | None = None
    reply: dict[str, Any] | None = None
    """What Vouch would have said."""
    replies: list[Said] = field(default_factory=list)
    """What people said."""


_REHEARSALS: LiteralString = """
    SELECT * FROM rehearsals, LATERAL (
        SELECT count(*) AS messages, coalesce(sum(likely_tokens), 0) AS likely_tokens,
               count(*) FILTER (WHERE likely_tokens > 0) AS near, count(verdict) AS replayed,
               count(*) FILTER (WHERE verdict NOT IN ('no question', 'failure')) AS questions,
               count(*) FILTER (WHERE verdict = 'answer') AS answered,
               count(*) FILTER (WHERE verdict = 'failure') AS failed,
               count(*) FILTER (WHERE likely_tokens IS NULL) AS unestimated
        FROM rehearsed_messages WHERE rehearsal_id = id) AS counts"""


async def begin(db: Queries, channel: str, admin: str) -> int:
    query = "INSERT INTO rehearsals (channel, admin) VALUES (%s, %s) RETURNING id"
    return int(await db.value(query, [channel, admin]))


async def get(db: Queries, id: int) -> Rehearsal | None:
    return await db.one(Rehearsal, _REHEARSALS + " WHERE id = %s", [id])


async def latest_of(db: Queries, admin: str) -> list[Rehearsal]:
    """Their last of each channel, the newest first."""
    query = """ WHERE id IN (SELECT max(id) FROM rehearsals WHERE admin = %s GROUP BY channel)
               ORDER BY id DESC"""
    return await db.all(Rehearsal, _REHEARSALS + query, [admin])


async def move(
    db: Queries, id: int, before: Collection[State], after: State, problem: str = ""
) -> bool:
    """False if it was in none of the states in `before`."""
    query = "UPDATE rehearsals SET state = %s, problem = %s WHERE id = %s AND state = ANY(%s)"
    return bool(await db.execute(query, [after, problem, id, [*before]]))


async def add_messages(
    db: Queries, id: int, messages: Sequence[PastMessage], *, is_cut: bool
) -> None:
    await db.execute("UPDATE rehearsals SET is_cut = %s WHERE id = %s", [is_cut, id])
    await db.execute(
        """INSERT INTO rehearsed_messages
           SELECT * FROM jsonb_populate_recordset(NULL::rehearsed_messages, %s)
           ON CONFLICT DO NOTHING""",
        [Jsonb([vars(each) for each in messages], dumps=to_json)],
    )


async def unestimated(db: Queries, id: int, most: int) -> list[PastMessage]:
    query = """SELECT * FROM rehearsed_messages
               WHERE rehearsal_id = %s AND likely_tokens IS NULL LIMIT %s"""
    return await db.all(PastMessage, query, [id, most])


async def next_message(db: Queries, id: int) -> PastMessage | None:
    """The newest that has not been replayed."""
    query = """SELECT * FROM rehearsed_messages WHERE rehearsal_id = %s AND verdict IS NULL
               ORDER BY thread_id DESC LIMIT 1"""
    return await db.one(PastMessage, query, [id])


async def questions(db: Queries, id: int) -> list[PastMessage]:
    """Those that were replayed: the answered first, and then the newest."""
    query = """SELECT * FROM rehearsed_messages WHERE rehearsal_id = %s AND verdict <> 'no question'
               ORDER BY verdict <> 'answer', thread_id DESC"""
    return await db.all(PastMessage, query, [id])


async def store(db: Queries, message: PastMessage) -> None:
    await db.execute(
        """UPDATE rehearsed_messages AS old SET (likely_tokens, verdict, reply, replies) = (
               new.likely_tokens, new.verdict, new.reply, new.replies)
           FROM jsonb_populate_record(NULL::rehearsed_messages, %s) AS new
           WHERE (old.rehearsal_id, old.thread_id) = (new.rehearsal_id, new.thread_id)""",
        [Jsonb(vars(message), dumps=to_json)],
    )


async def add_tokens(db: Queries, id: int, tokens: int) -> None:
    await db.execute("UPDATE rehearsals SET tokens = tokens + %s WHERE id = %s", [tokens, id])


async def retry_failures(db: Queries, id: int) -> None:
    query = """UPDATE rehearsed_messages SET verdict = NULL
               WHERE rehearsal_id = %s AND verdict = 'failure'"""
    await db.execute(query, [id])


async def note_shown(db: Queries, shown: Rehearsal, channel: str, ts: str) -> None:
    await db.execute(
        """UPDATE rehearsals SET status_channel = %s, status_ts = %s, shown_state = %s,
               shown_at = now()
           WHERE id = %s""",
        [channel, ts, shown.state, shown.id],
    )


async def forget_threads(db: Queries, *thread_ids: str) -> None:
    await db.execute("DELETE FROM rehearsed_messages WHERE thread_id = ANY(%s)", [[*thread_ids]])


async def forget_member(db: Queries, member: str) -> None:
    await db.execute(
        "DELETE FROM rehearsed_messages WHERE author = %s OR replies @> %s",
        [member, Jsonb([{"author": member}])],
    )


async def forget_old(db: Queries, retention_days: int) -> None:
    days = min(retention_days or KEPT_DAYS, KEPT_DAYS)
    query = "DELETE FROM rehearsals WHERE created_at < now() - make_interval(days => %s)"
    await db.execute(query, [days])
