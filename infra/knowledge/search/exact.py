"""The nearest passages of a few small audiences, by comparing with every vector that they hold."""

import asyncio
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from infra import limits
from infra.knowledge.embedding.encoding import Vectors
from infra.knowledge.indexing.derived.vector_index import Hit
from infra.knowledge.indexing.stored_vectors import WHOLE_VECTOR
from infra.knowledge.search.candidates import Reach
from infra.postgres.database import Queries

_REMEMBERED_BYTES = 64 * limits.MEGABYTE


class _Block(NamedTuple):
    """One audience's rows, as they were at a version of it."""

    version: int
    rows: bytes


@cache
def _layout(dimensions: int) -> np.dtype[np.void]:
    """A byte a dimension moves a cosine by about 0.001, and ranking takes the true vectors."""
    return np.dtype(
        [("digest", "S24"), ("source", "i8"), ("scale", "f4"), ("vector", "i1", dimensions)]
    )


class ExactSearch:
    """Fetching the vectors costs far more than comparing them, so the latest used are kept."""

    def __init__(self, db: Queries, embedder: str) -> None:
        self._db = db
        self._embedder = embedder
        self._blocks: dict[int, _Block] = {}
        self._collection: str | None = None
        self._loading = asyncio.Lock()

    async def closest(
        self, vector: Vectors, reach: Reach, versions: Mapping[int, int], count: int
    ) -> list[Hit]:
        """Among the audiences that `versions` names."""
        if not versions or not reach.dimensions:
            return []
        if reach.collection != self._collection:
            # Every text may have been embedded again.
            self._blocks, self._collection = {}, reach.collection
        blocks = self._remembered(versions)
        if len(blocks) < len(versions):
            async with self._loading:
                blocks |= self._remembered(versions)
                missing = {id: version for id, version in versions.items() if id not in blocks}
                blocks |= await self._load(missing, reach.dimensions) if missing else {}
        return await asyncio.to_thread(_closest, vector, [*blocks.values()], reach.withheld, count)

    def _remembered(self, versions: Mapping[int, int]) -> dict[int, bytes]:
        found = {}
        for id, version in versions.items():
            if (block := self._blocks.pop(id, None)) and block.version >= version:
                # Back in at the end, which is the last to be forgotten.
                self._blocks[id], found[id] = block, block.rows
        return found

    async def _load(self, versions: Mapping[int, int], dimensions: int) -> dict[int, bytes]:
        async with self._db.session() as session:
            cursor = await session.connection.execute(
                f"""SELECT d.audience_id, d.source_id, p.digest,
                           (SELECT {WHOLE_VECTOR} FROM knowledge_vectors v
                            WHERE v.digest = p.digest AND embedder = %s) AS vector
                    FROM knowledge_documents d JOIN knowledge_passages p ON p.document_id = d.id
                    WHERE d.audience_id = ANY(%s::int[])""",
                [self._embedder, [*versions]],
                binary=True,
                prepare=False,
            )
            rows = await cursor.fetchall()
        blocks = await asyncio.to_thread(_packed, rows, dimensions)
        unfinished = {row["audience_id"] for row in rows if not row["vector"]}
        for id in blocks.keys() - unfinished:
            self._blocks[id] = _Block(versions[id], blocks[id])
        excess = sum(len(block.rows) for block in self._blocks.values()) - _REMEMBERED_BYTES
        for id in [*self._blocks] if excess > 0 else ():
            if excess > 0:
                excess -= len(self._blocks.pop(id).rows)
        return blocks


def _packed(rows: Sequence[dict[str, Any]], dimensions: int) -> dict[int, bytes]:
    by_audience = defaultdict(list)
    for row in rows:
        if row["vector"]:
            by_audience[row["audience_id"]].append(row)
    blocks = {}
    for id, own in by_audience.items():
        halves = np.frombuffer(b"".join(row["vector"] for row in own), "<f2")
        vectors = halves.reshape(len(own), dimensions).astype(np.float32)
        block = np.empty(len(own), _layout(dimensions))
        block["digest"] = [row["digest"] for row in own]
        block["source"] = [row["source_id"] for row in own]
        block["scale"] = np.abs(vectors).max(axis=1) / 127 + 1e-12
        vectors /= block["scale"][:, None]
        block["vector"] = vectors.round(out=vectors)
        blocks[id] = block.tobytes()
    return blocks


def _closest(
    vector: Vectors, blocks: Sequence[bytes], withheld: Sequence[int], count: int
) -> list[Hit]:
    rows = np.frombuffer(b"".join(blocks), _layout(len(vector)))
    if withheld:
        rows = rows[~np.isin(rows["source"], withheld)]
    cosines = np.einsum("ij,j->i", rows["vector"], vector) * rows["scale"]
    return [(float(cosines[i]), rows["digest"][i].decode()) for i in np.argsort(-cosines)[:count]]
