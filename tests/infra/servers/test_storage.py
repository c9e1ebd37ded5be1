import asyncio
import os
import shutil
import signal
import socket
import subprocess
import sys
from urllib.parse import urlsplit

import httpx2
import psutil
import pytest

from infra.config.settings import Settings
from infra.errors import VouchError
from infra.postgres.database import open_database
from infra.servers import binaries, storage
from infra.servers.daemon import Daemon

START_BOTH = """
import asyncio
from infra.servers import storage
from infra.config.settings import Settings
settings = Settings(data_dir=input())
print(asyncio.run(storage.database_url(settings)), asyncio.run(storage.chroma_url(settings)))
"""


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    home.chmod(0o700)
    return home


@pytest.fixture(scope="module")
def settings(home):
    """A data folder that is private, too long for a socket, and awkwardly named."""
    data_dir = home / "내 문서, 100% 'new'" / ("long" * 25)
    (data_dir / "postgres.new-abandoned" / "base").mkdir(parents=True)
    yield Settings(data_dir=data_dir)
    storage.stop_embedded(data_dir)


@pytest.fixture(scope="module")
async def first_start(settings):
    """What three commands printed that started together, in a bare environment, and ended."""
    env = {"PATH": "/usr/bin:/bin", "LANG": "xx_XX.UTF-8", "SLACK_BOT_TOKEN": "xoxb-canary"}

    async def command():
        process = await asyncio.create_subprocess_exec(
            sys.executable,
            *("-X", "utf8", "-c", START_BOTH),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=env | {"PATH": os.pathsep.join([env["PATH"], str(binaries.find_or_install(None))])},
        )
        printed, _ = await process.communicate(os.fsencode(settings.data_dir))
        return tuple(printed.decode().split())

    return await asyncio.gather(command(), command(), command())


async def query(settings, statement):
    async with open_database(await storage.database_url(settings)) as db:
        return await db.value(statement)


def process_of(name, settings):
    return Daemon(name, settings.data_dir).process()


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.05)


async def kill(name, settings):
    process_of(name, settings).kill()
    await until(lambda: not Daemon(name, settings.data_dir).running())


def chroma_answers(url):
    try:
        return httpx2.get(f"{url}/api/v2/heartbeat", trust_env=False).is_success
    except httpx2.TransportError:
        return False


@pytest.fixture
def bystander():
    """A process that has come by a dead server's pid, and even looks like one."""
    command = [sys.executable, "-c", "import time; time.sleep(600)", "postgres", "chroma"]
    with subprocess.Popen(command, start_new_session=True) as process:
        yield process
        process.kill()


async def test_configured_servers_start_nothing(tmp_path):
    settings = Settings(
        database_url="postgresql://db.example/vouch",
        chroma_url="http://chroma.example",
        data_dir=tmp_path / "data",
    )
    async with storage.supervise(settings):
        assert await storage.database_url(settings) == "postgresql://db.example/vouch"
        assert await storage.chroma_url(settings) == "http://chroma.example"
    assert storage.stop_embedded(settings.data_dir) == []
    assert not settings.data_dir.exists()


async def test_commands_share_servers_that_outlive_them(settings, first_start):
    assert process_of("Postgres", settings)
    assert process_of("Chroma", settings)
    urls = (await storage.database_url(settings), await storage.chroma_url(settings))
    assert first_start == [urls] * 3
    assert chroma_answers(urls[1])
    assert not list(settings.data_dir.glob("postgres.new*"))


@pytest.mark.usefixtures("first_start")
async def test_the_servers_are_private(settings, home):
    assert await query(settings, "SHOW listen_addresses") == ""
    assert (settings.data_dir / "postgres").stat().st_mode & 0o777 == 0o700
    assert home.stat().st_mode & 0o777 == 0o700
    chroma = process_of("Chroma", settings)
    assert {connection.laddr.ip for connection in chroma.net_connections()} == {"127.0.0.1"}
    assert "SLACK_BOT_TOKEN" not in chroma.environ()
    assert chroma.environ()["ANONYMIZED_TELEMETRY"] == "False"


