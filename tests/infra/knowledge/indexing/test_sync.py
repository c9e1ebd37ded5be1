"""What a sync makes of a source's changes: what it fetches, keeps, holds back and reports."""

import asyncio
import datetime
import os

import psutil
import pytest

from bot.views.admin import indexing
from infra import readers
from infra.config.settings import Settings
from infra.errors import VouchError
from infra.knowledge.indexing import index
from infra.knowledge.indexing.throttle import Throttle
from infra.knowledge.languages import language_advice
from infra.knowledge.report import SyncProgress
from infra.knowledge.sources.changes import Change, Complete, ContentUnavailable, Cursor, Removed
from infra.knowledge.sources.source_store import add_source, confirm_removal
from infra.knowledge.sources.types import SourceUnavailable
from infra.knowledge.types import Audience, Scope
from infra.readers.document import Document, Section
from tests.support.knowledge import LEAVE, OFFICE, sources_of
from tests.support.model.server import Status
from tests.support.services.website import links, open_website


async def test_a_connector_only_lists_and_fetches(library, monkeypatch):
    fetched, cursors = [], []

    def page(id, version="1", text=None, **more):
        async def content():
            fetched.append(id)
            if text == "down":
                raise ContentUnavailable("HTTP 500")
            return Document(id, [Section((), text or f"About {id}.")])

        return Change(id, more.pop("name", id), content, version=version, **more)

    async def sync(*events):
        async def connector(listing):
            cursors.append(listing.cursor)
            for event in events:
                if isinstance(event, Exception):
                    raise event
                yield event

        fetched.clear()
        monkeypatch.setattr(index, "connector_of", lambda _: connector)
        return (await knowledge.reindex()).sources[0]

    async def visible(**scope):
        return sorted(await sources_of(knowledge, "about", **scope))

    await add_source(library.db, "https://wiki.example/")
    knowledge = await library.open()
    assert (await sync(page("a"), page("b"), page("c"), Cursor("1"))).added == ["a", "b", "c"]

    report = await sync(page("a", name="z"), SourceUnavailable("The token has expired."))
    assert (report.failure, report.removed, fetched) == ("The token has expired.", [], [])
    assert await visible() == ["b", "c", "z"]

    private = Audience(channels=("C1",))
    await sync(page("b", "2", "down", audience=private), Cursor("2"))
    assert (await visible(), await visible(channel="C1")) == (["c", "z"], ["b", "c", "z"])

    report = await sync(page("b", "2"), Removed("c", "restricted"), Cursor("3"))
    assert (report.removed, report.skipped[0].reason, fetched) == (["c"], "restricted", ["b"])

    assert (await sync(page("b", "2"), Complete())).removed == ["z"]
    assert cursors == [None, "1", "1", "1", "3"]


async def test_an_edit_costs_only_the_passage_that_it_changes(library):
    file = library.write({"leave.md": f"{LEAVE}\n\n## Sick leave\n\nCall in."}) / "leave.md"
    knowledge = await library.indexed({})

    async def passages():
        found = (await knowledge.search("leave", Scope(members=True))).passages
        return sorted(found, key=lambda passage: passage.position)

    annual, sick = await passages()
    file.write_text(file.read_text().replace("## Annual", "## New\n\nNew.\n\n## Annual") + " Rest.")
    await knowledge.reindex()

    new, same, edited = await passages()
    assert (new.place, same.id, edited.document_id) == ("New", annual.id, sick.document_id)
    assert edited.id != sick.id


async def test_only_a_document_itself_dates_a_file(library):
    stated = "# Gifts\n\nLast updated: 2019-03-01\n\nGifts may cost $25."
    folder = library.write({"old.md": stated, "new.md": "# Gifts\n\nA gift may cost up to $50."})
    os.utime(folder / "new.md", (1_000_000_000, 1_000_000_000))
    found = await (await library.indexed({})).search("What may a gift cost?", Scope(members=True))
    dates = {passage.source: passage.date for passage in found.passages}
    assert dates == {"old.md": datetime.date(2019, 3, 1), "new.md": None}


@pytest.mark.real_reader
async def test_a_killed_reader_costs_no_text_and_the_file_is_read_again(library, monkeypatch):
    knowledge = await library.indexed({"leave.md": LEAVE})
    library.write({"leave.md": LEAVE.replace("15", "20")})
    running = readers.Reader._running

    async def killed(reader):
        child = await running(reader)
        psutil.Process(child.pid).kill()
        return child

    with monkeypatch.context() as patch:
        patch.setattr(readers.Reader, "_running", killed)
        report = await knowledge.reindex()

    assert (report.removed, "killed" in report.skipped[0].reason) == (0, True)
    assert "15 days" in (await knowledge.search("leave", Scope(members=True))).passages[0].text
    assert (await knowledge.reindex()).changed == 1


