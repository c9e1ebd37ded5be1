"""BM25 over English stems and Hangul pairs."""

import re
import threading
import unicodedata
from collections.abc import Sequence

import numpy as np
import Stemmer
from numpy.typing import NDArray

_WORD = re.compile(r"([가-힣぀-ヿ一-鿿]+)|[^\W_가-힣぀-ヿ一-鿿]+")
_stemmer = threading.local()


def terms_of(text: str) -> list[str]:
    from bm25s.stopwords import STOPWORDS_EN_PLUS

    if not hasattr(_stemmer, "english"):
        _stemmer.english = Stemmer.Stemmer("english")
    terms = []
    for match in _WORD.finditer(unicodedata.normalize("NFKC", text).casefold()):
        word = match[0]
        if match[1]:
            terms += [word[i : i + 2] for i in range(max(len(word) - 1, 1))]
        elif word not in STOPWORDS_EN_PLUS:
            terms.append(_stemmer.english.stemWord(word))
    return terms


class Keywords:
    def __init__(self, texts: Sequence[str]) -> None:
        import bm25s

        self._size = len(texts)
        self._index = bm25s.BM25()
        corpus = [terms_of(text) or [""] for text in texts]
        self._index.index(corpus or [[""]], show_progress=False)

    def scores(self, query: str) -> NDArray[np.float32]:
        known = [term for term in set(terms_of(query)) if term in self._index.vocab_dict]
        if not known:
            return np.zeros(self._size, np.float32)
        scores: NDArray[np.float32] = self._index.get_scores(known)
        return scores
