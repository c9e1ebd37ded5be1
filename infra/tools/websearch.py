"""Web search through Tavily. Only the executor of approved actions holds this."""

import asyncio
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, datetime
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urlsplit

import structlog
from langchain_tavily import TavilySearch

from infra import limits
from infra.approvals.results import SEARCH, Page, SearchResult
from infra.approvals.tool import Output, Tool, ToolFailure
from infra.approvals.types import ToolSpec
from infra.config.settings import Settings
from infra.text import clean, shorten

log = structlog.get_logger()

PAGES = 5
TIMEOUT_SECONDS = 30
TITLE_LENGTH = 200
URL_LENGTH = 2_000
TERMS = "This query, and nothing else, is sent to Tavily, a search service outside the company."

_PLAN_USED_UP = "The search plan's limit is reached. An operator should check the Tavily account."
_PROBLEMS = {
    "401": "The search service refused the key. An operator should check TAVILY_API_KEY.",
    "429": "The search service is busy.",
    "432": _PLAN_USED_UP,
    "433": _PLAN_USED_UP,
}
_UNREADABLE = "The search service could not be reached, or its answer could not be read."


class WebSearch:
    def __init__(self, client: TavilySearch, terms: str) -> None:
        self._client = client
        self.spec = ToolSpec(
            name=SEARCH,
            title="Search the web",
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
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS):
                response = await self._client.ainvoke({"query": text})
        except TimeoutError as error:
            raise ToolFailure(
                f"The search service did not answer within {TIMEOUT_SECONDS} seconds."
            ) from error
        pages = [page for entry in _entries(response) if (page := _page(entry))][:PAGES]
        listing = "\n\n".join(f"{page.title}\n{page.url}\n{page.text}" for page in pages)
        return Output(
            text=listing or "Nothing was found.",
            data=SearchResult(pages=pages).model_dump(mode="json"),
        )


def open_web_search(settings: Settings, *, terms: str | None = None) -> Tool | None:
    """`terms` replaces the card's sentence about where the query goes."""
    if not settings.tavily_api_key:
        return None
    client = TavilySearch(
        tavily_api_key=settings.tavily_api_key.get_secret_value(),
        api_base_url=settings.tavily_api_url,
        max_results=PAGES,
    )
    return WebSearch(client, terms or TERMS)


def _entries(response: Any) -> list[Any]:
    """The client raises nothing: no results come back as advice in words, a failure as a value."""
    if isinstance(response, str):
        return []
    if isinstance(entries := response.get("results"), list):
        return entries
    error = response.get("error")
    status = re.match(r"Error (\d{3})", str(error))
    log.warning("search_failed", status=status and status[1], reason=type(error).__name__)
    if not status:
        raise ToolFailure(_UNREADABLE)
    raise ToolFailure(
        _PROBLEMS.get(status[1], f"The search service answered with an error (HTTP {status[1]}).")
    )


def _page(entry: Any) -> Page | None:
    if not isinstance(entry, dict):
        return None
    url, title, text = (clean(str(entry.get(key) or "")) for key in ("url", "title", "content"))
    if not (host := _host(url)) or not text.strip():
        return None
    score = entry.get("score")
    return Page(
        title=shorten(" ".join(title.split()), TITLE_LENGTH) or host,
        url=url,
        text=shorten(text.strip(), limits.PASSAGE_LENGTH),
        score=score if isinstance(score, int | float) and math.isfinite(score) else 0.0,
        published=_date(str(entry.get("published_date"))),
    )


def _host(url: str) -> str | None:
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
