"""Which of the passages that a search found are quoted, and in what order."""

from datetime import date

from rapidfuzz.distance import Indel

from infra.knowledge.indexing.passages import PLACE_SEPARATOR
from infra.knowledge.types import Passage
from infra.text.terms import keywords, share_found

# A runner-up is quoted too when its score is at least this share of the best.
CLOSE_SCORE = 0.9
# Within this share of the best, a question does not tell sections of one kind apart.
FAIR_SCORE = 0.85
_SEVERAL = 3
_SAME_RULE = 0.6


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


def versions_of(best: Passage, passages: list[Passage], question: str) -> list[Passage]:
    """The passage and its counterparts in other versions of its document, newest first."""
    words = keywords(question)

    def fit(passage: Passage) -> float:
        """A question may name the version that it means."""
        return share_found(words, f"{passage.source} {passage.title}")

    versions = {best.source: best}
    for each in passages:
        names = _name(each), _name(best)
        if (
            (names[0] <= names[1] or names[1] <= names[0])
            and Indel.normalized_similarity(each.body.split(), best.body.split()) >= _SAME_RULE
            and fit(each) >= fit(best)
        ):
            versions.setdefault(each.source, each)
    return sorted(versions.values(), key=lambda p: (fit(p), p.date or date.min), reverse=True)


def _name(passage: Passage) -> set[str]:
    """Its title's words, without years and version numbers."""
    return set(filter(str.isalpha, keywords(passage.title)))
