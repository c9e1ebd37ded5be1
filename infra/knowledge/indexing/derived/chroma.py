"""The connection to Chroma, and the remedies for an embedded one that has stopped working."""

import asyncio
import math
import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus
from typing import TYPE_CHECKING, Any, TypeVar, cast
from urllib.parse import urlsplit
from urllib.request import getproxies_environment

import httpx2
import structlog

from infra.config.settings import Settings
from infra.errors import VouchError
from infra.servers.chroma import EmbeddedChroma
from infra.telemetry.metrics import FAILURES

if TYPE_CHECKING:
    from chromadb.api import ClientAPI

Result = TypeVar("Result")

log = structlog.get_logger()

TIMEOUT_SECONDS = 30
_HELLO_SECONDS = 10
_THREADS = 8
_LOOPBACK = "127.0.0.1"


class ChromaUnavailable(VouchError):
    """Chroma cannot be reached, or refused a request."""


class ChromaSilent(ChromaUnavailable):
    """Chroma took too long, which says nothing against its files."""


class CollectionLost(ChromaUnavailable):
    """The collection is gone. Postgres can fill a new one."""


class ChromaServer:
    """One client, made on first use and again after a failure, since the server may have moved."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._embedded = EmbeddedChroma(settings.data_dir)
        self._client: ClientAPI | None = None
        self._connecting = threading.Lock()
        # Its own, so that a silent server holds up no other work.
        self._threads = ThreadPoolExecutor(_THREADS, "chroma")

    async def call(self, request: Callable[["ClientAPI"], Result]) -> Result:
        try:
            return await self._in_thread(lambda: self._call(request))
        except (ChromaSilent, CollectionLost):
            raise
        except ChromaUnavailable:
            return await self._in_thread(lambda: self._call(request))

    async def insist(self, request: Callable[["ClientAPI"], Result]) -> Result:
        """For writers: an embedded server that fails is restarted, and then given a new folder."""
        for remedy in () if self._settings.chroma_url else ("restart", "rebuild"):
            try:
                return await self.call(request)
            except VouchError as error:
                is_hopeless = remedy == "rebuild" and isinstance(error, ChromaSilent)
                if is_hopeless or isinstance(error, CollectionLost) or self._embedded.lacks_room():
                    raise
                log.warning("chroma_mending", remedy=remedy, reason=str(error))
                embedded = self._embedded
                await self._in_thread(embedded.stop if remedy == "restart" else embedded.discard)
        return await self.call(request)

    async def check(self, *, mend: bool = False) -> None:
        """A heartbeat would pass with its database in ruins."""
        await (self.insist if mend else self.call)(lambda client: client.count_collections())

    async def scrub(self) -> None:
        """Remove what dropped collections have left on this machine's disk."""
        if not self._settings.chroma_url:
            await self._in_thread(self._embedded.scrub)

    def close(self) -> None:
        client: Any = self._client
        self._client = None
        self._threads.shutdown(wait=False, cancel_futures=True)
        if client:
            client.close()

    async def _in_thread(self, work: Callable[[], Result]) -> Result:
        return await asyncio.get_running_loop().run_in_executor(self._threads, work)

    def _call(self, request: Callable[["ClientAPI"], Result]) -> Result:
        client, asked_at = None, math.inf
        try:
            client, asked_at = self._client or self._connect(), time.monotonic()
            return request(client)
        except VouchError:
            raise
        except Exception as error:  # The client raises plain Exception and ValueError too.
            from chromadb.errors import NotFoundError

            # An embedded server with a new folder has a new tenant too.
            self._client = None
            # While connecting, it is the tenant or the database that was not found.
            if client and isinstance(error, NotFoundError):
                raise CollectionLost("Chroma has lost the index. Try again.") from error
            FAILURES.labels("chroma").inc()
            is_late = time.monotonic() - asked_at >= TIMEOUT_SECONDS
            if is_late or isinstance(error, httpx2.TimeoutException):
                raise ChromaSilent("Chroma does not answer in time. Check its load.") from error
            raise ChromaUnavailable(
                "Chroma does not answer as it should ({error}). Check that it runs, "
                "and check CHROMA_URL, CHROMA_TOKEN, CHROMA_TENANT and "
                "CHROMA_DATABASE.",
                error=type(error).__name__,
            ) from error

    def _connect(self) -> "ClientAPI":
        with self._connecting:
            if self._client is None:
                url = self._settings.chroma_url or self._embedded.url()
                if urlsplit(url).hostname == _LOOPBACK:
                    _bypass_proxy()
                is_embedded = not self._settings.chroma_url
                tenant = self._own_tenant(url) if is_embedded else self._settings.chroma_tenant
                self._client = _client(url, tenant, self._settings)
            return self._client

    def _own_tenant(self, url: str) -> str:
        tenant, database = self._embedded.tenant(), self._settings.chroma_database
        for path, name in [("tenants", tenant), (f"tenants/{tenant}/databases", database)]:
            made = httpx2.post(f"{url}/api/v2/{path}", json={"name": name}, timeout=_HELLO_SECONDS)
            if made.status_code != HTTPStatus.CONFLICT:
                made.raise_for_status()
        return tenant


def _client(url: str, tenant: str, settings: Settings) -> "ClientAPI":
    import chromadb
    from chromadb.config import Settings as ClientSettings

    headers = {}
    if settings.chroma_token:
        # Chroma's cloud reads the first, and a proxy in front of a server of your own the second.
        token = settings.chroma_token.get_secret_value()
        headers = {"X-Chroma-Token": token, "Authorization": f"Bearer {token}"}
    # The client has no timeout and no setting for one: a silent server would hold a thread forever.
    heartbeat = f"{url}/api/v2/heartbeat"
    httpx2.get(heartbeat, headers=headers, timeout=_HELLO_SECONDS).raise_for_status()
    client = chromadb.HttpClient(
        url,
        headers=headers,
        settings=ClientSettings(anonymized_telemetry=False),
        tenant=tenant,
        database=settings.chroma_database,
    )
    # Private, which is why chromadb's minor version is pinned.
    cast(Any, client)._server._session.timeout = TIMEOUT_SECONDS
    return client


def _bypass_proxy() -> None:
    """The client obeys HTTP_PROXY, and a company's proxy cannot reach this machine's loopback."""
    exempt = getproxies_environment().get("no", "")
    if exempt != "*" and _LOOPBACK not in exempt.split(","):
        os.environ["no_proxy"] = f"{exempt},{_LOOPBACK}".lstrip(",")
