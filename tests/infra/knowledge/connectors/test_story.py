"""One story, told to every connector."""

import asyncio
import json
import sys

import pytest

from infra.knowledge.sources.connectors.service import RESTRICTED
from infra.knowledge.types import Scope
from tests.support.services import KINDS
from tests.support.services.base import TOKEN

PAGES = {
    "Leave": "Everyone gets 25 days of leave.",
    "Office": "The office opens at eight.",
    "Travel": "Trains are paid in second class.",
    "Salaries": "Engineers start at 90000.",
    "Parking": "The garage is free.",
}
SYNC_ALL = """
import asyncio, json, sys
from infra.config.settings import Settings
from infra import readers
from infra.knowledge.indexing import sync
from infra.knowledge.knowledge import open_knowledge
from infra.postgres.database import open_database

async def read(self, name, data):
    return readers.read(name, data)

readers.Reader.read, sync._BATCH_PASSAGES = read, 1

async def one(db, location, settings):
    async with open_knowledge(Settings(**settings), db) as knowledge:
        await knowledge.reindex(location)

async def main(url, sources):
    async with open_database(url, 30) as db:
        await asyncio.gather(*(one(db, *source) for source in sources.items()))

asyncio.run(main(*json.load(sys.stdin)))
"""


def having(text):
    return {title for title, sentence in PAGES.items() if sentence in text}


@pytest.mark.parametrize("kind", KINDS)
async def test_a_source_through_its_life(connect, library, kind, capfd):
    service, source = await connect(kind)
    await source.add()
    assert source.source.every == 900
    for title, text in PAGES.items():
        service.put(title, text)

    service.fail(429, times=3)
    report = await source.sync()
    assert (report.failure, report.skipped, having(await source.text())) == (None, [], {*PAGES})
    [found] = (
        await source.knowledge.search("second class trains", Scope(members=True), 1)
    ).passages
    assert PAGES["Travel"] in found.text
    assert found.date
    assert found.link.startswith("http")

    report = await source.sync()
    assert (service.bodies, report.changed, report.added, report.removed) == ([], [], [], [])

    service.put("Office", "The office opens at nine.")
    report = await source.sync()
    assert (len(service.bodies), len(report.changed)) == (1, 1)
    assert "at nine" in await source.text()
    expected = {*PAGES} - {"Office"}
    assert having(await source.text()) == expected

    if service.move:
        service.move("Travel")
        await source.sync()
        assert (await source.text()).count(PAGES["Travel"]) == 1

    if service.restrict:
        service.restrict("Salaries")
        report = await source.sync()
        expected.remove("Salaries")
        assert having(await source.text()) == expected
        if kind != "notion":
            assert [file.reason for file in report.skipped] == [RESTRICTED]
            assert "Salaries" not in str(report.skipped)

    service.delete("Parking")
    service.token = "renewed"
    report = await source.sync()
    assert "VOUCH_" in report.failure or "SLACK_BOT_TOKEN" in report.failure
    assert having(await source.text()) == expected

    service.token = TOKEN
    service.fail(400, service.is_later_page)
    report = await source.sync()
    assert (bool(report.failure), having(await source.text())) == (True, expected)

    service.faults.clear()
    report = await source.sync()
    assert (report.failure, len(report.removed)) == (None, 1)
    assert having(await source.text()) == expected - {"Parking"}

    tables = "knowledge_sources", "knowledge_documents"
    stored = [await library.db.values(f"SELECT t::text FROM {table} t") for table in tables]
    assert TOKEN not in f"{stored} {capfd.readouterr()} {[r.url for r in service.requests]}"

    service.close()
    assert ((await source.sync()).is_gone, await source.text()) == (True, "")


@pytest.mark.parametrize("kind", ["drive", "cloud", "data center"])
async def test_a_source_that_loses_a_reader_is_withheld_with_what_it_gains(connect, kind):
    service, source = await connect(kind)
    readers = service.root.readers if kind == "drive" else service.viewers
    service.put("Leave", "Twenty days.")
    await (await source.add()).sync()
    assert "Twenty" in await source.text()

    if kind == "drive":
        del readers[1]
    else:
        readers[:] = [service.me]
    service.put("Layoffs", "In March.")

    assert len((await source.sync()).added) == 1
    assert await source.text() == ""


async def test_a_kill_loses_nothing_and_the_next_sync_goes_on_from_there(connect, library):
    connected, settings = [await connect(kind) for kind in KINDS], {}
    shared = {"chroma_url": library.chroma_url, "openai_base_url": library.model.url}
    shared |= {"embeddings": "scripted", "data_dir": str(library.root / "data")}
    for number, (service, source) in enumerate(connected):
        service.put("Old", f"Service {number} had this.")
        await (await source.add()).sync()
        service.delete("Old")
        for title, text in PAGES.items():
            service.put(title, f"Service {number}: {text}")
        service.bodies.clear()
        service.hold_after = 2
        settings[source.source.location] = shared | service.settings

    child = await asyncio.create_subprocess_exec(
        sys.executable, "-c", SYNC_ALL, stdin=asyncio.subprocess.PIPE
    )
    try:
        child.stdin.write(json.dumps([library.db.url, settings]).encode())
        child.stdin.close()
        async with asyncio.timeout(120):
            for service, _ in connected:
                await service.holding.wait()
    finally:
        child.kill()
        await child.wait()

    for number, (service, source) in enumerate(connected):
        service.release()
        # Confluence lists all its pages before it reads one, so it knows what is gone.
        is_kept = f"Service {number} had this." in await source.text()
        assert is_kept == (KINDS[number] not in ("cloud", "data center"))
        report = await source.sync()
        # git fetches its files in one request, so it had stored none.
        assert len(report.added) == (5 if KINDS[number] == "git" else 3)
        text = await source.text()
        assert f"Service {number} had this." not in text
        assert all(text.count(f"Service {number}: {each}") == 1 for each in PAGES.values())
