"""Sharing one process's readers of attachments, so that long scans hold up no small file.

Nothing tells beforehand how long a file will take. So each starts in any free slot, and one that
turns out slow must then have one of the fewer slow slots, or stop and wait for it.
"""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from infra.postgres.queue import Postponed
from infra.telemetry.metrics import WAITING_FOR_READER

# Each takes a reader's memory.
SLOTS = 3
SLOW_SLOTS = 2
QUICK_SECONDS = 8.0
WAIT_SECONDS = 0.5
# A turn that has not come back by then was erased, or taken by another process.
_ABSENT_SECONDS = 10


class NoSlot(Postponed):
    """The turn gives up its worker meanwhile."""

    def __init__(self, *, is_long: bool) -> None:
        super().__init__(WAIT_SECONDS)
        self.is_long = is_long


@dataclass
class _Waiter:
    person: str
    is_slow: bool
    seen: float


class ReadingSlots:
    def __init__(self) -> None:
        self._taken = 0
        self._slow: set[str] = set()
        """The people who hold a slow slot. Nobody holds two."""
        self._line: dict[str, _Waiter] = {}
        """By turn, oldest first."""
        WAITING_FOR_READER.set_function(lambda: len(self._present()))

    def require_turn(self, turn_id: str) -> None:
        """Send a waiting turn back at once, before it asks Slack for anything."""
        if not (waiter := self._line.get(turn_id)):
            return
        waiter.seen = time.monotonic()
        ready = [id for id, each in self._present().items() if self._fits(each)]
        if turn_id not in ready[: SLOTS - self._taken]:
            raise NoSlot(is_long=waiter.is_slow)

    @asynccontextmanager
    async def held(self, turn_id: str, person: str) -> AsyncIterator[None]:
        """For one file. The block may be cancelled, so it must store nothing."""
        waiter = self._line.get(turn_id) or _Waiter(person, is_slow=False, seen=0)
        if not self._fits(waiter):
            raise self._join(turn_id, waiter)
        self._line.pop(turn_id, None)
        quick = asyncio.timeout(None)
        has_slow_slot = False

        def go_slow() -> None:
            nonlocal has_slow_slot
            waiter.is_slow = True
            has_slow_slot = self._has_slow_slot_for(person)
            if has_slow_slot:
                self._slow.add(person)
            else:
                quick.reschedule(0)

        self._taken += 1
        timer = asyncio.get_running_loop().call_later(QUICK_SECONDS, go_slow)
        if waiter.is_slow:
            timer.cancel()
            go_slow()
        try:
            async with quick:
                yield
        except TimeoutError:
            if quick.expired():
                raise self._join(turn_id, waiter) from None
            raise
        finally:
            timer.cancel()
            self._taken -= 1
            if has_slow_slot:
                self._slow.remove(person)

    def _join(self, turn_id: str, waiter: _Waiter) -> NoSlot:
        waiter.seen = time.monotonic()
        self._line = {**self._present(), turn_id: waiter}
        return NoSlot(is_long=waiter.is_slow)

    def _present(self) -> dict[str, _Waiter]:
        since = time.monotonic() - _ABSENT_SECONDS
        return {id: each for id, each in self._line.items() if each.seen > since}

    def _fits(self, waiter: _Waiter) -> bool:
        if waiter.is_slow and not self._has_slow_slot_for(waiter.person):
            return False
        return self._taken < SLOTS

    def _has_slow_slot_for(self, person: str) -> bool:
        return len(self._slow) < SLOW_SLOTS and person not in self._slow
