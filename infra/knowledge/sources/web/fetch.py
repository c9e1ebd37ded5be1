"""A crawler's requests: one at a time, at a polite pace, and sorted by what a failure means."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from ipaddress import ip_address
from pathlib import PurePosixPath

import aiohttp
from yarl import URL

from infra.knowledge.sources.guard import Guard
from infra.knowledge.sources.location import web_address
from infra.knowledge.sources.media_types import filename_for
from infra.knowledge.sources.web.client import (
    MAX_REDIRECTS,
    Client,
    NoReply,
    NotAllowed,
    body_of,
    open_client,
    redirect_of,
)
from infra.readers.document import Unreadable
from infra.readers.formats import is_supported
from infra.retry import retry, retry_after
from infra.text.catalogue import mark

REQUEST_SECONDS = 60
# The least time between two requests to a site on another machine.
_PAUSE_SECONDS = 0.1
_TRIES = 3
_USUAL_WAIT_SECONDS = 2
_LONGEST_WAIT_SECONDS = 30


class FetchFailed(Exception):
    """The message is the reason, as the report gives it."""

    def __init__(self, reason: str, *, passing: bool = False, status: int | None = None) -> None:
        super().__init__(reason)
        self.passing = passing
        self.status = status

    @property
    def is_outage(self) -> bool:
        """The server failed, as opposed to refusing."""
        return self.passing and (self.status is None or self.status == 429 or self.status >= 500)


class Closed(FetchFailed):
    """The page at `url` is not for the public."""

    def __init__(self, reason: str, url: URL, status: int) -> None:
        super().__init__(reason, status=status)
        self.url = url


class _Busy(FetchFailed):
    def __init__(self, status: int, wait: float) -> None:
        super().__init__(f"HTTP {status}", passing=True, status=status)
        self.wait = wait


@dataclass(frozen=True)
class Download:
    url: URL
    filename: str
    charset: str | None
    data: bytes


@dataclass(frozen=True)
class Redirect:
    target: URL


class Fetcher:
    def __init__(self, client: Client, guard: Guard | None) -> None:
        self._client = client
        self._guard = guard
        self._last_request = 0.0
        self.crawl_delay = 0.0

    async def follow(self, url: URL) -> Download:
        """Fetch a site's own files, robots.txt and sitemaps, wherever they lead."""
        for _ in range(1 + MAX_REDIRECTS):
            result = await self.get(url, wanted=lambda filename: True)
            if isinstance(result, Download):
                return result
            url = result.target
        raise FetchFailed("too many redirects", passing=True)

    async def get(
        self, url: URL, wanted: Callable[[str], bool] = is_supported
    ) -> Download | Redirect:
        try:
            return await retry(
                lambda: self._request(url, wanted),
                tries=_TRIES,
                when=lambda error: isinstance(error, _Busy) and error.wait <= _LONGEST_WAIT_SECONDS,
                pause_asked=lambda error: error.wait if isinstance(error, _Busy) else None,
                longest_pause=_LONGEST_WAIT_SECONDS,
            )
        except (NotAllowed, Unreadable) as error:
            raise FetchFailed(str(error)) from error
        except NoReply as error:
            raise FetchFailed(str(error), passing=True) from error

    async def _request(self, url: URL, wanted: Callable[[str], bool]) -> Download | Redirect:
        pause = max(self.crawl_delay, 0 if _is_loopback(url) else _PAUSE_SECONDS)
        await asyncio.sleep(self._last_request + pause - time.monotonic())
        self._last_request = time.monotonic()
        is_robots = url.path_qs == "/robots.txt"
        is_allowed = bool(is_robots and self._guard and self._guard.allows_part_of(url))
        async with self._client.request(url, is_allowed=is_allowed) as response:
            if target := redirect_of(response):
                return Redirect(web_address(str(target)))
            if response.status != 200:
                raise _failure(url, response)
            filename = _filename(response)
            if not wanted(filename):
                raise FetchFailed(mark("unsupported type ({what})", what=response.content_type))
            charset = response.charset and response.charset.lower()
            return Download(url, filename, charset, await body_of(response))


@asynccontextmanager
async def open_fetcher(guard: Guard | None) -> AsyncIterator[Fetcher]:
    timeout = aiohttp.ClientTimeout(total=REQUEST_SECONDS)
    async with open_client(guard, timeout, as_browser=True) as client:
        yield Fetcher(client, guard)


def _failure(url: URL, response: aiohttp.ClientResponse) -> FetchFailed:
    status, wait = response.status, retry_after(response.headers)
    if status == 429 or (status == 503 and wait is not None):
        return _Busy(status, _USUAL_WAIT_SECONDS if wait is None else wait)
    reason = mark("HTTP {status}", status=status)
    if status in (401, 403, 451):
        return Closed(reason, url, status)
    return FetchFailed(reason, passing=status not in (204, 404, 410), status=status)


def _is_loopback(url: URL) -> bool:
    with suppress(ValueError):
        return ip_address(url.host or "").is_loopback
    return url.host == "localhost"


def _filename(response: aiohttp.ClientResponse) -> str:
    attached = response.content_disposition and response.content_disposition.filename
    name = attached or PurePosixPath(response.url.path).name or response.url.host or ""
    return filename_for(name, response.content_type)
