"""Give each free slot of a slow tool to the approved action that has waited longest."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

import structlog

from infra.approvals.slots import slots_of, wake_next
from infra.approvals.tool import Tool
from infra.postgres.database import Database
from infra.retry import is_cancelled

log = structlog.get_logger()

# Another process may have put an action in line, or died while it had one waiting.
LOOK_SECONDS = 1


async def serve_waiting_actions(db: Database, tools: Sequence[Tool]) -> None:
    freed = asyncio.Event()
    while not is_cancelled():
        freed.clear()
        all_slots = {slots for tool in tools if (slots := slots_of(tool))}
        for slots in all_slots:
            slots.on_free = freed.set
        try:
            await wake_next(db, all_slots)
        except Exception as error:
            log.error("waiting_actions_not_woken", exc_info=error)
        with suppress(TimeoutError):
            async with asyncio.timeout(LOOK_SECONDS):
                await freed.wait()
