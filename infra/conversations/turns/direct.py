"""Asking a channel's question again in its author's direct messages.

The outbox opens a thread there, one for each person and thread of origin. Once Slack has said
where that is, the question enters the inbox as an ordinary turn of that thread.
"""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

from infra.conversations.posts import outbox
from infra.conversations.posts.outbox import Post
from infra.conversations.threads import Thread
from infra.conversations.turns import inbox
from infra.conversations.turns.inbox import Arrival, InboxRow
from infra.postgres import queue
from infra.postgres.database import Queries, Session

# The outcome of a turn that is answered directly, and not where it was asked.
MOVED = "moved"


def turn_id(original: str) -> str:
    return inbox.turn_id("direct", original)


def is_opener(post: Post) -> bool:
    return post.key.startswith(outbox.OPENER)


async def ask(tx: Session, turn: InboxRow, introduction: Mapping[str, Any]) -> None:
    """`introduction` is the message that stands above the answer. A second call does nothing."""
    name = f"{outbox.OPENER}{turn.thread_id}:{turn.author}"
    opener = await tx.one(Post, "SELECT * FROM outbox WHERE key = %s FOR UPDATE", [f"{name}#0"])
    if await inbox.get(tx, turn_id(turn.id)):
        return
    await tx.execute("UPDATE inbox SET awaits_direct = true WHERE id = %s", [turn.id])
    if opener and opener.state == "sent" and opener.channel and opener.slack_id:
        thread = Thread(opener.channel, opener.slack_id)
        await _enter(tx, opener, thread)
        await outbox.put(tx, thread.id, f"asked:{turn.id}", [introduction], guard=None)
    else:
        if opener and opener.state == "refused":
            await tx.execute("DELETE FROM outbox WHERE id = %s", [opener.id])
        await outbox.put(tx, turn.thread_id, name, [introduction], turn.author, guard=None)
        await queue.deliver_later(tx, turn.thread_id, 0)


async def mark_opened(db: Queries, opener: Post, thread: Thread) -> None:
    async with db.transaction() as tx:
        await outbox.mark_sent(tx, opener.id, thread.channel, thread.ts)
        await _enter(tx, opener, thread)


async def _enter(tx: Session, opener: Post, thread: Thread) -> None:
    """Store the questions that waited for this thread."""
    waiting = await tx.all(
        InboxRow,
        """UPDATE inbox SET awaits_direct = false
           WHERE thread_id = %s AND author = %s AND awaits_direct AND NOT deleted RETURNING *""",
        [opener.thread_id, opener.recipient],
    )
    # Slack's clock may be ahead of ours, and a reply comes after its thread's first message.
    now = max(datetime.now(UTC), datetime.fromtimestamp(float(thread.ts), UTC))
    for place, turn in enumerate(sorted(waiting, key=lambda each: each.sent_at), start=1):
        again = Arrival(
            id=turn_id(turn.id),
            thread_id=thread.id,
            author=turn.author,
            text=turn.text,
            attachments=turn.attachments,
            forwards=turn.forwards,
            mentions=turn.mentions,
            sent_at=now + timedelta(milliseconds=place),
        )
        await inbox.accept(tx, again)
    await tx.execute("UPDATE threads SET origin = %s WHERE id = %s", [opener.thread_id, thread.id])


async def origin_of(db: Queries, thread: Thread) -> Thread | None:
    """Where the question was asked that opened this thread, if not in the thread itself."""
    origin = await db.value("SELECT origin FROM threads WHERE id = %s", [thread.id])
    return Thread.from_id(origin) if origin else None


async def was_promised(db: Queries, opener: Post) -> bool:
    """Whether a question has no answer but the one that waits for this opener."""
    query = """SELECT 1 FROM inbox
               WHERE thread_id = %s AND author = %s AND awaits_direct AND outcome = %s"""
    return bool(await db.value(query, [opener.thread_id, opener.recipient, MOVED]))
