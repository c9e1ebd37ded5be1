"""One search, from the question to its findings. It only reads, and uses what there is."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from infra.knowledge.embedding.embedders import Embedder
from infra.knowledge.embedding.encoding import Encoding, Vectors, Views
from infra.knowledge.indexing.keyword_index import KeywordIndex
from infra.knowledge.indexing.passages import whole_view
from infra.knowledge.indexing.stored_vectors import Content, encode_passages, require_length
from infra.knowledge.indexing.vector_index import CollectionLost, VectorIndex
from infra.knowledge.search.candidates import Fetched, Reach, fetch
from infra.knowledge.search.scoring.keywords import Keywords, Vocabulary
from infra.knowledge.search.scoring.query import Query
from infra.knowledge.search.scoring.ranking import Candidate, findings_of
from infra.knowledge.types import Findings, Scope
from infra.postgres.database import Queries
from infra.text import language_of

_FEWEST_CANDIDATES = 6
_BREADTHS = (1, 4, 16)
_KEYWORD_SHARE = 3
# Chroma knows a passage as a whole only. One whose best window answers may lie further down.
_VECTOR_SHARE, _VECTORS_BESIDES = 3, 12
# Passages with no vectors yet, such as an answer that was just saved, that one search embeds.
_EMBEDDED_ON_THE_SPOT = 4


class Retriever:
    def __init__(
        self,
        db: Queries,
        embedder: Embedder,
        keywords: KeywordIndex,
        vectors: VectorIndex,
        on_loss: Callable[[], None],
    ) -> None:
        self.embedder = embedder
        self._db = db
        self._keywords = keywords
        self._vectors = vectors
        self._on_loss = on_loss

    async def search(self, text: str, scope: Scope, reach: Reach, limit: int) -> Findings:
        vocabulary, text = await asyncio.to_thread(self._respelled, text, reach)
        (encoding,) = await self.embedder.encode([text])
        require_length(self.embedder.name, reach.dimensions, len(encoding.vector))
        language = language_of(text)
        for breadth in _BREADTHS:
            count = max(limit, _FEWEST_CANDIDATES) * breadth
            by_words = count * _KEYWORD_SHARE
            by_meaning = count * _VECTOR_SHARE + _VECTORS_BESIDES
            by_meaning *= language in self.embedder.languages
            matching, nearest = await asyncio.gather(
                asyncio.to_thread(vocabulary.best, text, by_words),
                self._nearest(encoding.vector, reach, by_meaning),
            )
            # Where Chroma comes short, it has either little to give or lost some.
            position = min(vocabulary.position, reach.position) * (len(nearest) == by_meaning)
            proposed = matching + nearest
            fetched = await fetch(self._db, scope, reach, self.embedder.name, proposed, position)
            findings = await self._judge(text, encoding, vocabulary, fetched, limit)
            # Otherwise copies, or texts that have just gone, have crowded out the rest.
            is_exhausted = len(matching) < by_words and len(nearest) < max(by_meaning, 1)
            if len(findings.passages) == limit or is_exhausted:
                break
        return findings

    def _respelled(self, text: str, reach: Reach) -> tuple[Vocabulary, str]:
        vocabulary = Vocabulary(self._keywords.snapshot(), reach.audiences)
        return vocabulary, vocabulary.respell(text, self.embedder.is_word)

    async def _nearest(self, vector: Vectors, reach: Reach, count: int) -> list[str]:
        async def within(audience: int | None) -> list[tuple[float, str]]:
            try:
                return await self._vectors.closest(vector, audience, count)
            except CollectionLost:
                if reach.filled:
                    self._on_loss()
                return []

        if not count:
            return []
        collections = [*reach.audiences] if reach.filled else [*reach.audiences, None]
        found = await asyncio.gather(*map(within, collections))
        return [digest for _, digest in sorted(hit for hits in found for hit in hits)[:count]]

    async def _judge(
        self,
        text: str,
        encoding: Encoding,
        vocabulary: Vocabulary,
        fetched: Sequence[Fetched],
        limit: int,
    ) -> Findings:
        passages = [each.passage for each in fetched]
        everything = np.ones(len(fetched), bool)
        understood = language_of(text) in self.embedder.languages
        blank = Views.of([Encoding(np.zeros_like(encoding.vector))])

        def weigh() -> tuple[Query, list[Candidate]]:
            keywords = Keywords(
                [whole_view(p.title, p.place, p.text) for p in passages], vocabulary
            )
            scores = keywords.scores(text, everything).tolist()
            return Query.of(text, encoding, keywords, everything), [
                Candidate(each.passage, each.views or blank, score)
                for each, score in zip(fetched, scores, strict=True)
                if understood or score
            ]

        query, candidates = await asyncio.to_thread(weigh)
        if understood and any(candidate.views is blank for candidate in candidates):
            candidates.sort(key=lambda each: (each.views is not blank, -each.keyword_score))
            new = [c.passage for c in candidates[:_EMBEDDED_ON_THE_SPOT] if c.views is blank]
            contents = [Content(each.title, each.place, each.text) for each in new]
            for i, views in enumerate(await encode_passages(self.embedder, contents)):
                require_length(self.embedder.name, blank.dimensions, views.dimensions)
                candidates[i] = replace(candidates[i], views=views)
        return await asyncio.to_thread(findings_of, query, candidates, self.embedder, limit)
