"""The one way to Postgres: a checked pool, transactions, and rows as dataclasses."""

import select
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager, nullcontext
from typing import Any, LiteralString, TypeVar
from weakref import WeakKeyDictionary

import psycopg
from psycopg import AsyncConnection
from psycopg.conninfo import conninfo_to_dict
from psycopg.rows import AsyncRowFactory, DictRow, class_row, dict_row, scalar_row
from psycopg_pool import AsyncConnectionPool

from infra.errors import VouchError

Row = TypeVar("Row")
Params = Sequence[Any] | Mapping[str, Any]
Connection = AsyncConnection[DictRow]

CONNECT_SECONDS = 10
# Keepalives let the server drop the locks of a machine that vanished within half a minute,
# instead of after two hours.
CONNECTION_OPTIONS: dict[str, Any] = {
    "row_factory": dict_row,
    "connect_timeout": CONNECT_SECONDS,
    "keepalives_idle": 15,
    "keepalives_interval": 5,
    "keepalives_count": 3,
}
_SERVER_KEEPALIVES = (
    "SET tcp_keepalives_idle = 15; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3"
)
_NO_ROOM = ("No space left on device", "could not write init file")
# A pooler invents the pid that a connection is told, so the server itself is asked.
_BACKEND_PIDS: WeakKeyDictionary[Connection, int] = WeakKeyDictionary()


def lock_key(name: LiteralString = "%s") -> LiteralString:
    """SQL for the advisory lock's key, from a parameter or column that holds the lock's name."""
    return f"hashtextextended({name}, 0)"


class DatabaseUnavailable(VouchError):
    """Postgres cannot be reached, or cannot write. Trying again later may work."""


@contextmanager
def translated_errors() -> Iterator[None]:
    try:
        yield
    except psycopg.errors.ReadOnlySqlTransaction as error:
        raise DatabaseUnavailable(
            "Postgres is read-only: it is a replica, or its host has locked it for lack of space."
        ) from error
    except psycopg.OperationalError as error:
        reason = str(error).partition("\n")[0]
        # A new connection fails on a full disk too, with words and no error code.
        if isinstance(error, psycopg.errors.DiskFull) or any(each in reason for each in _NO_ROOM):
            raise DatabaseUnavailable("Postgres's disk is full. Free some space on it.") from error
        raise DatabaseUnavailable(
            f"Postgres cannot be reached ({reason}). Check that it runs, and check DATABASE_URL."
        ) from error


class Queries(ABC):
    """What a store needs. Stores take this, so that the caller chooses the transaction."""

    @abstractmethod
    def _connection(self) -> AbstractAsyncContextManager[Connection]: ...

    @asynccontextmanager
    async def session(self) -> AsyncIterator["Session"]:
        """Hold one connection, as advisory locks need."""
        with translated_errors():
            async with self._connection() as connection:
                yield Session(connection)

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator["Session"]:
        async with self.session() as session, session.connection.transaction():
            yield session

    async def execute(self, query: LiteralString, params: Params | None = None) -> int:
        """Run a statement and count the rows that it touched."""
        async with self.session() as session:
            return (await session.connection.execute(query, params)).rowcount

    async def all(self, row: type[Row], query: LiteralString, params: Params = ()) -> list[Row]:
        return await self._fetch(class_row(row), query, params)

    async def one(self, row: type[Row], query: LiteralString, params: Params = ()) -> Row | None:
        return next(iter(await self.all(row, query, params)), None)

    async def values(self, query: LiteralString, params: Params = ()) -> list[Any]:
        """The first column of every row."""
        return await self._fetch(scalar_row, query, params)

    async def value(self, query: LiteralString, params: Params = ()) -> Any:
        """The first column of the first row, or None."""
        return next(iter(await self.values(query, params)), None)

    async def is_locked(self, name: str) -> bool:
        """Look at a lock without taking it, which others would mistake for work."""
        return bool(
            await self.value(
                f"""SELECT true FROM pg_locks JOIN pg_database ON pg_database.oid = database
                    WHERE locktype = 'advisory' AND granted AND datname = current_database()
                      AND (classid::bigint << 32) | objid::bigint = {lock_key()}""",
                [name],
            )
        )

    async def _fetch(
        self, rows: AsyncRowFactory[Row], query: LiteralString, params: Params
    ) -> list[Row]:
        async with self.session() as session, session.connection.cursor(row_factory=rows) as cursor:
            await cursor.execute(query, params)
            return await cursor.fetchall()


