"""vouch stop"""

import asyncio
from pathlib import Path

from bot.cli.terminal import say
from infra.config.settings import Settings
from infra.servers.storage import stop_embedded


def demo_folder(settings: Settings) -> Path:
    return settings.data_dir / "demo"


async def stop(settings: Settings) -> None:
    folders = {"": settings.data_dir, "the demo's ": demo_folder(settings)}
    stopped = [
        whose + name
        for whose, folder in folders.items()
        for name in await asyncio.to_thread(stop_embedded, folder)
    ]
    say(f"Stopped {' and '.join(stopped)}." if stopped else "No embedded server was running.")
