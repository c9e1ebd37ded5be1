"""vouch backup and vouch restore"""

from pathlib import Path

from bot.cli.terminal import operator, say
from bot.ops.restoring import settle
from infra.config.settings import Settings
from infra.postgres.backup import dump, load
from infra.postgres.database import open_database
from infra.postgres.store import open_store
from infra.servers import storage


async def backup(settings: Settings, file: Path) -> None:
    # Not migrated first: the backup that matters most is the one from before an upgrade.
    async with open_database(await storage.database_url(settings), size=1) as db:
        await dump(db, file)
    say(f"Saved the database in {file}. It holds documents and conversations, so keep it private.")


async def restore(settings: Settings, file: Path | None) -> None:
    """Without a file, the database has been put back by other means."""
    if file:
        async with open_database(await storage.database_url(settings), size=1) as db:
            await load(db, file)
        say(f"Restored {file}. Chroma is refilled when Vouch next starts.")
    async with open_store(settings) as db, db.transaction() as tx:
        notes = await settle(tx, settings, operator())
    again = "Repeat each erasure, and each removal from /vouch outsiders, since the backup."
    say("\n".join([*notes, again]))
