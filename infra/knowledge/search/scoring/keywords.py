"""BM25, and what the documents' vocabulary says about a question."""

import math
import re
from collections.abc import Callable, Sequence
from string import ascii_lowercase

import numpy as np
from numpy.typing import NDArray

from infra.knowledge.indexing.derived.keyword_snapshot import Visible, idf
from infra.text.terms import term_counts, term_of, terms_of

Mask = NDArray[np.bool_]

_K1, _B = 1.2, 0.75
# A shorter word is one slip away from too many others.
_RESPELLABLE = re.compile(r"\b[A-Za-z][a-z]{4,29}\b")
_MOST_RESPELLED = 200
# In a handful of passages, every word that occurs at all would look common.
_UNSEEN_PASSAGES = 100


class Vocabulary(Visible):
    """What the keyword index says about a question. Every call blocks."""

    def frequency(self, term: str) -> int:
        return self.frequencies("terms", [term])[term]

    def respell(self, query: str, is_word: Callable[[str], bool]) -> str:
        # All at once, which is cheaper than each when it is asked for.
        self.frequencies("terms", {*terms_of(query)})
        return respell(
            query, self.frequency, lambda word: self.frequencies("words", [word])[word], is_word
        )


class Keywords:
    """BM25 over some texts. If they are a search's candidates, the index weighs the terms.

    Scoring here, and not in the index, treats alike the passages that it has yet to take in.
    """

    def __init__(self, texts: Sequence[str], index: Vocabulary | None = None) -> None:
        self._index = index
        self._counts = [term_counts(text) for text in texts]
        lengths = np.array([counts.total() for counts in self._counts], np.float32)
        self._damping = _K1 * (1 - _B + _B * lengths * len(lengths) / max(lengths.sum(), 1))

    def scores(self, query: str, visible: Mask) -> NDArray[np.float32]:
        scores = np.zeros(len(visible), np.float32)
        for term in sorted(set(terms_of(query))):
            if (counts := self._counts_of(term) * visible).any():
                weight = idf(self.frequency(term, visible), self.size(visible))
                scores += weight * counts / (counts + self._damping)
        return scores

    def size(self, visible: Mask) -> int:
        """How many passages are searched."""
        return max(int(np.count_nonzero(visible)), self._index.passages if self._index else 0)

    def frequency(self, term: str, visible: Mask) -> int:
        """In how many of them the term stands."""
        here = int(np.count_nonzero(self._counts_of(term) * visible))
        return max(here, self._index.frequency(term) if self._index else 0)

    def _counts_of(self, term: str) -> NDArray[np.float32]:
        return np.array([counts.get(term, 0) for counts in self._counts], np.float32)


def respell(
    query: str,
    term_frequency: Callable[[str], int],
    word_frequency: Callable[[str], int],
    is_word: Callable[[str], bool],
) -> str:
    """Replace what is no word, yet one slip away from a word of the documents."""

    def is_known(word: str) -> bool:
        term = term_of(word)
        return term is None or term_frequency(term) > 0

    def replacement(match: re.Match[str]) -> str:
        word = match[0].lower()
        if is_known(word) or is_word(word):
            return match[0]
        frequency, closest = max((word_frequency(slip), slip) for slip in _slips(word))
        return closest if frequency and is_known(closest) else match[0]

    return _RESPELLABLE.sub(replacement, query, _MOST_RESPELLED)


def _slips(word: str) -> set[str]:
    """With a letter after the first dropped, swapped, replaced or added."""
    slips = set()
    for cut in range(1, len(word) + 1):
        start, rest = word[:cut], word[cut:]
        slips |= {start + rest[1:], start + rest[1:2] + rest[:1] + rest[2:]}
        slips |= {start + letter + end for letter in ascii_lowercase for end in (rest, rest[1:])}
    return slips


def rarity(frequency: int, passages: int) -> float:
    """BM25's inverse document frequency, scaled so that a term found nowhere has 1."""
    passages += _UNSEEN_PASSAGES
    return math.log((passages + 1) / (frequency + 0.5)) / math.log(2 * (passages + 1))
