"""One search, from the question to its findings. It only reads, and uses what there is."""

import asyncio
from collections.abc import Callable, Sequence

from infra.knowledge.embedding.embedders import Embedder
from infra.knowledge.indexing.derived.keyword_index import KeywordIndex
from infra.knowledge.indexing.derived.vector_index import VectorIndex
from infra.knowledge.indexing.stored_vectors import require_length
from infra.knowledge.search.candidates import RECENT, Reach, fetch
from infra.knowledge.search.nearest import NearestSearch
from infra.knowledge.search.scoring.judge import Judge
from infra.knowledge.search.scoring.keywords import Vocabulary
from infra.knowledge.types import Findings, Passage
from infra.postgres.database import Queries
from infra.text import language_of
from infra.text.terms import terms_of

_FEWEST_CANDIDATES = 6
_BREADTHS = (1, 4, 16)
_KEYWORD_SHARE = 3
# Chroma knows a passage as a whole only. One whose best window answers may lie further down.
_VECTOR_SHARE, _VECTORS_BESIDES = 3, 12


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
        self._judge = Judge(embedder)
        self._keywords = keywords
        self._nearest = NearestSearch(db, embedder.name, vectors, on_loss)

    async def search(
        self, text: str, reach: Reach, limit: int, besides: Sequence[Passage]
    ) -> Findings:
        vocabulary, text = await asyncio.to_thread(self._respelled, text, reach, besides)
        others = await self._judge.embedded(text, besides)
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
            embedded = [*((each.passage, each.views) for each in fetched), *others]
            findings = await self._judge.findings(text, encoding, vocabulary, embedded, limit)
            # Otherwise copies, or texts that have just gone, have crowded out the rest.
            is_exhausted = len(matching) < by_words and len(nearest.digests) < max(by_meaning, 1)
            if len(findings.passages) == limit or is_exhausted:
                break
        lacks_keywords = not vocabulary.position and reach.passages > RECENT
        return findings.model_copy(update={"is_partial": nearest.is_partial or lacks_keywords})

    def _respelled(
        self, text: str, reach: Reach, besides: Sequence[Passage]
    ) -> tuple[Vocabulary, str]:
        def is_word(word: str) -> bool:
            return self.embedder.is_word(word) or any(word in p.text.lower() for p in besides)

        vocabulary = Vocabulary(self._keywords.snapshot(), reach.audiences, reach.withheld)
        return vocabulary, vocabulary.respell(text, is_word)
