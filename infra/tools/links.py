"""Read one web page through Tavily's extraction, so that Vouch itself never fetches it."""

from collections.abc import Mapping

from langchain_tavily import TavilyExtract

from infra.approvals.results import LINK, Page, SearchResult
from infra.approvals.slots import Slots
from infra.approvals.tool import Output, Tool, ToolFailure
from infra.approvals.types import ToolSpec
from infra.config.settings import Settings
from infra.text import clean, shorten
from infra.text.catalogue import mark
from infra.tools.tavily import account, results
from infra.tools.websearch import TIMEOUT_SECONDS, TITLE_LENGTH, URL_LENGTH, host_of

PAGE_LENGTH = 200_000
TERMS = mark(
    "This address is sent to Tavily, a service outside the company, which fetches the page."
)


class LinkReader:
    def __init__(self, client: TavilyExtract, terms: str, slots: Slots) -> None:
        self._client = client
        self.slots = slots
        self.spec = ToolSpec(
            name=LINK,
            title=mark("Read a link"),
            description="Read a web page whose address a member has pasted.",
            argument="address",
            max_length=URL_LENGTH,
            terms=terms,
            repeatable=True,
            leaves_company=True,
            # The agent offers it itself, and only for an address that was pasted.
            for_chat=False,
        )

    async def run(self, text: str, files: Mapping[str, bytes]) -> Output:
        if not (host := host_of(text)):
            raise ToolFailure("That is not a web address.")
        [entry, *_] = await results(self._client, {"urls": [text]}, TIMEOUT_SECONDS) or [{}]
        title, content = (clean(str(entry.get(key) or "")) for key in ("title", "raw_content"))
        if not content.strip():
            raise ToolFailure("The page could not be read. It may need a sign-in.")
        page = Page(
            title=shorten(" ".join(title.split()), TITLE_LENGTH) or host,
            url=text,
            text=shorten(content.strip(), PAGE_LENGTH),
        )
        return Output(f"Read {page.title}.", SearchResult(pages=[page]).model_dump(mode="json"))


def open_link_reader(settings: Settings, *, terms: str | None = None) -> Tool | None:
    """`terms` replaces the card's sentence about where the address goes."""
    if not settings.tavily_api_key:
        return None
    slots = Slots(LINK, max(1, settings.workers // 4))
    return LinkReader(TavilyExtract(**account(settings)), terms or TERMS, slots)
