"""Enough Korean grammar to find a word's noun without a dictionary."""

import re

WORD = re.compile(r"(?<![0-9a-z가-힣])[가-힣]{1,30}")
PARTICLES = (
    "이라는|이라고|이란|라는|라고|에서|에게|한테|으로|부터|까지|처럼|보다|마다|이나|이랑|하고"
    "|[들은는이가을를의에와과도만로랑]"
)
# These follow nouns too, but as often end a verb.
ENDINGS = "인가요|인데|이에요|예요|입니다|이야|[나란야요]"
SHORT_NOUN = re.compile(".[은는이가을를의에]")

# Question words, greetings, pronouns, and nouns and verbs that only carry grammar.
_EMPTY = re.compile(
    "(?:무엇|무슨|뭐|뭔|뭘|어디|어느|어떤|어떻|어떠|어때|언제|누구|누가|얼마|며칠|몇|안녕|감사합|혹시"
    "|알려|궁금|가능|그리고|그럼|그러|그[거건것게]|거기|자세히|우리|저희|대해|관해|방법|하나|하는|하고"
    "|하면|하려|해야|합니|주세|되는|되면|됩니|있|없).*"
    "|[것거때시번개명제저내나][은는이가을를에]?|왜|좀|수|그|이|더|할|될|알|쓸|해|돼|대한"
)
_PREDICATE = re.compile(
    ".*(?:요|니다|[는인은한던]가|[는인]지|[나냐니까다줘]|[어아여워]야|[었았]어|[가어아]도|려면)"
)
# A noun keeps two syllables if it can, since 한도 and 휴가 only look as if they had a particle.
_NOUN = re.compile(
    "(..+?)(?:[하해했한할합되돼됐된될됩].*|인[가지데].*|입니.*|이[에야었].*|예요"
    f"|(?:{PARTICLES}){{0,3}}(?:[은는]요)?)"
)


def names_nothing(word: str) -> bool:
    return bool(_EMPTY.fullmatch(word))


def noun_in(word: str) -> str | None:
    """The word without its particles and endings. None for a verb or an adjective."""
    noun = found[1] if (found := _NOUN.fullmatch(word)) else word
    return None if found and noun == word and _PREDICATE.fullmatch(word) else noun
