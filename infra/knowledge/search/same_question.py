"""Whether a saved answer is about the question that was asked.

"No." says nothing by itself, and to an embedder "Are dogs allowed?" is much like "Are children
allowed?". So two questions differ when each names something that the other does not.
"""

import heapq
from collections.abc import Iterable

import numpy as np

from infra.knowledge.embedding.embedders import Embedder
from infra.knowledge.embedding.encoding import Encoding, is_content, unit
from infra.knowledge.types import Passage
from infra.text import language_of
from infra.text.terms import keywords, share_found, term_of, words_of

# Below this likeness to every word of the other question, a word has no counterpart there.
_COUNTERPART = 0.4
_MOST_WORDS = 3 / 4
_SAME_MEANING = 0.8
_COMPARED = 5


async def is_served(embedder: Embedder, asked: str, encoding: Encoding, saved: Passage) -> bool:
    """Whether that passage of a saved answer may stand for the question, which `encoding` is of."""
    # Only a local model tells its words. With any other, a language model reads the question.
    if not encoding.words or share_found(keywords(asked), saved.text) == 1:
        return True
    if not _is_read(embedder, asked, saved.place):
        return _shares_words(asked, saved.place)
    [other] = await embedder.encode([saved.place])
    return not _differ(asked, encoding, saved.place, other)


async def same_question(embedder: Embedder, asked: str, others: Iterable[str]) -> set[str]:
    """Those of `others` that ask just what `asked` does."""
    words = keywords(asked)
    closest = heapq.nlargest(_COMPARED, {*others}, key=lambda other: share_found(words, other))
    if not closest:
        return set()
    own, *encodings = await embedder.encode([asked, *closest])
    return {
        other
        for other, encoding in zip(closest, encodings, strict=True)
        if asked == other
        or (words and words == keywords(other))
        or (
            _is_read(embedder, asked, other)
            and own.vector @ encoding.vector >= _SAME_MEANING
            and not _differ(asked, own, other, encoding)
        )
    }


def _is_read(embedder: Embedder, *texts: str) -> bool:
    return all(language_of(text) in embedder.languages for text in texts)


def _shares_words(one: str, other: str) -> bool:
    return max(share_found(keywords(one), other), share_found(keywords(other), one)) >= _MOST_WORDS


def _differ(one: str, encoding: Encoding, other: str, other_encoding: Encoding) -> bool:
    # In the same sentence, Friday and Sunday are closer than most synonyms.
    stems, other_stems = ([*map(term_of, words_of(text))] for text in (one, other))
    if len(stems) == len(other_stems):
        changed = [pair for pair in zip(stems, other_stems, strict=True) if pair[0] != pair[1]]
        if len(changed) == 1 and all(changed[0]):
            return True
    return _has_own_word(encoding, other_encoding) and _has_own_word(other_encoding, encoding)


def _has_own_word(one: Encoding, other: Encoding) -> bool:
    if not (one.words and other.words):
        return False
    matches = (unit(one.token_vectors) @ unit(other.token_vectors).T).max(axis=1)
    words = np.array(one.words)
    return any(
        matches[words == word].mean() < _COUNTERPART for word in filter(is_content, one.words)
    )
