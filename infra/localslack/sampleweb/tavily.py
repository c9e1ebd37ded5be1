"""A few fictional pages behind Tavily's API, so that an approval works with no key."""

import re
import secrets
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from aiohttp import web

from infra.localslack.directory import Json
from infra.localslack.faults import Call, Faults
from infra.localslack.workspace import Workspace

QUERY_LENGTH = 400
# The share of a query's words that a page must hold to be on topic.
_RELEVANCE = 0.4
_FILLER_WORDS = (
    "a about an and are at be by can do does for from how i in is it many much of on or that the "
    "this to was we what when where which who why will with"
)


@dataclass(frozen=True)
class SamplePage:
    title: str
    text: str
    published: date | None = None


def _words(text: str) -> set[str]:
    """Korean attaches particles to its words, so each counts by its first two syllables."""
    english = set(re.findall(r"[a-z0-9]+", text.lower())) - set(_FILLER_WORDS.split())
    korean = {word[:2] for word in re.findall(r"(?<![0-9])[가-힣]{2,}", text)}
    return {word.removesuffix("s") for word in english if word != "s"} | korean


class SampleWeb:
    def __init__(self, workspace: Workspace, faults: Faults) -> None:
        self.key = f"tvly-local-{secrets.token_hex(12)}"
        self.queries: list[str] = []
        self.calls: list[Call] = []
        self.extracted: list[str] = []
        self.pages: dict[str, SamplePage] = {}
        self._workspace = workspace
        self._faults = faults
        for path in sorted(Path(__file__).with_name("pages").glob("*.txt")):
            title, _, text = path.read_text(encoding="utf-8").partition("\n")
            self.add_page(path.stem, title, " ".join(text.split()))

    def add_page(self, name: str, title: str, text: str, published: date | None = None) -> None:
        self.pages[name] = SamplePage(f"Sample page: {title}", text, published)

    def address_of(self, name: str) -> str:
        return f"{self._workspace.url}/samples/{name}"

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post("/search", self._search),
            web.post("/extract", self._extract),
            web.get("/samples/{name}", self._show),
        ]

    async def _search(self, request: web.Request) -> web.Response:
        if request.headers.get("Authorization") != f"Bearer {self.key}":
            return _refusal(401, "Unauthorized: missing or invalid API key.")
        try:
            args = await request.json()
            query, most = args["query"], int(args.get("max_results", 5))
        except (ValueError, TypeError, KeyError):
            return _refusal(400, "Send a JSON object with a query.")
        self.queries.append(query)
        self.calls.append(call := Call("search", args))
        self._workspace.changed()
        if not isinstance(query, str) or not 0 < len(query.strip()) <= QUERY_LENGTH:
            return _refusal(400, f"A query has 1 to {QUERY_LENGTH} characters.")
        ranked = self._rank(query, dated=args.get("include_published_date") is True)
        found = {"query": query, "results": ranked[:most], "answer": None}
        response = web.json_response(found | {"images": [], "response_time": 0.0})
        return await self._faults.serve(request, call, lambda: response)

    async def _extract(self, request: web.Request) -> web.Response:
        if request.headers.get("Authorization") != f"Bearer {self.key}":
            return _refusal(401, "Unauthorized: missing or invalid API key.")
        try:
            [url] = (await request.json())["urls"]
        except (ValueError, TypeError, KeyError):
            return _refusal(400, "Send a JSON object with a list of one address in urls.")
        self.extracted.append(url)
        pages = (page for name, page in self.pages.items() if self.address_of(name) == url)
        read = [{"url": url, "title": page.title, "raw_content": page.text} for page in pages]
        # A page that cannot be read is no error: the status is still 200.
        failed = [] if read else [{"url": url, "error": "Failed to fetch url"}]
        return web.json_response({"results": read, "failed_results": failed, "response_time": 0.0})

    def _rank(self, query: str, *, dated: bool) -> list[Json]:
        wanted = _words(query)
        results: list[Json] = [
            {
                "title": page.title,
                "url": self.address_of(name),
                "content": page.text,
                "raw_content": None,
                "score": len(wanted & _words(f"{page.title} {page.text}")) / (len(wanted) or 1),
                **({"published_date": page.published and str(page.published)} if dated else {}),
            }
            for name, page in self.pages.items()
        ]
        on_topic = [result for result in results if result["score"] >= _RELEVANCE]
        return sorted(on_topic, key=lambda result: -result["score"])

    async def _show(self, request: web.Request) -> web.Response:
        page = self.pages.get(request.match_info["name"])
        if page is None:
            raise web.HTTPNotFound
        note = "This page is fiction. It stands in for the web in Vouch's demo."
        return web.Response(text=f"{page.title}\n\n{page.text}\n\n{note}\n")


def _refusal(status: int, reason: str) -> web.Response:
    return web.json_response({"detail": {"error": reason}}, status=status)
