"""From a document to the passages that people read, and the views of them that are embedded."""

import re
from dataclasses import dataclass
from hashlib import blake2b
from urllib.parse import quote

from infra import limits
from infra.knowledge.document import Document
from infra.knowledge.splitting import split_markdown
from infra.text import shorten

# Raise it when this module would give another result, and every document is read again.
VERSION = 1
PLACE_SEPARATOR = " › "

_WINDOW_LENGTH = 300
_HEADING_LENGTH = 200
_LINK = re.compile(r"!?\[([^\[\]]*)\]\([^()]*(?:\([^()]*\)[^()]*)*\)")


@dataclass(frozen=True)
class Draft:
    """A passage that is not stored yet."""

    digest: str
    place: str
    link: str | None
    text: str


def passages_of(document: Document, link: str | None) -> list[Draft]:
    drafts = []
    for section in document.sections:
        place = PLACE_SEPARATOR.join(section.path)
        target = link
        if link and section.anchor:
            target = f"{link.partition('#')[0]}#{quote(section.anchor, safe='=%:/')}"
        for text in split_markdown(section.text, limits.PASSAGE_LENGTH):
            content = f"{VERSION}\0{document.title}\0{place}\0{text}"
            digest = blake2b(content.encode(), digest_size=12).hexdigest()
            drafts.append(Draft(digest, place, target, text))
    return drafts


def heading_of(title: str, place: str) -> str:
    return shorten(". ".join(filter(None, [title, *place.split(PLACE_SEPARATOR)])), _HEADING_LENGTH)


def prose_of(markdown: str) -> str:
    """The words that a reader sees. Link targets would drown them."""
    return _LINK.sub(r"\1", markdown)


def views_of(title: str, place: str, text: str) -> list[str]:
    """The whole passage, then its windows: one sentence's meaning fades in a long text's vector."""
    prose = prose_of(text)
    windows = split_markdown(prose, _WINDOW_LENGTH)
    heading = heading_of(title, place)
    return [f"{heading}\n{view}" for view in [prose, *(windows if len(windows) > 1 else [])]]