class Session(Queries):
    """Queries on one connection."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection

    def _connection(self) -> AbstractAsyncContextManager[Connection]:
        return nullcontext(self.connection)

    @asynccontextmanager
    async def try_lock(self, name: str) -> AsyncIterator[bool]:
        """Take a lock that all processes share, if it is free. It dies with the connection."""
        locked = await self.value(f"SELECT pg_try_advisory_lock({lock_key()})", [name])
        try:
            yield locked
        finally:
            if locked:
                await self._unlock(name)

    @asynccontextmanager
    async def lock(self, name: str) -> AsyncIterator[None]:
        """Wait for the lock that `try_lock` takes."""
        try:
            await self.execute(f"SELECT pg_advisory_lock({lock_key()})", [name])
            yield
        finally:
            await self._unlock(name)

    async def holds_lock(self, db: Queries) -> bool:
        """Asked through `db`, since this connection may be in use, or dead unnoticed."""
        query = "SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND pid = %s"
        if self.connection.closed:
            return False
        pid = _BACKEND_PIDS.get(self.connection) or self.connection.info.backend_pid
        return bool(await db.value(query, [pid]))

    async def _unlock(self, name: str) -> None:
        try:
            await self.execute(f"SELECT pg_advisory_unlock({lock_key()})", [name])
        except BaseException:
            # The pool must never lend a connection that still holds a lock.
            await self.connection.close()
            raise


class Database(Queries):
    """Queries on a pool. Each statement commits by itself unless it runs in `transaction`."""

    def __init__(self, url: str, pool: AsyncConnectionPool[Connection]) -> None:
        self.url = url
        self.pool = pool

    def _connection(self) -> AbstractAsyncContextManager[Connection]:
        return self.pool.connection()


@asynccontextmanager
async def open_database(url: str, size: int = 8) -> AsyncIterator[Database]:
    try:
        conninfo_to_dict(url)
    except psycopg.ProgrammingError:
        # The driver's message would repeat the password.
        raise VouchError(
            "DATABASE_URL is not a Postgres address. Write it as postgresql://user:password@host/name."
        ) from None
    # A pool would hide the reason for a refused connection behind a timeout.
    with translated_errors():
        await (await AsyncConnection.connect(url, connect_timeout=CONNECT_SECONDS)).close()

    async def configure(connection: Connection) -> None:
        await connection.set_autocommit(True)
        await connection.execute(_SERVER_KEEPALIVES)
        _BACKEND_PIDS[connection] = await Session(connection).value("SELECT pg_backend_pid()")

    async def check(connection: Connection) -> None:
        if _is_silent(connection):
            return
        try:
            await pool.check_connection(connection)
        except psycopg.OperationalError:
            # After a restart they are all dead, and the pool backs off between each that it finds.
            await pool.drain()
            raise

    pool: AsyncConnectionPool[Connection] = AsyncConnectionPool(
        url,
        kwargs=CONNECTION_OPTIONS,
        min_size=1,
        max_size=size,
        configure=configure,
        check=check,
        timeout=CONNECT_SECONDS,
        reconnect_timeout=2,
        open=False,
    )
    async with pool:
        yield Database(url, pool)


def _is_silent(connection: Connection) -> bool:
    """An idle connection has nothing to read until it dies, so this spares a round trip."""
    socket = select.poll()
    socket.register(connection.fileno(), select.POLLIN)
    return not socket.poll(0)
