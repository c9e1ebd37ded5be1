"""Polite, bounded HTTP. Redirects are reported, not followed, so that each hop is checked."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from ipaddress import ip_address
from pathlib import PurePosixPath

import aiohttp
from aiohttp.abc import AbstractResolver
from yarl import URL

from infra import limits
from infra.errors import VouchError
from infra.knowledge.sources.guard import Forbidden, Guard
from infra.knowledge.sources.location import web_address
from infra.knowledge.sources.media_types import filename_for
from infra.knowledge.sources.types import CrawlLimits
from infra.readers.formats import TOO_LARGE, is_supported
from infra.retry import retry, retry_after
from infra.text.catalogue import mark

USER_AGENT = "Vouch"
MAX_REDIRECTS = 10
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
    modified: datetime | None = None


@dataclass(frozen=True)
class Redirect:
    target: URL


class Fetcher:
    def __init__(
        self,
        open_session: aiohttp.ClientSession,
        public_session: aiohttp.ClientSession,
        guard: Guard | None,
        pause_seconds: float,
    ) -> None:
        self._open_session = open_session
        self._public_session = public_session
        self._guard = guard
        self._pause_seconds = pause_seconds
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
            async with await self._answer(url) as response:
                if response.status in (301, 302, 303, 307, 308):
                    return Redirect(_target(response))
                if response.status != 200:
                    is_gone = response.status in (204, 404, 410)
                    raise FetchFailed(
                        mark("HTTP {status}", status=response.status),
                        passing=not is_gone,
                        status=response.status,
                    )
                filename = _filename(response)
                if not wanted(filename):
                    raise FetchFailed(mark("unsupported type ({what})", what=response.content_type))
                charset = response.charset and response.charset.lower()
                return Download(url, filename, charset, await _body(response), _modified(response))
        except Forbidden as error:
            raise FetchFailed(str(error)) from error
        except TimeoutError as error:
            raise FetchFailed("no answer in time", passing=True) from error
        except aiohttp.ClientSSLError as error:
            raise FetchFailed("its TLS certificate is not trusted", passing=True) from error
        except (aiohttp.ClientError, OSError, UnicodeError) as error:
            raise FetchFailed("the connection failed", passing=True) from error

    async def _answer(self, url: URL) -> aiohttp.ClientResponse:
        session = self._session_for(url)
        return await retry(
            lambda: self._request(session, url),
            tries=_TRIES,
            when=lambda error: isinstance(error, _Busy) and error.wait <= _LONGEST_WAIT_SECONDS,
            pause_asked=lambda error: error.wait if isinstance(error, _Busy) else None,
            longest_pause=_LONGEST_WAIT_SECONDS,
        )

    async def _request(self, session: aiohttp.ClientSession, url: URL) -> aiohttp.ClientResponse:
        pause = max(self.crawl_delay, 0 if _is_loopback(url) else self._pause_seconds)
        await asyncio.sleep(self._last_request + pause - time.monotonic())
        self._last_request = time.monotonic()
        response = await session.get(url, allow_redirects=False)
        wait = retry_after(response.headers)
        if response.status == 429 or (response.status == 503 and wait is not None):
            response.close()
            raise _Busy(response.status, _USUAL_WAIT_SECONDS if wait is None else wait)
        return response

    def _session_for(self, url: URL) -> aiohttp.ClientSession:
        """Two pools, so that a connection opened for an allowed path serves no other."""
        guard = self._guard
        if guard is None or guard.allows(url):
            return self._open_session
        if url.path_qs == "/robots.txt" and guard.allows_part_of(url):
            return self._open_session
        guard.check_literal(url)
        return self._public_session


@asynccontextmanager
async def open_fetcher(crawl: CrawlLimits, guard: Guard | None) -> AsyncIterator[Fetcher]:
    def session(resolver: AbstractResolver | None) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(resolver=resolver),
            headers={"User-Agent": USER_AGENT},
            timeout=aiohttp.ClientTimeout(total=crawl.request_seconds),
        )

    async with session(None) as anywhere, session(guard.resolver() if guard else None) as public:
        yield Fetcher(anywhere, public, guard, crawl.pause_seconds)


def _is_loopback(url: URL) -> bool:
    with suppress(ValueError):
        return ip_address(url.host or "").is_loopback
    return url.host == "localhost"


def _modified(response: aiohttp.ClientResponse) -> datetime | None:
    with suppress(ValueError):
        modified = parsedate_to_datetime(response.headers.get("Last-Modified", ""))
        return modified.replace(tzinfo=modified.tzinfo or UTC)
    return None


def _target(response: aiohttp.ClientResponse) -> URL:
    try:
        return web_address(str(response.url.join(URL(response.headers["Location"]))))
    except (KeyError, ValueError, VouchError):
        raise FetchFailed("redirects to something that is not a web address") from None


def _filename(response: aiohttp.ClientResponse) -> str:
    attached = response.content_disposition and response.content_disposition.filename
    name = attached or PurePosixPath(response.url.path).name or response.url.host or ""
    return filename_for(name, response.content_type)


async def _body(response: aiohttp.ClientResponse) -> bytes:
    if (response.content_length or 0) > limits.DOCUMENT_BYTES:
        raise FetchFailed(TOO_LARGE)
    body = bytearray()
    async for chunk in response.content.iter_chunked(65_536):
        body += chunk
        if len(body) > limits.DOCUMENT_BYTES:
            raise FetchFailed(TOO_LARGE)
    return bytes(body)
