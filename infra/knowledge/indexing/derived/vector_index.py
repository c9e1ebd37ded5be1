"""Chroma: a copy of the vectors in Postgres that finds the nearest quickly.

It holds no text, and knows nothing of audiences: a filter would cost time in proportion to the
collection, and a collection for each audience would run out of files.
"""

from collections.abc import Collection, Sequence
from hashlib import blake2b
from typing import TYPE_CHECKING

import numpy as np

from infra.knowledge.embedding.encoding import Vectors
from infra.knowledge.indexing.derived.chroma import ChromaServer, CollectionLost

if TYPE_CHECKING:
    import chromadb
    from chromadb.api import ClientAPI
    from chromadb.api.collection_configuration import CreateHNSWConfiguration
    from langchain_chroma import Chroma

Hit = tuple[float, str]
"""A cosine, and a passage's digest."""

_HNSW: "CreateHNSWConfiguration" = {
    "space": "cosine",
    # With the defaults of 16 and 100, a large collection misses too many of the nearest.
    "max_neighbors": 48,
    "ef_search": 1_200,
    # Below the default of 100, to win back part of what more neighbours cost in filling.
    "ef_construction": 64,
    # After so many changes Chroma saves all of a collection's ids, and its searches wait. A higher
    # number leaves more for it to replay when it starts.
    "sync_threshold": 5_000,
}


class VectorIndex:
    """One embedder's collections of one database, each by its label.

    Vectors are named by the digest of their text, so that a stale or restored Chroma cannot
    mislabel one.
    """

    def __init__(self, server: ChromaServer, index_id: str, embedder: str) -> None:
        self._server = server
        self._prefix = f"vouch-{index_id}-"
        self._embedder = blake2b(embedder.encode(), digest_size=6).hexdigest()
        self._store: tuple[ClientAPI, str, Chroma] | None = None

    def name_of(self, label: str) -> str:
        return f"{self._prefix}{self._embedder}-{label}"

    async def closest(self, label: str, vector: Vectors, count: int) -> list[Hit]:
        """The nearest first. This only reads, and raises CollectionLost."""

        def request(client: "ClientAPI") -> list[Hit]:
            search = self._open(client, label).similarity_search_by_vector_with_relevance_scores
            found = search(vector.tolist(), count)
            return [(1 - distance, each.id or "") for each, distance in found]

        try:
            return await self._server.call(request)
        except CollectionLost:
            # It may have been made again since, under another id.
            self._store = None
            return await self._server.call(request)

    async def size(self, label: str) -> int:
        return await self._server.insist(lambda client: self._collection(client, label).count())

    async def finds(self, label: str, vectors: Sequence[Vectors]) -> bool:
        """Whether any of these stored vectors is found. A lost graph leaves the size as it was."""

        def request(client: "ClientAPI") -> bool:
            found = self._collection(client, label).query(
                np.array(vectors), n_results=1, include=["distances"]
            )
            return any(
                distances and 1 - distances[0] > 0.99 * float(vector @ vector) - 0.001
                for vector, distances in zip(vectors, found["distances"] or (), strict=True)
            )

        return await self._server.insist(request)

    async def held(self, label: str, digests: list[str]) -> set[str]:
        found = await self._server.insist(
            lambda client: self._collection(client, label).get(digests, include=[])
        )
        return {*found["ids"]}

    async def put(self, label: str, vectors: dict[str, Vectors]) -> None:
        # langchain-chroma drops a result that has no document at all.
        ids, rows, documents = [*vectors], np.array([*vectors.values()]), [""] * len(vectors)
        await self._server.insist(
            lambda client: self._collection(client, label).upsert(ids, rows, documents=documents)
        )

    async def remove(self, label: str, digests: list[str]) -> None:
        await self._server.insist(lambda client: self._collection(client, label).delete(digests))

    async def keep_only(self, labels: Collection[str]) -> None:
        """Drop all other collections of this database, for whichever embedder."""
        kept = {self.name_of(label) for label in labels}

        def request(client: "ClientAPI") -> None:
            for collection in client.list_collections():
                if collection.name.startswith(self._prefix) and collection.name not in kept:
                    client.delete_collection(collection.name)

        await self._server.insist(request)
        await self._server.scrub()

    def _collection(self, client: "ClientAPI", label: str) -> "chromadb.Collection":
        return client.get_or_create_collection(
            self.name_of(label), configuration={"hnsw": _HNSW}, embedding_function=None
        )

    def _open(self, client: "ClientAPI", label: str) -> "Chroma":
        from langchain_chroma import Chroma

        known = self._store
        if known is None or known[0] is not client or known[1] != label:
            store = Chroma(
                self.name_of(label), client=client, create_collection_if_not_exists=False
            )
            known = self._store = client, label, store
        return known[2]
