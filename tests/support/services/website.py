"""A web site on loopback, and the listing of a source as plain values."""

from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from aiohttp import web
from aiohttp.test_utils import RawTestServer

from infra.config.settings import Settings
from infra.knowledge.sources.changes import Change, Listing, Removed
from infra.knowledge.sources.connectors import connector_of
from infra.knowledge.sources.types import Skipped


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


@dataclass
class Fetched:
    filename: str
    link: str | None
    data: bytes


async def listing(location, *, base_url=None, guard=None, **settings):
    """What a sync would fetch, and what it would leave out, each by name."""
    found, skipped = {}, {}
    asked = Listing(str(location), Settings(**settings), base_url, guard)
    async for event in connector_of(asked.location)(asked):
        match event:
            case Change():
                assert event.date is None
                found[event.name] = Fetched(event.filename, event.link, await event.content())
            case Skipped():
                skipped[event.name] = event
            case Removed():
                skipped[event.id] = Skipped(event.id, event.reason)
    return found, skipped
