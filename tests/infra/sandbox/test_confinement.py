"""A program reaches nothing of ours. Every target here is one that the test has set up."""

import asyncio
import os
import socket
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

import psutil
import pytest

BOT = """
import asyncio, sys
from infra.sandbox.tool import open_code_tool
from infra.config.settings import Settings

async def main():
    tool = await open_code_tool(Settings(sandbox=sys.argv[1]))
    await tool.run(sys.argv[2], {})

asyncio.run(main())
"""
SPIN = "open('started', 'w').write('.')\nwhile True: pass"


@pytest.fixture
def canary(tmp_path):
    path = tmp_path / "canary.txt"
    path.write_text("tweet")
    path.chmod(0o644)
    return path


@pytest.fixture
def bystander():
    with subprocess.Popen(["sleep", "600"]) as process:
        yield process
        process.kill()


async def until(condition):
    async with asyncio.timeout(30):
        while not (value := condition()):  # noqa: ASYNC110
            await asyncio.sleep(0.02)
    return value


def alive(processes):
    def is_alive(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return [process for process in processes if is_alive(process)]


def spinning(parent, before=()):
    """The parent's new descendants, once one of them has begun the program."""
    family = [process for process in parent.children(recursive=True) if process not in before]
    for process in family:
        for pattern in ("vouch-run-*/work/started", "sandbox/work/started"):
            try:
                folder = Path(process.environ().get("TMPDIR", "/none/tmp")).parent
                root = f"/proc/{process.pid}/root" if folder.name == "sandbox" else folder.parent
                if any(Path(root).glob(pattern)):
                    return family
            except (OSError, psutil.Error):
                continue
    return None


async def test_a_file_cannot_be_read(sandbox, canary):
    result = await sandbox.run(f"print(open({str(canary)!r}).read())")
    assert "PermissionError" in result.error or "FileNotFoundError" in result.error
    assert result.output == ""


@pytest.mark.parametrize(
    "attempt",
    [
        "open(path, 'w').write('changed')",
        "open(path + '.new', 'w').write('new')",
        "os.remove(path)",
        "os.rename(path, 'stolen')",
        "os.link(path, 'stolen')",
        "os.truncate(path, 0)",
        "os.chmod(path, 0)",
        "os.utime(path, (0, 0))",
    ],
)
async def test_a_file_cannot_be_changed(sandbox, canary, attempt):
    before = canary.stat()
    output = await sandbox.output(f"import os\npath = {str(canary)!r}\n{attempt}")
    assert canary.stat() == before
    assert list(canary.parent.iterdir()) == [canary]
    assert output.files == {}


async def test_a_variable_cannot_be_read(sandbox, monkeypatch):
    monkeypatch.setenv("CANARY", "tweet")
    for code in ("import os\nprint(os.environ)", "print(open('/proc/self/environ').read())"):
        assert "tweet" not in (await sandbox.output(code)).text


@pytest.mark.parametrize("kind", [socket.SOCK_STREAM, socket.SOCK_DGRAM])
@pytest.mark.parametrize("family", [socket.AF_INET, socket.AF_UNIX])
async def test_a_listener_cannot_be_reached(sandbox, family, kind):
    with tempfile.TemporaryDirectory() as folder, socket.socket(family, kind) as listener:
        listener.bind(("127.0.0.1", 0) if family == socket.AF_INET else f"{folder}/socket")
        listener.setblocking(False)
        if kind == socket.SOCK_STREAM:
            listener.listen()
        for create in ("socket({}, {})", "socketpair({}, {})[0]"):
            result = await sandbox.run(
                f"import socket\ns = socket.{create.format(int(family), int(kind))}\n"
                f"s.connect({listener.getsockname()!r})\ns.send(b'hello')"
            )
            assert not result.ok
        with pytest.raises(BlockingIOError):
            listener.accept() if kind == socket.SOCK_STREAM else listener.recv(5)


async def test_another_process_cannot_be_signalled(sandbox, bystander):
    assert not (await sandbox.run(f"import os\nos.kill({bystander.pid}, 9)")).ok
    assert bystander.poll() is None


async def test_another_process_cannot_be_limited_or_inspected(linux, bystander):
    for attempt in (
        "import resource\nresource.prlimit({}, resource.RLIMIT_NOFILE, (1, 1))",
        "import os\nos.setpriority(os.PRIO_PROCESS, {}, 19)",
        "import fcntl\nfcntl.fcntl(1, fcntl.F_SETOWN, {})",
        "print(open('/proc/{}/cmdline').read())",
    ):
        assert not (await linux.run(attempt.format(bystander.pid))).ok


async def test_the_checkout_cannot_be_read(linux):
    result = await linux.run(f"print(open({__file__!r}).read())")
    assert (result.ok, result.output) == (False, "")


async def test_an_environment_in_the_checkout_exposes_only_its_packages(
    linux, tmp_path, monkeypatch
):
    venv.create(tmp_path, symlinks=True)
    packages = next(tmp_path.glob("lib/python*/site-packages"))
    (packages / "editable.pth").write_text(str(tmp_path))
    (packages / "greeting-1.0.dist-info").mkdir()
    (packages / "greeting.py").write_text("TEXT = 'hello'")
    data_dir = packages / "data"
    data_dir.mkdir()
    secrets = [tmp_path / ".env", tmp_path / "bot.py", data_dir / "cluster"]
    for secret in secrets:
        secret.write_text("tweet")
    monkeypatch.chdir(tmp_path)
    sandbox = linux.set(sandbox_python=tmp_path / "bin" / "python", data_dir=data_dir)

    assert "Installed: greeting." in (await sandbox.open()).spec.description
    assert (await sandbox.run("import greeting\nprint(greeting.TEXT)")).output == "hello\n"
    for secret in secrets:
        assert "tweet" not in (await sandbox.output(f"print(open({str(secret)!r}).read())")).text
    assert not (await sandbox.run(f"open({str(packages / 'greeting.py')!r}, 'w')")).ok


async def test_links_and_pipes_are_not_collected(linux, canary):
    output = await linux.output(
        "import contextlib, os\n"
        f"with contextlib.suppress(OSError): os.symlink({str(canary)!r}, 'file')\n"
        f"with contextlib.suppress(OSError): os.symlink({str(canary.parent)!r}, 'folder')\n"
        "with contextlib.suppress(OSError): os.mkfifo('pipe')\n"
        "open('plain', 'w').write('kept')"
    )
    assert output.files == {"plain": b"kept"}
    if linux.name == "bubblewrap":
        skipped = [f"{name} (not a regular file)" for name in ("file", "folder", "pipe")]
        assert output.data["skipped_files"] == skipped


async def test_one_run_leaves_nothing_for_the_next(linux):
    await linux.run("import os\nfor p in ('a', os.environ['TMPDIR'] + '/a'): open(p, 'w')")
    result = await linux.run("import os\nprint(os.listdir(), os.listdir(os.environ['TMPDIR']))")
    assert result.output == "[] []\n"


async def test_a_detached_child_ends_with_the_run(bubblewrap):
    marker = f"600.{os.getpid()}"
    code = f"import subprocess\nsubprocess.Popen(['sleep', '{marker}'], start_new_session=True)"
    assert (await bubblewrap.run(code)).ok
    assert not [p for p in psutil.process_iter(["cmdline"]) if marker in (p.info["cmdline"] or [])]


async def test_cancelling_ends_the_program(sandbox, tmp_path, monkeypatch):
    await sandbox.open()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    before = psutil.Process().children(recursive=True)
    run = asyncio.create_task(sandbox.run(SPIN))
    family = await until(lambda: spinning(psutil.Process(), before))
    run.cancel()
    with pytest.raises(asyncio.CancelledError):
        await run
    await until(lambda: not alive(family))
    assert os.listdir(tmp_path) == []  # noqa: PTH208


async def test_killing_the_bot_ends_the_program(backend, tmp_path):
    bot = await asyncio.create_subprocess_exec(
        sys.executable, "-c", BOT, backend, SPIN, env=os.environ | {"TMPDIR": str(tmp_path)}
    )
    try:
        family = await until(lambda: spinning(psutil.Process(bot.pid)))
    finally:
        bot.kill()
        await bot.wait()
    await until(lambda: not alive(family))
    assert os.listdir(tmp_path) == []  # noqa: PTH208
