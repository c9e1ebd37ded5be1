"""Text as words: the terms that the index counts, and the keywords that carry a topic."""

import re
import threading
import unicodedata
from functools import cache, lru_cache

import Stemmer

from infra.text import korean

WORD_START = "^"

_SYLLABLES = "가-힣぀-ヿ一-鿿"
_SYLLABIC_WORD = re.compile(f"[{_SYLLABLES}]+")
_SYLLABIC_RUN = re.compile(rf"\d?(?:[{_SYLLABLES}]+\d{{0,4}})+")
_ALPHABETIC_WORD = re.compile(rf"[^\W_{_SYLLABLES}]+")
_SENTENCE_END = re.compile(r"(?<=[^\d\s][.!?。])\s+|\n(?=\n| *(?:[-*+|]|\d+[.)]) )")
# The index counts these, since documents may be about them. In a question they only ask.
_ASKING = frozenset(
    _ALPHABETIC_WORD.findall(
        "also case could else explain get many mean much ok okay one please say tell us use would"
    )
)
_stemming = threading.Lock()


def fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def words_of(text: str) -> list[str]:
    """Words in an alphabet, and numbers."""
    return _ALPHABETIC_WORD.findall(fold(text))


def sentences_of(text: str) -> list[str]:
    """Sentences, list items and table rows."""
    return [each.strip() for each in _SENTENCE_END.split(text) if each.strip()]


def terms_of(text: str) -> list[str]:
    """English stems, and pairs of Korean syllables."""
    terms = [term for word in words_of(text) if (term := term_of(word))]
    if syllabic := _SYLLABIC_WORD.findall(text := fold(text)):
        # Korean spacing varies by writer, so pairs run across spaces. A word's first syllable
        # counts too, since a particle joins a one-syllable noun into a pair that never matches.
        terms += [WORD_START + word[0] for word in syllabic]
        for run in _SYLLABIC_RUN.findall(text.replace(" ", "")):
            terms += [run[i : i + 2] for i in range(len(run) - 1)]
    return terms


def keywords(text: str) -> set[str]:
    """The stems and Korean nouns that carry a question's topic."""
    stems = (term_of(word) for word in words_of(text) if word not in _ASKING)
    words = (word for word in korean.WORD.findall(fold(text)) if not korean.names_nothing(word))
    return {word for word in (*stems, *map(korean.noun_in, words)) if word}


def share_found(words: set[str], text: str) -> float:
    """The share of the keywords that a text holds. Korean glues words, so any part counts."""
    if not words:
        return 1.0
    present = keywords(text)
    found = sum(word in present or (not word.isascii() and word in text) for word in words)
    return found / len(words)


@lru_cache(maxsize=50_000)
def term_of(word: str) -> str | None:
    """The stem of a folded word, or None for one such as "the"."""
    if word in _stopwords():
        return None
    with _stemming:
        return str(_stemmer().stemWord(word))


@cache
def _stemmer() -> Stemmer.Stemmer:
    return Stemmer.Stemmer("english")


@cache
def _stopwords() -> frozenset[str]:
    from bm25s.stopwords import STOPWORDS_EN_PLUS

    # As people type them in a hurry.
    unmarked = {word.replace("'", "") for word in STOPWORDS_EN_PLUS if word.endswith("n't")}
    return frozenset({*STOPWORDS_EN_PLUS, *unmarked, "cant", "im", "ive", "thats", "whats"})
