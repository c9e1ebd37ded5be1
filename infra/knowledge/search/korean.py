"""What a Korean question is about, found without a dictionary."""

import re
from collections.abc import Callable

from infra.text.terms import WORD_START, fold

_WORD = re.compile(r"(?<![0-9a-z가-힣])[가-힣]{1,30}")
# Question words, greetings, pronouns, and nouns and verbs that only carry grammar.
_EMPTY = re.compile(
    "(?:무엇|무슨|뭐|뭔|뭘|어디|어느|어떤|어떻|어떠|어때|언제|누구|누가|얼마|며칠|몇|안녕|감사합|혹시"
    "|알려|궁금|가능|그리고|그럼|그러|우리|저희|대해|관해|방법|하나|하는|하고|하면|하려|해야|합니"
    "|주세|되는|되면|됩니|있|없).*"
    "|[것거때시번개명제저내나][은는이가을를에]?|왜|좀|수|그|이|할|될|알|쓸|해|돼|대한"
)
_PREDICATE = re.compile(
    ".*(?:요|니다|[는인은한던]가|[는인]지|[나냐니까다줘]|[어아여워]야|[었았]어|[가어아]도|려면)"
)
# A noun keeps two syllables if it can, since 한도 and 휴가 only look as if they had a particle.
_NOUN = re.compile(
    "(..+?)(?:[하해했한할합되돼됐된될됩].*|인[가지데].*|입니.*|이[에야었].*|예요"
    "|(?:에서|에게|으로|부터|까지|이나|[들은는이가을를의에와과도만로랑]){0,3})"
)
_SHORT_NOUN = re.compile(".[은는이가을를의에]")


def topic_terms(question: str, occurs: Callable[[str], bool]) -> list[list[str]]:
    """The search terms of each word that names something, without its particles.

    A verb changes its very stem with its ending, so one that occurs nowhere proves nothing.
    """
    topics = []
    for word in _WORD.findall(fold(question)):
        if _EMPTY.fullmatch(word):
            continue
        noun = _NOUN.fullmatch(word)
        if noun is None or (_SHORT_NOUN.fullmatch(word) and not occurs(word)):
            topics.append([WORD_START + word[0]])
        elif noun[1] != word or not _PREDICATE.fullmatch(word):
            topics.append([noun[1][i : i + 2] for i in range(len(noun[1]) - 1)])
        elif occurs(word[:2]):
            topics.append([word[:2]])
    return topics
