"""Whether two wordings ask the same question, give or take case, word order and filler.

To an embedder "Can I get a card?" is much like "Can interns get a card?", and to the index "Where
is it?" is "When is it?". So every word counts here, unless it is listed as filler. A wording that
is missed costs little: its saved answer is still found, as a close passage.
"""

import re
from functools import lru_cache

from infra.text.terms import fold

_WORD = re.compile(r"[<>=$€£₩-]?\d+(?:[.,:/]\d+)*%?|[가-힣]+|[^\W\d_]+[+#]*|[<>=+*/%$€£₩]")
_FILLER = re.compile(
    r"^\W*(?:hi|hello|hey|ok|okay|so|um|sorry)\b(?: (?:there|all|team|vouch)\b)?"
    r"|\b(?:(?:can|could) (?:you|anyone|someone) tell me|do(?:es)? (?:you|anyone) know"
    r"|quick question|thanks|thank you|please|pls|actually|exactly"
    r"|an|the|our|am|is|are|do|does)\b|\ba(?= \w)|'(?:s|m|re)\b"
    r"|\b(?:안녕하세요|혹시|좀|감사합니다|알려 ?(?:주세요|줘요?))\b"
)
_SPELLINGS = {
    r"\bcan'?t\b|\bcannot\b": "can not",
    r"n't\b": " not",
    r"\b(what|where|when|who|how)s\b": r"\1",
    r"\bcould\b": "can",
    r"\bwe\b": "i",
    r"(?<=[a-z])-(?=[a-z])": "",
}
# A plural, or a Korean ending that is only grammar or courtesy. Stemming goes too far: it makes
# "intern" of "international".
_ENDING = re.compile(
    r"(?<=[a-z]{2}[^s])s$|(?<=[가-힣]{2})[은는이가을를]+$"
    r"|(?<=[가-힣])(?:인가요|이에요|예요|입니까|습니까|나요|어요|요)$"
)


def same_question(one: str, other: str) -> bool:
    words, others = _words(one), _words(other)
    if not words or not others:
        return fold(one) == fold(other)
    if sorted(words) != sorted(others):
        return False
    # Two words that trade places trade roles too: from Seoul to Busan, from Busan to Seoul.
    moved = [at for at, pair in enumerate(zip(words, others, strict=True)) if pair[0] != pair[1]]
    return len(moved) != 2 or moved[1] - moved[0] == 1


@lru_cache(maxsize=50_000)
def _words(question: str) -> tuple[str, ...]:
    text = " ".join(fold(question).replace("’", "'").split())
    for spelling, plain in _SPELLINGS.items():
        text = re.sub(spelling, plain, text)
    return tuple(_ENDING.sub("", word) for word in _WORD.findall(_FILLER.sub(" ", text)))
