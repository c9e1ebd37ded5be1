"""Pasted links: which ones a message is about, and their pages as evidence."""

import re
from urllib.parse import urlsplit

from graphs.citations import Evidence
from graphs.material.pointing import only_points
from graphs.steps.ask import Ask
from graphs.steps.library import Library
from graphs.steps.links import ADDRESS, addresses_in
from infra import limits
from infra.approvals.results import LINK, SearchResult
from infra.approvals.types import Result
from infra.knowledge.indexing.splitting import split_markdown

_READING_WORDS = re.compile(r"\b(?:read|link|page|about|article)\b|읽어\S*|링크\S*|페이지\S*", re.I)


def pasted(*texts: str) -> list[str]:
    return [address for address in addresses_in(*texts) if address.lower().startswith("http")]


def unlinked(text: str) -> str:
    return ADDRESS.sub(" ", text)


def pasted_in_thread(ask: Ask) -> list[str]:
    """Only these can be read: an address that a model composed could carry data out."""
    earlier = (exchange.message for exchange in ask.memory.exchanges)
    material = (message.text for message in ask.context.material.messages)
    return pasted(ask.prose, *earlier, *material)


async def is_about_a_link(ask: Ask, library: Library, *, answered: bool) -> bool:
    """It only points at one, or the documents have not `answered` it and the link can be read."""
    if not (links := pasted(ask.prose)):
        return False
    if only_points(_READING_WORDS.sub(" ", unlinked(ask.prose))):
        return True
    return not answered and (LINK in ask.tools or bool(await indexed(links[0], ask, library)))


async def indexed(address: str, ask: Ask, library: Library) -> list[Evidence]:
    """The document at that address, if the conversation may see it."""
    passages = await library.documents.at(address, ask.turn.scope) if library.documents else []
    return [Evidence.from_passage(passage) for passage in passages]


def fetched(result: Result) -> list[Evidence]:
    return [
        Evidence(
            kind="web", title=page.title, text=text, name=urlsplit(page.url).hostname, link=page.url
        )
        for page in SearchResult.model_validate(result.data).pages
        for text in split_markdown(page.text, limits.PASSAGE_LENGTH)
    ]
