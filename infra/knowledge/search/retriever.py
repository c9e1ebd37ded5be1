"""One search, from the question to its findings. It only reads, and uses what there is."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from infra.knowledge.embedding.embedders import Embedder
from infra.knowledge.embedding.encoding import Encoding, Views
from infra.knowledge.indexing.derived.keyword_index import KeywordIndex
from infra.knowledge.indexing.derived.vector_index import VectorIndex
from infra.knowledge.indexing.passages import whole_view
from infra.knowledge.indexing.stored_vectors import Content, encode_passages, require_length
from infra.knowledge.search.candidates import RECENT, Fetched, Reach, fetch
from infra.knowledge.search.nearest import NearestSearch
from infra.knowledge.search.scoring.keywords import Keywords, Vocabulary
from infra.knowledge.search.scoring.query import Query
from infra.knowledge.search.scoring.ranking import Candidate, findings_of
from infra.knowledge.types import Findings
from infra.postgres.database import Queries
from infra.text import language_of
from infra.text.terms import terms_of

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
        self._nearest = NearestSearch(db, embedder.name, vectors, on_loss)

    async def search(self, text: str, reach: Reach, limit: int) -> Findings:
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
                asyncio.to_thread(vocabulary.best, {*terms_of(text)}, by_words),
                self._nearest.find(encoding.vector, reach, by_meaning),
            )
            proposed = matching + nearest.digests
            position = min(vocabulary.position, reach.position)
            fetched = await fetch(self._db, reach.scope, self.embedder.name, proposed, position)
            findings = await self._judge(text, encoding, vocabulary, fetched, limit)
            # Otherwise copies, or texts that have just gone, have crowded out the rest.
            is_exhausted = len(matching) < by_words and len(nearest.digests) < max(by_meaning, 1)
            if len(findings.passages) == limit or is_exhausted:
                break
        lacks_keywords = not vocabulary.position and reach.passages > RECENT
        return findings.model_copy(update={"is_partial": nearest.is_partial or lacks_keywords})

    def _respelled(self, text: str, reach: Reach) -> tuple[Vocabulary, str]:
        vocabulary = Vocabulary(self._keywords.snapshot(), reach.audiences, reach.withheld)
        return vocabulary, vocabulary.respell(text, self.embedder.is_word)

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
