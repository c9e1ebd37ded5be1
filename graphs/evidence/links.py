"""Pasted links, and their pages as evidence."""

from urllib.parse import urlsplit

from graphs.evidence.library import Library
from graphs.state.evidence import Evidence
from graphs.text.links import ADDRESS, addresses_in
from infra import limits
from infra.approvals.results import SearchResult
from infra.approvals.types import Result
from infra.knowledge.indexing.splitting import split_markdown
from infra.knowledge.types import Scope


def pasted(*texts: str) -> list[str]:
    return [address for address in addresses_in(*texts) if address.lower().startswith("http")]


def unlinked(text: str) -> str:
    return ADDRESS.sub(" ", text)


async def indexed(address: str, library: Library, scope: Scope) -> list[Evidence]:
    """The document at that address, if the conversation may see it."""
    passages = await library.documents.at(address, scope)
    return [Evidence.from_passage(passage) for passage in passages]


def fetched(result: Result) -> list[Evidence]:
    return [
        Evidence(
            kind="web", title=page.title, text=text, name=urlsplit(page.url).hostname, link=page.url
        )
        for page in SearchResult.model_validate(result.data).pages
        for text in split_markdown(page.text, limits.PASSAGE_LENGTH)
    ]
