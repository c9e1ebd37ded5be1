"""CSV and TSV."""

from infra.readers.document import Document, Section, Unreadable
from infra.readers.sheets import grid_text
from infra.readers.spreadsheet import MalformedTable, numbered_rows
from infra.text.catalogue import mark


def from_text(text: str) -> Document:
    try:
        text = grid_text(cells for _, cells in numbered_rows(text))
    except MalformedTable as error:
        raise Unreadable(
            mark("line {number}: {problem}", number=error.line, problem=error.problem)
        ) from error
    return Document("", [Section((), text)] if text else [])
