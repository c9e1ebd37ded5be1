"""Indexing gives way to the questions that its process is answering."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

# After waiting this long, indexing goes on for as long again: endless questions only halve it.
_LONGEST_WAIT_SECONDS = 0.5


class Throttle:
    def __init__(self) -> None:
        self._questions = 0
        self._idle = asyncio.Event()
        self._free_until = 0.0

    @contextmanager
    def question(self) -> Iterator[None]:
        """Marks work that somebody waits for."""
        self._questions += 1
        self._idle.clear()
        try:
            yield
        finally:
            self._questions -= 1
            if not self._questions:
                self._idle.set()

    async def give_way(self) -> None:
        """Call this before each small piece of indexing."""
        if not self._questions or time.monotonic() < self._free_until:
            return
        with suppress(TimeoutError):
            async with asyncio.timeout(_LONGEST_WAIT_SECONDS):
                await self._idle.wait()
                return
        self._free_until = time.monotonic() + _LONGEST_WAIT_SECONDS
