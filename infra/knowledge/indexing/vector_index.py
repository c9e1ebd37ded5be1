"""Chroma: a copy of the vectors in Postgres that finds the nearest quickly. It holds no text."""

import asyncio
import os
from collections.abc import Callable, Sequence
from functools import partial
from hashlib import blake2b
from typing import TYPE_CHECKING, Any, TypeVar, cast
from urllib.parse import urlsplit
from urllib.request import getproxies_environment

import numpy as np

from infra.config.settings import Settings
from infra.errors import VouchError
from infra.knowledge.embedding.encoding import Vectors
from infra.servers.storage import chroma_url
from infra.telemetry.metrics import FAILURES

if TYPE_CHECKING:
    from chromadb.api import ClientAPI
    from chromadb.api.collection_configuration import CreateHNSWConfiguration
    from chromadb.api.models.Collection import Collection
    from langchain_chroma import Chroma

Result = TypeVar("Result")

# Chroma refuses more than 5,461 at once, and a long write delays the searches behind it.
_BATCH = 500
_TIMEOUT_SECONDS = 30
_LOOPBACK = "127.0.0.1"
_HNSW: "CreateHNSWConfiguration" = {
    "space": "cosine",
    # With the default of 100, a large collection misses too many of the nearest.
    "ef_search": 800,
    # After so many changes Chroma saves all of a collection's ids, and its searches wait. A higher
    # number leaves more for it to replay when it starts.
    "sync_threshold": 5_000,
}


class ChromaUnavailable(VouchError):
    """Chroma cannot be reached, or refused a request."""


class CollectionLost(ChromaUnavailable):
    """The collection is gone. Postgres can fill a new one."""


