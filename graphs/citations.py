"""What an answer may rest on, and the code that holds it to that."""

import re
from collections.abc import Callable, Sequence
from typing import Any, Self

from pydantic import BaseModel

from graphs.steps.links import resolved
from graphs.steps.markdown import outside_code, paragraphs
from graphs.turn import Source, SourceKind
from infra.knowledge.search.access import references
from infra.knowledge.types import Passage, is_saved_answer
from infra.llm.failures import BadReply

_NUMBERS = r"\[(\d{1,3}(?:, ?\d{1,3})*)\]"
_CITATION = re.compile(rf"( ?)(?<!\\){_NUMBERS}")
_REPEATED = re.compile(r"(?<!\\)(\[\d+\])(?: ?\1)+")
_NOT_FOR_MODELS = {"link", "document_id", "passage_ids"}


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
    date: str = ""
    part: str = ""
    """What it is of its document, in words for a model, where that is not given whole."""
    document_id: int | None = None
    passage_ids: tuple[int, ...] | None = None
    """None in what 0.1.0 stored, and empty where the searcher gives no ids."""

    @classmethod
    def from_passage(cls, passage: Passage, *following: Passage, part: str = "") -> Self:
        """`following` are the next passages of the same section."""
        passages = (passage, *following)
        return cls(
            kind="document",
            title=passage.title,
            text=resolved(paragraphs(*(each.body or each.text for each in passages)), passage.link),
            name=passage.source,
            place=passage.place,
            link=passage.link,
            date=str(passage.date or ""),
            part=part,
            document_id=passage.document_id,
            passage_ids=[int(each.id) for each in passages if each.document_id is not None],
        )

    @property
    def is_typed(self) -> bool:
        """What someone types in Slack is plain text, and no Markdown."""
        return self.kind in ("person", "message") or self.is_saved_answer

    @property
    def is_saved_answer(self) -> bool:
        return self.kind == "document" and is_saved_answer(self.name)

    @property
    def references(self) -> list[str]:
        """To its document, and then to its very text. Only documents have an audience."""
        if self.kind != "document":
            return []
        return references(self.document_id, self.passage_ids or ())

    def as_source(self, number: int) -> Source:
        return Source(number=number, **self.model_dump(include={*Source.model_fields}))


def documents_of(evidence: Sequence[Evidence]) -> list[str]:
    """References that outlast an edit, for what was read and may not have been used."""
    return [reference for item in evidence for reference in item.references[:1]]


def numbered(evidence: Sequence[Evidence]) -> list[dict[str, Any]]:
    """As a model sees it: without its own link, which only code may supply."""
    return [
        {"number": number, **item.model_dump(exclude=_NOT_FOR_MODELS, exclude_defaults=True)}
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
    """Renumber the citations from 1, and list only what they cite, each source once."""
    cited: dict[tuple[str, ...], list[int]] = {}
    for number in cited_in(text):
        cited.setdefault(_identity(evidence[number - 1]), []).append(number)
    renumbered = {old: new for new, olds in enumerate(cited.values(), 1) for old in olds}
    sources = []
    for new, olds in enumerate(cited.values(), 1):
        places = dict.fromkeys(evidence[old - 1].place for old in sorted(olds))
        source = evidence[min(olds) - 1].as_source(new)
        sources.append(source.model_copy(update={"place": "; ".join(filter(None, places))}))
    text = _rewrite(text, lambda numbers: [*dict.fromkeys(renumbered[old] for old in numbers)])
    if len(sources) < len(renumbered):
        text = outside_code(text, lambda prose: _REPEATED.sub(r"\1", prose))
    return text, sources


def _identity(item: Evidence) -> tuple[str, ...]:
    """The same for all the parts of one document, attachment or page."""
    if item.kind in ("person", "message"):
        return item.kind, item.title, item.place, item.link or "", item.text
    address = (item.link or "").partition("#")[0]
    return item.kind, item.title, item.name, address, item.date, str(item.document_id)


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
