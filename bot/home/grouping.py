"""Group questions that ask the same thing."""

from collections.abc import Container, Sequence

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import fuzz

from infra.text import language_of

SAME_MEANING = 0.7
SAME_SPELLING = 65


def group_by_meaning(
    questions: Sequence[str], vectors: NDArray[np.float32], languages: Container[str]
) -> list[list[str]]:
    """Largest group first. `languages` are those that the embedder reads."""
    similarity = vectors @ vectors.T
    # To an embedder that cannot read a language, all of its sentences look alike.
    unread = [language_of(question) not in languages for question in questions]

    def alike(one: int, other: int) -> bool:
        if unread[one] or unread[other]:
            return fuzz.token_sort_ratio(questions[one], questions[other]) >= SAME_SPELLING
        return bool(similarity[one, other] >= SAME_MEANING)

    groups: dict[int, list[str]] = {}
    for index, question in enumerate(questions):
        first = next((first for first in groups if alike(first, index)), index)
        groups.setdefault(first, []).append(question)
    return sorted(groups.values(), key=len, reverse=True)
