"""vouch serve"""

import asyncio

from bot.ops.doctor.model import warn_if_no_tool_calls
from bot.runtime import running
from infra.config.environment import problems_with_serving, refuse
from infra.config.settings import Settings


async def serve(settings: Settings) -> None:
    refuse(problems_with_serving(settings))
    async with running(settings):
        await warn_if_no_tool_calls(settings)
        await asyncio.Future()
