"""The outbox: what each of a thread's Slack messages should be, and whether it is yet.

Rows are keyed by the turn or request that they show, so writing them again changes nothing.
Anyone may add a row. One that may be on its way to Slack changes only under the delivery lock.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, TypedDict

from psycopg.types.json import Jsonb

from infra.postgres.database import Queries

# Begins the name of a direct message that opens a conversation of its own.
OPENER = "direct:"


class Guard(TypedDict):
    """A post is sent only while its conversation may see the documents that it draws on."""

    asker: str
    documents: Sequence[str]
    instead: Mapping[str, Any] | None
    """The message to send if not."""


@dataclass(frozen=True)
class Post:
    id: int
    key: str
    thread_id: str
    recipient: str | None
    """A person who gets it as a direct message. None puts it in the thread."""
    message: dict[str, Any] | None
    file_id: str | None
    state: Literal["draft", "pending", "sent", "refused"]
    was_draft: bool
    attempted_at: datetime | None
    """Set while Slack may have taken a post without our learning its `slack_id`."""
    failures: int
    channel: str | None
    slack_id: str | None
    """The message's ts, or the file's id."""
    guard: Guard | None = None


async def put(
    db: Queries,
    thread_id: str,
    name: str,
    pages: Sequence[Mapping[str, Any]],
    recipient: str | None = None,
    *,
    guard: Guard | None,
) -> None:
    """Have `name` show as these messages: posted if new, updated if changed, removed if surplus.

    `guard` is None only for text that draws on no document.
    """
    await db.execute(
        """WITH surplus AS (
               UPDATE outbox SET message = NULL, state = 'pending'
               WHERE thread_id = %(thread_id)s AND starts_with(key, %(name)s || '#')
                 AND key <> ALL(%(keys)s) AND message IS NOT NULL)
           INSERT INTO outbox (key, thread_id, recipient, message, guard)
           SELECT key, %(thread_id)s, %(recipient)s, message, guard
           FROM unnest(%(keys)s::text[], %(pages)s::jsonb[], %(guards)s::jsonb[])
               AS page (key, message, guard)
           ON CONFLICT (key) DO UPDATE
               SET message = excluded.message, guard = excluded.guard, state = 'pending'
               WHERE outbox.message IS DISTINCT FROM excluded.message""",
        {
            "thread_id": thread_id,
            "name": name,
            "recipient": recipient,
            "keys": [f"{name}#{number}" for number in range(len(pages))],
            "pages": [Jsonb(page) for page in pages],
            # One stand-in takes the place of all the pages.
            "guards": [_stored(guard, is_last=page is pages[-1]) for page in pages],
        },
    )


async def put_file(
    db: Queries, thread_id: str, key: str, file_id: str, guard: Guard | None
) -> None:
    await db.execute(
        """INSERT INTO outbox (key, thread_id, file_id, guard) VALUES (%s, %s, %s, %s)
           ON CONFLICT DO NOTHING""",
        [key, thread_id, file_id, _stored(guard, is_last=False)],
    )


def _stored(guard: Guard | None, *, is_last: bool) -> Jsonb | None:
    if not guard or not guard["documents"]:
        return None
    return Jsonb(guard if is_last else {**guard, "instead": None})


async def take_back(db: Queries, thread_id: str, prefix: str, *, but: str) -> None:
    """Remove the posts whose names begin with `prefix`, unless they begin with `but`."""
    await db.execute(
        """UPDATE outbox SET message = NULL, state = 'pending'
           WHERE thread_id = %s AND starts_with(key, %s) AND message IS NOT NULL
             AND NOT coalesce(starts_with(key, nullif(%s, '')), false)""",
        [thread_id, prefix, but],
    )


async def posts_of(db: Queries, thread_id: str, *prefixes: str) -> list[Post]:
    query = "SELECT * FROM outbox WHERE thread_id = %s AND key ^@ ANY(%s) ORDER BY id"
    return await db.all(Post, query, [thread_id, [*prefixes]])


async def put_removal(db: Queries, thread_id: str, channel: str, ts: str) -> None:
    await db.execute(
        """INSERT INTO outbox (key, thread_id, channel, slack_id)
           VALUES (gen_random_uuid()::text, %s, %s, %s)""",
        [thread_id, channel, ts],
    )


async def open_draft(db: Queries, thread_id: str) -> Post | None:
    """Reserve a draft, unless a crashed run left one or it would overtake an undelivered post."""
    return await db.one(
        Post,
        """INSERT INTO outbox (key, thread_id, state, was_draft, attempted_at)
           SELECT gen_random_uuid()::text, %(thread_id)s, 'draft', true, now()
           WHERE NOT EXISTS (
               SELECT FROM outbox WHERE thread_id = %(thread_id)s AND state IN ('draft', 'pending'))
           RETURNING *""",
        {"thread_id": thread_id},
    )


async def close_draft(db: Queries, thread_id: str, becomes: str | None = None) -> None:
    """Remove the thread's draft, or make it the first page of what is `put` under `becomes`."""
    await db.execute(
        """UPDATE outbox SET state = 'pending', key = coalesce(%s || '#0', key)
           WHERE thread_id = %s AND state = 'draft'""",
        [becomes, thread_id],
    )


