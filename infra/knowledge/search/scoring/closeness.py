"""How close a few sentences come to a question, where the index cannot be asked."""

import asyncio
import re
from collections.abc import Sequence
from itertools import compress

import numpy as np

from infra.knowledge.embedding.embedders import Embedder
from infra.knowledge.embedding.encoding import Encoding, is_content, unit
from infra.text import language_of
from infra.text.terms import keywords, share_found, words_of

# About what the model gives a sentence that holds every word of the question.
_ALL_WORDS = 0.7
_FILLER_WEIGHT = 0.1
# A sentence model gives long vectors to the tokens that matter. This is a share of the longest.
_WEIGHTY = 0.9
_WORD = re.compile(r"\w+(?:[-.]\w+)*")
_REMEMBERED = 5_000


class Closeness:
    """Scores from 0 to 1: by meaning where a local model reads the language, else by words."""

    def __init__(self, embedder: Embedder | None = None) -> None:
        self._embedder = embedder
        self.crosses_languages = bool(embedder and len(embedder.languages) > 1)
        self._known: dict[int, float] = {}
        # The steps of one turn ask about the same sentences at once, and embed them only once.
        self._turn = asyncio.Lock()

    async def scores(self, question: str, texts: Sequence[str]) -> list[float]:
        texts = [_with_negations_apart(text, words_of(question)) for text in texts]
        language, words = language_of(question), keywords(question)
        by_words = [_ALL_WORDS * share_found(words, text) * bool(words) for text in texts]
        if not self._embedder or language not in self._embedder.languages:
            return by_words
        by_meaning = await self._by_meaning(self._embedder, question, texts)
        return by_meaning if language == "en" else [*map(max, by_words, by_meaning)]

    async def weighty_words(self, question: str) -> list[str]:
        """The words that carry a question, as it spells them. A model tells which matter most."""
        words = [word for word in dict.fromkeys(_WORD.findall(question)) if keywords(word)]
        if not (words and self._embedder and language_of(question) == "en"):
            return words
        [asked] = await self._embedder.encode([question])
        lengths = np.linalg.norm(asked.token_vectors, axis=1)
        heavy = {*compress(asked.words, lengths >= _WEIGHTY * lengths.max(initial=0))}
        return [word for word in words if not heavy or heavy.intersection(words_of(word))]

    async def _by_meaning(
        self, embedder: Embedder, question: str, texts: Sequence[str]
    ) -> list[float]:
        async with self._turn:
            if len(self._known) > _REMEMBERED:
                self._known.clear()
            if new := [text for text in texts if hash((question, text)) not in self._known]:
                asked, *encodings = await embedder.encode([question, *new])
                for text, encoding in zip(new, encodings, strict=True):
                    self._known[hash((question, text))] = _match(asked, encoding)
            return [self._known[hash((question, text))] for text in texts]


def _with_negations_apart(text: str, asked: list[str]) -> str:
    """Spell "unpaid" as "not paid", since it answers "Is it paid?" as well as "paid" does."""
    for word in filter(is_content, asked):
        text = text.replace(f"un{word}", f"not {word}").replace(f"non{word}", f"not {word}")
    return text


def _match(asked: Encoding, said: Encoding) -> float:
    """The mean of their cosine, and of how well each token asked is matched by one said."""
    whole = float(asked.vector @ said.vector)
    if not (asked.words and said.words):
        return whole
    shares = [1 if is_content(word) else _FILLER_WEIGHT for word in asked.words]
    weights = np.linalg.norm(asked.token_vectors, axis=1) ** 2 * shares
    matches = (unit(asked.token_vectors) @ unit(said.token_vectors).T).max(axis=1)
    return (whole + float(np.average(matches, weights=weights))) / 2
