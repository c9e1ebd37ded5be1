"""What a Korean question is about, in the terms that the index counts."""

from collections.abc import Callable

from infra.text import korean
from infra.text.terms import WORD_START, fold


def topic_terms(question: str, occurs: Callable[[str], bool]) -> list[list[str]]:
    """The search terms of each word that names something, without its particles.

    A verb changes its very stem with its ending, so one that occurs nowhere proves nothing.
    """
    topics = []
    for word in korean.WORD.findall(fold(question)):
        if korean.names_nothing(word):
            continue
        if len(word) == 1 or (korean.SHORT_NOUN.fullmatch(word) and not occurs(word)):
            topics.append([WORD_START + word[0]])
        elif noun := korean.noun_in(word):
            topics.append([noun[i : i + 2] for i in range(len(noun) - 1)])
        elif occurs(word[:2]):
            topics.append([word[:2]])
    return topics