@pytest.mark.parametrize("release", ["confirmed", "after a day"])
async def test_a_maintenance_page_takes_nothing_away_at_first(library, release):
    async def texts():
        return await library.db.values("SELECT text FROM knowledge_passages ORDER BY id")

    knowledge = await library.open()
    async with open_website() as site:
        pages = {"/": links("/a", "/b", "/c"), "/a": "<p>A", "/b": "<p>B", "/c": "<p>C"}
        site.pages |= pages
        await add_source(library.db, site.url)
        await knowledge.reindex()
        before = await texts()
        with pytest.raises(VouchError, match="No removal"):
            await confirm_removal(library.db, site.url)

        site.pages["/"] = "<p>Back soon"
        [failed] = (await knowledge.reindex()).failed
        assert "3 of its 4 documents" in failed.failure
        assert await texts() == before

        if release == "confirmed":
            await confirm_removal(library.db, site.url)
        else:
            # Every page is still linked, and the notices differ in their markup only.
            notices = {path: f"<p id={n}>Back soon" for n, path in enumerate(pages)}
            site.pages |= {
                path: {"text": text, "content_type": "text/html"} for path, text in notices.items()
            }
            listed = "".join(f"<loc>{site.url}{path}</loc>" for path in pages)
            site.pages["/sitemap.xml"] = {"text": listed}
            assert (await knowledge.reindex()).failed
            assert await texts() == before
            del site.pages["/sitemap.xml"]
            await library.db.execute(
                "UPDATE knowledge_sources SET held_since = held_since - interval '25 hours'"
            )
        report = await knowledge.reindex()

    assert (report.failed, report.removed, report.changed) == ([], 3, 1)


async def test_limits_apply_to_a_table_with_its_repeated_headers(library):
    header = ",".join(f"How much do you agree with statement number {n}?" * 2 for n in range(60))
    await library.add({"survey.csv": header + f"\n{','.join('3' * 60)}" * 2_000})

    report = await (await library.open()).reindex()

    assert (report.added, report.embedded) == (0, 0)
    assert "shorten the headers" in report.skipped[0].reason


async def test_versions_that_differ_in_one_word_are_all_found(library):
    policy = "# Gifts\n\n" + "Gifts from suppliers need care and a note to your manager. " * 5
    endings = {"a": "The limit is $50.", "b": "The limit is $25.", "c": "The limit is not $25."}
    files = {f"{name}.md": policy + ending for name, ending in endings.items()}
    knowledge = await library.indexed(files | {"d.md": files["a.md"].replace(". ", ".\n")})

    found = await sources_of(knowledge, "Can I accept a $40 gift?")

    assert sorted(found) in (["a.md", "b.md", "c.md"], ["b.md", "c.md", "d.md"])


async def test_several_requests_are_embedded_at_once_and_a_rate_limit_is_waited_out(library):
    long = " ".join(f"Sentence {n} of a long part." for n in range(40))
    await library.add({"long.md": "".join(f"## {n}\n\n{long}\n\n" for n in range(40))})
    knowledge = await library.open(embedding_requests=3)
    library.model.hold()
    running = asyncio.create_task(knowledge.reindex())
    await library.model.wait_for("embeddings", 3)

    assert len(library.model.calls) == 3
    assert "ing docs" in indexing.work_in_hand(await knowledge.status())[0]
    library.model.script("embeddings", Status(429, retry_after=0))
    library.model.release()
    assert (await running).embedded == 40


async def test_indexing_waits_for_a_question():
    throttle = Throttle()
    with throttle.question():
        waiting = asyncio.create_task(throttle.give_way())
        await asyncio.sleep(0)
        assert not waiting.done()
    await waiting


def test_progress_gives_the_rate_and_the_time_left():
    now = SyncProgress(stage="reading", source="wiki", done=1_200, total=10_000, rate=20)
    assert (
        indexing.progress(now) == "Reading wiki: 1,200 of 10,000, 20.0 a second, about 7 min left"
    )


async def test_progress_counts_the_passages_of_one_long_document(library, monkeypatch):
    monkeypatch.setattr("infra.knowledge.indexing.sync._LONG_BATCH", 20)
    long = " ".join(f"Sentence {n} of a long part." for n in range(40))
    await library.add({"long.md": "".join(f"## {n}\n\n{long}\n\n" for n in range(40))})
    shown = []

    async def show(now):
        shown.append(now)

    await (await library.open()).reindex(progress=show)
    assert SyncProgress(stage="embedding", done=0, total=40) in shown


async def test_korean_documents_call_for_the_multilingual_embedder_without_a_model(library):
    knowledge = await library.indexed({"office.md": OFFICE})
    assert await language_advice(Settings(), library.db) is None

    library.write({"연차.md": "직원은 매년 15일의 연차 휴가를 받습니다."})
    await knowledge.reindex()

    assert "VOUCH_EMBEDDINGS=multilingual" in await language_advice(Settings(), library.db)
    for enough in {"embeddings": "multilingual"}, {"openai_api_key": "k", "embeddings": "local"}:
        assert await language_advice(Settings(**enough), library.db) is None


async def test_a_site_of_two_pages_outlasts_its_maintenance_page(library):
    knowledge = await library.open()
    async with open_website() as site:
        site.pages |= {"/": links("/leave"), "/leave": "<p>Everyone gets 15 days of leave."}
        await add_source(library.db, site.url)
        await knowledge.reindex()
        site.pages["/"] = "<p>Back soon"
        assert (await knowledge.reindex()).failed
    assert "15 days" in (await knowledge.search("leave", Scope(members=True))).passages[0].text
