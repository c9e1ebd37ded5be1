"""Judging web pages without a model."""

import re
from collections.abc import Sequence

from graphs.evidence.web import Rating, Vetting
from infra.approvals.results import Page
from infra.text.terms import keywords, share_found

_PRESENT = re.compile(
    r"\b(?:latest|newest|current(?:ly)?|now|today|tonight|tomorrow|this (?:week|month|year))\b"
    r"|최신|현재|지금|오늘|내일|올해",
    re.IGNORECASE,
)


def vetted_by_words(pages: Sequence[Page], query: str, question: str) -> Vetting:
    """A page is on topic if it holds two of the query's words, or a third of them."""
    ratings = [
        Rating(
            number=number,
            topic="on topic" if _echoes(page, query, question) else "off topic",
            official=False,
        )
        for number, page in enumerate(pages, 1)
    ]
    return Vetting(about_the_present=bool(_PRESENT.search(query)), ratings=ratings)


def _echoes(page: Page, *wordings: str) -> bool:
    text = f"{page.title} {page.text}"
    return any(
        share_found(words, text) >= min(1 / 3, 2 / len(words))
        for words in map(keywords, wordings)
        if words
    )
