"""Keeps a source that was added from Slack away from the server's files and network."""

import asyncio
import socket
from collections.abc import Sequence
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import unquote

from aiohttp import ThreadedResolver
from aiohttp.abc import AbstractResolver, ResolveResult
from yarl import URL

from infra.errors import VouchError
from infra.knowledge.sources.location import absolute_path, is_url, web_address
from infra.knowledge.sources.types import SourceClosed, SourceUnavailable

_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")
# Azure serves its platform to every virtual machine at this public address.
_AZURE_PLATFORM = IPv4Address("168.63.129.16")


class Forbidden(VouchError):
    """A place that the operator has not allowed."""


class Guard:
    def __init__(self, allowed: Sequence[str], resolver: AbstractResolver | None = None) -> None:
        self._folders = [absolute_path(place) for place in allowed if not is_url(place)]
        self._prefixes = [web_address(place) for place in allowed if is_url(place)]
        self._resolver = resolver

    async def check(self, location: str) -> None:
        """Call this before `normalise`, whose errors tell which of the server's files exist."""
        if not is_url(location):
            path = await asyncio.to_thread(absolute_path, location)
            if not any(path.is_relative_to(folder) for folder in self._folders):
                raise Forbidden(
                    "{location} is on the server, outside the folders that may be added "
                    "from Slack. An operator can list it in VOUCH_SOURCE_ALLOW.",
                    location=location,
                )
            return
        url = web_address(location)
        if not self.allows(url):
            await self.addresses(url)

    async def check_again(self, location: str) -> None:
        """Before a sync: the place may have become a link, or lost its permission."""
        try:
            await self.check(location)
        except VouchError as error:
            failure = SourceClosed if isinstance(error, Forbidden) else SourceUnavailable
            raise failure(str(error)) from error

    async def addresses(self, url: URL) -> list[str]:
        """The host's addresses, which are all public. Connect to these and to no others."""
        self.check_literal(url)
        try:
            found = await self.resolver().resolve(
                url.raw_host or "", url.port or 0, socket.AF_UNSPEC
            )
        except (OSError, UnicodeError):
            raise VouchError("{host} cannot be found. Check the address.", host=url.host) from None
        return [result["host"] for result in found]

    def allows(self, url: URL) -> bool:
        """Whether the operator has allowed this URL, private or not."""
        # Some servers decode a path before they resolve its dots.
        segments = unquote(url.path).replace("\\", "/").split("/")
        if any(segment.partition(";")[0] == ".." for segment in segments):
            return False
        return any(
            url.origin() == prefix.origin()
            and f"{url.path}/".startswith(f"{prefix.path.rstrip('/')}/")
            for prefix in self._prefixes
        )

    def allows_part_of(self, url: URL) -> bool:
        return any(url.origin() == prefix.origin() for prefix in self._prefixes)

    def check_literal(self, url: URL) -> None:
        """An address written as a number reaches no resolver, so it is checked here."""
        host = url.raw_host or ""
        with suppress(OSError):
            # Takes 2130706433, 0x7f.1 and 127.1 as the C library does.
            host = socket.inet_ntoa(socket.inet_aton(host.rstrip(".")))
        with suppress(ValueError):
            _require_public(url.host or "", ip_address(host))

    def resolver(self) -> AbstractResolver:
        return _PublicResolver(self._resolver or ThreadedResolver())


class _PublicResolver(AbstractResolver):
    """The addresses checked are the ones connected to, so a name cannot change in between."""

    def __init__(self, inner: AbstractResolver) -> None:
        self._inner = inner

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        results = await self._inner.resolve(host, port, family)
        for result in results:
            _require_public(host, ip_address(result["host"]))
        return results

    async def close(self) -> None:
        await self._inner.close()


def _require_public(host: str, address: IPv4Address | IPv6Address) -> None:
    if not _is_public(address):
        raise Forbidden(
            "{host} is a private address, which a source added from Slack may not "
            "reach. An operator can list it in VOUCH_SOURCE_ALLOW.",
            host=host,
        )


def _is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv4Address):
        return address.is_global and not address.is_multicast and address != _AZURE_PLATFORM
    if address in _NAT64:
        return _is_public(IPv4Address(address.packed[-4:]))
    if embedded := address.ipv4_mapped or address.sixtofour:
        return _is_public(embedded)
    return address.is_global and address in _GLOBAL_UNICAST
