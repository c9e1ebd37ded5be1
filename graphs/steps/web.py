"""Which web pages may be used, and in what order. Code applies the rules; a reader judges topic."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal, Protocol
from urllib.parse import urlsplit

from pydantic import BaseModel, Field

from graphs.citations import Evidence, numbered
from graphs.steps.ask import Ask
from infra.approvals.results import Page, SearchResult
from infra.approvals.types import Outcome
from infra.config.settings import Settings
from infra.llm.failures import BadReply
from infra.llm.models import Models
from infra.text import clean
from infra.text.terms import keywords, share_found

VET = """\
Judge the web pages that a search returned. Rate every page in `pages`.
`known` is what the team's documents say. If it names the person, company or product in question, \
a page about another with a similar name is `similar name`, however close.
A person approved `query`, and may have edited it: pages that answer it are on topic."""

_PRESENT = re.compile(
    r"\b(?:latest|newest|current(?:ly)?|now|today|tonight|tomorrow|this (?:week|month|year))\b"
    r"|최신|현재|지금|오늘|내일|올해",
    re.IGNORECASE,
)
_PUBLIC_BODY = re.compile(r"\.(?:gov|edu|mil|int|(?:go|gov|ac)\.[a-z]{2})$")


class Rating(BaseModel):
    number: int
    topic: Literal["on topic", "similar name", "off topic"]
    official: bool = Field(description="The site belongs to the subject, or to a public authority.")


class Vetting(BaseModel):
    about_the_present: bool = Field(description="The answer changes with time, and is wanted now.")
    ratings: list[Rating]
    better_query: str = Field(description="If no page is on topic, a better query. Else empty.")


class PageReader(Protocol):
    async def vet(
        self, ask: Ask, query: str, pages: Sequence[Evidence], known: Sequence[Evidence]
    ) -> Vetting: ...


@dataclass(frozen=True)
class ModelPageReader:
    models: Models

    async def vet(
        self, ask: Ask, query: str, pages: Sequence[Evidence], known: Sequence[Evidence]
    ) -> Vetting:
        def rates_every_page(vetting: Vetting) -> None:
            if not {rating.number for rating in vetting.ratings} >= set(range(1, len(pages) + 1)):
                raise BadReply(f"Rate each of the {len(pages)} pages by its number.")

        prompt = ask.prompt(
            VET,
            known=[item.text for item in known],
            pages=numbered(pages),
            query=query,
            question=ask.question,
        )
        return await self.models.fast.decide(Vetting, prompt, vet=rates_every_page)


class WordPageReader:
    """Without a model, a page is on topic if it holds two of the query's words, or a third."""

    async def vet(
        self, ask: Ask, query: str, pages: Sequence[Evidence], known: Sequence[Evidence]
    ) -> Vetting:
        ratings = [
            Rating(
                number=number,
                topic="on topic" if _echoes(page, query, ask.question) else "off topic",
                official=False,
            )
            for number, page in enumerate(pages, 1)
        ]
        return Vetting(
            about_the_present=bool(_PRESENT.search(query)), ratings=ratings, better_query=""
        )


@dataclass(frozen=True)
class Verified:
    pages: list[Evidence]
    """Most trusted first."""
    better_query: str


@dataclass(frozen=True)
class Verifier:
    reader: PageReader
    settings: Settings

    async def verify(self, ask: Ask, search: Outcome, known: Sequence[Evidence] = ()) -> Verified:
        found = SearchResult.model_validate(search.result.data).pages if search.result else []
        pages = [page for page in found if not _is_listed(page, self.settings.web_deny)]
        vetting = await self.reader.vet(
            ask, search.action.text, [_evidence(page) for page in pages], known
        )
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
            ranked.append((rank, _evidence(page, trusted=trusted, official=official)))
        ranked.sort(key=lambda entry: entry[0], reverse=True)
        return Verified([page for _, page in ranked], vetting.better_query)


def _echoes(page: Evidence, *wordings: str) -> bool:
    text = f"{page.title} {page.text}"
    return any(
        share_found(words, text) >= min(1 / 3, 2 / len(words))
        for words in map(keywords, wordings)
        if words
    )


def _domain(page: Page) -> str:
    return (urlsplit(page.url).hostname or "").rstrip(".")


def _is_listed(page: Page, domains: Sequence[str]) -> bool:
    """An entry covers its subdomains, and may be written as an address or with `*.`."""
    hosts = (urlsplit(entry if "//" in entry else f"//{entry}").hostname for entry in domains)
    return any(f".{_domain(page)}".endswith(f".{host.strip('*.')}") for host in hosts if host)


def _evidence(page: Page, *, trusted: bool = False, official: bool = False) -> Evidence:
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
