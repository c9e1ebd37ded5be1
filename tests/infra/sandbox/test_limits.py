import asyncio
import tempfile

import pytest

from infra.approvals.results import RunResult

THREADS = """
import threading, time
for number in range(1, 50):
    threading.Thread(target=time.sleep, args=[60]).start()
    print(number)
"""


@pytest.fixture(scope="session")
def small(sandbox):
    return sandbox.set(sandbox_memory_mb=200, sandbox_output_kb=4, sandbox_disk_mb=1)


@pytest.fixture(scope="session")
def small_linux(linux):
    return linux.set(sandbox_processes=4, sandbox_disk_mb=1)


async def test_an_endless_loop_ends_while_other_programs_run(sandbox):
    brief = sandbox.set(sandbox_seconds=1)
    await brief.open()
    endless = asyncio.create_task(brief.output("print('begun')\nwhile True: pass"))
    assert (await sandbox.run("print(1)")).ok
    assert (await endless).text == "begun\n\nThe program was stopped by the time limit of 1 second."


async def test_a_huge_allocation_ends(small):
    result = await small.run("text = 'a' * 10**9")
    assert (result.ok, result.limit) == (False, "memory")
    assert result.limit_note == "the memory limit of 200 MB"


async def test_endless_output_ends(small):
    result = await small.run("while True: print('123456789')")
    assert (result.limit, result.limit_note) == ("output", "the output limit of 4 KB")
    assert result.output == ("123456789\n" * 410)[:4096]


async def test_output_of_exactly_the_limit_is_whole(small):
    result = await small.run("print('a' * 4095)")
    assert (result.ok, len(result.output)) == (True, 4096)


@pytest.mark.parametrize(
    "code",
    [
        "file = open('one', 'w')\nwhile True: file.write('a' * 100_000)",
        "for n in range(200):\n    with open(str(n), 'w') as file: file.write('a' * 100_000)",
        "for n in range(400): open(str(n), 'w').close()",
    ],
    ids=["one file", "many files", "empty files"],
)
async def test_filling_the_disk_ends(small, code):
    output = await small.output(code)
    assert RunResult.model_validate(output.data).limit_note == "the disk limit of 1 MB"
    assert output.files == {}


async def test_nameless_files_count_as_disk(small_linux):
    result = await small_linux.run(
        "import tempfile, time\nfiles = [tempfile.TemporaryFile() for _ in range(8)]\n"
        "for file in files: file.write(bytes(500_000))\ntime.sleep(20)"
    )
    assert result.limit == "disk"


async def test_attachments_do_not_count_as_disk(small):
    result = await small.run("print(len(open('big').read()))", {"big": b"a" * 3_000_000})
    assert (result.ok, result.output) == (True, "3000000\n")


@pytest.mark.parametrize(
    "code", ["for _ in range(3000): os.mkdir('deep'); os.chdir('deep')", "os.mkdir('private', 0)"]
)
async def test_awkward_folders_are_removed(linux, code, tmp_path, monkeypatch):
    await linux.open()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert (await linux.run(f"import os\n{code}")).limit in ("disk", None)
    assert list(tmp_path.iterdir()) == []


async def test_too_many_processes_end(small_linux):
    result = await small_linux.run(
        "import os, time\nfor number in range(1, 50):\n"
        "    if os.fork() == 0: time.sleep(60)\n    print(number)"
    )
    assert result.limit == "processes"
    assert result.output == {"bubblewrap": "1\n2\n3\n", "landlock": ""}[small_linux.name]


async def test_a_large_pool_ends(small_linux):
    result = await small_linux.run(
        "import multiprocessing\nif __name__ == '__main__': multiprocessing.Pool(8)"
    )
    assert result.limit == "processes"


async def test_too_many_threads_end(small_linux):
    result = await small_linux.run(THREADS)
    assert (result.limit, result.output) == ("processes", "1\n2\n3\n")
    assert "4" in result.limit_note


async def test_threads_that_have_ended_do_not_count(linux):
    result = await linux.run(
        "from threading import Thread\nfor _ in range(100): t = Thread(); t.start(); t.join()"
    )
    assert result.ok


async def test_runs_past_the_concurrency_limit_wait(linux):
    single = linux.set(sandbox_concurrency=1)
    await single.open()
    code = "import time\nprint(time.monotonic()); time.sleep(0.1); print(time.monotonic())"
    results = await asyncio.gather(single.run(code), single.run(code))
    times = [float(line) for result in results for line in result.output.split()]
    assert len(times) == 4
    assert times == sorted(times)
