"""A web site on loopback, and the listing of a source as plain values."""

from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from aiohttp import web
from aiohttp.test_utils import RawTestServer

from infra.knowledge.sources.listing import entries
from infra.knowledge.sources.types import CrawlLimits, Entry, Skipped


@dataclass
class Website:
    url: str = ""
    pages: dict = field(default_factory=dict)
    """By path: HTML, the arguments of a response, or a handler."""
    requests: list = field(default_factory=list)

    async def handle(self, request):
        self.requests.append(request.path_qs)
        page = self.pages.get(request.path, {"status": 404})
        if callable(page):
            return await page(request)
        if isinstance(page, str):
            return web.Response(text=f"{page}<p>{request.path}", content_type="text/html")
        return web.Response(**page)


@asynccontextmanager
async def open_website():
    site = Website()
    async with RawTestServer(site.handle) as server:
        site.url = f"http://127.0.0.1:{server.port}"
        yield site


def links(*targets):
    return "".join(f'<a href="{target}">link</a>' for target in targets)


def redirect(target):
    return {"status": 302, "headers": {"Location": target}}


async def listing(location, *, base_url=None, guard=None, **limits):
    """Entries and skips, each by name."""
    stream = entries(str(location), base_url=base_url, crawl=CrawlLimits(**limits), guard=guard)
    results = [result async for result in stream]
    return tuple({r.name: r for r in results if isinstance(r, kind)} for kind in (Entry, Skipped))
