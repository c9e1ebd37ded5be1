"""The team's documents as the graphs read them: from a question to the evidence in a prompt."""

import asyncio
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest

from graphs.state.evidence import Evidence
from infra import limits
from infra.knowledge.corrections import standings
from infra.knowledge.search.reading import BYTES_PER_TOKEN, Documents, Extent
from infra.knowledge.types import Findings, Passage, Scope, Searcher
from infra.text import shorten
from infra.text.terms import keywords, share_found

# Enough for any question; the rest of a very long message is content, not topic.
RETRIEVAL_LENGTH = 2_000
# A search asks for about as many passages as could fill the budget by themselves.
TOKENS_PER_HIT = 300
FEWEST_HITS, MOST_HITS = 4, 40
# A hit is read only with this share of the best one's score. So a clear best hit brings few.
CLOSE_TO_BEST = 0.62

_PARTS: dict[Extent, str] = {
    "document": "",
    "section": "one section",
    "fragment": "only a piece of this section",
}


@dataclass(frozen=True)
class Library:
    searcher: Searcher
    documents: Documents
    tokens: int = limits.CONTEXT_TOKENS

    async def search(
        self, query: str, scope: Scope, limit: int = 4, besides: Sequence[Passage] = ()
    ) -> Findings:
        return await self.searcher.search(query, scope, limit, besides)

    async def search_each(self, queries: Sequence[str], scope: Scope) -> Findings:
        """Each query's best passage, then each one's second best, and so on."""
        limit = min(max(self.tokens // TOKENS_PER_HIT, FEWEST_HITS), MOST_HITS)
        findings = await asyncio.gather(
            *(self.search(shorten(query, RETRIEVAL_LENGTH), scope, limit) for query in queries)
        )
        in_turn = chain.from_iterable(
            zip_longest(*(_contenders(each.passages) for each in findings))
        )
        passages = {passage.id: passage for passage in in_turn if passage}
        return Findings(
            passages=[*passages.values()], answerable=any(each.answerable for each in findings)
        )

    async def read(
        self,
        hits: Sequence[Passage],
        scope: Scope,
        tokens: int,
        *,
        keep: Sequence[int] = (),
        read_on: Sequence[int] = (),
    ) -> list[Evidence]:
        """Widen the hits to whole sections or documents, within `tokens`, and add any corrections.

        The passages in `keep` are served first, and then the rest of `read_on`'s documents.
        """
        ids = [int(hit.id) for hit in hits]
        excerpts = await self.documents.around(ids, scope, tokens, keep=keep, read_on=read_on)
        found = [Evidence.from_passage(*e.passages, part=_PARTS[e.extent]) for e in excerpts]
        read = await standings(self.documents.db, passages_in(found))
        return [*found, *(Evidence.from_correction(p) for p in read.values() if p.correction)]

    async def pinpoint(self, source: Evidence, text: str) -> int | None:
        """The passage of that source that the text is about. None if it has none any more."""
        words, held = keywords(text), await standings(self.documents.db, passages_in([source]))
        return max(held, key=lambda id: share_found(words, held[id].text), default=None)

    async def first_look(
        self, queries: Sequence[str], scope: Scope, *, taken: int = 0, keep: Sequence[int] = ()
    ) -> list[Evidence]:
        """What a model reads of the documents before it asks for any. Other sources have `taken`
        so many tokens."""
        found, saved = await asyncio.gather(
            self.search_each(queries, scope), self.documents.saved_for(queries[0], scope)
        )
        return await self.read([*saved, *found.passages], scope, self.tokens - taken, keep=keep)


def _contenders(hits: list[Passage]) -> list[Passage]:
    close = (hit for hit in hits[FEWEST_HITS:] if hit.score >= hits[0].score * CLOSE_TO_BEST)
    return [*hits[:FEWEST_HITS], *close]


def first_queries(message: str, earlier_question: str = "") -> list[str]:
    """No model has read the message yet, so a follow-up is tried alone and in context."""
    return [message, f"{earlier_question} {message}"] if earlier_question else [message]


def passages_in(evidence: Iterable[Evidence]) -> list[int]:
    return [id for item in evidence for id in item.passage_ids or ()]


def tokens_of(item: Evidence) -> int:
    return len(f"{item.title}{item.name}{item.place}{item.text}".encode()) // BYTES_PER_TOKEN


def within(tokens: int, evidence: Iterable[Evidence]) -> list[Evidence]:
    """As many as fit, the earlier served first."""
    fitting = []
    for item in evidence:
        if (cost := tokens_of(item)) <= tokens:
            tokens -= cost
            fitting.append(item)
    return fitting
