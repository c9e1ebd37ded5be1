import pytest

from infra.errors import VouchError
from infra.knowledge.sources.source_store import (
    UnknownSource,
    add_source,
    find_source,
    list_sources,
    opened_without,
    remove_source,
    sources_opened_by,
)
from infra.knowledge.types import EVERYONE, Audience, Scope
from tests.support.knowledge import LEAVE, SALARIES, sources_of
from tests.support.services.website import links, open_website, redirect

HR = Audience(channels=("CHR",))


async def test_a_source_is_seen_by_its_audience_alone(library):
    await library.add({"pay.md": SALARIES}, "hr", audience=HR)
    knowledge = await library.indexed({"leave.md": LEAVE})

    assert await sources_of(knowledge, "salary band", channel="CHR") == ["pay.md", "leave.md"]
    assert await sources_of(knowledge, "salary band", channel="CSALES") == ["leave.md"]
    assert await sources_of(knowledge, "salary band") == ["leave.md"]
    assert await sources_of(knowledge, "salary band", channel="CHR", members=False) == []


async def test_hidden_and_removed_passages_take_no_places(library):
    many = "\n\n".join(f"## Band {n}\n\nholiday pay holiday pay {n}" for n in range(200))
    await library.add({"pay.md": many}, "hr", audience=HR)
    knowledge = await library.indexed({"leave.md": LEAVE})

    assert await sources_of(knowledge, "holiday pay") == ["leave.md"]
    await remove_source(library.db, "hr")
    assert await sources_of(knowledge, "holiday pay", channel="CHR") == ["leave.md"]


async def test_changes_count_in_a_running_process_from_their_commit(library):
    knowledge = await library.indexed({"pay.md": SALARIES})

    async with library.db.transaction() as transaction:
        await add_source(transaction, str(library.root / "docs"), audience=HR)
        assert await sources_of(knowledge, "salary") == ["pay.md"]
    assert await sources_of(knowledge, "salary") == []
    await library.add({}, audience=EVERYONE)
    assert await sources_of(knowledge, "salary") == ["pay.md"]
    await remove_source(library.db, "docs")
    assert await sources_of(knowledge, "salary") == []


async def test_adding_a_source_again_keeps_what_is_not_given(library):
    first = await library.add({"pay.md": SALARIES}, audience=HR, base_url="https://hr.example.com")

    again = await add_source(library.db, f"{library.root}/docs/../docs/", guarded=True)

    assert await list_sources(library.db) == [again] == [first]
    assert (again.channels, again.guarded) == (["CHR"], False)


async def test_a_source_is_found_by_any_name_that_is_clear(library):
    folder = await library.add({"a.md": LEAVE}, "one/Docs")
    site = await add_source(library.db, "https://example.com/guide/")
    for name in folder.location, folder.location + "/", "docs":
        assert await find_source(library.db, name) == folder
    for name in site.location, "example.com/guide", "example.com":
        assert await find_source(library.db, name) == site

    await library.add({"a.md": LEAVE}, "two/docs")
    with pytest.raises(UnknownSource, match="whole location"):
        await remove_source(library.db, "docs")
    with pytest.raises(VouchError, match="base URL"):
        await library.add({}, "two/docs", base_url="example.com")


@pytest.mark.parametrize(
    ("outer", "inner"),
    [("{0}", "{0}/hr"), ("https://example.com/docs/index.html", "https://example.com/docs/hr/")],
)
async def test_a_restriction_that_an_outer_source_would_undo_is_refused(db, tmp_path, outer, inner):
    (tmp_path / "hr").mkdir()
    outer, inner = outer.format(tmp_path), inner.format(tmp_path)
    await add_source(db, outer)
    with pytest.raises(VouchError, match="lies inside"):
        await add_source(db, inner, audience=HR)

    await add_source(db, outer, audience=HR)
    await add_source(db, inner, audience=HR)
    with pytest.raises(VouchError, match="lies inside"):
        await add_source(db, outer, audience=EVERYONE)
    assert [source.channels for source in await list_sources(db)] == [["CHR"], ["CHR"]]


async def test_a_restricted_link_stays_restricted_wherever_it_points(library):
    current = library.root / "current"
    current.symlink_to(library.write({"pay.md": SALARIES}, "v1"))
    # Release 0.1 stored the link's target.
    await add_source(library.db, str(library.root / "v1"), audience=HR)
    await add_source(library.db, str(current))
    current.unlink()
    current.symlink_to(library.write({"pay.md": SALARIES}, "public/v2"))

    await add_source(library.db, str(current))
    await library.add({"leave.md": LEAVE}, "public")
    knowledge = await library.open()
    await knowledge.reindex("public")

    assert await sources_of(knowledge, "salary") == ["leave.md"]
    await knowledge.reindex()
    assert await sources_of(knowledge, "salary") == ["leave.md"]
    assert "pay.md" in (await sources_of(knowledge, "salary", channel="CHR"))[0]
    restricted, public = await list_sources(library.db)
    assert (restricted.name, public.name) == ("current", "public")
    assert await opened_without(library.db, restricted) == {public.location: 1}


@pytest.mark.parametrize("restricted", ["/docs/hr/", "/people/"])
async def test_no_redirect_opens_a_restricted_part_of_a_site(library, restricted):
    async def sees_pay(**scope):
        found = await knowledge.search("salary band", Scope(**{"members": True, **scope}), 10)
        return any("90000" in passage.text for passage in found.passages)

    knowledge = await library.open()
    async with open_website() as site:
        site.pages |= {
            "/wiki/": redirect("/docs/"),
            "/people/": redirect("/docs/hr/"),
            "/pay.html": redirect("/docs/hr/pay.html"),
            "/docs/": links("/docs/hr/"),
            "/docs/hr/": links("pay.html"),
            "/docs/hr/pay.html": "<p>The salary band starts at 90000.",
        }
        for path in "/wiki/", "/pay.html":
            await add_source(library.db, site.url + path)
        await knowledge.reindex()
        assert await sees_pay()

        await add_source(library.db, site.url + restricted, audience=HR)
        if restricted == "/docs/hr/":
            assert not await sees_pay(), "It holds at once."
        await knowledge.reindex()

    assert (await sees_pay(), await sees_pay(channel="CHR")) == (False, True)
    assert await sources_of(knowledge, "link") == [f"{site.url}/docs/"]


async def test_one_file_of_a_restricted_folder_is_opened_by_its_name_with_a_warning(library):
    hr = await library.add({"pay.md": SALARIES, "leave.md": LEAVE}, "hr", audience=HR)
    (library.root / "shortcut.md").symlink_to(library.root / "hr/pay.md")
    await add_source(library.db, str(library.root / "shortcut.md"))
    file = await add_source(library.db, f"{hr.location}/leave.md")
    knowledge = await library.open()
    await knowledge.reindex()

    assert await sources_of(knowledge, "salary band") == ["leave.md"]
    assert await sources_opened_by(library.db, file) == [hr.location]
    assert await sources_opened_by(library.db, hr) == []
    assert await opened_without(library.db, hr) == {str(library.root / "shortcut.md"): 1}
