import asyncio
import gzip
import time

import pytest
from aiohttp import web

from infra import limits
from infra.knowledge.sources.types import SourceClosed, SourceUnavailable
from infra.knowledge.sources.web import fetch
from tests.support.services.website import links, listing, redirect


async def crawl(site, path="/docs/", **limits):
    found, skipped = await listing(site.url + path, **{f"crawl_{k}": v for k, v in limits.items()})
    return (
        [name.removeprefix(site.url) for name in found],
        {name.removeprefix(site.url): skip for name, skip in skipped.items()},
    )


async def hang(request):
    await asyncio.sleep(30)


async def test_each_page_under_the_prefix_is_fetched_once(site):
    site.pages = {
        "/docs": redirect("/docs/"),
        "/docs/": links("a#top", "a?utm_source=x", "index.html", "/docs-old/", "logo.png", "old"),
        "/docs/a": links("../docs/", "sub/b.html", "mailto:a@b.example", "http://[bad"),
        "/docs/old": redirect("a"),
        "/docs/sub/b.html": "",
    }
    assert await crawl(site, "/docs") == (["/docs/", "/docs/a", "/docs/sub/b.html"], {})
    assert len(site.requests) == len(set(site.requests))
    assert "/docs-old/" not in site.requests


async def test_a_document_is_fetched_alone(site):
    site.pages = {"/docs/a.html": links("b.html"), "/docs/b.html": ""}
    assert await crawl(site, "/docs/a.html") == (["/docs/a.html"], {})
    assert site.requests == ["/docs/a.html"]


async def test_the_response_chooses_the_reader_and_the_charset(site):
    polish = {"body": "Łódź".encode("iso8859-2"), "charset": "iso-8859-2"}
    site.pages = {
        "/": links("report", "notes.md"),
        "/report": {"body": b"%PDF", "content_type": "application/pdf"},
        "/notes.md": {**polish, "content_type": "text/plain"},
    }
    _, report, notes = (await listing(site.url))[0].values()
    assert (report.filename, notes.filename) == ("report.pdf", "notes.md")
    assert notes.data.decode() == "Łódź"


@pytest.mark.parametrize("landing", ["/docs/intro", "/v2/"])
async def test_the_prefix_follows_the_first_redirect(site, landing):
    sibling = landing.rpartition("/")[0] + "/a"
    site.pages = {"/docs/": redirect(landing), landing: links("a"), sibling: ""}
    assert (await crawl(site))[0] == [landing, sibling]


async def test_robots_rules_delay_and_sitemaps_are_obeyed(site):
    robots = f"User-agent: *\nDisallow: /docs/priv*\nCrawl-delay: 0.05\nSitemap: {site.url}/all.xml"
    pages = f"<urlset><loc>{site.url}/docs/orphan</loc><loc>{site.url}/blog</loc></urlset>"
    site.pages = {
        "/robots.txt": {"text": robots},
        "/all.xml": {"text": f"<sitemapindex><loc>{site.url}/pages.gz</loc></sitemapindex>"},
        "/pages.gz": {"body": gzip.compress(pages.encode())},
        "/docs/": links("private", "draft"),
        "/docs/draft": '<meta name="robots" content="noindex">',
        "/docs/orphan": "",
    }
    began = time.monotonic()
    found, skipped = await crawl(site)
    assert time.monotonic() - began >= 0.05 * (len(site.requests) - 1)
    assert found == ["/docs/", "/docs/orphan"]
    assert {name: skip.reason for name, skip in skipped.items()} == {
        "/docs/private": "robots.txt forbids it",
        "/docs/draft": "the page asks not to be indexed",
    }
    assert "/docs/private" not in site.requests


async def test_a_prefix_with_no_page_of_its_own_is_read_from_the_sitemap(site):
    site.pages = {"/sitemap.xml": {"text": f"<loc>{site.url}/docs/a</loc>"}, "/docs/a": ""}
    assert (await crawl(site))[0] == ["/docs/a"]


@pytest.mark.parametrize(
    ("page", "reason", "keeps_itself", "keeps_the_rest"),
    [
        ({"status": 404}, "HTTP 404", False, False),
        ({"status": 403}, "HTTP 403", False, False),
        ({"status": 500}, "HTTP 500", True, True),
        (hang, "no answer in time", True, True),
        (redirect("/login"), "sign-in", False, False),
        (redirect("/blog"), "redirects out of", False, False),
        (redirect("a"), "too many redirects", False, False),
        (redirect("ftp://127.0.0.1/"), "not a web address", False, False),
        ({"body": b"x", "content_type": "video/mp4"}, "unsupported type", False, False),
    ],
)
async def test_a_failing_page_is_named(
    site, page, reason, keeps_itself, keeps_the_rest, monkeypatch
):
    monkeypatch.setattr(fetch, "REQUEST_SECONDS", 1)
    site.pages = {"/docs/": links("a", "b"), "/docs/a": page, "/docs/b": ""}
    found, skipped = await crawl(site)
    assert found == ["/docs/", "/docs/b"]
    assert reason in skipped["/docs/a"].reason
    assert skipped["/docs/a"].keep == keeps_itself
    assert any(skip.covers(f"{site.url}/docs/c") for skip in skipped.values()) == keeps_the_rest


