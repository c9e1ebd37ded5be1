"""A question, weighed against the passages that its asker may see."""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from infra.knowledge.embedding.encoding import Encoding, Vectors, is_content, unit
from infra.knowledge.search.scoring.keywords import Keywords, Mask, rarity
from infra.knowledge.search.scoring.korean import topic_terms
from infra.text import Language, language_of
from infra.text.terms import term_of, terms_of, words_of

_FILLER_RARITY = 0.15
_SHORTEST_CODE = 3


@dataclass(frozen=True)
class Tokens:
    words: list[str]
    directions: Vectors
    lengths: Vectors
    """A sentence model gives long vectors to the tokens that matter to the meaning."""
    rarities: Vectors
    """Of each token's word among the passages."""


@dataclass(frozen=True)
class Query:
    vector: Vectors
    tokens: Tokens
    terms: dict[str, float]
    """Every search term, with its rarity."""
    topics: dict[str, float]
    """The terms of the words that name something. Each word weighs as much as it is rare."""
    codes: dict[str, float]
    """Words with digits, which a model can hardly tell apart, with their rarity."""
    language: Language
    passages: int
    """How many were searched."""

    @classmethod
    def of(cls, text: str, encoding: Encoding, keywords: Keywords, visible: Mask) -> Self:
        passages = keywords.size(visible)
        frequency = cache(lambda term: keywords.frequency(term, visible))

        def rarity_of(term: str) -> float:
            return rarity(frequency(term), passages)

        rarities = [
            rarity_of(term_of(word) or "") if is_content(word) else _FILLER_RARITY
            for word in encoding.words
        ]
        tokens = Tokens(
            encoding.words,
            unit(encoding.token_vectors),
            np.linalg.norm(encoding.token_vectors, axis=1),
            np.array(rarities, np.float32),
        )
        topics = topic_terms(text, lambda term: frequency(term) > 0)
        topics += [[term] for word in words_of(text) if (term := term_of(word))]
        codes = [w for w in words_of(text) if len(w) >= _SHORTEST_CODE and not w.isalpha()]
        return cls(
            encoding.vector,
            tokens,
            {term: rarity_of(term) for term in terms_of(text)},
            {term: rarity_of(term) / len(topic) for topic in topics for term in topic},
            {code: rarity_of(term_of(code) or code) for code in codes},
            language_of(text),
            passages,
        )
