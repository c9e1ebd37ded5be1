"""The files of any source, as one stream."""

import asyncio
from collections.abc import AsyncGenerator
from pathlib import Path

from infra.errors import VouchError
from infra.knowledge.sources.folder import files
from infra.knowledge.sources.guard import Guard
from infra.knowledge.sources.location import is_url, web_address
from infra.knowledge.sources.types import CrawlLimits, Entry, Skipped, SourceUnavailable


async def entries(
    location: str, *, base_url: str | None, crawl: CrawlLimits, guard: Guard | None
) -> AsyncGenerator[Entry | Skipped]:
    """Yield one file at a time, or raise SourceUnavailable.

    An old document is gone if no entry has its name and no `Skipped.covers` it.
    """
    if is_url(location):
        # The crawler brings in an HTML parser, which folders do not need in this process.
        from infra.knowledge.sources.crawl import Crawl
        from infra.knowledge.sources.fetch import open_fetcher

        async with open_fetcher(crawl, guard) as fetcher:
            async for page in Crawl(web_address(location), fetcher, crawl).pages():
                yield page
        return
    if guard:
        # The folder may have become a link, or lost its permission, since it was added.
        try:
            await guard.check(location)
        except VouchError as error:
            raise SourceUnavailable(str(error)) from error
    listing = files(Path(location), base_url)
    while file := await asyncio.to_thread(next, listing, None):
        yield file
