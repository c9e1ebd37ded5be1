"""Migrations against a real server."""

import asyncio

import psycopg
import pytest

from infra.errors import VouchError
from infra.postgres import migrate as migrating
from infra.postgres.database import open_database
from infra.postgres.migrate import NewerDatabase, migrate, migrations, pending_migrations
from tests.support.servers import administer, url_of


def test_migrations_are_numbered_without_gap_or_twin():
    assert [int(name[:4]) for name in migrations()] == list(range(len(migrations())))


async def test_processes_that_start_together_apply_each_migration_once(vouch, empty_database_url):
    async with open_database(empty_database_url) as db:
        # Held until all of them are asking for it, so that they really do race.
        async with db.session() as session, session.try_lock("migrate"):
            racers = [await vouch.start("audit", DATABASE_URL=db.url) for _ in range(2)]
            asking = """SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()
                        AND pid <> %s AND query LIKE 'SELECT pg_try_advisory_lock%%'"""
            holder = session.connection.info.backend_pid
            while await db.value(asking, [holder]) < len(racers):  # noqa: ASYNC110
                await asyncio.sleep(0.05)
        await asyncio.gather(migrate(db), migrate(db))
        assert [await racer.wait() for racer in racers] == [0, 0]
        applied = await db.values("SELECT name FROM vouch_migrations ORDER BY applied_at")
        assert applied == list(migrations())


async def test_a_database_from_a_newer_release_is_refused_untouched(db):
    await db.execute("INSERT INTO vouch_migrations (name) VALUES ('9999_future')")
    await db.execute("DELETE FROM checkpoint_migrations")
    with pytest.raises(NewerDatabase, match=r"newer release.*9999_future.*Upgrade Vouch"):
        await migrate(db)
    assert await db.value("SELECT count(*) FROM checkpoint_migrations") == 0


async def test_a_migration_that_fails_leaves_nothing_and_is_tried_again(db, monkeypatch):
    scripts = migrations() | {"9999_next": "CREATE TABLE next (); SELECT 1 / 0"}
    monkeypatch.setattr(migrating, "migrations", lambda: scripts)
    with pytest.raises(psycopg.errors.DivisionByZero):
        await migrate(db)
    assert await pending_migrations(db) == ["9999_next"]
    scripts["9999_next"] = "CREATE TABLE next ()"
    await migrate(db)
    assert await pending_migrations(db) == []


async def test_a_database_that_cannot_work_is_refused_with_the_fix(postgres_url):
    await administer(
        postgres_url,
        "CREATE DATABASE western ENCODING 'LATIN1' TEMPLATE template0",
        "CREATE DATABASE borrowed",
        "CREATE ROLE visitor LOGIN",
    )
    borrowed = url_of(postgres_url, "borrowed")
    await administer(borrowed, "REVOKE CREATE ON SCHEMA public FROM PUBLIC")
    for url, fix in [
        (url_of(postgres_url, "western"), "ENCODING 'UTF8'"),
        (f"{borrowed}&user=visitor", "the database's owner"),
    ]:
        async with open_database(url) as db:
            with pytest.raises(VouchError, match=fix):
                await migrate(db)
