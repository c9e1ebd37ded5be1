import asyncio
import shutil
import sys
from functools import partial

import pytest

from infra import readers
from infra.knowledge.embedding.embedders import EmbedderUnavailable
from infra.knowledge.report import Report
from infra.knowledge.sources.source_store import (
    UnknownSource,
    add_source,
    list_sources,
    remove_source,
)
from infra.knowledge.types import Scope
from infra.readers.document import Document, Section
from tests.support.knowledge import LEAVE, OFFICE, SALARIES, sources_of
from tests.support.model.server import Status
from tests.support.services.website import links, open_website

REINDEX = """
import asyncio, sys
from infra.knowledge.knowledge import open_knowledge
from infra.postgres.database import open_database
from infra.config.settings import Settings

async def main(database, chroma, model):
    settings = Settings(chroma_url=chroma, openai_base_url=model, embeddings="scripted")
    async with open_database(database) as db, open_knowledge(settings, db) as knowledge:
        await knowledge.reindex()

asyncio.run(main(*sys.argv[1:]))
"""


async def test_the_report_names_each_change_and_only_new_text_is_embedded(library):
    files = {"leave.md": LEAVE, "office.md": OFFICE, "pay.md": SALARIES}
    knowledge = await library.indexed(files)
    library.embedded()
    folder = library.write(
        {
            "leave.md": LEAVE + "\n\n## Sick leave\n\nTell your manager.",
            "wifi.txt": "The network is called Guest.",
            "broken.docx": b"not a document",
        }
    )
    (folder / "pay.md").unlink()
    stages = []

    async def follow(progress):
        stages.append(progress.stage)

    report = await knowledge.reindex(progress=follow)

    (source,) = report.sources
    assert (source.added, source.changed, source.removed) == (
        ["wifi.txt"],
        ["leave.md"],
        ["pay.md"],
    )
    assert report.unchanged == 1
    assert [(file.name, "damaged" in file.reason) for file in report.skipped] == [
        ("broken.docx", True)
    ]
    assert sorted(library.embedded()) == [
        "Leave. Sick leave\nTell your manager.",
        "wifi\nThe network is called Guest.",
    ]
    assert list(dict.fromkeys(stages)) == ["reading", "embedding", "storing"]
    assert Report.model_validate_json(report.model_dump_json()) == report
    assert [(s.documents, s.report) for s in await list_sources(library.db)] == [(3, source)]
    assert "pay.md" not in await sources_of(knowledge, "salary band")
    assert [collection.count() for collection in await library.collections()] == [4]


async def test_nothing_is_read_or_embedded_when_nothing_changed(library, monkeypatch):
    knowledge = await library.indexed({"leave.md": LEAVE, "empty.md": "\n"})
    before = await knowledge.status()
    library.embedded()
    monkeypatch.delattr(readers.Reader, "read")

    report = await knowledge.reindex()

    assert (report.version, report.unchanged, report.embedded) == (before.version, 1, 0)
    assert [file.name for file in report.skipped] == ["empty.md"]
    assert library.embedded() == []
    assert (before.documents, before.passages) == (1, 1)


async def test_new_readers_read_each_file_again_and_embed_only_changed_text(library, monkeypatch):
    knowledge = await library.indexed({"leave.md": LEAVE, "limit.md": "Up to $5001."})
    read_again = []

    async def read(_, name, data):
        read_again.append(name)
        return readers.read(name, data.replace(b"$5001", b"$500^1"))

    monkeypatch.setattr(readers.Reader, "read", read)
    monkeypatch.setattr(readers, "VERSION", readers.VERSION + 1)

    assert (await knowledge.reindex()).embedded == 1
    assert sorted(read_again) == ["leave.md", "limit.md"]


async def test_a_file_read_in_part_is_indexed_and_named_in_every_report(library, monkeypatch):
    async def read(*_):
        return Document("Scan", [Section(("Page 1",), "Text.")], "1 of 2 pages are scanned")

    monkeypatch.setattr(readers.Reader, "read", read)
    await library.add({"scan.pdf": b"%PDF"})
    knowledge = await library.open()

    for report in await knowledge.reindex(), await knowledge.reindex():
        assert report.added + report.unchanged == 1
        assert [file.reason for file in report.warned] == ["1 of 2 pages are scanned"]
        assert report.skipped == []


@pytest.mark.real_reader
async def test_a_file_that_runs_out_of_time_keeps_its_text_and_is_tried_again(library, monkeypatch):
    knowledge = await library.indexed({"leave.md": LEAVE})
    library.write({"leave.md": OFFICE})
    with monkeypatch.context() as patch:
        patch.setattr(readers, "Reader", partial(readers.Reader, seconds=0))
        report = await knowledge.reindex()

    assert (len(report.skipped), report.removed) == (1, 0)
    assert (await knowledge.reindex()).changed == 1


async def test_a_file_that_breaks_is_dropped_and_comes_back_when_mended(library):
    knowledge = await library.indexed({"leave.md": LEAVE, "office.md": OFFICE})
    library.write({"leave.md": "\n"})
    report = await knowledge.reindex()
    assert (report.removed, len(report.skipped)) == (1, 1)
    assert await sources_of(knowledge, "annual leave") == ["office.md"]

    library.write({"leave.md": LEAVE})
    assert (await knowledge.reindex()).sources[0].added == ["leave.md"]


