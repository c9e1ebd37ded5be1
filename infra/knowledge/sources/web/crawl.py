"""Pages of a site, breadth first, under one prefix."""

import asyncio
import hashlib
import time
from collections import deque
from collections.abc import AsyncIterator, Awaitable
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

from protego import Protego
from yarl import URL

from infra.config.settings import Settings
from infra.errors import VouchError
from infra.knowledge.sources.changes import Removed
from infra.knowledge.sources.location import web_address
from infra.knowledge.sources.types import Skipped, SourceClosed, SourceUnavailable
from infra.knowledge.sources.web.client import MAX_REDIRECTS, USER_AGENT
from infra.knowledge.sources.web.fetch import Closed, Download, Fetcher, FetchFailed
from infra.knowledge.sources.web.site import (
    Page,
    Prefix,
    Sitemap,
    is_sign_in,
    is_site,
    is_sitemap,
    page_key,
)
from infra.text.catalogue import mark
from infra.text.decoding import decode

Result = TypeVar("Result")

MAX_SITEMAPS = 50
# RFC 9309 lets a crawler stop reading here.
_ROBOTS_BYTES = 512_000


@dataclass(frozen=True)
class Entry:
    name: str
    filename: str
    data: bytes
    address: str
    """Where it really is, after redirects."""


Found = Entry | Skipped | Removed


