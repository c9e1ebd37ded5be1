"""Adds the glossary's words to a question before it is searched for."""

import asyncio
from collections.abc import Sequence
from itertools import islice

from infra.glossary.glossary import Glossary
from infra.glossary.lexicon import Lexicon, Mention
from infra.glossary.similarity import Similarity, is_settled
from infra.glossary.spelling import key_of
from infra.knowledge.types import Findings, Passage, Scope, Searcher
from infra.text import clean

# Searches in between cost no query.
FOLLOW_SECONDS = 2.0
# The second stage is the slow one, and a longer text is a paste, not typing.
_TYPED_LENGTH = 1_000
_PHRASES_EMBEDDED = 6


class WideningSearcher:
    def __init__(self, searcher: Searcher, glossary: Glossary) -> None:
        self._searcher = searcher
        self._glossary = glossary

    async def search(
        self, query: str, scope: Scope, limit: int = 4, besides: Sequence[Passage] = ()
    ) -> Findings:
        lexicon = await self._glossary.lexicon(max_age=FOLLOW_SECONDS)
        if lexicon.entries:
            query = await widen(clean(query), lexicon, self._glossary.similarity)
        return await self._searcher.search(query, scope, limit, besides)


async def widen(question: str, lexicon: Lexicon, similarity: Similarity) -> str:
    """Put the standard term after each other name for it. The documents may use either."""
    if len(question) > _TYPED_LENGTH:
        mentions = await asyncio.to_thread(lexicon.mentions, question)
    else:
        mentions = await asyncio.to_thread(lexicon.mentions, question, similarity.may_be_slip)
        mentions += await _paraphrases(question, mentions, lexicon, similarity)
    present = {m.form.entry.term for m in mentions if key_of(m.text) == key_of(m.form.entry.term)}
    parts = []
    position = 0
    for mention in sorted(mentions, key=lambda mention: mention.end):
        if (term := mention.form.entry.term) not in present:
            present.add(term)
            parts += [question[position : mention.end], f" ({term})"]
            position = mention.end
    return "".join([*parts, question[position:]])


async def _paraphrases(
    question: str, taken: list[Mention], lexicon: Lexicon, similarity: Similarity
) -> list[Mention]:
    free = (
        (start, phrase, forms)
        for start, phrase, forms in lexicon.near_phrases(question)
        if not any(start < mention.end and mention.start < start + len(phrase) for mention in taken)
    )
    found = []
    for start, phrase, forms in islice(free, _PHRASES_EMBEDDED):
        closest = await similarity.closest_of(phrase, forms)
        if is_settled(closest) and (form := lexicon.exact(closest[0].term)):
            found.append(Mention(start, phrase, form))
    return found