async def test_the_old_version_answers_until_the_new_one_is_whole(library):
    indexer = await library.indexed({"leave.md": LEAVE})
    other = await library.open()
    library.write({"leave.md": LEAVE.replace("15", "20")})
    seen = set()

    async def answer():
        (passage,) = (await other.search("annual leave", Scope(members=True))).passages
        return passage.body

    async def ask_meanwhile(progress):
        seen.add((await answer(), (await other.status()).reindexing))

    await indexer.reindex(progress=ask_meanwhile)

    assert seen == {("Employees get 15 days of annual leave each year.", True)}
    assert await answer() == "Employees get 20 days of annual leave each year."
    assert not (await other.status()).reindexing


async def test_a_second_reindex_waits_its_turn(library):
    await library.add({"leave.md": LEAVE})
    first, second = await library.open(), await library.open()
    library.model.hold()
    running = asyncio.create_task(first.reindex())
    await library.model.wait_for("embeddings")

    async def release_once_waiting(progress):
        if progress.stage == "waiting":
            library.model.release()

    later = await second.reindex(progress=release_once_waiting)

    assert ((await running).added, later.added, later.unchanged) == (1, 0, 1)


async def test_a_kill_midway_leaves_the_old_version_whole(library):
    knowledge = await library.indexed({"leave.md": LEAVE, "office.md": OFFICE})
    (library.write({"pay.md": SALARIES}) / "office.md").unlink()
    library.embedded()
    library.model.hold()
    child = await asyncio.create_subprocess_exec(
        sys.executable, "-c", REINDEX, library.db.url, library.chroma_url, library.model.url
    )
    try:
        await library.model.wait_for("embeddings")
    finally:
        child.kill()
        await child.wait()
    library.model.release()

    assert sorted(await sources_of(await library.open(), "salary")) == ["leave.md", "office.md"]
    report = await knowledge.reindex()
    assert (report.added, report.removed) == (1, 1)
    assert await sources_of(knowledge, "salary band") == ["pay.md", "leave.md"]


async def test_a_failing_embedder_is_named_and_changes_nothing(library):
    knowledge = await library.indexed({"leave.md": LEAVE})
    library.write({"pay.md": SALARIES})
    library.model.script("embeddings", Status(401))

    with pytest.raises(EmbedderUnavailable, match="OPENAI_API_KEY"):
        await knowledge.reindex()

    assert await sources_of(knowledge, "salary") == ["leave.md"]


async def test_a_source_that_cannot_be_listed_keeps_its_documents(library):
    knowledge = await library.indexed({"leave.md": LEAVE})
    shutil.rmtree(library.root / "docs")
    await library.add({"pay.md": SALARIES}, "hr")

    report = await knowledge.reindex()

    assert [source.location for source in report.failed] == [str(library.root / "docs")]
    assert (report.added, report.removed) == (1, 0)
    assert (await list_sources(library.db))[0].report.failure
    assert await sources_of(knowledge, "annual leave") == ["leave.md", "pay.md"]


async def test_one_source_can_be_reindexed_alone(library):
    await library.add({"leave.md": LEAVE})
    await library.add({"pay.md": SALARIES}, "hr")
    knowledge = await library.open()

    assert [source.added for source in (await knowledge.reindex("hr")).sources] == [["pay.md"]]
    with pytest.raises(UnknownSource, match="docs, hr"):
        await knowledge.reindex("legal")


async def test_a_source_removed_during_a_reindex_stays_removed(library):
    await library.add({"leave.md": LEAVE, "office.md": OFFICE})
    knowledge = await library.open()

    async def remove_midway(progress):
        if progress.stage == "reading" and progress.done == 1:
            await remove_source(library.db, "docs")

    await knowledge.reindex(progress=remove_midway)

    assert (await knowledge.status()).documents == 0


async def test_a_new_base_url_changes_links_without_embedding(library):
    knowledge = await library.indexed({"hr/leave.md": LEAVE})
    await library.add({}, base_url="https://docs.example.com/")

    assert (await knowledge.reindex()).embedded == 0

    (passage,) = (await knowledge.search("annual leave", Scope(members=True))).passages
    assert (passage.source, passage.title, passage.place) == (
        "hr/leave.md",
        "Leave",
        "Annual leave",
    )
    assert passage.link == "https://docs.example.com/hr/leave.md#annual-leave"


async def test_a_page_that_is_down_stays_and_one_that_is_gone_goes(library):
    knowledge = await library.open()
    async with open_website() as site:
        site.pages |= {"/": links("/down", "/gone"), "/down": "<p>Up", "/gone": "<p>Here"}
        await add_source(library.db, site.url)
        await knowledge.reindex()
        site.pages |= {"/down": {"status": 500}, "/gone": {"status": 404}}
        report = await knowledge.reindex()

    assert report.sources[0].removed == [f"{site.url}/gone"]
    assert f"{site.url}/down" in await sources_of(knowledge, "down")


async def test_a_source_from_slack_is_guarded_on_every_sync(library):
    source = await library.add({"leave.md": LEAVE}, guarded=True)

    assert (await (await library.open(source_allow=source.location)).reindex()).added == 1
    (failed,) = (await (await library.open()).reindex()).failed
    assert "VOUCH_SOURCE_ALLOW" in failed.failure
