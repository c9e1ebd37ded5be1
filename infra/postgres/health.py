"""Faults that leave Postgres answering, and Vouch unable to keep its promises."""

from contextlib import suppress

import psycopg

from infra.errors import VouchError
from infra.postgres.database import Database, Queries, Session

_ROUNDS = 8


async def require_own_sessions(db: Database) -> None:
    """Raise if a pooler lets connections share the server's sessions, and so their locks."""
    async with db.session() as first:
        # Only a pooler announces another pid than the server's.
        if await _backend(first) == first.connection.info.backend_pid:
            return
        async with db.session() as second:
            # Each asks twice running, since a pooler may lend its sessions in rotation.
            askers = [first, first, second, second] * _ROUNDS
            seen = {(session, await _backend(session)) for session in askers}
    if not len(seen) == len({pid for _, pid in seen}) == 2:
        raise VouchError(
            "DATABASE_URL names a pooler, such as PgBouncer, in transaction mode. There two "
            "workers can hold one lock, and could act twice. Use session mode, or no pooler."
        )


async def _backend(session: Session) -> int:
    # A prepared statement is one more thing that such a pooler loses.
    cursor = await session.connection.execute("SELECT pg_backend_pid() AS pid", prepare=False)
    [row] = await cursor.fetchall()
    return int(row["pid"])


async def require_room(db: Queries) -> None:
    """Raise unless Postgres can write a new page. Nothing is kept."""
    async with db.session() as session:
        with suppress(psycopg.errors.InsufficientPrivilege):
            async with session.connection.transaction(force_rollback=True):
                await session.execute("CREATE TEMPORARY TABLE room AS SELECT 1")
