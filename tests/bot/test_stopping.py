"""A stop ends the background loops, even if a driver loses the cancellation."""

import asyncio
from contextlib import suppress

from bot.jobs import janitor


async def test_a_loop_ends_though_its_round_swallows_the_cancellation(monkeypatch):
    rounds, begun = [], asyncio.Event()

    async def do_round(settings, db):
        rounds.append(1)
        if not begun.is_set():
            begun.set()
            with suppress(asyncio.CancelledError):
                await asyncio.Event().wait()
        else:
            raise asyncio.CancelledError

    monkeypatch.setattr(janitor, "do_round", do_round)
    monkeypatch.setattr(janitor, "ROUND_SECONDS", 0)
    loop = asyncio.create_task(janitor.run_janitor(None, None))
    await begun.wait()
    loop.cancel()
    await asyncio.wait([loop])
    assert len(rounds) == 1
