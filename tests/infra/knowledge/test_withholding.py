"""What is deleted, closed or in doubt is no longer found. What only fails for now still is."""

import os

import pytest

from bot.changes.configured import apply_setting
from infra.config.settings import Settings
from infra.knowledge.indexing import index
from infra.knowledge.search.access import Access
from infra.knowledge.sources import folder
from infra.knowledge.sources.changes import Change, Readers
from infra.knowledge.sources.source_store import add_source, list_sources
from infra.knowledge.store import withholding
from infra.knowledge.store.references import references
from infra.knowledge.types import EVERYONE, Scope
from infra.readers.document import Document, Section
from tests.support.knowledge import LEAVE, OFFICE, SALARIES, sources_of
from tests.support.services.notion import Notion
from tests.support.services.website import links, open_website, redirect


async def visible(library):
    query = "SELECT name FROM visible_documents(true, NULL, NULL) ORDER BY 1"
    names = await library.db.values(query)
    return [name.rpartition("/")[2] for name in names]


async def hours_pass(db, hours):
    await db.execute(
        """UPDATE knowledge_sources SET verified_at = verified_at - %(time)s::interval,
                                        withheld_from = withheld_from - %(time)s::interval""",
        {"time": f"{hours} hours"},
    )


async def test_a_source_is_withheld_from_the_loss_of_a_reader_until_it_is_confirmed(
    library, monkeypatch
):
    async def content():
        return Document("Pay", [Section((), "Engineers start at 90000.")])

    async def sync(*readers):
        async def connector(listing):
            yield Readers(frozenset(readers))
            yield Change("pay", "pay", content)

        monkeypatch.setattr(index, "connector_of", lambda _: connector)
        await knowledge.reindex()
        return await sources_of(knowledge, "What do engineers start at?")

    await add_source(library.db, "https://wiki.example/")
    knowledge = await library.open()
    assert await sync("ann") == await sync("ann", "bo") == ["pay"]
    held = references(await library.db.value("SELECT id FROM knowledge_documents"))

    assert await sync("bo") == await sync("bo", "ann") == []
    assert await Access(library.db, Scope(members=True)).lost(held) == {*held}

    [source] = await list_sources(library.db)
    assert not await withholding.confirm(library.db, source.id, source.synced_at)
    assert await withholding.confirm(library.db, source.id, source.doubted_at)
    assert await sync("bo", "ann") == ["pay"]


async def test_a_day_past_its_sync_only_a_source_with_a_credential_is_withheld(library):
    async with Notion() as notion, open_website() as site:
        site.pages["/faq.html"] = "<p>Ask us."
        await add_source(library.db, notion.location, audience=EVERYONE, every=7_200)
        await add_source(library.db, f"{site.url}/faq.html")
        knowledge = await library.indexed({"leave.md": LEAVE}, **notion.settings)
        everything = await visible(library)
        await hours_pass(library.db, 25)
        assert await visible(library) == everything

        token, notion.token, site.pages["/faq.html"] = notion.token, "renewed", {"status": 500}
        await hours_pass(library.db, 2)
        assert await visible(library) == ["faq.html", "leave.md"] != everything
        assert len((await knowledge.reindex()).failed) == 2
        await hours_pass(library.db, 100)
        assert await visible(library) == ["faq.html", "leave.md"]

        notion.token = token
        assert (await knowledge.reindex()).added == 0
        assert await visible(library) == everything


async def test_nothing_is_read_with_a_credential_for_an_audience_that_nobody_stated(library):
    async with Notion() as notion:
        await add_source(library.db, notion.location)
        assert (await (await library.open(**notion.settings)).reindex()).failed
        assert notion.requests == []
    assert (await list_sources(library.db))[0].doubt == "unstated"


def sign_in(number):
    return {
        "text": f'<form id={number}>Sign in <input type="password">',
        "content_type": "text/html",
    }


@pytest.mark.parametrize("closed", [{"status": 401}, {"status": 403}, redirect("/login"), sign_in])
async def test_closed_pages_go_at_once_though_they_are_most_of_the_site(library, closed):
    knowledge = await library.open()
    async with open_website() as site:
        site.pages = {"/": links("/a", "/b"), "/a": links("/c", "/d"), "/b": "", "/c": "", "/d": ""}
        await add_source(library.db, site.url)
        assert (await knowledge.reindex()).added == 5
        site.pages |= {path: closed(path) if callable(closed) else closed for path in ("/a", "/b")}
        await knowledge.reindex()
    texts = await library.db.values("SELECT text FROM knowledge_passages")
    assert not [text for text in texts if text.endswith(("/a", "/b", "/c", "/d"))]
    assert "" in await visible(library)


@pytest.mark.parametrize("path", ["/", "/pay.html"])
async def test_an_address_that_is_gone_or_closed_is_withheld_until_it_is_back(library, path):
    knowledge = await library.open()
    async with open_website() as site:
        await add_source(library.db, site.url + path)
        for reply in {"status": 404}, {"status": 410}, {"status": 403}, redirect("/login"):
            site.pages[path] = "<p>Pay"
            await knowledge.reindex()
            site.pages[path] = {"status": 502}
            await knowledge.reindex()
            assert len(await visible(library)) == 1
            site.pages[path] = reply
            await knowledge.reindex()
            assert await visible(library) == []


async def test_files_that_are_deleted_or_closed(library, monkeypatch):
    def refuse(path, flags):
        """Permissions do not bind root, as which tests may run."""
        if str(path).endswith("office.md"):
            raise PermissionError(13, "Permission denied")
        return os.open(path, flags)

    alone = library.write({"pay.md": SALARIES}, "files") / "pay.md"
    last = library.write({"bonus.md": "A tenth."}, "emptied") / "bonus.md"
    share = library.write({"wifi.md": "Guest."}, "share")
    for location in alone, last.parent, share:
        await add_source(library.db, str(location))
    knowledge = await library.indexed({"leave.md": LEAVE, "office.md": OFFICE})

    alone.unlink()
    last.unlink()
    share.rename(share.with_name("unmounted"))
    (library.root / "docs" / "office.md").chmod(0)
    with monkeypatch.context() as patch:
        patch.setattr(folder, "_open_as_checked", refuse)
        await knowledge.reindex()
    assert await visible(library) == ["leave.md", "wifi.md"]
    await hours_pass(library.db, 24)
    assert await visible(library) == ["leave.md"]

    share.with_name("unmounted").rename(share)
    (library.root / "docs" / "office.md").chmod(0o600)
    await knowledge.reindex()
    assert await visible(library) == ["leave.md", "office.md", "wifi.md"]


async def test_a_source_that_leaves_the_setting_opens_no_copy_that_it_kept_closed(library):
    async with Notion() as notion:
        tree = f"https://www.notion.so/{notion.put('Pay', 'Engineers start at 90000.').id}"
        await add_source(library.db, notion.location, audience=EVERYONE)
        await apply_setting(library.db, Settings(sources=f"{tree} C01"), is_whole=True)
        await (await library.open(**notion.settings)).reindex()

    await apply_setting(library.db, Settings(), is_whole=True)

    assert [each.doubt for each in await list_sources(library.db)] == ["opened"]
    assert await visible(library) == []
