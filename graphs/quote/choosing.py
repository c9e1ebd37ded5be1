"""Which of the passages that a search found are quoted, and in what order."""

from infra.knowledge.indexing.passages import PLACE_SEPARATOR
from infra.knowledge.types import Passage
from infra.text.terms import keywords, share_found

# A runner-up is quoted too when its score is at least this share of the best.
CLOSE_SCORE = 0.9
# Within this share of the best, a question does not tell sections of one kind apart.
FAIR_SCORE = 0.85
_SEVERAL = 3


def near_best(passages: list[Passage], share: float) -> list[Passage]:
    return passages[:1] + [each for each in passages[1:] if each.score >= passages[0].score * share]


def worth_quoting(passages: list[Passage], question: str) -> list[Passage]:
    """The best and its runners-up.

    "How much leave do I get?" fits several headings alike. Those go in reading order, since a
    document puts its usual case first.
    """
    if not passages:
        return []
    best, words = passages[0], keywords(question)
    chapter = best.place.partition(PLACE_SEPARATOR)[0] if PLACE_SEPARATOR in best.place else ""
    alike = [
        each
        for each in near_best(passages, FAIR_SCORE)
        if each.source == best.source
        and each.place.startswith(chapter)
        and share_found(words, each.place.rpartition(PLACE_SEPARATOR)[2]) == 1
    ]
    if best in alike and len({each.place for each in alike}) >= _SEVERAL:
        return sorted(alike, key=lambda each: each.position)
    return near_best(passages, CLOSE_SCORE)
