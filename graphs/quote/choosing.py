"""Which of the passages that a search found are quoted, and in what order."""

from infra.knowledge.indexing.passages import PLACE_SEPARATOR
from infra.knowledge.types import Passage
from infra.text.terms import keywords, share_found

# A runner-up is quoted too when its score is at least this share of the best.
_CLOSE_SCORE = 0.85


def near_best(passages: list[Passage]) -> list[Passage]:
    return passages[:1] + [p for p in passages[1:] if p.score >= passages[0].score * _CLOSE_SCORE]


def worth_quoting(passages: list[Passage], question: str, count: int) -> list[Passage]:
    """The best and its runners-up. Those of one document go in its own order.

    A document puts its usual case first. So of the sections whose headings fit the question as
    well as the best one's, the first is among them.
    """
    close, words = near_best(passages), keywords(question)

    def fit(passage: Passage) -> float:
        return share_found(words, passage.place.rpartition(PLACE_SEPARATOR)[2])

    alike = [p for p in close if p.source == close[0].source and fit(p) >= fit(close[0]) > 0]
    usual = sorted(alike, key=lambda each: each.position)[:1]
    chosen = [*{each.id: each for each in (*close[:1], *usual, *close)}.values()][:count]
    sources = [each.source for each in chosen]
    return sorted(chosen, key=lambda each: (sources.index(each.source), each.position))
