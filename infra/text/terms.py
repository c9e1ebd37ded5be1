"""Text as words: the terms that the index counts, and the keywords that carry a topic."""

import re
import threading
import unicodedata
from collections import Counter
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
_DETERMINERS = """a an the this that these those all any both each few more most no other own same
    some such"""
_PRONOUNS = """i me my myself we our ours ourselves you your yours yourself yourselves he him his
    himself she her hers herself it its itself they them their theirs themselves"""
_QUESTION_WORDS = "how what when where which who whom why"
_AUXILIARIES = """am is are was were be been being have has had having do does did doing can will
    should"""
_LINKS = """about above after against and as at because before below between but by down during for
    from if in into nor of off on or out over than through to under until up while with"""
_ADVERBS = "again further here just not now once only so then there too very"
# What is left of a contraction at its apostrophe, and how people type one in a hurry.
_NEGATIONS = """aren couldn didn doesn don hadn hasn haven isn mightn mustn needn shan shouldn wasn
    weren won wouldn"""
_CONTRACTIONS = "ain d ll m ma o re s t ve y cant im ive thats whats"
_STOP_WORDS = frozenset(
    " ".join(
        [_DETERMINERS, _PRONOUNS, _QUESTION_WORDS, _AUXILIARIES, _LINKS, _ADVERBS, _CONTRACTIONS]
    ).split()
) | {word + end for word in _NEGATIONS.split() for end in ("", "t")}
# The searches of one turn, and of one topic, meet the same passages.
_REMEMBERED_TEXTS = 1_000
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


@lru_cache(_REMEMBERED_TEXTS)
def term_counts(passage: str) -> Counter[str]:
    """Shared by all who ask, so none may change it."""
    return Counter(terms_of(passage))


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
    if word in _STOP_WORDS:
        return None
    with _stemming:
        return str(_stemmer().stemWord(word))


@cache
def _stemmer() -> Stemmer.Stemmer:
    return Stemmer.Stemmer("english")
