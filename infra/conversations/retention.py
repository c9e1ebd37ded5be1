"""Pruning checkpoints and erasing threads."""

from infra.conversations import audit
from infra.conversations.channels import rehearsals
from infra.conversations.posts import buttons
from infra.postgres.database import Queries, lock_key
from infra.postgres.queue import delivery_lock

_THREADS_AT_ONCE = 500


async def prune_checkpoints(db: Queries, thread_id: str, turns: int) -> None:
    """Keep the newest checkpoint, and those from which the last `turns` turns began.

    Only for a thread with no turn in progress, under its lock. The checkpointer's own `aprune`
    keeps just the newest, which would leave nothing to rewind to.
    """
    await db.execute(
        """WITH kept AS (
               SELECT checkpoint_id, checkpoint FROM checkpoints
               WHERE thread_id = %(id)s AND checkpoint_ns = '' AND checkpoint_id = ANY(
                   ARRAY(SELECT base_checkpoint FROM inbox WHERE thread_id = %(id)s
                           AND state <> 'overheard' ORDER BY finished_at DESC LIMIT %(turns)s)
                   || (SELECT max(checkpoint_id) FROM checkpoints
                       WHERE thread_id = %(id)s AND checkpoint_ns = ''))
           ), pruned AS (
               DELETE FROM checkpoints WHERE thread_id = %(id)s
                 AND checkpoint_id NOT IN (SELECT checkpoint_id FROM kept)
           ), writes AS (DELETE FROM checkpoint_writes WHERE thread_id = %(id)s)
           DELETE FROM checkpoint_blobs WHERE thread_id = %(id)s AND (channel, version) NOT IN (
               SELECT key, value FROM kept, jsonb_each_text(checkpoint -> 'channel_versions'))""",
        {"id": thread_id, "turns": turns},
    )


async def has_checkpoint(db: Queries, thread_id: str, checkpoint_id: str) -> bool:
    query = "SELECT 1 FROM checkpoints WHERE thread_id = %s AND checkpoint_id = %s"
    return bool(await db.value(query, [thread_id, checkpoint_id]))


async def forget_checkpoints(db: Queries, *thread_ids: str) -> None:
    """The caller holds these threads' locks."""
    await db.execute(
        """WITH blobs AS (DELETE FROM checkpoint_blobs WHERE thread_id = ANY(%(ids)s)),
                writes AS (DELETE FROM checkpoint_writes WHERE thread_id = ANY(%(ids)s))
           DELETE FROM checkpoints WHERE thread_id = ANY(%(ids)s)""",
        {"ids": [*thread_ids]},
    )


async def _delete(db: Queries, ids: list[str]) -> int:
    async with db.transaction() as tx:
        await forget_checkpoints(tx, *ids)
        return await tx.execute("DELETE FROM threads WHERE id = ANY(%s)", [ids])


async def erase_idle_threads(db: Queries, days: int) -> int:
    """Erase one batch, sparing every thread in which somebody still waits for something."""
    async with db.transaction() as tx:
        idle = await tx.values(
            f"""WITH idle AS MATERIALIZED (
                   SELECT id FROM threads AS thread
                   WHERE active_at < now() - make_interval(days => %s)
                     AND NOT EXISTS (SELECT FROM inbox WHERE thread_id = thread.id
                                       AND state IN ('waiting', 'running'))
                     AND NOT EXISTS (SELECT FROM outbox WHERE thread_id = thread.id
                                       AND state = 'pending')
                     AND NOT EXISTS (SELECT FROM handoffs WHERE thread_id = thread.id
                                       AND state = 'open')
                   LIMIT %s FOR UPDATE SKIP LOCKED)
               SELECT id FROM idle WHERE pg_try_advisory_xact_lock({lock_key("id")})""",
            [days, _THREADS_AT_ONCE],
        )
        return await _delete(tx, idle)


async def erase(db: Queries, thread_ids: list[str], *, by: str) -> int:
    """Erase threads whatever their state. A turn that is running ends first.

    The direct messages in which their questions were answered go too.
    """
    erased = 0
    moved = await db.values("SELECT id FROM threads WHERE origin = ANY(%s)", [thread_ids])
    for id in dict.fromkeys([*thread_ids, *moved]):
        async with db.transaction() as tx:
            for lock in (id, delivery_lock(id)):
                await tx.execute(f"SELECT pg_advisory_xact_lock({lock_key()})", [lock])
            await buttons.retire_thread(tx, id)
            await rehearsals.forget_threads(tx, id)
            await audit.forget_unrun(tx, thread_id=id)
            if await _delete(tx, [id]):
                await audit.record(tx, "erased", actor=by, action="thread", thread_id=id)
                erased += 1
    return erased


async def threads_of(db: Queries, member: str) -> list[str]:
    query = "SELECT DISTINCT thread_id FROM inbox WHERE author = %s AND kind <> 'expert'"
    return await db.values(query, [member])


async def erase_member(db: Queries, member: str, *, by: str) -> int:
    """Erase the threads in which they asked, whole, since its memory mixes everyone's words."""
    erased = await erase(db, await threads_of(db, member), by=by)
    async with db.transaction() as tx:
        await tx.execute("DELETE FROM feedback WHERE author = %s", [member])
        await tx.execute("DELETE FROM preferences WHERE member = %s", [member])
        await tx.execute("DELETE FROM home_views WHERE member = %s", [member])
        await rehearsals.forget_member(tx, member)
        await audit.forget_unrun(tx, asker=member)
        await audit.record(tx, "erased", actor=by, action="member", subject=member)
    return erased


async def erase_everyone(db: Queries) -> None:
    """Every thread and channel, for a store on which no bot is running."""
    await _delete(db, await db.values("SELECT id FROM threads"))
    await db.execute("TRUNCATE rehearsals, channel_settings CASCADE")
