"""A service's HTTP API: credentials, the address guard, rate limits, retries and paging."""

import asyncio
import json
import time
from base64 import b64encode
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from contextlib import AsyncExitStack, contextmanager
from http import HTTPStatus
from typing import Any, Self

import aiohttp
from yarl import URL

from infra.config.settings import Settings, tokens_in
from infra.knowledge.sources.changes import ContentUnavailable
from infra.knowledge.sources.guard import Guard
from infra.knowledge.sources.location import web_address
from infra.knowledge.sources.types import SourceGone, SourceUnavailable
from infra.knowledge.sources.web.client import (
    MAX_REDIRECTS,
    NoReply,
    NotAllowed,
    NotConnected,
    NotTrusted,
    body_of,
    open_client,
    redirect_of,
)
from infra.readers.document import Unreadable
from infra.retry import retry, retry_after

Json = dict[str, Any]

TRIES = 6
LONGEST_PAUSE_SECONDS = 120
_TIMEOUT = aiohttp.ClientTimeout(total=300, sock_connect=15, sock_read=60)
# These speak of the whole service, so the next document would fare no better. Notion has 529.
_OUTAGES = (429, 502, 503, 529)


class RequestFailed(ContentUnavailable):
    """The message is a status or a cause. It never quotes the reply, which could hold anything."""

    def __init__(self, reason: str, status: int | None = None, wait: int | None = None) -> None:
        super().__init__(reason)
        self.status = status
        self.wait = wait

    @property
    def may_pass(self) -> bool:
        return self.status is None or self.status == 429 or self.status >= 500


class Denied(RequestFailed):
    """It is gone, or closed to this account. Services do not tell which."""


class _Down(RequestFailed):
    """The service itself takes no connection."""


class Api:
    """Requests to one base address. The credential goes to that origin and to no other."""

    def __init__(
        self,
        base: str,
        authorization: str | Callable[[], Awaitable[str]] | None,
        guard: Guard | None,
        *,
        variable: str = "VOUCH_SOURCE_TOKENS",
        headers: Mapping[str, str] | None = None,
        pause: float = 0,
        meaning: Callable[[aiohttp.ClientResponse, bytes], int] = lambda reply, _: reply.status,
    ) -> None:
        """Give an `authorization` only for a base that the operator has named.

        `variable` is what to mend if it is refused. `pause` is the least time between requests.
        `meaning` gives the status that a reply stands for, where a service has its own ways.
        """
        self._base = web_address(base)
        self._authorization = authorization
        self._guard = guard
        self._variable = variable
        self._headers = headers or {}
        self._pause = pause
        self._meaning = meaning
        self._last_request = 0.0
        self._stack = AsyncExitStack()

    async def __aenter__(self) -> Self:
        opening = open_client(self._guard, _TIMEOUT, as_browser=False)
        self._client = await self._stack.enter_async_context(opening)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._stack.aclose()

    async def json(self, path: str, query: Json | None = None, *, post: bool = False) -> Json:
        """With `post`, the query travels as a JSON body."""
        try:
            reply = json.loads(await self.download(path, query, post=post))
        except (ValueError, Unreadable):
            reply = None
        if not isinstance(reply, dict):
            raise RequestFailed("the reply is not the API's; a sign-in page, perhaps", 200)
        return reply

    async def pages(
        self,
        path: str,
        query: Json,
        following: Callable[[Json, Json], Json | None],
        *,
        post: bool = False,
    ) -> AsyncIterator[Json]:
        """Each page of a listing, to its end: a short or empty page does not end it.

        `following` takes a page and its query, and gives what the next query changes, or None.
        """
        asked = set()
        while repr(query) not in asked:
            asked.add(repr(query))
            yield (page := await self.json(path, query, post=post))
            if not (changes := following(page, query)):
                return
            query = query | changes
        raise RequestFailed("its pages go round in a circle", 200)

    async def download(self, path: str, query: Json | None = None, *, post: bool = False) -> bytes:
        """Raises RequestFailed for this request's trouble, SourceUnavailable for the service's."""
        url = URL(f"{str(self._base).rstrip('/')}/{path.lstrip('/')}")
        if query and not post:
            url = url.update_query(query)
        try:
            return await with_retries(lambda: self._follow(url, query if post else None))
        except RequestFailed as error:
            if error.status == HTTPStatus.UNAUTHORIZED:
                raise self.refusal() from None
            if error.status in _OUTAGES or isinstance(error, _Down):
                raise SourceUnavailable(
                    "{host} is busy or out of reach ({cause}). The next sync goes on.",
                    host=self._base.host,
                    cause=error,
                ) from error
            raise

    def refusal(self) -> SourceUnavailable:
        return SourceUnavailable(
            "{host} does not accept the credential. It may be missing or expired: an "
            "operator can mend {variable}.",
            host=self._base.host,
            variable=self._variable,
        )

    async def _follow(self, url: URL, body: Json | None) -> bytes:
        await asyncio.sleep(self._last_request + self._pause - time.monotonic())
        self._last_request = time.monotonic()
        for _ in range(1 + MAX_REDIRECTS):
            is_home = url.origin() == self._base.origin()
            headers = dict(self._headers if is_home else {})
            if given := is_home and self._authorization:
                headers["Authorization"] = given if isinstance(given, str) else await given()
            request = self._client.request(url, is_allowed=bool(given), headers=headers, json=body)
            with _translated_errors(is_home):
                async with request as response:
                    if target := redirect_of(response):
                        url, body = target, None
                        continue
                    data = await body_of(response)
            status = self._meaning(response, data) if is_home else response.status
            if status == HTTPStatus.OK:
                return data
            if status == HTTPStatus.UNAUTHORIZED and not is_home:
                status = HTTPStatus.FORBIDDEN
            failure = Denied if status in (403, 404) else RequestFailed
            raise failure(f"HTTP {status}", status, retry_after(response.headers))
        raise RequestFailed("too many redirects", HTTPStatus.FOUND)


async def with_retries(request: Callable[[], Awaitable[bytes]]) -> bytes:
    """Wait out rate limits and passing faults."""
    return await retry(
        request,
        tries=TRIES,
        when=lambda error: (
            isinstance(error, RequestFailed)
            and error.may_pass
            and (error.wait or 0) <= LONGEST_PAUSE_SECONDS
        ),
        pause_asked=lambda error: error.wait if isinstance(error, RequestFailed) else None,
        longest_pause=LONGEST_PAUSE_SECONDS,
    )


@contextmanager
def _translated_errors(is_home: bool) -> Iterator[None]:
    try:
        yield
    except NoReply as error:
        is_down = is_home and isinstance(error, NotConnected | NotTrusted)
        # With a status, it is not tried again.
        status = HTTPStatus.FOUND if isinstance(error, NotAllowed | NotTrusted) else None
        raise (_Down if is_down else RequestFailed)(str(error), status) from None


@contextmanager
def finding_root(advice: str) -> Iterator[None]:
    """Around the request for the source itself. If that is refused, its documents must go."""
    try:
        yield
    except Denied as error:
        raise SourceGone(advice) from error


def token_for(settings: Settings, address: str) -> str | None:
    """The token that VOUCH_SOURCE_TOKENS holds for the longest prefix of this address."""
    tokens, url = tokens_in(settings.source_tokens), web_address(address)
    holding = (prefix for prefix in tokens if Guard([prefix]).allows(url))
    return tokens.get(max(holding, key=len, default=""))


def basic(user: str, password: str) -> str:
    return "Basic " + b64encode(f"{user}:{password}".encode()).decode()
