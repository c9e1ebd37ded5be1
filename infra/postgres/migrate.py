"""Bring a database to this release's schema, safely when several processes start together."""

import asyncio
from importlib.resources import files

from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from procrastinate.schema import SchemaManager

from infra.errors import VouchError
from infra.postgres.database import Queries, Session
from infra.servers.binaries import OLDEST_MAJOR

# procrastinate's schema is applied whole. Raising its version bound needs a migration of ours
# that carries its upgrade scripts.
_QUEUE_SCHEMA = "0000_queue"


class NewerDatabase(VouchError):
    """A later release has migrated this database."""


def migrations() -> dict[str, str]:
    """Scripts by name, in the order in which they apply."""
    scripts = {
        script.name.removesuffix(".sql"): script.read_text(encoding="utf-8")
        for script in files("infra.postgres").joinpath("migrations").iterdir()
        if script.name.endswith(".sql")
    }
    return {_QUEUE_SCHEMA: SchemaManager.get_schema(), **dict(sorted(scripts.items()))}


async def pending_migrations(db: Queries) -> list[str]:
    known = migrations()
    applied = set()
    if await db.value("SELECT to_regclass('vouch_migrations')"):
        applied = set(await db.values("SELECT name FROM vouch_migrations"))
    if unknown := sorted(applied - known.keys()):
        raise NewerDatabase(
            f"The database belongs to a newer release of Vouch (it has {', '.join(unknown)}). "
            "Upgrade Vouch, or point DATABASE_URL at a backup from before the upgrade."
        )
    return [name for name in known if name not in applied]


async def check_server(db: Queries) -> int:
    """The server's major version, if Vouch can work with it."""
    major = int(await db.value("SELECT current_setting('server_version_num')::int")) // 10_000
    if major < OLDEST_MAJOR:
        raise VouchError(f"DATABASE_URL names Postgres {major}. Use {OLDEST_MAJOR} or later.")
    if await db.value("SELECT current_setting('server_encoding') <> 'UTF8'"):
        raise VouchError(
            "The database at DATABASE_URL cannot hold every language. Create one with "
            "ENCODING 'UTF8' TEMPLATE template0."
        )
    if not await db.value("SELECT has_schema_privilege(current_schema(), 'CREATE')"):
        raise VouchError(
            "The user in DATABASE_URL may not create tables. Make it the database's owner."
        )
    return major


async def migrate(db: Queries) -> None:
    await check_server(db)
    async with db.session() as session:
        # Waiting inside Postgres would deadlock with the checkpointer's CREATE INDEX CONCURRENTLY.
        while True:
            async with session.try_lock("migrate") as locked:
                if locked:
                    return await _apply(session)
            await asyncio.sleep(0.1)


async def _apply(session: Session) -> None:
    pending = await pending_migrations(session)
    await AsyncPostgresSaver(session.connection).setup()
    await session.execute(
        """CREATE TABLE IF NOT EXISTS vouch_migrations (
               name text PRIMARY KEY, applied_at timestamptz NOT NULL DEFAULT now())"""
    )
    for name in pending:
        async with session.transaction():
            await session.connection.execute(migrations()[name].encode())
            await session.execute("INSERT INTO vouch_migrations (name) VALUES (%s)", [name])
