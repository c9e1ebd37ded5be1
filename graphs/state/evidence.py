"""What an answer may rest on."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

from pydantic import BaseModel

from graphs.state.turn import Source, SourceKind
from graphs.text.links import resolved
from graphs.text.markdown import paragraphs
from infra.knowledge.corrections import Standing
from infra.knowledge.store.references import references
from infra.knowledge.types import Passage, is_saved_answer

_NOT_FOR_MODELS = {"link", "links", "document_id", "passage_ids"}


class Evidence(BaseModel, frozen=True):
    """A source with its text. Its number is its place in the list that holds it, from 1."""

    kind: SourceKind
    title: str
    text: str
    name: str = ""
    place: str = ""
    link: str | None = None
    standing: str = ""
    """For a model: what is known of a page's date and site, or of the call behind a result."""
    date: str = ""
    part: str = ""
    """What it is of its document, in words for a model, where that is not given whole."""
    file: str = ""
    """The name under which a program can read the whole of it."""
    links: tuple[str, ...] = ()
    """The addresses that a tool supplied itself, and was not merely given."""
    document_id: int | None = None
    passage_ids: tuple[int, ...] | None = None
    """None in what 0.1.0 stored."""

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

    @classmethod
    def from_correction(cls, passage: Standing) -> Self:
        assert passage.corrected_at
        return cls(
            kind="person",
            title=passage.corrector_name,
            text=passage.correction,
            place=f"Correction to {passage.title}",
            standing=f"It overrules what that document says under “{passage.place}”. Cite both.",
            date=str(passage.corrected_at.date()),
            document_id=passage.document_id,
            passage_ids=[passage.id],
        )

    @property
    def is_typed(self) -> bool:
        """What someone types in Slack is plain text, and no Markdown."""
        return self.kind in ("person", "message") or self.is_saved_answer

    @property
    def is_saved_answer(self) -> bool:
        return self.kind == "document" and is_saved_answer(self.name)

    @property
    def is_correction(self) -> bool:
        return self.kind == "person" and bool(self.passage_ids)

    @property
    def references(self) -> list[str]:
        """To its document, and then to its very text. Nothing else has an audience."""
        if self.kind != "document" and not self.is_correction:
            return []
        return references(self.document_id, self.passage_ids or ())

    def as_source(self, number: int) -> Source:
        shared = self.model_dump(include={*Source.model_fields}, exclude_none=True)
        return Source(number=number, **shared)


def documents_of(evidence: Sequence[Evidence]) -> list[str]:
    """References that outlast an edit, for what was read and may not have been used."""
    return [reference for item in evidence for reference in item.references[:1]]


def numbered(evidence: Sequence[Evidence], numbers: Iterable[int]) -> list[dict[str, Any]]:
    """Those sources as a model sees them: without their links, which only code may supply."""
    return [
        {"number": n, **evidence[n - 1].model_dump(exclude=_NOT_FOR_MODELS, exclude_defaults=True)}
        for n in numbers
    ]
