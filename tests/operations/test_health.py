"""Faults that leave every server answering: /readyz and the doctor name each cause."""

import asyncio
import json
import math
import os
import shutil
import socket
import ssl
import subprocess
import tempfile
from contextlib import asynccontextmanager
from pathlib import Path

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict

from bot.ops import readiness
from bot.slack.client import open_slack
from bot.slack.connection import identify
from infra.config.settings import Settings
from infra.errors import VouchError
from infra.localslack.directory import APPROVER, SECOND_APPROVER
from infra.localslack.faults import Error
from infra.postgres import health
from infra.postgres.database import DatabaseUnavailable, open_database
from infra.postgres.store import open_store
from tests.operations.test_doctor import examine
from tests.operations.test_endpoints import request


async def causes(team):
    status, body = await request(team, "/readyz")
    found = json.loads(body).get("causes", {})
    assert status == (503 if found else 200)
    assert all(json.loads(body)[part] is False for part in found)
    return found


async def test_a_full_disk_and_a_revoked_token_are_named(team, slack, db, monkeypatch):
    monkeypatch.setattr(readiness, "REMEMBER_SECONDS", 0)
    await team.start(slack_app_token=None)
    assert await causes(team) == {}

    # The error that Postgres gives when it cannot extend a file.
    await db.execute(
        """CREATE FUNCTION no_room() RETURNS event_trigger LANGUAGE plpgsql
               AS 'BEGIN RAISE disk_full; END';
           CREATE EVENT TRIGGER no_room ON ddl_command_start EXECUTE FUNCTION no_room()"""
    )
    slack.faults.add("auth.test", Error("token_revoked"), times=math.inf)
    with monkeypatch.context() as patch:
        patch.setattr(readiness, "LEAST_FREE_BYTES", math.inf)
        found, examined = await causes(team), await examine(team)
    for part, subject, cause in (
        ("database", "Postgres", "disk is full"),
        ("disk", "Disk", "VOUCH_DATA_DIR is full"),
        ("slack", "Slack", "SLACK_BOT_TOKEN (token_revoked)"),
    ):
        assert cause in found[part]
        assert examined[subject][0] == "FAILED"
        assert cause in examined[subject][1]

    slack.faults.clear()
    await db.execute("DROP EVENT TRIGGER no_room")
    assert await causes(team) == {}

    for approver in (APPROVER, SECOND_APPROVER):
        slack.people[approver].deactivated = True
    before = len(slack.calls_to("auth.test"))
    assert "Nobody in VOUCH_APPROVERS" in (await examine(team))["Slack"][1]
    assert len(slack.calls_to("auth.test")) == before + 1


async def test_a_read_only_database_is_named(database_url):
    async with open_database(database_url, 1) as db:
        await db.execute("SET default_transaction_read_only = on")
        with pytest.raises(DatabaseUnavailable, match="read-only"):
            await health.require_room(db)


@asynccontextmanager
async def pgbouncer(database_url, mode, *, rotates=False):
    """Gives the address of a PgBouncer on loopback, in front of that database."""
    if not (program := shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")):
        (pytest.fail if os.environ.get("REQUIRE_PGBOUNCER") else pytest.skip)("No pgbouncer.")
    server = conninfo_to_dict(database_url)

    async def pipe(reader, writer):
        while data := await reader.read(65536):
            writer.write(data)
        writer.close()

    # PgBouncer does not run as root, and no other account reaches Postgres's socket.
    async def relay(reader, writer):
        path = "{host}/.s.PGSQL.{port}".format_map(server)
        replies, requests = await asyncio.open_unix_connection(path)
        await asyncio.gather(pipe(reader, requests), pipe(replies, writer), return_exceptions=True)

    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    async with await asyncio.start_server(relay, "127.0.0.1") as behind:
        with tempfile.NamedTemporaryFile("w", suffix=".ini") as config:
            config.write(
                f"[databases]\nvouch = host=127.0.0.1 port={behind.sockets[0].getsockname()[1]} "
                f"dbname={server['dbname']} user={server['user']}\n"
                f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
                f"auth_type = any\npool_mode = {mode}\nserver_round_robin = {rotates:d}\n"
            )
            config.flush()
            Path(config.name).chmod(0o644)  # noqa: ASYNC240
            process = await asyncio.create_subprocess_exec(
                program, config.name, stderr=subprocess.PIPE, user=None if os.getuid() else "nobody"
            )
            try:
                while b"process up" not in (line := await process.stderr.readline()):
                    assert line
                yield f"postgresql://vouch@127.0.0.1:{port}/vouch"
            finally:
                process.kill()
                await process.wait()


async def hold_a_session(url):
    async with await psycopg.AsyncConnection.connect(url) as connection:
        await connection.execute("SELECT pg_sleep(0.1)")


@pytest.mark.parametrize("rotates", [False, True])
async def test_pgbouncer_works_in_session_mode_only(team, db, database_url, rotates):
    async with (
        pgbouncer(database_url, "session", rotates=rotates) as url,
        open_store(Settings(database_url=url)) as pooled,
        pooled.session() as session,
        session.try_lock("thread"),
    ):
        assert await session.holds_lock(db)

    async with pgbouncer(database_url, "transaction", rotates=rotates) as url:
        await asyncio.gather(*(hold_a_session(url) for _ in range(2)))
        with pytest.raises(VouchError, match="transaction mode"):
            await team.start(database_url=url)
        verdict, text = (await examine(team, database_url=url))["Postgres"]
        assert (verdict, "transaction mode" in text) == ("FAILED", True)


async def test_a_certificate_that_python_does_not_trust_is_named(tmp_path):
    if not shutil.which("openssl"):
        pytest.skip("No openssl.")
    pem = tmp_path / "server.pem"
    command = ["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=localhost"]
    await (await asyncio.create_subprocess_exec(*command, "-keyout", pem, "-out", pem)).wait()
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pem)
    async with await asyncio.start_server(print, "127.0.0.1", ssl=tls) as server:
        url = f"https://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        async with open_slack(Settings(slack_api_url=url)) as slack:
            with pytest.raises(VouchError, match="Install Certificates"):
                await identify(slack)
