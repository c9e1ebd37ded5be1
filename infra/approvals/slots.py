"""How many runs of a slow tool a process takes at once, and the line for the rest.

An action in the line is only a mark in the ledger: it holds no worker, and has not started.
"""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager

from infra.approvals.tool import Tool
from infra.postgres import queue
from infra.postgres.database import Queries


class Queued(Exception):
    """The action waits for a slot. Its thread is woken when one is free."""


class Slots:
    """Tools that share one of these share its limit. `name` is the same in every process."""

    def __init__(self, name: str, count: int) -> None:
        self.name = name
        self.on_free: Callable[[], None] = lambda: None
        self._count = count
        self._semaphore = asyncio.Semaphore(count)
        self._holders: set[object] = set()

    @property
    def free(self) -> int:
        return 0 if self._semaphore.locked() else self._count - len(self._holders)

    @asynccontextmanager
    async def held(self) -> AsyncIterator[None]:
        """Wait for a slot and hold it. A task that has one already needs no second."""
        task = asyncio.current_task()
        if task in self._holders:
            yield
            return
        async with self._semaphore:
            self._holders.add(task)
            try:
                yield
            finally:
                self._holders.remove(task)
                self.on_free()


def slots_of(tool: Tool) -> Slots | None:
    """A tool may have a `slots` attribute. Without one, only the workers limit its runs."""
    return getattr(tool, "slots", None)


async def join_line(db: Queries, approval_id: str, slots: Slots) -> None:
    await db.execute("UPDATE approvals SET waits_for = %s WHERE id = %s", [slots.name, approval_id])


async def wake_next(db: Queries, all_slots: Iterable[Slots]) -> None:
    """Wake as many waiting actions as there are free slots, in the order of their approval.

    Those whose tool has been switched off are all woken, to be told so.
    """
    free = {slots.name: slots.free for slots in all_slots}
    if not await db.value("SELECT 1 FROM approvals WHERE waits_for IS NOT NULL LIMIT 1"):
        return
    async with db.transaction() as tx:
        thread_ids = await tx.values(
            """WITH line AS (
                   SELECT id, waits_for AS name,
                          row_number() OVER (PARTITION BY waits_for ORDER BY decided_at) AS place
                   FROM approvals WHERE waits_for IS NOT NULL)
               UPDATE approvals SET waits_for = NULL
               FROM line LEFT JOIN unnest(%s::text[], %s::int[]) AS free (name, count) USING (name)
               WHERE approvals.id = line.id AND waits_for IS NOT NULL
                 AND place <= coalesce(free.count, place)
               RETURNING thread_id""",
            [[*free], [*free.values()]],
        )
        if thread_ids:
            await queue.wake_all(tx, dict.fromkeys(thread_ids, 0))
