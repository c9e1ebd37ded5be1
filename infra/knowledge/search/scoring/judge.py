"""One ranking for the index's candidates and for texts that are in no index."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from async_lru import alru_cache

from infra.knowledge.embedding.embedders import Embedder
from infra.knowledge.embedding.encoding import Encoding, Views
from infra.knowledge.indexing.passages import whole_view
from infra.knowledge.indexing.stored_vectors import Content, encode_passages, require_length
from infra.knowledge.search.scoring.keywords import Keywords, Vocabulary
from infra.knowledge.search.scoring.query import Query
from infra.knowledge.search.scoring.ranking import Candidate, findings_of
from infra.knowledge.types import Findings, Passage
from infra.text import language_of

# Passages with no vectors yet, such as an answer that was just saved, that one search embeds.
_EMBEDDED_ON_THE_SPOT = 4
# Of a long file or thread, only those that share most words with the question are embedded.
_MOST_BESIDES = 24
_REMEMBERED, _REMEMBERED_SECONDS = 500, 600

Embedded = tuple[Passage, Views | None]


class Judge:
    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        # The searches of a turn, and the turns of a thread, bring the same texts.
        self._views = alru_cache(_REMEMBERED, ttl=_REMEMBERED_SECONDS)(self._embed)

    async def among(self, text: str, passages: Sequence[Passage], limit: int) -> Findings:
        """A search of these passages alone."""
        (encoding,) = await self._embedder.encode([text])
        return await self.findings(text, encoding, None, await self.embedded(text, passages), limit)

    async def embedded(self, text: str, passages: Sequence[Passage]) -> list[Embedded]:
        def likeliest() -> list[Passage]:
            scores = _keywords(passages, None).scores(text, np.ones(len(passages), bool))
            return [passages[i] for i in np.argsort(-scores, kind="stable")[:_MOST_BESIDES]]

        if len(passages) > _MOST_BESIDES:
            passages = await asyncio.to_thread(likeliest)
        views = await asyncio.gather(*(self._views(_content(each)) for each in passages))
        return [*zip(passages, views, strict=True)]

    async def findings(
        self,
        text: str,
        encoding: Encoding,
        vocabulary: Vocabulary | None,
        embedded: Sequence[Embedded],
        limit: int,
    ) -> Findings:
        everything = np.ones(len(embedded), bool)
        understood = language_of(text) in self._embedder.languages
        blank = Views.of([Encoding(np.zeros_like(encoding.vector))])

        def weigh() -> tuple[Query, list[Candidate]]:
            keywords = _keywords([passage for passage, _ in embedded], vocabulary)
            scores = keywords.scores(text, everything).tolist()
            return Query.of(text, encoding, keywords, everything), [
                Candidate(passage, views or blank, score)
                for (passage, views), score in zip(embedded, scores, strict=True)
                if understood or score
            ]

        if not understood or all(views for _, views in embedded):
            return await asyncio.to_thread(lambda: findings_of(*weigh(), self._embedder, limit))
        query, candidates = await asyncio.to_thread(weigh)
        candidates.sort(key=lambda each: (each.views is not blank, -each.keyword_score))
        new = [c.passage for c in candidates[:_EMBEDDED_ON_THE_SPOT] if c.views is blank]
        for i, views in enumerate(await encode_passages(self._embedder, [*map(_content, new)])):
            require_length(self._embedder.name, blank.dimensions, views.dimensions)
            candidates[i] = replace(candidates[i], views=views)
        return await asyncio.to_thread(findings_of, query, candidates, self._embedder, limit)

    async def _embed(self, content: Content) -> Views:
        return (await encode_passages(self._embedder, [content]))[0]


def _keywords(passages: Sequence[Passage], vocabulary: Vocabulary | None) -> Keywords:
    return Keywords([whole_view(*_content(each)) for each in passages], vocabulary)


def _content(passage: Passage) -> Content:
    return Content(passage.title, passage.place, passage.text)
