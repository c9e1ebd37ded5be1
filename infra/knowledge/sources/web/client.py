"""The HTTP client of the crawler and the connectors. Each request passes the guard, and is bounded.

Redirects are reported, not followed, since each caller has its own rules for the next hop.
"""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

import aiohttp
from yarl import URL

from infra import limits
from infra.errors import VouchError
from infra.knowledge.sources.guard import Forbidden, Guard
from infra.knowledge.sources.location import web_address
from infra.readers.document import Unreadable
from infra.readers.formats import TOO_LARGE

USER_AGENT = "Vouch"
MAX_REDIRECTS = 10
_REDIRECTS = (301, 302, 303, 307, 308)


class NoReply(Exception):
    """The message is the cause. It holds nothing of the request, whose headers may be secret."""


class NotAllowed(NoReply):
    """The address is one that the guard keeps closed, or a redirect leads to none."""


class NotTrusted(NoReply):
    """The server's certificate is refused."""


class NotConnected(NoReply):
    """Nothing takes connections at that address."""


@dataclass(frozen=True)
class Client:
    # Two pools, so that a connection opened for an allowed path serves no other.
    _anywhere: aiohttp.ClientSession
    _public: aiohttp.ClientSession
    _guard: Guard | None

    @asynccontextmanager
    async def request(
        self,
        url: URL,
        *,
        is_allowed: bool,
        headers: Mapping[str, str] | None = None,
        json: Any = None,
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """A GET, or with `json` a POST. `is_allowed` says that the operator has named the place."""
        try:
            session = self._anywhere
            if self._guard and not (is_allowed or self._guard.allows(url)):
                self._guard.check_literal(url)
                session = self._public
            method = "GET" if json is None else "POST"
            async with session.request(
                method, url, json=json, headers=headers, allow_redirects=False
            ) as response:
                yield response
        except Forbidden as error:
            raise NotAllowed(str(error)) from None
        except TimeoutError:
            raise NoReply("no answer in time") from None
        except aiohttp.ClientSSLError:
            raise NotTrusted("its TLS certificate is not trusted") from None
        except aiohttp.ClientConnectorError:
            raise NotConnected("the connection failed") from None
        except (aiohttp.ClientError, OSError, UnicodeError):
            raise NoReply("the connection failed") from None


@asynccontextmanager
async def open_client(
    guard: Guard | None, patience: aiohttp.ClientTimeout, *, as_browser: bool
) -> AsyncIterator[Client]:
    """A browser keeps cookies, and takes neither a proxy nor a .netrc from the environment."""

    def session(**options: Any) -> aiohttp.ClientSession:
        # A jar would offer a service's cookies to other ports and subdomains.
        jar = None if as_browser else aiohttp.DummyCookieJar()
        agent = {"User-Agent": USER_AGENT}
        return aiohttp.ClientSession(cookie_jar=jar, headers=agent, timeout=patience, **options)

    resolver = guard.resolver() if guard else None
    async with (
        session(trust_env=not as_browser) as anywhere,
        # No proxy here: it would resolve names itself, out of the guard's sight.
        session(connector=aiohttp.TCPConnector(resolver=resolver)) as public,
    ):
        yield Client(anywhere, public, guard)


def redirect_of(response: aiohttp.ClientResponse) -> URL | None:
    """Where the reply leads, spelled as it was given, since a signature may cover the address."""
    if response.status not in _REDIRECTS:
        return None
    try:
        target = response.url.join(URL(response.headers["Location"], encoded=True))
        web_address(str(target))
    except (KeyError, ValueError, VouchError):
        raise NotAllowed("redirects to something that is not a web address") from None
    return target


async def body_of(response: aiohttp.ClientResponse) -> bytes:
    if (response.content_length or 0) > limits.DOCUMENT_BYTES:
        raise Unreadable(TOO_LARGE)
    body = bytearray()
    async for chunk in response.content.iter_any():
        body += chunk
        if len(body) > limits.DOCUMENT_BYTES:
            raise Unreadable(TOO_LARGE)
    return bytes(body)