@pytest.mark.usefixtures("first_start")
async def test_the_cluster_is_durable_and_speaks_utf8(settings):
    assert await query(settings, "SHOW fsync") == "on"
    assert await query(settings, "SELECT length('한글')") == 2


@pytest.mark.usefixtures("first_start")
async def test_rows_survive_a_kill_and_a_reused_pid(settings, bystander):
    async with open_database(await storage.database_url(settings)) as db:
        await db.execute("CREATE TABLE kept AS SELECT 42 AS answer")
    await kill("Postgres", settings)
    for name in ("postgres.pid", "postgres/postmaster.pid", "postgres/.s.PGSQL.5432.lock"):
        stale = settings.data_dir / name
        stale.write_text(f"{bystander.pid}\n" + stale.read_text().partition("\n")[2])

    assert await query(settings, "SELECT answer FROM kept") == 42
    assert bystander.poll() is None


@pytest.mark.usefixtures("first_start")
async def test_supervision_restarts_both_at_the_same_addresses(settings):
    url = await storage.chroma_url(settings)
    async with storage.supervise(settings):
        for name in ("Postgres", "Chroma"):
            process_of(name, settings).send_signal(signal.SIGKILL)
        await until(lambda: not chroma_answers(url))
        await until(lambda: chroma_answers(url) and process_of("Postgres", settings))
    assert await query(settings, "SELECT 1") == 1


@pytest.mark.usefixtures("first_start")
async def test_chroma_moves_when_its_port_is_taken(settings):
    old = await storage.chroma_url(settings)
    await kill("Chroma", settings)
    with socket.create_server(("127.0.0.1", urlsplit(old).port)):
        new = await storage.chroma_url(settings)
    assert new != old
    assert chroma_answers(new)


@pytest.mark.usefixtures("first_start")
async def test_a_stopped_data_folder_can_be_copied_and_used(settings, tmp_path):
    async with open_database(await storage.database_url(settings)) as db:
        await db.execute("CREATE TABLE copied AS SELECT 7 AS answer")
        url = await storage.chroma_url(settings)
        postgres = process_of("Postgres", settings)
        assert storage.stop_embedded(settings.data_dir) == ["Postgres", "Chroma"]
    assert not psutil.wait_procs([postgres], timeout=10)[1]
    assert not chroma_answers(url)
    assert storage.stop_embedded(settings.data_dir) == []

    copy = Settings(data_dir=shutil.copytree(settings.data_dir, tmp_path / "copy"))
    (copy.data_dir / "postgres").chmod(0o755)
    try:
        assert await query(copy, "SELECT answer FROM copied") == 7
    finally:
        storage.stop_embedded(copy.data_dir)


def test_stop_never_signals_a_reused_pid(tmp_path, bystander):
    for name in ("postgres.pid", "chroma.pid"):
        (tmp_path / name).write_text(f"{bystander.pid}\n")
    assert storage.stop_embedded(tmp_path) == []
    assert bystander.poll() is None


async def test_a_strangers_folder_is_left_alone(tmp_path):
    (tmp_path / "postgres").mkdir()
    (tmp_path / "postgres" / "notes.txt").write_text("mine")
    with pytest.raises(VouchError, match="not a Postgres cluster"):
        await storage.database_url(Settings(data_dir=tmp_path))
    assert (tmp_path / "postgres" / "notes.txt").read_text() == "mine"


async def test_an_unusable_data_folder_names_the_setting(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(VouchError, match="VOUCH_DATA_DIR"):
        await storage.chroma_url(Settings(data_dir=tmp_path / "file" / "data"))


def test_a_server_that_fails_to_start_is_quoted(tmp_path):
    server = Daemon("Broken", tmp_path)
    with pytest.raises(VouchError, match=r"(?s)ended while starting.*broken\.log.*disk is full"):
        server.ensure(lambda: False, lambda: server.spawn(["sh", "-c", "echo disk is full"]))
