"""Looking back over the inbox's turns."""

from collections.abc import Sequence

from infra import limits
from infra.conversations.threads import Thread
from infra.conversations.turns.inbox import Arrival, InboxRow
from infra.postgres.database import Queries


async def just_before(db: Queries, turn: InboxRow) -> list[InboxRow]:
    """What its author asked in the same channel in the minutes before, oldest first.

    What they have deleted, or gone back from in a rewind, is left out.
    """
    return await db.all(
        InboxRow,
        """SELECT * FROM inbox
           WHERE author = %(author)s AND starts_with(thread_id, %(channel)s || ':')
             AND received_at > %(sent_at)s - make_interval(mins => %(minutes)s)
             AND sent_at < %(sent_at)s AND kind <> 'expert' AND state <> 'overheard'
             AND coalesce(outcome, '') NOT IN ('refused', 'failure') AND NOT deleted
             AND NOT EXISTS (
                 SELECT FROM inbox AS back
                 WHERE back.thread_id = inbox.thread_id AND back.kind = 'rewind'
                   AND back.sent_at > inbox.sent_at
                   AND coalesce(back.base_checkpoint, '') <= coalesce(inbox.base_checkpoint, ''))
           ORDER BY sent_at""",
        {
            "author": turn.author,
            "sent_at": turn.sent_at,
            "channel": Thread.from_id(turn.thread_id).channel,
            "minutes": limits.RECENT_MINUTES,
        },
    )


async def may_be_a_loop(db: Queries, arrival: Arrival) -> bool:
    """Whether a workflow has asked in this thread already, or was just refused in its channel.

    Any post of the bot's, a refusal too, may be what sets the workflow off again.
    """
    return bool(
        await db.value(
            """SELECT 1 FROM inbox WHERE author = %(author)s AND id <> %(id)s AND (
                   thread_id = %(thread_id)s
                   OR (outcome = 'refused' AND text <> ''
                       AND starts_with(thread_id, %(channel)s || ':')
                       AND received_at > now() - make_interval(mins => %(minutes)s)))
               LIMIT 1""",
            {
                **vars(arrival),
                "channel": Thread.from_id(arrival.thread_id).channel,
                "minutes": limits.RECENT_MINUTES,
            },
        )
    )


async def citing(db: Queries, passage_ids: Sequence[int], days: int) -> list[InboxRow]:
    """Of the recent turns that cited any of these, each asker's latest in each thread."""
    return await db.all(
        InboxRow,
        """SELECT DISTINCT ON (thread_id, author) * FROM inbox
           WHERE cited && %s::bigint[] AND finished_at > now() - make_interval(days => %s)
             AND NOT deleted
           ORDER BY thread_id, author, finished_at DESC""",
        [[*passage_ids], days],
    )


async def cite_instead(db: Queries, passage_id: int, twin_id: int) -> None:
    await db.execute(
        """UPDATE inbox SET cited = array_replace(cited, %(old)s::bigint, %(new)s::bigint)
           WHERE cited && ARRAY[%(old)s::bigint]""",
        {"old": passage_id, "new": twin_id},
    )


async def last_begun(db: Queries, thread_id: str) -> InboxRow | None:
    """The question that the thread is at work on, or else the last that it finished."""
    query = """SELECT * FROM inbox
               WHERE thread_id = %s AND kind <> 'expert' AND state IN ('running', 'done')
               ORDER BY finished_at DESC NULLS FIRST LIMIT 1"""
    return await db.one(InboxRow, query, [thread_id])


async def opening_question(db: Queries, thread_id: str, author: str) -> str | None:
    """The first thing that this person asked in the thread."""
    query = """SELECT text FROM inbox WHERE thread_id = %s AND author = %s AND kind = 'question'
               ORDER BY sent_at LIMIT 1"""
    text: str | None = await db.value(query, [thread_id, author])
    return text
