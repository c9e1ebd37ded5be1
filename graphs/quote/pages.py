"""Judging web pages without a model."""

import re
from collections.abc import Sequence

from graphs.evidence.web import Rating, Vetting, of_page
from graphs.quote.excerpts import CLOSE_ENOUGH, closeness_of
from infra.approvals.results import Page
from infra.knowledge.search.scoring.closeness import Closeness

_PRESENT = re.compile(
    r"\b(?:latest|newest|current(?:ly)?|now|today|tonight|tomorrow|this (?:week|month|year))\b"
    r"|최신|현재|지금|오늘|내일|올해",
    re.IGNORECASE,
)


async def vetted(pages: Sequence[Page], query: str, closeness: Closeness) -> Vetting:
    """A page is on topic if a sentence of it comes close to the query."""
    ratings = []
    for number, page in enumerate(pages, 1):
        is_close = await closeness_of(of_page(page), query, closeness) >= CLOSE_ENOUGH
        topic = "on topic" if is_close else "off topic"
        ratings.append(Rating(number=number, topic=topic, official=False))
    return Vetting(about_the_present=bool(_PRESENT.search(query)), ratings=ratings)
