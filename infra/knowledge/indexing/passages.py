"""From a document to the passages that people read, and the views of them that are embedded."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from itertools import groupby
from urllib.parse import quote

from infra import limits
from infra.knowledge.indexing.splitting import pieces_of, split_markdown
from infra.readers.document import Document, Section, Unreadable
from infra.text import shorten
from infra.text.catalogue import mark

# Raise it when passages or their vectors would come out otherwise: all are then made again.
VERSION = 1
PLACE_SEPARATOR = " › "

_WINDOW_LENGTH = 300
_HEADING_LENGTH = 200
_LINK = re.compile(r"!?\[([^\[\]]*)\]\([^()]*(?:\([^()]*\)[^()]*)*\)")
_HEADING = re.compile(r"^(#{2,6}) (.*)\n\n", re.MULTILINE)


@dataclass(frozen=True)
class NewPassage:
    """A passage that is not stored yet."""

    digest: str
    place: str
    link: str | None
    text: str


def passages_of(document: Document, link: str | None) -> list[NewPassage]:
    """Raises Unreadable if they come to more text than a document may have."""
    passages = []
    length = 0
    for section in _gathered(document.sections, depth=1):
        place = PLACE_SEPARATOR.join(section.path)
        target = link
        if link and section.anchor:
            target = f"{link.partition('#')[0]}#{quote(section.anchor, safe='=%:/')}"
        heading = _heading_lines(section.path[-1:], level=2)
        for body in pieces_of(section.text, limits.PASSAGE_LENGTH - len(heading)):
            if (length := length + len(body)) > limits.DOCUMENT_TEXT_LENGTH:
                raise Unreadable(
                    mark(
                        "comes to more than {count:,} characters once its tables' headers "
                        "stand with every row; shorten the headers, or split it",
                        count=limits.DOCUMENT_TEXT_LENGTH,
                    )
                )
            content = f"{VERSION}\0{document.title}\0{place}\0{body}"
            digest = blake2b(content.encode(), digest_size=12).hexdigest()
            passages.append(NewPassage(digest, place, target, heading + body))
    return passages


def _gathered(sections: Sequence[Section], depth: int) -> Iterator[Section]:
    """Keep a heading with its subsections when they fit in one passage, as "Pros" means little."""
    for path, members in groupby(sections, lambda section: section.path[:depth]):
        group = list(members)
        if len(group) == 1 or len(path) < depth:
            yield from group
            continue
        text = "\n\n".join(_heading_lines(s.path[depth:], level=3) + s.text for s in group)
        if len(_heading_lines(path[-1:], level=2)) + len(text) <= limits.PASSAGE_LENGTH:
            yield Section(path, text, group[0].anchor)
        else:
            yield from _gathered(group, depth + 1)


def _heading_lines(path: Sequence[str], level: int) -> str:
    return "".join(f"{'#' * min(level + i, 6)} {name}\n\n" for i, name in enumerate(path))


def prose_of(markdown: str) -> str:
    """The words that a reader sees. Link targets would drown them."""
    return _LINK.sub(r"\1", markdown)


def _body(place: str, text: str) -> str:
    return prose_of(text.partition("\n\n")[2] if place else text)


def _under(headings: Sequence[str], text: str) -> str:
    """Past the limit, outer headings give way to inner ones."""
    title, *path = headings
    while len(path) > 1 and sum(map(len, path)) > _HEADING_LENGTH:
        del path[0]
    return ". ".join(filter(None, [shorten(title, _HEADING_LENGTH // 2), *path])) + "\n" + text


def whole_view(title: str, place: str, text: str) -> str:
    return _under([title, *place.split(PLACE_SEPARATOR)], _body(place, text))


def views_of(title: str, place: str, text: str) -> list[str]:
    """The whole passage, then its windows: one sentence's meaning fades in a long text's vector."""
    outer = [title, *place.split(PLACE_SEPARATOR)]
    inner: list[str] = []
    windows = []
    parts = ["", "", *_HEADING.split(_body(place, text))]
    for marks, name, part in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        inner[max(len(marks) - 3, 0) :] = [name]
        windows += [_under(outer + inner, w) for w in split_markdown(part.strip(), _WINDOW_LENGTH)]
    return [whole_view(title, place, text), *(windows if len(windows) > 1 else [])]