async def hand_over_draft(db: Queries, post: Post, key: str) -> None:
    """Give the draft's place in Slack to another row, which removes it if it has no message."""
    await db.execute(
        """WITH freed AS (
               UPDATE outbox SET channel = NULL, slack_id = NULL, was_draft = false
               WHERE id = %(id)s)
           INSERT INTO outbox (key, thread_id, channel, slack_id)
           SELECT %(key)s, thread_id, channel, slack_id FROM outbox
           WHERE id = %(id)s AND slack_id IS NOT NULL
           ON CONFLICT (key) DO UPDATE
               SET channel = excluded.channel, slack_id = excluded.slack_id, was_draft = true""",
        {"id": post.id, "key": key},
    )


async def drop_pending(db: Queries, thread_id: str) -> None:
    """Send nothing more of what waits to go into the thread."""
    await db.execute(
        """UPDATE outbox SET message = NULL, file_id = NULL
           WHERE thread_id = %s AND state = 'pending' AND recipient IS NULL""",
        [thread_id],
    )


async def replace_all(
    db: Queries, thread_id: str, name: str, pages: Sequence[Mapping[str, Any]]
) -> None:
    """Have `name`, and each person's copy of it, show as these messages."""
    await put(db, thread_id, name, pages, guard=None)
    for recipient in await db.values(
        "SELECT DISTINCT recipient FROM outbox WHERE thread_id = %s AND starts_with(key, %s)",
        [thread_id, f"{name}:"],
    ):
        await put(db, thread_id, f"{name}:{recipient}", pages, recipient, guard=None)


async def at(db: Queries, thread_id: str, ts: str) -> Post | None:
    """The post that stands at that ts in the thread."""
    query = """SELECT * FROM outbox WHERE thread_id = %s AND slack_id = %s
                 AND recipient IS NULL AND message IS NOT NULL"""
    return await db.one(Post, query, [thread_id, ts])


async def pending(db: Queries, thread_id: str) -> list[Post]:
    query = "SELECT * FROM outbox WHERE thread_id = %s AND state = 'pending' ORDER BY id"
    return await db.all(Post, query, [thread_id])


async def is_copy(db: Queries, channel: str, ts: str) -> bool:
    """Whether that is a direct message about another conversation."""
    query = """SELECT 1 FROM outbox WHERE recipient IS NOT NULL AND slack_id = %s AND channel = %s
                 AND NOT starts_with(key, %s)"""
    return bool(await db.value(query, [ts, channel, OPENER]))


async def count_pending(db: Queries) -> int:
    return int(await db.value("SELECT count(*) FROM outbox WHERE state = 'pending'"))


async def mark_attempted(db: Queries, id: int, slack_id: str | None = None) -> None:
    query = "UPDATE outbox SET attempted_at = now(), slack_id = %s WHERE id = %s"
    await db.execute(query, [slack_id, id])


async def locate(db: Queries, id: int, channel: str | None, slack_id: str | None) -> None:
    """Record where the post is in Slack, or that it certainly is nowhere."""
    query = "UPDATE outbox SET attempted_at = NULL, channel = %s, slack_id = %s WHERE id = %s"
    await db.execute(query, [channel, slack_id, id])


async def mark_sent(db: Queries, id: int, channel: str | None, slack_id: str | None) -> None:
    await db.execute(
        """UPDATE outbox SET state = 'sent', attempted_at = NULL, failures = 0, was_draft = false,
               channel = %s, slack_id = %s
           WHERE id = %s""",
        [channel, slack_id, id],
    )


async def count_failure(db: Queries, id: int) -> None:
    await db.execute("UPDATE outbox SET failures = failures + 1 WHERE id = %s", [id])


async def mark_refused(db: Queries, id: int) -> None:
    await db.execute("UPDATE outbox SET state = 'refused' WHERE id = %s", [id])


async def resend_refused(db: Queries, thread_id: str) -> bool:
    return bool(
        await db.execute(
            """UPDATE outbox SET state = 'pending', failures = 0
               WHERE thread_id = %s AND state = 'refused'""",
            [thread_id],
        )
    )
