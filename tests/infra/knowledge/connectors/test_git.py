"""Branches, folders and wikis, and what git is never allowed to do."""

import asyncio
import datetime

import pytest

from infra.knowledge.sources import source_store
from infra.knowledge.sources.connectors.git import Place
from infra.knowledge.sources.guard import Guard
from tests.support.services.base import TOKEN
from tests.support.services.website import open_website, redirect


@pytest.mark.parametrize(
    ("address", "remote", "link"),
    [
        ("github.com/a/b", "github.com/a/b", "github.com/a/b/blob/main/d/A%20b.md"),
        ("github.com/a/tree/tree/x", "github.com/a/tree", "github.com/a/tree/blob/main/d/A%20b.md"),
        ("github.com/a/wiki", "github.com/a/wiki", "github.com/a/wiki/blob/main/d/A%20b.md"),
        ("github.com/a/b/wiki", "github.com/a/b.wiki.git", "github.com/a/b/wiki/A%20b"),
        ("x.test/a/b/c/-/tree/main", "x.test/a/b/c.git", "x.test/a/b/c/-/blob/main/d/A%20b.md"),
        ("gitlab.com/a/b.wiki.git", "gitlab.com/a/b.wiki.git", "gitlab.com/a/b/-/wikis/d/A%20b"),
        ("x.test/b.git/tree/main", "x.test/b.git", "x.test/b/blob/main/d/A%20b.md"),
        ("x.test/a/b.git", "x.test/a/b.git", "x.test/a/b/src/branch/main/d/A%20b.md"),
    ],
)
def test_each_forge_has_its_own_links(address, remote, link):
    place = Place.of(f"https://{address}")
    assert (place.remote, place.link("main", "d/A b.md")) == (
        f"https://{remote}",
        f"https://{link}",
    )


async def test_a_folder_of_a_branch_without_links_submodules_or_hooks(connect, tmp_path):
    server, source = await connect("git")
    server.put("README", "Outside the folder.")
    server.git("switch", "--create", "release/2")
    server.put("docs/휴가", "연차는 15일입니다.")
    server.date = "2031-05-06"
    server.git("mv", "docs/휴가.md", "docs/휴가 규정.md")
    (tmp_path / "secret.md").write_text("The server's own file.")
    (server.work / "docs/link.md").symlink_to(tmp_path / "secret.md")
    (server.work / "docs/large.pdf").write_text("version https://git-lfs.github.com/spec/v1\n")
    (server.work / ".gitmodules").write_text(f'[submodule "m"]\npath=docs/m\nurl={server.url}/m\n')
    server.put("docs/new", "Newer text.")
    server.git("update-index", "--add", "--cacheinfo", f"160000,{'a' * 40},docs/m")
    server.git("commit", "--message=Submodule")

    report = await (await source.add(f"{server.location}/tree/release/2/docs")).sync()

    dates = {passage["name"]: passage["date"] for passage in await source.passages()}
    assert dates == {
        "docs/new.md": datetime.date(2031, 5, 6),
        "docs/휴가 규정.md": datetime.date(2030, 1, 2),
    }
    assert {file.name for file in report.skipped} == {"docs/link.md", "docs/m", "docs/large.pdf"}
    assert all(request.path.startswith("/acme/handbook/") for request in server.requests)

    server.git("switch", "main")
    server.git("branch", "-D", "release/2")
    report = await source.sync()
    assert (report.is_gone, await source.text()) == (True, "")


async def test_a_wiki_and_a_repository_on_this_machine(connect):
    server, source = await connect("git")
    server.create("handbook.wiki.git")
    server.put("Home", "Welcome to the wiki.")

    await (await source.add(f"{server.location}/wiki")).sync()
    await (await source.add(f"git+file://{server.work}")).sync()

    links = [passage["link"] for passage in await source.passages()]
    assert links == [f"{server.url}/acme/handbook/wiki/Home", None]
    allowed = {"source_allow": str(server.folder / "open")}
    (server.folder / "open").mkdir()
    escaping = f"git+file://{server.folder}/open/%2e%2e/acme/handbook.wiki.git"
    report = await (await source.add(escaping, allowed, guarded=True)).sync()
    assert (bool(report.failure), report.added) == (True, [])


async def test_the_token_goes_to_its_prefix_only_and_no_redirect_is_followed(connect):
    server, source = await connect("git")
    async with open_website() as other, open_website() as first:
        first.pages["/acme/moved/info/refs"] = redirect(f"{other.url}/acme/moved/info/refs")
        tokens = {"source_tokens": f"{first.url}/acme={TOKEN},{server.url}/acm={TOKEN}"}

        moved = await (await source.add(f"git+{first.url}/acme/moved", tokens)).sync()
        outside = await (await source.add(settings=tokens)).sync()

    assert ("redirects" in moved.failure, other.requests) == (True, [])
    assert "VOUCH_SOURCE_TOKENS" in outside.failure
    assert not [request for request in server.requests if "Authorization" in request.headers]


async def test_git_connects_where_the_guard_looked_with_no_token_in_sight(connect, monkeypatch):
    class Approving(Guard):
        async def addresses(self, url):
            return ["127.0.0.1"]

    async def watched(*command, **options):
        started.append((command, options.get("env", {})))
        return await start(*command, **options)

    server, source = await connect("git")
    server.put("Leave", "25 days.")
    started, start = [], asyncio.create_subprocess_exec
    monkeypatch.setattr(asyncio, "create_subprocess_exec", watched)
    monkeypatch.setattr(source_store, "Guard", Approving)
    url = server.url.replace("127.0.0.1", "localhost")
    tokens = {"source_tokens": f"{url}={TOKEN}"}

    report = await (await source.add(f"git+{url}/acme/handbook", tokens, guarded=True)).sync()

    assert report.added == ["Leave.md"]
    assert f"{url.removeprefix('http://')}:127.0.0.1" in started[-1][1].values()
    assert not [
        command for command, _ in started if TOKEN in str(command) or "Basic" in str(command)
    ]


async def test_files_that_no_reader_takes_are_counted_by_type(connect):
    forge, source = await connect("git")
    for name in "a.py", "b.py", "notes.org":
        (forge.work / name).write_text("text")
    forge.put("Leave", "25 days.")

    report = await (await source.add()).sync()

    assert [file.name for file in report.skipped] == ["*.org (1)", "*.py (2)"]
