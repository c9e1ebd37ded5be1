"""A site, a sitemap or one address as a source."""

from collections.abc import AsyncGenerator

from infra.knowledge.sources.changes import Change, Complete, Event, Extent, Listing
from infra.knowledge.sources.location import web_address
from infra.knowledge.sources.web.crawl import Crawl, Entry
from infra.knowledge.sources.web.fetch import open_fetcher
from infra.knowledge.sources.web.site import Prefix, is_site


async def changes(listing: Listing) -> AsyncGenerator[Event]:
    start, extent = web_address(listing.location), None
    async with open_fetcher(listing.guard) as fetcher:
        crawl = Crawl(start, fetcher, listing.settings)
        async for page in crawl.pages():
            if not isinstance(page, Entry):
                yield page
                continue
            if not (extent and page.address.startswith(extent)):
                moved = Prefix.of(start).moved_to(web_address(page.address))
                extent = str(moved.url) if is_site(start) else page.address
                yield Extent(extent)
            yield _change_of(page)
    yield Complete(certain=crawl.met_sign_in)


def _change_of(page: Entry) -> Change:
    async def content() -> bytes:
        return page.data

    # It has no date: a server's Last-Modified is mostly the time of a file, or of the request.
    return Change(
        page.name, page.name, content, page.filename, link=page.name, address=page.address
    )
