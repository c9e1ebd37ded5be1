"""The team's documents as the graphs read them: from a question to the evidence in a prompt."""

import asyncio
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest
from typing import Self

from graphs.citations import Evidence
from infra import limits
from infra.knowledge.search.reading import BYTES_PER_TOKEN, Documents, Extent
from infra.knowledge.types import Findings, Passage, Scope, Searcher
from infra.text import Language, shorten

# Enough for any question; the rest of a very long message is material, not topic.
RETRIEVAL_LENGTH = 2_000
# A search asks for about as many passages as could fill the budget by themselves.
TOKENS_PER_HIT = 300
MOST_HITS = 40
DEFAULT_LENGTH = limits.CONTEXT_TOKENS * BYTES_PER_TOKEN

_PARTS: dict[Extent, str] = {
    "document": "",
    "section": "one section of a longer document",
    "fragment": "only a piece of this section",
}


@dataclass(frozen=True)
class Library:
    searcher: Searcher
    documents: Documents | None = None
    """Without it, the evidence is the search's own passages."""
    tokens: int = limits.CONTEXT_TOKENS

    @classmethod
    def of(cls, searcher: Searcher, tokens: int = limits.CONTEXT_TOKENS) -> Self:
        return searcher if isinstance(searcher, cls) else cls(searcher, tokens=tokens)

    async def search(self, query: str, scope: Scope, limit: int = 4) -> Findings:
        return await self.searcher.search(query, scope, limit)

    async def gather(
        self,
        queries: Sequence[str],
        scope: Scope,
        *,
        beside: Sequence[Evidence] = (),
        read_on: Sequence[Evidence] = (),
    ) -> list[Evidence]:
        """`beside`, and then what the documents hold on the queries, all within the budget."""
        found = await self.search_each(queries, scope)
        return await self.read(found.passages, scope, beside=beside, read_on=read_on)

    async def search_each(self, queries: Sequence[str], scope: Scope) -> Findings:
        """Each query's best passage, then each one's second best, and so on."""
        limit = min(max(self.tokens // TOKENS_PER_HIT, 4), MOST_HITS)
        findings = await asyncio.gather(
            *(self.search(shorten(query, RETRIEVAL_LENGTH), scope, limit) for query in queries)
        )
        in_turn = chain.from_iterable(zip_longest(*(found.passages for found in findings)))
        passages = {passage.id: passage for passage in in_turn if passage}
        return Findings(
            passages=[*passages.values()], answerable=any(each.answerable for each in findings)
        )

    async def read(
        self,
        hits: Sequence[Passage],
        scope: Scope,
        *,
        beside: Sequence[Evidence] = (),
        read_on: Sequence[Evidence] = (),
    ) -> list[Evidence]:
        """Widen the hits to whole sections or documents, and `read_on` to the rest of theirs."""
        if not self.documents or any(hit.document_id is None for hit in hits):
            passages = (Evidence.from_passage(hit, part=_PARTS["fragment"]) for hit in hits)
            return within(self.tokens, dict.fromkeys([*beside, *passages]))
        others = within(self.tokens, (item for item in beside if not item.passage_ids))
        excerpts = await self.documents.around(
            [int(hit.id) for hit in hits],
            scope,
            self.tokens - sum(map(tokens_of, others)),
            keep=[id for item in beside for id in item.passage_ids or ()],
            read_on=[id for item in read_on for id in (item.passage_ids or ())[-1:]],
        )
        return [
            *others,
            *(Evidence.from_passage(*each.passages, part=_PARTS[each.extent]) for each in excerpts),
        ]

    async def languages(self, scope: Scope) -> set[Language]:
        return await self.documents.languages(scope) if self.documents else set()


def first_queries(message: str, earlier_question: str = "") -> list[str]:
    """A first look cannot wait for the router, so it tries both readings of a message."""
    return [message, f"{earlier_question} {message}"] if earlier_question else [message]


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