class ChromaServer:
    """One client, made on first use and again after a failure, since the server may have moved."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._client: ClientAPI | None = None
        self._connecting = asyncio.Lock()

    async def call(self, request: Callable[["ClientAPI"], Result]) -> Result:
        try:
            return await self._call(request)
        except CollectionLost:
            raise
        except ChromaUnavailable as error:
            if isinstance(error.__cause__, TimeoutError):
                raise
            return await self._call(request)

    async def check(self) -> None:
        await self.call(lambda client: client.heartbeat())

    def close(self) -> None:
        client: Any = self._client
        self._client = None
        if client:
            client.close()

    async def _call(self, request: Callable[["ClientAPI"], Result]) -> Result:
        client = None
        try:
            client = self._client or await self._connect()
            return await asyncio.wait_for(asyncio.to_thread(request, client), _TIMEOUT_SECONDS)
        except VouchError:
            raise
        except Exception as error:  # The client raises plain Exception and ValueError too.
            from chromadb.errors import NotFoundError

            # While connecting, it is the tenant or the database that was not found.
            if client and isinstance(error, NotFoundError):
                raise CollectionLost("Chroma has lost the index. Try again.") from error
            self._client = None
            FAILURES.labels("chroma").inc()
            raise ChromaUnavailable(
                "Chroma does not answer as it should ({error}). Check that it runs, "
                "and check CHROMA_URL, CHROMA_TOKEN, CHROMA_TENANT and "
                "CHROMA_DATABASE.",
                error=type(error).__name__,
            ) from error

    async def _connect(self) -> "ClientAPI":
        async with self._connecting:
            if self._client is None:
                url = await chroma_url(self._settings)
                self._client = await asyncio.to_thread(_client, url, self._settings)
            return self._client


def _client(url: str, settings: Settings) -> "ClientAPI":
    import chromadb
    import httpx
    from chromadb.config import Settings as ClientSettings

    if urlsplit(url).hostname == _LOOPBACK:
        _bypass_proxy()
    headers = {}
    if settings.chroma_token:
        # Chroma's cloud reads the first, and a proxy in front of a server of your own the second.
        token = settings.chroma_token.get_secret_value()
        headers = {"X-Chroma-Token": token, "Authorization": f"Bearer {token}"}
    # The client has no timeout and no setting for one: a silent server would hold a thread forever.
    heartbeat = f"{url}/api/v2/heartbeat"
    httpx.get(heartbeat, headers=headers, timeout=_TIMEOUT_SECONDS / 3).raise_for_status()
    client = chromadb.HttpClient(
        url,
        headers=headers,
        settings=ClientSettings(anonymized_telemetry=False),
        tenant=settings.chroma_tenant,
        database=settings.chroma_database,
    )
    cast(Any, client)._server._session.timeout = _TIMEOUT_SECONDS + 1
    return client


def _bypass_proxy() -> None:
    """The client obeys HTTP_PROXY, and a company's proxy cannot reach this machine's loopback."""
    exempt = getproxies_environment().get("no", "")
    if exempt != "*" and _LOOPBACK not in exempt.split(","):
        os.environ["no_proxy"] = f"{exempt},{_LOOPBACK}".lstrip(",")


class VectorIndex:
    """One embedder's vectors of one database, in a collection for each audience.

    A filter would cost time in proportion to the collection. Vectors are named by the digest of
    their text, so that a stale or restored Chroma cannot mislabel one.
    """

    def __init__(self, server: ChromaServer, index_id: str, embedder: str) -> None:
        self._server = server
        self._prefix = f"vouch-{index_id}-"
        self.name = self._prefix + blake2b(embedder.encode(), digest_size=6).hexdigest()
        self._stores: dict[str, tuple[ClientAPI, Chroma]] = {}

    async def closest(
        self, vector: Vectors, audience: int | None, count: int
    ) -> list[tuple[float, str]]:
        """The distance and digest of the nearest passages. This raises CollectionLost.

        With no audience, it asks the one collection of release 0.1, which serves until the others
        are filled. Its ids are "source:digest:view".
        """
        name = self.name if audience is None else self._name_of(audience)

        def request(client: "ClientAPI") -> list[tuple[float, str]]:
            search = self._store(client, name).similarity_search_by_vector_with_relevance_scores
            found = [(distance, each.id or "") for each, distance in search(vector.tolist(), count)]
            return [(distance, id.split(":")[1] if ":" in id else id) for distance, id in found]

        try:
            return await self._server.call(request)
        except CollectionLost:
            # It may have been made again since, under another id.
            if self._stores.pop(name, None) is None:
                raise
            return await self._server.call(request)

    async def sizes(self) -> dict[int, int]:
        """How many vectors each audience has, if any."""

        def request(client: "ClientAPI") -> dict[int, int]:
            ours = (c for c in client.list_collections() if c.name.startswith(f"{self.name}-"))
            return {int(c.name.rpartition("-")[2]): size for c in ours if (size := c.count())}

        return await self._server.call(request)

    async def put(self, audience: int, vectors: dict[str, Vectors]) -> None:
        """Add those that Chroma lacks: writing one again would cost as much as a new one."""

        def request(digests: list[str], client: "ClientAPI") -> None:
            collection = self._collection(client, audience)
            held = collection.get(digests, include=[])["ids"]
            if ids := sorted({*digests} - {*held}):
                rows = np.array([vectors[id] for id in ids])
                # langchain-chroma drops a result that has no document at all.
                collection.upsert(ids, embeddings=rows, documents=[""] * len(ids))

        await self._in_batches(request, list(vectors))

    async def remove(self, audience: int, digests: Sequence[str]) -> None:
        def request(batch: list[str], client: "ClientAPI") -> None:
            collection = self._collection(client, audience)
            if held := collection.get(batch, include=[])["ids"]:
                collection.delete(held)

        await self._in_batches(request, list(digests))

    async def drop(self, audience: int | None = None) -> None:
        """Drop one audience's collection, or all of this embedder's."""
        if audience is None:
            await self._drop(lambda name: name.startswith(self.name))
        else:
            await self._drop(lambda name: name == self._name_of(audience))

    async def drop_others(self) -> None:
        """Drop this database's collections for other embedders, and that of release 0.1."""
        ours = f"{self.name}-"
        await self._drop(lambda name: name.startswith(self._prefix) and not name.startswith(ours))

    async def _drop(self, chosen: Callable[[str], bool]) -> None:
        def request(client: "ClientAPI") -> None:
            for collection in client.list_collections():
                if chosen(collection.name):
                    client.delete_collection(collection.name)

        await self._server.call(request)

    async def _in_batches(
        self, request: Callable[[list[str], "ClientAPI"], None], ids: list[str]
    ) -> None:
        for start in range(0, len(ids), _BATCH):
            await self._server.call(partial(request, ids[start : start + _BATCH]))

    def _name_of(self, audience: int) -> str:
        return f"{self.name}-{audience}"

    def _collection(self, client: "ClientAPI", audience: int) -> "Collection":
        return client.get_or_create_collection(
            self._name_of(audience), configuration={"hnsw": _HNSW}, embedding_function=None
        )

    def _store(self, client: "ClientAPI", name: str) -> "Chroma":
        from langchain_chroma import Chroma

        known = self._stores.get(name)
        if known is None or known[0] is not client:
            known = client, Chroma(name, client=client, create_collection_if_not_exists=False)
            self._stores[name] = known
        return known[1]
