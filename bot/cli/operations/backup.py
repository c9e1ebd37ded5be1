"""vouch backup and vouch restore"""

from pathlib import Path

from bot.cli.terminal import say
from infra.config.settings import Settings
from infra.postgres.backup import dump, load
from infra.postgres.database import open_database
from infra.servers import storage


async def backup(settings: Settings, file: Path) -> None:
    # Not migrated first: the backup that matters most is the one from before an upgrade.
    async with open_database(await storage.database_url(settings), size=1) as db:
        await dump(db, file)
    say(f"Saved the database in {file}. It holds documents and conversations, so keep it private.")


async def restore(settings: Settings, file: Path) -> None:
    async with open_database(await storage.database_url(settings), size=1) as db:
        await load(db, file)
    say(f"Restored {file}. Chroma is refilled when Vouch next starts.")
