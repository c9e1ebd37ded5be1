"""What an answer may rest on, and the code that holds it to that."""

import re
from collections.abc import Callable, Sequence
from typing import Any, Self

from pydantic import BaseModel

from graphs.steps.markdown import outside_code
from graphs.turn import Source, SourceKind
from infra.knowledge.types import Passage
from infra.llm.models import BadReply

_NUMBERS = r"\[(\d{1,3}(?:, ?\d{1,3})*)\]"
_CITATION = re.compile(rf"( ?)(?<!\\){_NUMBERS}")


class Evidence(BaseModel, frozen=True):
    """A source with its text. Its number is its place in the list that holds it, from 1."""

    kind: SourceKind
    title: str
    text: str
    name: str = ""
    place: str = ""
    link: str | None = None
    standing: str = ""
    """For a page, what is known of its date and its site."""

    @classmethod
    def from_passage(cls, passage: Passage) -> Self:
        return cls(
            kind="document",
            title=passage.title,
            text=passage.body or passage.text,
            name=passage.source,
            place=passage.place,
            link=passage.link,
        )

    def as_source(self, number: int) -> Source:
        return Source(number=number, **self.model_dump(exclude={"text", "standing"}))


def numbered(evidence: Sequence[Evidence]) -> list[dict[str, Any]]:
    """As a model sees it: without links, which only code may supply."""
    return [
        {"number": number, **item.model_dump(exclude={"link"}, exclude_defaults=True)}
        for number, item in enumerate(evidence, 1)
    ]


def cited_in(text: str) -> list[int]:
    """The numbers that a text cites, in order of first use."""
    found: list[int] = []

    def note(numbers: list[int]) -> list[int]:
        found.extend(numbers)
        return numbers

    _rewrite(text, note)
    return list(dict.fromkeys(found))


def require_supplied(text: str, evidence: Sequence[Evidence]) -> None:
    for number in cited_in(text):
        if not 1 <= number <= len(evidence):
            raise BadReply(
                f"It cited [{number}], which is not a source that you were given. "
                "Brackets that are not citations belong in backticks."
            )


def with_sources(text: str, evidence: Sequence[Evidence]) -> tuple[str, list[Source]]:
    """Renumber the citations from 1, and list only what they cite."""
    renumbered = {old: new for new, old in enumerate(cited_in(text), 1)}
    return (
        _rewrite(text, lambda numbers: [renumbered[number] for number in numbers]),
        [evidence[old - 1].as_source(new) for old, new in renumbered.items()],
    )


def without_citations(text: str) -> str:
    return _rewrite(text, lambda _: [])


def disarmed(text: str) -> str:
    """Escape a quoted text's own footnote marks, which would pass for citations."""
    return outside_code(text, lambda prose: _CITATION.sub(r"\1\\[\2\\]", prose))


def _rewrite(text: str, change: Callable[[list[int]], list[int]]) -> str:
    def replace(citation: re.Match[str]) -> str:
        numbers = change([int(number) for number in citation[2].split(",")])
        return citation[1] + "".join(f"[{number}]" for number in numbers) if numbers else ""

    if not _CITATION.search(text):
        return text
    return outside_code(text, lambda prose: _CITATION.sub(replace, prose))
