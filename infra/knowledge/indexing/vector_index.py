"""Chroma: a copy of the vectors in Postgres that finds the nearest quickly. It holds no text."""

import asyncio
import os
from collections.abc import Callable, Sequence
from functools import partial
from hashlib import blake2b
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, cast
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
    from chromadb.api.models.Collection import Collection
    from langchain_chroma import Chroma

Result = TypeVar("Result")

# Chroma refuses more than 5,461 at once, and a long write delays the searches behind it.
_BATCH = 500
_PAGE = 20_000
_TIMEOUT_SECONDS = 30
_LOOPBACK = "127.0.0.1"


class ChromaUnavailable(VouchError):
    """Chroma cannot be reached, or refused a request."""


class CollectionLost(ChromaUnavailable):
    """The collection is gone. Postgres can fill a new one."""


class PassageKey(NamedTuple):
    """Names a passage by its content, so that a stale or restored Chroma cannot mislabel one."""

    source_id: int
    digest: str

    def ids(self, count: int) -> list[str]:
        return [f"{self.source_id}:{self.digest}:{view}" for view in range(count)]

    @classmethod
    def of(cls, id: str) -> "PassageKey":
        source_id, digest, _ = id.split(":")
        return cls(int(source_id), digest)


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
        try:
            client = self._client or await self._connect()
            return await asyncio.wait_for(asyncio.to_thread(request, client), _TIMEOUT_SECONDS)
        except VouchError:
            raise
        except Exception as error:  # The client raises plain Exception and ValueError too.
            from chromadb.errors import NotFoundError

            if isinstance(error, NotFoundError):
                raise CollectionLost("Chroma has lost the index. Try again.") from error
            self._client = None
            FAILURES.labels("chroma").inc()
            raise ChromaUnavailable(
                f"Chroma does not answer as it should ({type(error).__name__}). "
                "Check that it runs, and check CHROMA_URL."
            ) from error

    async def _connect(self) -> "ClientAPI":
        async with self._connecting:
            if self._client is None:
                self._client = await asyncio.to_thread(_client, await chroma_url(self._settings))
            return self._client


def _client(url: str) -> "ClientAPI":
    import chromadb
    import httpx
    from chromadb.config import Settings as ClientSettings

    if urlsplit(url).hostname == _LOOPBACK:
        _bypass_proxy()
    # The client has no timeout and no setting for one: a silent server would hold a thread forever.
    httpx.get(f"{url}/api/v2/heartbeat", timeout=_TIMEOUT_SECONDS / 3).raise_for_status()
    client = chromadb.HttpClient(url, settings=ClientSettings(anonymized_telemetry=False))
    cast(Any, client)._server._session.timeout = _TIMEOUT_SECONDS + 1
    return client


def _bypass_proxy() -> None:
    """The client obeys HTTP_PROXY, and a company's proxy cannot reach this machine's loopback."""
    exempt = getproxies_environment().get("no", "")
    if exempt != "*" and _LOOPBACK not in exempt.split(","):
        os.environ["no_proxy"] = f"{exempt},{_LOOPBACK}".lstrip(",")


class VectorIndex:
    """The collection of one database and one embedder."""

    def __init__(self, server: ChromaServer, index_id: str, embedder: str) -> None:
        self._server = server
        self._prefix = f"vouch-{index_id}-"
        self.name = self._prefix + blake2b(embedder.encode(), digest_size=6).hexdigest()
        self._store: tuple[ClientAPI, Chroma] | None = None

    async def nearest(self, vector: Vectors, count: int, hidden: list[int]) -> list[PassageKey]:
        """The passage of each of the nearest vectors outside the hidden sources."""
        where: Any = {"source": {"$nin": hidden}} if hidden else None

        def request(client: "ClientAPI") -> list[PassageKey]:
            store = self._langchain_store(client)
            found = store.similarity_search_by_vector(vector.tolist(), count, filter=where)
            return [PassageKey.of(document.id) for document in found if document.id]

        return await self._server.call(request)

    async def count(self) -> int:
        return await self._server.call(lambda client: self._collection(client).count())

    async def ids(self) -> set[str]:
        def request(client: "ClientAPI") -> list[str]:
            return self._collection(client).get(include=[], limit=_PAGE, offset=len(ids))["ids"]

        ids: list[str] = []
        while page := await self._server.call(request):
            ids += page
            if len(page) < _PAGE:
                break
        return set(ids)

    async def add(self, passages: Sequence[tuple[PassageKey, Vectors]]) -> None:
        def request(client: "ClientAPI") -> None:
            ids = [id for key, vectors in passages for id in key.ids(len(vectors))]
            rows = np.concatenate([vectors for _, vectors in passages])
            collection = self._collection(client)
            for start in range(0, len(ids), _BATCH):
                batch = ids[start : start + _BATCH]
                collection.upsert(
                    batch,
                    embeddings=rows[start : start + _BATCH],
                    metadatas=[{"source": PassageKey.of(id).source_id} for id in batch],
                    # langchain-chroma drops a result that has no document at all.
                    documents=[""] * len(batch),
                )

        if passages:
            await self._server.call(request)

    async def delete(self, ids: list[str]) -> None:
        def request(batch: list[str], client: "ClientAPI") -> None:
            self._collection(client).delete(batch)

        for start in range(0, len(ids), _BATCH):
            await self._server.call(partial(request, ids[start : start + _BATCH]))

    async def drop(self) -> None:
        await self._drop(lambda name: name == self.name)

    async def drop_others(self) -> None:
        """Drop this database's collections for other embedders."""
        await self._drop(lambda name: name.startswith(self._prefix) and name != self.name)

    async def _drop(self, chosen: Callable[[str], bool]) -> None:
        def request(client: "ClientAPI") -> None:
            for collection in client.list_collections():
                if chosen(collection.name):
                    client.delete_collection(collection.name)

        await self._server.call(request)

    def _collection(self, client: "ClientAPI") -> "Collection":
        return client.get_or_create_collection(
            self.name, configuration={"hnsw": {"space": "cosine"}}, embedding_function=None
        )

    def _langchain_store(self, client: "ClientAPI") -> "Chroma":
        from langchain_chroma import Chroma

        if self._store is None or self._store[0] is not client:
            store = Chroma(self.name, client=client, create_collection_if_not_exists=False)
            self._store = client, store
        return self._store[1]