class Crawl:
    def __init__(self, start: URL, fetcher: Fetcher, settings: Settings) -> None:
        self._start = start
        self._fetcher = fetcher
        self._settings = settings
        self._prefix = Prefix.of(start)
        self._seconds_left: float = settings.crawl_seconds
        self._robots: dict[URL, Protego] = {}
        self._queue: deque[tuple[URL, int]] = deque()
        self._seen: set[str] = set()
        self._contents: set[bytes] = set()
        self._too_deep: set[str] = set()
        self._leads_out = False
        self.met_sign_in = False
        """A page is closed or asks for a password, so the site is up and hides what it lacks."""
        # Why there may be pages that this crawl has not seen.
        self._gap: str | None = None

    async def pages(self) -> AsyncIterator[Found]:
        if is_sitemap(self._start):
            results = self._listed_pages()
        elif is_site(self._start):
            results = self._site(await self._first_page())
        else:
            yield await self._document()
            return
        reason, has_pages = None, False
        async for result in results:
            if isinstance(result, Entry):
                has_pages = True
            else:
                reason = result.reason
            yield result
        if not has_pages:
            cause = reason or mark("it has no pages that may be indexed")
            raise self._failure(cause, may_pass=bool(self._gap))

    def _failure(self, cause: str, may_pass: bool) -> SourceUnavailable:
        message = mark("{address} cannot be read: {cause}.", address=self._start, cause=cause)
        return SourceUnavailable(message) if may_pass else SourceClosed(message)

    async def _first(self, request: Awaitable[Download]) -> Download:
        """The source's own address. What its server refuses, or no longer has, is withheld."""
        try:
            return await self._timed(request)
        except TimeoutError as error:
            raise self._failure(mark("no answer in time"), may_pass=True) from error
        except FetchFailed as error:
            raise self._failure(str(error), error.passing) from error

    async def _document(self) -> Entry:
        download = await self._first(self._land(self._start, obey_robots=False))
        return await asyncio.to_thread(_entry, self._start, download)

    async def _first_page(self) -> Download | Skipped:
        try:
            download = await self._first(self._land(self._start, obey_robots=True))
        except SourceClosed as error:
            if not isinstance(cause := error.__cause__, FetchFailed) or cause.status != 404:
                raise
            # A prefix need not have a page of its own, if the sitemap lists what lies under it.
            return Skipped(str(self._start), str(cause))
        self._prefix = self._prefix.moved_to(download.url)
        return download

    async def _land(self, url: URL, *, obey_robots: bool) -> Download:
        for _ in range(1 + MAX_REDIRECTS):
            if obey_robots:
                await self._require_permission(url)
            self._seen.add(page_key(url))
            result = await self._fetcher.get(url)
            if isinstance(result, Download):
                return result
            _refuse_sign_in(url, result.target)
            url = result.target
        raise FetchFailed("too many redirects", passing=True)

    async def _site(self, first: Download | Skipped) -> AsyncIterator[Found]:
        if page := first if isinstance(first, Skipped) else await self._take(first, depth=0):
            yield page
        origin = self._prefix.url.origin()
        places = [self._prefix.url / "sitemap.xml", origin / "sitemap.xml"]
        for named in (await self._robots_of(origin)).sitemaps:
            with suppress(VouchError):
                places.append(web_address(named))
        known = len(self._seen)
        async for result in self._rest(
            places if self._settings.crawl_depth else [], self._settings.crawl_pages - 1
        ):
            yield result
        if self._leads_out and len(self._seen) == known and not self._too_deep:
            yield Skipped(
                f"{self._prefix.url}…",
                mark(
                    "no other page was crawled, as every link leads outside {address}; to "
                    "crawl the pages beside it, add the address that they share",
                    address=self._prefix.url,
                ),
            )

    async def _listed_pages(self) -> AsyncIterator[Found]:
        """The pages of the sitemap that was given as the source, and no others."""
        download = await self._first(self._fetcher.follow(self._start))
        self._prefix = Prefix(download.url.with_path("/"))
        sitemap = await asyncio.to_thread(Sitemap.parse, download.url, download.data)
        self._enqueue(sitemap.pages, depth=0)
        if not self._queue and not sitemap.sitemaps:
            cause = mark(
                "it is no sitemap, or lists no page of {address}", address=self._prefix.url
            )
            raise self._failure(cause, may_pass=True)
        async for result in self._rest(sitemap.sitemaps, self._settings.crawl_pages):
            yield result

    async def _rest(self, sitemaps: list[URL], pages: int) -> AsyncIterator[Found]:
        """What is queued or listed in the sitemaps, and then what the limits have left out."""
        try:
            await self._timed(self._read_sitemaps(sitemaps))
            for _ in range(pages):
                if self._queue and (result := await self._timed(self._visit_next())):
                    yield result
            if self._queue:
                self._gap = mark(
                    "stopped at {count:,} pages (VOUCH_CRAWL_PAGES)",
                    count=self._settings.crawl_pages,
                )
        except TimeoutError:
            self._gap = mark(
                "stopped after {count:g} seconds (VOUCH_CRAWL_SECONDS)",
                count=self._settings.crawl_seconds,
            )
        prefix = str(self._prefix.url)
        if too_deep := len(self._too_deep - self._seen):
            reason = mark(
                "more than {count} links deep (VOUCH_CRAWL_DEPTH)", count=self._settings.crawl_depth
            )
            yield Skipped(
                f"{prefix}…",
                mark("{count:,} or more pages are {cause}", count=too_deep, cause=reason),
            )
        if self._gap:
            yield Skipped(prefix, mark("not crawled whole: {cause}", cause=self._gap), keep=True)

    async def _timed(self, work: Awaitable[Result]) -> Result:
        """Only crawling counts against the limit, not what the caller does between pages."""
        began = time.monotonic()
        try:
            async with asyncio.timeout(self._seconds_left):
                return await work
        finally:
            self._seconds_left -= time.monotonic() - began

    async def _visit_next(self) -> Found | None:
        url, depth = self._queue.popleft()
        try:
            download = await self._fetch_inside(url)
        except Closed as error:
            self.met_sign_in = True
            return Removed(str(error.url), str(error))
        except FetchFailed as error:
            if error.is_outage:
                self._gap = mark("a page that failed may link to others")
            return Skipped(str(url), str(error), keep=error.passing)
        return await self._take(download, depth) if download else None

    async def _fetch_inside(self, url: URL) -> Download | None:
        """None if the page redirects to one that is crawled under its own name."""
        hops = {page_key(url)}
        for _ in range(1 + MAX_REDIRECTS):
            await self._require_permission(url)
            result = await self._fetcher.get(url)
            if isinstance(result, Download):
                return result
            _refuse_sign_in(url, result.target)
            url = result.target
            if not self._prefix.holds(url):
                raise FetchFailed(mark("redirects out of {address}", address=self._prefix.url))
            if page_key(url) in self._seen and page_key(url) not in hops:
                return None
            hops.add(page_key(url))
            self._seen.add(page_key(url))
        raise FetchFailed("too many redirects")

    async def _take(self, download: Download, depth: int) -> Entry | Skipped | None:
        entry = await asyncio.to_thread(_entry, download.url, download)
        if entry.filename.lower().endswith((".html", ".htm", ".xhtml")):
            page = await asyncio.to_thread(Page.parse, download.url, entry.data)
            self.met_sign_in |= page.asks_password
            if not is_sitemap(self._start):
                self._enqueue(page.links, depth + 1)
            if not page.may_index:
                return Skipped(entry.name, mark("the page asks not to be indexed"))
        digest = hashlib.sha256(entry.data).digest()
        if digest in self._contents:
            return None
        self._contents.add(digest)
        return entry

    def _enqueue(self, urls: list[URL], depth: int) -> None:
        origin = self._prefix.url.origin()
        self._leads_out |= any(
            url.origin() == origin and not self._prefix.holds(url) for url in urls
        )
        for url in filter(self._prefix.wants, urls):
            key = page_key(url)
            if depth > self._settings.crawl_depth:
                if len(self._too_deep) < self._settings.crawl_pages:
                    self._too_deep.add(key)
            elif key not in self._seen and len(self._queue) <= self._settings.crawl_pages:
                self._seen.add(key)
                self._queue.append((url, depth))

    async def _require_permission(self, url: URL) -> None:
        robots = await self._robots_of(url.origin())
        self._fetcher.crawl_delay = robots.crawl_delay(USER_AGENT) or 0
        if not robots.can_fetch(str(url), USER_AGENT):
            raise FetchFailed("robots.txt forbids it")

    async def _robots_of(self, origin: URL) -> Protego:
        if origin not in self._robots:
            try:
                data = (await self._fetcher.follow(origin / "robots.txt")).data
            except FetchFailed as error:
                # RFC 9309: no file allows everything, and a failing server allows nothing.
                if error.status is None:
                    raise
                if error.is_outage:
                    raise FetchFailed(
                        mark("robots.txt gives {cause}", cause=error), passing=True
                    ) from error
                data = b""
            self._robots[origin] = Protego.parse(decode(data[:_ROBOTS_BYTES]))
        return self._robots[origin]

    async def _read_sitemaps(self, places: list[URL]) -> None:
        read: set[URL] = set()
        while places and len(read) < MAX_SITEMAPS:
            if (place := places.pop(0)) in read:
                continue
            read.add(place)
            try:
                download = await self._fetcher.follow(place)
            except FetchFailed as error:
                if error.is_outage:
                    self._gap = mark("{place} failed ({cause})", place=place, cause=error)
                continue
            sitemap = await asyncio.to_thread(Sitemap.parse, place, download.data)
            self._enqueue(sitemap.pages, depth=1)
            places += sitemap.sitemaps


def _entry(url: URL, download: Download) -> Entry:
    data = download.data
    is_text = download.filename.lower().endswith((".html", ".htm", ".md", ".txt", ".csv", ".tsv"))
    # The header's charset would not reach the reader otherwise. Servers say these two by default,
    # whatever the file holds.
    if is_text and download.charset not in (None, "utf-8", "iso-8859-1"):
        data = decode(data, download.charset).encode()
    return Entry(str(url), download.filename, data, address=str(download.url))


def _refuse_sign_in(url: URL, target: URL) -> None:
    """A sign-in page must not take the place of the documents behind it."""
    if is_sign_in(target) and not is_sign_in(url):
        raise Closed("it asks for a sign-in", url, 401)
