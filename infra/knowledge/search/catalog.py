"""One version of the index, as a process holds it: BM25, and who may see which passage."""

import asyncio
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from infra.knowledge.embedding.embedders import Embedder
from infra.knowledge.embedding.encoding import Vectors, Views
from infra.knowledge.indexing.passages import whole_view
from infra.knowledge.indexing.vector_index import CollectionLost, PassageKey, VectorIndex
from infra.knowledge.search.keywords import Keywords, Mask
from infra.knowledge.search.ranking import Candidate
from infra.knowledge.types import Passage, Scope
from infra.postgres.database import Queries
from infra.text import language_of

_VECTORS_PER_CANDIDATE = 5
_KEYWORD_SHARE = {"en": 1, "ko": 3}
_WIDEST = 20_000


class Stale(Exception):
    """The index has moved on since this catalog was loaded."""


@dataclass(frozen=True)
class _Listed:
    id: int
    source_id: int
    channels: list[str] | None
    digest: str
    title: str
    place: str
    text: str
    count: int | None
    bytes: int | None


class Catalog:
    def __init__(
        self, version: int, embedder: Embedder, index: VectorIndex, rows: list[_Listed]
    ) -> None:
        self.version = version
        self.embedder = embedder
        self.index = index
        self.vector_counts = {PassageKey(r.source_id, r.digest): r.count or 0 for r in rows}
        self.dimensions = {r.bytes // r.count // 2 for r in rows if r.bytes and r.count}
        self._ids = np.array([row.id for row in rows], np.int64)
        self._sources = np.array([row.source_id for row in rows], np.int64)
        self._counts = np.array([row.count or 0 for row in rows], np.int64)
        self._text_hashes = [hash(row.text) for row in rows]
        self._copies = len(rows) / max(len(set(self._text_hashes)), 1)
        self._positions = {PassageKey(r.source_id, r.digest): i for i, r in enumerate(rows)}
        self._restricted = {r.source_id: r.channels for r in rows if r.channels is not None}
        self.keywords = Keywords([whole_view(row.title, row.place, row.text) for row in rows])

    @classmethod
    async def load(
        cls, db: Queries, version: int, embedder: Embedder, index: VectorIndex
    ) -> "Catalog":
        """Read `version` first: passages that are newer than it only cause another load."""
        rows = await db.all(
            _Listed,
            """SELECT DISTINCT ON (d.source_id, p.digest)
                      p.id, d.source_id, s.channels, p.digest, d.title, p.place, p.text,
                      cardinality(v.token_counts) AS count, length(v.vectors) AS bytes
               FROM knowledge_passages p
               JOIN knowledge_documents d ON d.id = p.document_id AND d.live
               JOIN knowledge_sources s ON s.id = d.source_id
               LEFT JOIN knowledge_vectors v ON v.digest = p.digest AND v.embedder = %s
               ORDER BY d.source_id, p.digest, d.name""",
            [embedder.name],
        )
        return await asyncio.to_thread(cls, version, embedder, index, rows)

    def __len__(self) -> int:
        return len(self._ids)

    def visible(self, scope: Scope) -> Mask:
        hidden = [id for id, channels in self._restricted.items() if scope.channel not in channels]
        return ~np.isin(self._sources, hidden)

    async def candidates(
        self, db: Queries, text: str, vector: Vectors, visible: Mask, count: int
    ) -> list[Candidate]:
        """At least `count` of the visible passages from each index, if it has so many."""
        language = language_of(text)
        matches = self.keywords.scores(text, visible)
        chosen = _best(matches, count * _KEYWORD_SHARE[language])
        if language in self.embedder.languages:
            chosen += await self._nearest(vector, count, visible)
        scores = {int(self._ids[position]): float(matches[position]) for position in chosen}
        return await self._fetch(db, scores)

    async def _nearest(self, vector: Vectors, wanted: int, visible: Mask) -> list[int]:
        hidden = np.unique(self._sources[~visible]).tolist()
        held = int(self._counts[visible].sum())
        # Where texts come in many copies, one wide request is quicker than several growing ones.
        count = min(round(wanted * _VECTORS_PER_CANDIDATE * max(self._copies / 2, 1)), _WIDEST)
        while True:
            keys = await self.index.nearest(vector, count, hidden)
            found = [self._positions[key] for key in keys if key in self._positions]
            different: dict[int, int] = {}
            for position in filter(visible.__getitem__, found):
                # Of passages with the same text, the nearest stands for all.
                different.setdefault(self._text_hashes[position], position)
            exhausted = len(keys) < count
            if exhausted and 2 * len(found) < held:
                raise CollectionLost("Chroma has lost part of the index. Try again.")
            if len(different) >= wanted or exhausted or count >= _WIDEST:
                return list(different.values())[: wanted * _VECTORS_PER_CANDIDATE]
            # Copies, or vectors of another version, have taken the places.
            count *= 4

    async def _fetch(self, db: Queries, keyword_scores: dict[int, float]) -> list[Candidate]:
        """One round trip gets the passages and proves that this version is still current."""
        async with db.session() as session:
            cursor = await session.connection.execute(
                """SELECT i.version, p.id, d.name, d.title, p.place, p.link, p.text, d.date,
                          p.document_id, p.position, v.vectors, v.token_counts, v.token_signs
                   FROM knowledge_index i
                   LEFT JOIN (knowledge_passages p
                              JOIN knowledge_documents d ON d.id = p.document_id
                              JOIN knowledge_vectors v ON v.digest = p.digest AND v.embedder = %s)
                       ON p.id = ANY(%b::bigint[])
                   ORDER BY p.id""",
                [self.embedder.name, list(keyword_scores)],
                binary=True,
            )
            rows = await cursor.fetchall()
        found = [row for row in rows if row["id"]]
        if rows[0]["version"] != self.version or len(found) < len(keyword_scores):
            raise Stale
        return [
            Candidate(
                Passage(
                    id=str(row["id"]),
                    source=row["name"],
                    title=row["title"],
                    place=row["place"],
                    link=row["link"],
                    text=row["text"],
                    score=0,
                    position=row["position"],
                    document_id=row["document_id"],
                    date=row["date"],
                ),
                Views(row["vectors"], row["token_counts"], row["token_signs"]),
                keyword_scores[row["id"]],
            )
            for row in found
        ]


def _best(scores: NDArray[np.float32], count: int) -> list[int]:
    matching = np.flatnonzero(scores)
    if len(matching) > count:
        matching = matching[np.argpartition(-scores[matching], count)[:count]]
    return [int(position) for position in matching]
