"""Queue the removal of buttons whose subject is gone."""

from infra.postgres import queue
from infra.postgres.database import Session

TASK = "remove_buttons"


async def retire(
    tx: Session, channel: str, ts: str, thread_ts: str | None = None, *, is_waiting: bool = False
) -> None:
    """A post that `is_waiting` for an expert is replaced, since it would say so for ever."""
    place = {"channel": channel, "ts": ts, "thread_ts": thread_ts}
    # One lock for all, so that erasing many threads takes one worker.
    await queue.enqueue(tx, TASK, lock=TASK, priority=0, is_waiting=is_waiting, **place)


async def abandon(tx: Session, thread_id: str, name: str) -> None:
    """Leave a post and its copies in Slack, without buttons. The next of that name is a new one."""
    await retire_thread(tx, thread_id, name)
    query = "DELETE FROM outbox WHERE thread_id = %s AND starts_with(key, %s)"
    await tx.execute(query, [thread_id, name])


async def retire_thread(tx: Session, thread_id: str, name: str = "") -> None:
    """Those of every post in the thread and of every copy, or only of those with that name."""
    for post in await tx.all(
        dict,
        """SELECT channel, slack_id AS ts,
                  CASE WHEN recipient IS NULL THEN split_part(thread_id, ':', 2) END AS thread_ts,
                  EXISTS (SELECT FROM handoffs WHERE state IN ('confirming', 'open')
                            AND key ~ ('^handoff:' || id || '[:#]')) AS is_waiting
           FROM outbox WHERE thread_id = %s AND slack_id IS NOT NULL AND channel IS NOT NULL
             AND (state <> 'sent' OR message @? '$.**.action_id') AND starts_with(key, %s)""",
        [thread_id, name],
    ):
        await retire(tx, **post)
