"""The configured database, running and migrated."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from infra.config.settings import Settings
from infra.postgres.database import Database, open_database
from infra.postgres.health import require_own_sessions
from infra.postgres.migrate import migrate
from infra.servers import storage


@asynccontextmanager
async def open_store(settings: Settings) -> AsyncIterator[Database]:
    async with open_database(await storage.database_url(settings)) as db:
        await require_own_sessions(db)
        await migrate(db)
        yield db
