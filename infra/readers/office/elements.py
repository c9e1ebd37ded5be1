"""The elements that dochan reads from a Hangul file or an old Office file, as Markdown."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from tempfile import NamedTemporaryFile
from typing import Any

from dochan import Dochan
from dochan.model.document import Paragraph
from dochan.model.equation import Equation
from dochan.model.header_footer import Footnote
from dochan.model.image import Image
from dochan.model.table import Table

from infra.readers.document import Unreadable
from infra.readers.office import LOGO_SQUARE_INCHES, chosen_author, chosen_title
from infra.readers.outline import (
    Outline,
    from_symbol_font,
    left_out,
    linked,
    one_line,
    raised,
    struck,
)
from infra.readers.tables import Cell, table_text
from infra.text.catalogue import mark

_PROPERTIES = "\x05SummaryInformation"
_UNITS_AN_INCH = 7_200
_BOOKMARK = re.compile(r"\[(?:bookmark|comment):? [^\]]*\] ?")


def model_of(data: bytes, **options: str) -> Any:
    with NamedTemporaryFile() as file:
        file.write(data)
        file.flush()
        model = Dochan(file.name, **options).doc
    if failures := [error for error in model.errors if error.startswith("ERR")]:
        if re.search("(?i)암호|DRM|encrypt", " ".join(failures)):
            raise Unreadable.encrypted()
        if not any(section.elements for section in model.sections):
            raise ValueError(failures)
    return model


def damage(model: Any) -> str | None:
    is_damaged = any(error.startswith("ERR") for error in model.errors)
    return mark("a part of it is damaged, and was not read") if is_damaged else None


def origin(element: Any) -> str:
    return getattr(getattr(element, "provenance", None), "path", "")


def title_of(model: Any) -> str:
    stored = (e for s in model.sections[:1] for e in s.elements if origin(e) == _PROPERTIES)
    return chosen_title(next((element.text for element in stored if element.heading_level), ""))


def author_of(model: Any) -> str | None:
    stored = (e for s in model.sections[:1] for e in s.elements if origin(e) == _PROPERTIES)
    name = next((element.text for element in stored if not element.heading_level), "")
    return chosen_author(name.removeprefix("Author: "))


def outline_of(model: Any) -> Outline:
    outline = Outline()
    outline.margins = [text_of(each.paragraphs, " ") for each in model.find_all("header_footer")]
    for element in _unboxed([e for section in model.sections for e in section.elements]):
        if isinstance(element, Paragraph) and element.heading_level:
            outline.heading(element.heading_level, _block(element))
        else:
            outline.add(_block(element))
    return outline


def _unboxed(elements: Sequence[Any]) -> Iterator[Any]:
    """The elements, with captions and with those inside tables that only frame them."""
    for element in elements:
        yield from getattr(element, "caption", ())
        if isinstance(element, Table) and element.col_count < 2:
            yield from _unboxed([e for row in element.rows for c in row for e in c.paragraphs])
        elif origin(element) != _PROPERTIES:
            yield element


def text_of(elements: Sequence[Any], separator: str = "\n") -> str:
    return separator.join(filter(None, map(_block, _unboxed(elements))))


def _block(element: Any) -> str:
    match element:
        case Paragraph():
            lines = from_symbol_font(_BOOKMARK.sub("", "".join(_runs(element)))).split("\n")
            return "\n".join(filter(None, map(one_line, lines)))
        case Table():
            cells = (
                Cell(text_of(cell.paragraphs), top, left, cell.row_span, cell.col_span)
                for top, row in enumerate(element.rows)
                for left, cell in enumerate(row)
                if not cell.is_merged_away
            )
            return table_text(cells)
        case Image() if element.width * element.height > LOGO_SQUARE_INCHES * _UNITS_AN_INCH**2:
            return left_out("picture")
        case Equation():
            # As it was typed, since dochan's LaTeX makes a cube root a square one.
            return f"${one_line(element.script or element.latex)}$"
        case Footnote() if element.type != "comment":
            return f"[^{element.number}]: {text_of(element.paragraphs)}"
    return ""


def _runs(paragraph: Any) -> Iterator[str]:
    for (note, link, is_raised, is_struck), runs in groupby(
        paragraph.runs, lambda run: (run.note_ref, run.link, run.superscript, run.strikeout)
    ):
        text = "".join(run.text for run in runs)
        # In the old Office formats, a link's address follows its label.
        if shown := re.fullmatch(r"(.*) <(\w+:[^<>]*)>", text):
            text, link = shown.groups()
        text = f"[^{note}]" if note else raised(text) if is_raised else text
        # Hangul keeps a link's options after its address.
        yield linked(struck(text) if is_struck else text, link.partition("|")[0])
