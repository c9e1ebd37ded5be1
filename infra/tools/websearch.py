"""Web search through Tavily. Only the executor of approved actions holds this."""

import math
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, datetime
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urlsplit

from langchain_tavily import TavilySearch

from infra import limits
from infra.approvals.results import SEARCH, Page, SearchResult
from infra.approvals.slots import Slots
from infra.approvals.tool import Output, Tool
from infra.approvals.types import ToolSpec
from infra.config.settings import Settings
from infra.text import clean, shorten
from infra.text.catalogue import mark
from infra.tools.tavily import account, results

PAGES = 5
TITLE_LENGTH = 200
URL_LENGTH = 2_000
TIMEOUT_SECONDS = 30
TERMS = mark(
    "This query, and nothing else, is sent to Tavily, a search service outside the company."
)


class WebSearch:
    def __init__(self, client: TavilySearch, terms: str, slots: Slots | None = None) -> None:
        self._client = client
        self.slots = slots
        self.spec = ToolSpec(
            name=SEARCH,
            title=mark("Search the web"),
            description=(
                "Search the public web for live or outside facts. The query leaves the company, "
                "so keep it short and leave out anything private."
            ),
            argument="query",
            max_length=limits.QUERY_LENGTH,
            terms=terms,
            repeatable=True,
            leaves_company=True,
        )

    async def run(self, text: str, files: Mapping[str, bytes]) -> Output:
        # Without dates, a stale page could not be told from a fresh one.
        request = {"query": text, "include_published_date": True}
        entries = await results(self._client, request, TIMEOUT_SECONDS)
        pages = [page for entry in entries if (page := _page(entry))][:PAGES]
        listing = "\n\n".join(f"{page.title}\n{page.url}\n{page.text}" for page in pages)
        return Output(
            text=listing or "Nothing was found.",
            data=SearchResult(pages=pages).model_dump(mode="json"),
        )


def open_web_search(settings: Settings, *, terms: str | None = None) -> Tool | None:
    """`terms` replaces the card's sentence about where the query goes."""
    if not settings.tavily_api_key:
        return None
    client = TavilySearch(max_results=PAGES, **account(settings))
    return WebSearch(client, terms or TERMS, Slots(SEARCH, max(1, settings.workers // 2)))


def _page(entry: dict[str, Any]) -> Page | None:
    url, title, text = (clean(str(entry.get(key) or "")) for key in ("url", "title", "content"))
    if not (host := host_of(url)) or not text.strip():
        return None
    score = entry.get("score")
    return Page(
        title=shorten(" ".join(title.split()), TITLE_LENGTH) or host,
        url=url,
        text=shorten(text.strip(), limits.PASSAGE_LENGTH),
        score=score if isinstance(score, int | float) and math.isfinite(score) else 0.0,
        published=_date(str(entry.get("published_date"))),
    )


def host_of(url: str) -> str | None:
    """The host of a web address that is safe to show as a link."""
    # Browsers read a backslash as a slash, so they would visit another host than the one checked.
    if len(url) > URL_LENGTH or "\\" in url or not url.isprintable():
        return None
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("http", "https"):
            return parts.hostname
    return None


def _date(text: str) -> date | None:
    for parse in (datetime.fromisoformat, parsedate_to_datetime):
        with suppress(ValueError):
            return parse(text).date()
    return None
