"""Rough word matching in English and Korean, for the decisions that no model makes."""

import re

from Stemmer import Stemmer

_WORD = re.compile(r"[가-힣]+|[^\W_가-힣]+[+#]*")
_STEMMER = Stemmer("english")
_PARTICLE = re.compile(
    r"(?<=.)(?:에서는|에서|으로|인가요|은요|는요|나요|[은는이가을를의에로도요])$"
)
_FUNCTION_WORDS = frozenset(
    _WORD.findall(
        """
        a about again also am an and any are as at be been but by can case could d did do does else
        explain for from get had has have he her his how i if in is it its ll m many me mean more
        much my no not of ok okay on one or our please re s same say she should so t tell than that
        the their them then there these they this those to too us use ve was we were what when where
        which who why will with would you your
        그 그거 그건 그것 그게 그럼 그러면 그리고 거기 경우 누구 더 몇 무엇 뭐 뭐야 뭐예 뭔가 알려
        알려줘 어디 어때 어떤 어떻게 언제 얼마 얼마나 왜 자세히 주세 줘 되 돼 하 해 있
        """
    )
)


def keywords(text: str) -> set[str]:
    """The stems of the words that carry the topic."""
    words = (_PARTICLE.sub("", word) for word in _WORD.findall(text.casefold()))
    return {_STEMMER.stemWord(word) for word in words if word not in _FUNCTION_WORDS}


def share_found(words: set[str], text: str) -> float:
    """The share of the keywords that a text holds. Korean glues words, so any part counts."""
    if not words:
        return 1.0
    present = keywords(text)
    found = sum(word in present or (not word.isascii() and word in text) for word in words)
    return found / len(words)
