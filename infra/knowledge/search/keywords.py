"""BM25 over one version's passages, and what their vocabulary says about a question."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import OSA
from rapidfuzz.process import extractOne

from infra.text.terms import term_of, terms_of, words_of

Mask = NDArray[np.bool_]

# A shorter word is one slip away from too many others.
_RESPELLABLE = re.compile(r"\b[A-Za-z][a-z]{4,29}\b")
_MOST_RESPELLED = 200
# In a handful of passages, every word that occurs at all would look common.
_UNSEEN_PASSAGES = 100


class Keywords:
    def __init__(self, texts: Sequence[str]) -> None:
        import bm25s

        self._bm25 = bm25s.BM25(k1=1.2)
        # bm25s refuses an empty corpus.
        self._bm25.index([terms_of(text) or [""] for text in texts or [""]], show_progress=False)
        self._by_initial: dict[str, list[str]] = defaultdict(list)
        for word, _ in Counter(word for text in texts for word in words_of(text)).most_common():
            self._by_initial[word[0]].append(word)

    def scores(self, query: str, visible: Mask) -> NDArray[np.float32]:
        known = sorted(term for term in set(terms_of(query)) if term in self._bm25.vocab_dict)
        if not known:
            return np.zeros(len(visible), np.float32)
        scores: NDArray[np.float32] = self._bm25.get_scores(known) * visible
        return scores

    def frequency(self, term: str, visible: Mask) -> int:
        """In how many of the visible passages the term stands."""
        column = self._bm25.vocab_dict.get(term)
        if column is None:
            return 0
        start, end = self._bm25.scores["indptr"][column : column + 2]
        return int(np.count_nonzero(visible[self._bm25.scores["indices"][start:end]]))

    def respell(self, query: str, visible: Mask, is_word: Callable[[str], bool]) -> str:
        """Replace what is no word, yet one slip away from a word of the documents."""

        def is_known(word: str) -> bool:
            term = term_of(word)
            return term is None or self.frequency(term, visible) > 0

        def replacement(match: re.Match[str]) -> str:
            word = match[0].lower()
            if is_known(word) or is_word(word):
                return match[0]
            words = self._by_initial.get(word[0], [])
            closest = extractOne(word, words, scorer=OSA.distance, score_cutoff=1)
            return closest[0] if closest and is_known(closest[0]) else match[0]

        return _RESPELLABLE.sub(replacement, query, _MOST_RESPELLED)


def rarity(frequency: int, passages: int) -> float:
    """BM25's inverse document frequency, scaled so that a term found nowhere has 1."""
    passages += _UNSEEN_PASSAGES
    return math.log((passages + 1) / (frequency + 0.5)) / math.log(2 * (passages + 1))
