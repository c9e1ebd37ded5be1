"""Real servers for tests: one Postgres and one Chroma for each test process."""

import shutil
from uuid import uuid4

import psycopg
import pytest

from infra.config.settings import Settings
from infra.postgres.database import open_database
from infra.postgres.migrate import migrate
from infra.servers import storage

TEMPLATE = "migrated"
_NEEDLESS = ("fsync", "full_page_writes", "autovacuum")


async def administer(server_url, *statements):
    async with await psycopg.AsyncConnection.connect(server_url, autocommit=True) as connection:
        for statement in statements:
            await connection.execute(statement)


def url_of(server_url, database):
    return server_url.replace("/postgres?", f"/{database}?")


@pytest.fixture(scope="session")
def _server_settings(tmp_path_factory):
    data_dir = tmp_path_factory.mktemp("servers")
    yield Settings(data_dir=data_dir)
    storage.stop_embedded(data_dir)
    shutil.rmtree(data_dir)


@pytest.fixture(scope="session")
async def postgres_url(_server_settings):
    """The server itself, for creating databases. Tests outlive no power cut, so it never syncs."""
    url = await storage.database_url(_server_settings)
    relaxed = (f"ALTER SYSTEM SET {each} = off" for each in _NEEDLESS)
    await administer(url, *relaxed, "SELECT pg_reload_conf()")
    return url


@pytest.fixture(scope="session")
async def _template(postgres_url):
    await administer(postgres_url, f"CREATE DATABASE {TEMPLATE}")
    async with open_database(url_of(postgres_url, TEMPLATE)) as db:
        await migrate(db)
    return TEMPLATE


async def new_database(postgres_url, template):
    name = f"test_{uuid4().hex}"
    await administer(postgres_url, f"CREATE DATABASE {name} TEMPLATE {template}")
    return name


@pytest.fixture
async def database_url(postgres_url, _template):
    """A fresh, migrated database."""
    name = await new_database(postgres_url, _template)
    yield url_of(postgres_url, name)
    await administer(postgres_url, f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
async def empty_database_url(postgres_url):
    """A fresh database that has never been migrated."""
    name = await new_database(postgres_url, "template0")
    yield url_of(postgres_url, name)
    await administer(postgres_url, f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
async def db(database_url):
    async with open_database(database_url) as db:
        yield db


@pytest.fixture(scope="session")
async def chroma_url(_server_settings):
    """Shared by all tests of the process: use collection names of your own."""
    return await storage.chroma_url(_server_settings)
