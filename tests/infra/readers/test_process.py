import asyncio
import sys
from asyncio.subprocess import PIPE

import psutil
import pytest

from infra.readers import Reader, read
from infra.readers.document import ReaderKilled, Unreadable

NOTE = "# 연차\n\n## Days\n\n15".encode()
LABORIOUS = b"- *a* [b](c)\n" * 1_000_000


def children(pid=None):
    processes = psutil.Process(pid).children()
    return [
        child for child in processes if is_alive(child) and "readers.child" in str(child.cmdline())
    ]


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


async def test_one_child_reads_good_and_bad_files_and_ends_with_the_block():
    async with Reader() as reader:
        assert await reader.read("a.md", NOTE) == read("a.md", NOTE)
        [child] = children()
        with pytest.raises(Unreadable, match="damaged"):
            await reader.read("a.pdf", b"%PDF-1.4")
        documents = await asyncio.gather(*(reader.read(f"{n}.txt", b"x") for n in "ab"))
        assert [document.title for document in documents] == ["a", "b"]
        assert children() == [child]
    assert not is_alive(child)


@pytest.mark.parametrize(
    ("limit", "reason"),
    [
        ({"seconds": 2, "is_patient": True}, "more than 2 seconds"),
        ({"memory_bytes": 100_000_000}, "too much memory"),
    ],
)
async def test_a_file_past_a_limit_is_named_and_the_next_is_read(limit, reason):
    async with Reader(**limit) as reader:
        with pytest.raises(Unreadable, match=reason):
            await reader.read("a.md", LABORIOUS)
        assert (await reader.read("a.txt", b"fine")).sections[0].text == "fine"


async def test_the_time_that_a_busy_machine_takes_from_the_child_counts_only_if_someone_waits():
    async with Reader(seconds=1) as hasty, Reader(seconds=1, is_patient=True) as patient:
        readers = patient, hasty
        for reader in readers:
            await reader._running()
        for child in (stopped := children()):
            child.suspend()
        late, given_up = (asyncio.create_task(reader.read("a.txt", b"fine")) for reader in readers)

        with pytest.raises(ReaderKilled, match="more than 1 seconds"):
            await given_up
        for child in filter(is_alive, stopped):
            child.resume()
        assert (await late).sections[0].text == "fine"


@pytest.mark.parametrize("error", [ReaderKilled, asyncio.CancelledError])
async def test_a_crash_or_a_cancelled_read_does_not_spoil_the_next(error):
    async with Reader() as reader:
        await reader.read("a.md", NOTE)
        reading = asyncio.create_task(reader.read("a.md", LABORIOUS))
        await asyncio.sleep(0.1)
        children()[0].kill() if error is ReaderKilled else reading.cancel()
        with pytest.raises(error):
            await reading
        assert (await reader.read("a.md", NOTE)).title == "연차"


async def test_a_busy_child_dies_with_its_parent():
    script = (
        "import asyncio; from infra.readers import Reader\n"
        "async def main():\n"
        "    reader = Reader(); await reader.read('a.txt', b'x')\n"
        "    asyncio.get_running_loop().call_later(0.5, lambda: print(flush=True))\n"
        "    await reader.read('a.md', b'- *a* [b](c)\\n' * 1_000_000)\n"
        "asyncio.run(main())"
    )
    parent = await asyncio.create_subprocess_exec(sys.executable, "-c", script, stdout=PIPE)
    await parent.stdout.readline()
    [child] = children(parent.pid)
    parent.kill()
    await parent.wait()
    for _ in range(100):
        await asyncio.sleep(0.05 * is_alive(child))
    assert not is_alive(child)
