"""Names come from a stub, and the only server is the test's own, on loopback."""

import socket

import pytest
from aiohttp.abc import AbstractResolver
from yarl import URL

from infra.knowledge.sources.guard import Forbidden, Guard
from infra.knowledge.sources.types import SourceUnavailable
from tests.support.services.website import links, listing, redirect

# Only ever given to `check`, which opens no connection.
PUBLIC = "93.184.216.34"


class StubResolver(AbstractResolver):
    def __init__(self, *addresses):
        self.addresses = addresses

    async def resolve(self, host, port=0, family=socket.AF_INET):
        common = {"hostname": host, "port": port, "family": socket.AF_INET, "proto": 0, "flags": 0}
        return [{**common, "host": address} for address in self.addresses]

    async def close(self):
        pass


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "10.0.0.1", "192.168.0.1", "169.254.0.1", "100.64.0.1", "224.0.0.1"),
        *("::1", "fd00::1", "::ffff:10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::", "::10.0.0.1"),
    ],
)
async def test_one_private_address_among_a_names_answers_refuses_it(address):
    await Guard([], StubResolver(PUBLIC)).check("https://docs.test/")
    with pytest.raises(Forbidden, match="VOUCH_SOURCE_ALLOW"):
        await Guard([], StubResolver(PUBLIC, address)).check("https://docs.test/")


@pytest.mark.parametrize("host", ["127.0.0.1", "127.1", "2130706433", "0x7f.1", "[::ffff:7f00:1]"])
async def test_no_spelling_of_loopback_is_fetched(site, host):
    url = site.url.replace("127.0.0.1", host)
    guard = Guard([], StubResolver("127.0.0.1"))
    with pytest.raises(Forbidden):
        await guard.check(url)
    with pytest.raises(SourceUnavailable, match="private address"):
        await listing(url, guard=guard)
    assert site.requests == []


async def test_a_name_that_turns_private_after_the_check_is_not_fetched(site):
    url = site.url.replace("127.0.0.1", "docs.test")
    resolver = StubResolver(PUBLIC)
    guard = Guard([], resolver)
    await guard.check(url)
    resolver.addresses = ["127.0.0.1"]
    with pytest.raises(SourceUnavailable, match="private address"):
        await listing(url, guard=guard)
    assert site.requests == []


async def test_an_allowed_prefix_is_crawled_and_nothing_beside_it(site):
    site.pages = {
        "/robots.txt": {"text": f"Sitemap: {site.url}/admin"},
        "/docs/": links("a", "b"),
        "/docs/a": "",
        "/docs/b": redirect("/admin"),
        "/docs/sitemap.xml": redirect("/admin"),
    }
    found, _ = await listing(f"{site.url}/docs/", guard=Guard([f"{site.url}/docs"]))
    assert list(found) == [f"{site.url}/docs/", f"{site.url}/docs/a"]
    assert "/admin" not in site.requests


@pytest.mark.parametrize("path", ["/docs/", "/robots.txt"])
async def test_a_redirect_out_of_the_allowed_prefix_is_not_followed(site, path):
    site.pages = {"/docs/": "", path: redirect("/admin")}
    with pytest.raises(SourceUnavailable, match="private address"):
        await listing(f"{site.url}/docs/", guard=Guard([f"{site.url}/docs/"]))
    assert "/admin" not in site.requests


@pytest.mark.parametrize(
    "rest", ["/docs-old/", "/docs/../x", "/docs/..%2fx", "/docs/..;/x", ":81/docs/", ".test/docs/"]
)
def test_a_lookalike_of_an_allowed_prefix_is_not_allowed(rest):
    assert not Guard(["http://wiki.test/docs"]).allows(URL(f"http://wiki.test{rest}"))


async def test_only_allowed_folders_may_be_added(tmp_path):
    docs = tmp_path / "docs"
    docs.mkdir()
    (docs / "up").symlink_to(tmp_path)
    guard = Guard([str(docs)])
    await guard.check(str(docs / "hr"))
    for place in (tmp_path, docs / "..", docs / "up", tmp_path / "docs-old"):
        with pytest.raises(Forbidden):
            await guard.check(str(place))
    with pytest.raises(SourceUnavailable, match="on the server"):
        await listing(docs / "up", guard=guard)
