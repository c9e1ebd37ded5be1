"""Versions of one rule in several documents, and which of them can be called older."""

import re
from datetime import date

from rapidfuzz.distance import Indel

from infra.knowledge.types import Passage
from infra.text.terms import keywords, share_found

_SAME_RULE = 0.6
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")


def versions_of(best: Passage, passages: list[Passage], question: str) -> list[Passage]:
    """The passage and its counterparts in other versions of its document, newest first.

    A year or a date orders them only if each has one: an undated version may be either.
    """
    words = keywords(question)

    def fit(passage: Passage) -> float:
        """A question may name the version that it means."""
        return share_found(words, f"{passage.source} {passage.title}")

    by_source = {best.source: best}
    for each in passages:
        names = _name(each), _name(best)
        if (
            (names[0] <= names[1] or names[1] <= names[0])
            and Indel.normalized_similarity(each.body.split(), best.body.split()) >= _SAME_RULE
            and fit(each) >= fit(best)
        ):
            by_source.setdefault(each.source, each)
    versions = [*by_source.values()]
    if all(each.date for each in versions):
        versions.sort(key=lambda each: each.date or date.min, reverse=True)
    if all(map(_year, versions)):
        versions.sort(key=_year, reverse=True)
    return sorted(versions, key=fit, reverse=True)


def is_older(one: Passage, other: Passage) -> bool:
    """By their dates, unless the years in their names disagree: an old rule may be edited late."""
    is_contradicted = _year(one) > _year(other) > 0
    return bool(one.date and other.date and one.date < other.date) and not is_contradicted


def _name(passage: Passage) -> set[str]:
    """Its title's words, without years and version numbers."""
    return set(filter(str.isalpha, keywords(passage.title)))


def _year(passage: Passage) -> int:
    """The last one in its title, or else in its path. Without one, 0."""
    years = _YEAR.findall(f"{passage.source} {passage.title}")
    return int(years[-1]) if years else 0
