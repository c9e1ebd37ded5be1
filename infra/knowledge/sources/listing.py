"""The connector for each kind of location, and those of folders and sites."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace
from itertools import islice
from pathlib import Path

from infra.errors import VouchError
from infra.knowledge.sources import connectors, folder
from infra.knowledge.sources.changes import Change, Complete, Connector, Event, Extent, Listing
from infra.knowledge.sources.guard import Guard
from infra.knowledge.sources.location import absolute_path, is_url, web_address
from infra.knowledge.sources.types import CrawlLimits, Entry, Skipped, SourceUnavailable

_FILES_AT_ONCE = 50


def connector_of(location: str) -> Connector:
    service, address = connectors.split(location)
    if service:
        return lambda listing: service.sync(replace(listing, location=address))
    return site_changes if is_url(location) else folder_changes


async def folder_changes(listing: Listing) -> AsyncGenerator[Event]:
    # Resolved once, so that a link which is moved meanwhile cannot get past the guard.
    root = await asyncio.to_thread(absolute_path, listing.location)
    await _require_allowed(str(root), listing.guard)
    yield Extent(str(root), await asyncio.to_thread(folder.count, root))
    files = folder.walk(Path(listing.location), listing.base_url, root)
    while some := await asyncio.to_thread(lambda: list(islice(files, _FILES_AT_ONCE))):
        for file in some:
            yield file
    yield Complete(certain=True)


async def site_changes(listing: Listing) -> AsyncGenerator[Event]:
    from infra.knowledge.sources.web.site import Prefix, is_site

    start, extent = web_address(listing.location), None
    limits = CrawlLimits.of(listing.settings)
    pages = entries(listing.location, base_url=None, crawl=limits, guard=listing.guard)
    async with aclosing(pages):
        async for page in pages:
            if isinstance(page, Skipped):
                yield page
                continue
            address = page.address or page.name
            if not (extent and address.startswith(extent)):
                moved = Prefix.of(start).moved_to(web_address(address))
                extent = str(moved.url) if is_site(start) else address
                yield Extent(extent)
            yield _change_of(page, address)
    yield Complete()


def _change_of(page: Entry, address: str) -> Change:
    async def content() -> bytes:
        return page.data

    date = page.modified.date() if page.modified else None
    return Change(
        page.name, page.name, content, page.filename, date=date, link=page.link, address=address
    )


async def entries(
    location: str, *, base_url: str | None, crawl: CrawlLimits, guard: Guard | None
) -> AsyncGenerator[Entry | Skipped]:
    """Yield each file of a site or a folder with its content, or raise SourceUnavailable."""
    if is_url(location):
        # The crawler brings in an HTML parser, which folders do not need in this process.
        from infra.knowledge.sources.web.crawl import Crawl
        from infra.knowledge.sources.web.fetch import open_fetcher

        async with open_fetcher(crawl, guard) as fetcher:
            async for page in Crawl(web_address(location), fetcher, crawl).pages():
                yield page
        return
    await _require_allowed(location, guard)
    files = folder.files(Path(location), base_url)
    while file := await asyncio.to_thread(next, files, None):
        yield file


async def _require_allowed(path: str, guard: Guard | None) -> None:
    """The folder may have become a link, or lost its permission, since it was added."""
    if guard:
        try:
            await guard.check(path)
        except VouchError as error:
            raise SourceUnavailable(str(error)) from error
