"""Which web pages may be used, and in what order. Each graph judges their topic in its own way."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal
from urllib.parse import urlsplit

from pydantic import BaseModel, Field

from graphs.state.evidence import Evidence
from infra.approvals.results import Page, SearchResult
from infra.approvals.types import Result
from infra.config.settings import Settings
from infra.text import clean

_PUBLIC_BODY = re.compile(r"\.(?:gov|edu|mil|int|(?:go|gov|ac)\.[a-z]{2})$")


class Rating(BaseModel):
    number: int
    topic: Literal["on topic", "similar name", "off topic"]
    official: bool = Field(description="The site belongs to the subject, or to a public authority.")


class Vetting(BaseModel):
    about_the_present: bool = Field(description="The answer changes with time, and is wanted now.")
    ratings: list[Rating]


@dataclass(frozen=True)
class WebRules:
    settings: Settings

    def allowed(self, search: Result) -> list[Page]:
        found = SearchResult.model_validate(search.data).pages
        return [page for page in found if not _is_listed(page, self.settings.web_deny)]

    def ranked(self, pages: Sequence[Page], vetting: Vetting) -> list[Evidence]:
        """Those that are on topic and fresh enough, the most trusted first."""
        ratings = {rating.number: rating for rating in vetting.ratings}
        oldest = datetime.now(UTC).date() - timedelta(days=self.settings.web_max_age_days)
        ranked = []
        for number, page in enumerate(pages, 1):
            stale = vetting.about_the_present and page.published and page.published < oldest
            if stale or ratings[number].topic != "on topic":
                continue
            trusted = _is_listed(page, self.settings.web_allow)
            official = ratings[number].official or bool(_PUBLIC_BODY.search(_domain(page)))
            # A page with no date is not held to be old.
            recency = (page.published or oldest) if vetting.about_the_present else oldest
            rank = (trusted, official, recency, page.score)
            ranked.append((rank, of_page(page, trusted=trusted, official=official)))
        ranked.sort(key=lambda entry: entry[0], reverse=True)
        return [page for _, page in ranked]


def _domain(page: Page) -> str:
    return (urlsplit(page.url).hostname or "").rstrip(".")


def _is_listed(page: Page, domains: Sequence[str]) -> bool:
    """An entry covers its subdomains, and may be written as an address or with `*.`."""
    hosts = (urlsplit(entry if "//" in entry else f"//{entry}").hostname for entry in domains)
    return any(f".{_domain(page)}".endswith(f".{host.strip('*.')}") for host in hosts if host)


def of_page(page: Page, *, trusted: bool = False, official: bool = False) -> Evidence:
    standing = [
        f"published {page.published}" if page.published else "undated",
        *["trusted by the team"] * trusted,
        *["official"] * official,
    ]
    return Evidence(
        kind="web",
        title=clean(page.title),
        text=clean(page.text),
        name=_domain(page),
        link=page.url,
        standing=", ".join(standing),
    )