async def test_an_endless_body_is_cut_off(site, monkeypatch):
    async def endless(request):
        response = web.StreamResponse(headers={"Content-Type": "text/html"})
        await response.prepare(request)
        while True:
            await response.write(b"x" * 10_000)
            await asyncio.sleep(0)

    monkeypatch.setattr(limits, "DOCUMENT_BYTES", 50_000)
    site.pages = {"/docs/": links("a"), "/docs/a": endless}
    assert "larger than" in (await crawl(site))[1]["/docs/a"].reason


async def test_a_busy_server_is_asked_again(site):
    async def busy_once(request):
        site.pages["/docs/"] = ""
        return web.Response(status=429, headers={"Retry-After": "0"})

    site.pages = {"/docs/": busy_once}
    assert await crawl(site) == (["/docs/"], {})


@pytest.mark.parametrize(
    ("limit", "setting", "keeps"),
    [
        ({"depth": 1}, "DEPTH", False),
        ({"pages": 2}, "PAGES", True),
        ({"seconds": 2}, "SECONDS", True),
    ],
)
async def test_a_limit_is_reported(site, limit, setting, keeps):
    site.pages = {"/docs/": links("a"), "/docs/a": links("b"), "/docs/b": hang}
    found, skipped = await crawl(site, **limit)
    [skip] = skipped.values()
    assert found == ["/docs/", "/docs/a"]
    assert f"VOUCH_CRAWL_{setting}" in skip.reason
    assert skip.covers(f"{site.url}/docs/b") == keeps


@pytest.mark.parametrize(
    ("pages", "reason"),
    [
        ({}, "HTTP 404"),
        ({"/docs/": {"status": 502}}, "HTTP 502"),
        ({"/docs/": redirect("/sso/login"), "/sso/login": ""}, "sign-in"),
        ({"/docs/": "", "/robots.txt": {"status": 500}}, "robots.txt gives HTTP 500"),
        ({"/docs/": "", "/robots.txt": {"text": "User-agent: vouch\nDisallow: /"}}, "forbids"),
    ],
)
async def test_a_site_that_cannot_be_listed_is_unavailable(site, pages, reason):
    site.pages = pages
    with pytest.raises(SourceUnavailable, match=reason) as failure:
        await crawl(site)
    assert isinstance(failure.value, SourceClosed) == ("HTTP 5" not in reason)


async def test_pages_named_like_a_script_or_a_sign_in_are_ordinary(site):
    dated = {"text": "Node", "content_type": "text/html"}
    site.pages = {
        "/docs/": links("Node.js", "accounts"),
        "/docs/Node.js": {**dated, "headers": {"Last-Modified": "Fri, 01 Mar 2024 09:00:00 GMT"}},
        "/docs/accounts": redirect("sso-setup"),
        "/docs/sso-setup": "",
    }
    found, skipped = await listing(f"{site.url}/docs/")
    _, node, guide = found.values()
    assert (node.filename, guide.filename, skipped) == ("Node.js.html", "sso-setup.html", {})


async def test_a_sitemap_as_the_source_gives_its_pages_and_no_others(site):
    def sitemap(kind, path):
        return {"text": f"<{kind}><loc>{site.url}{path}</loc></{kind}>", "content_type": "text/xml"}

    site.pages = {
        "/maps/all.xml": sitemap("sitemapindex", "/maps/wiki.xml"),
        "/maps/wiki.xml": sitemap("urlset", "/wiki/Parking"),
        "/maps/feed.xml": {"text": "<rss/>"},
        "/wiki/Parking": links("Start"),
        "/wiki/Start": "",
    }
    for path in ("/maps/all.xml", "/maps/wiki.xml"):
        assert await crawl(site, path) == (["/wiki/Parking"], {})
    for path, reason in (("/maps/feed.xml", "no sitemap"), ("/gone.xml", "HTTP 404")):
        with pytest.raises(SourceUnavailable, match=reason):
            await crawl(site, path)


async def test_a_front_page_whose_links_all_lead_outside_says_so(site):
    site.pages = {"/wiki/Start": links("/wiki/Parking"), "/wiki/Parking": ""}
    found, skipped = await crawl(site, "/wiki/Start")
    [note] = skipped.values()
    assert (found, note.keep) == (["/wiki/Start"], False)
    assert f"every link leads outside {site.url}/wiki/Start/" in note.reason
