"""vouch serve"""

import asyncio

from bot.runtime import running
from infra.environment import problems_with_serving
from infra.errors import VouchError
from infra.settings import Settings


async def serve(settings: Settings) -> None:
    if problems := problems_with_serving(settings):
        raise VouchError("\n".join(problems))
    async with running(settings):
        await asyncio.Future()
