"""The glossary as a spreadsheet."""

import csv
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from io import StringIO

from infra import limits
from infra.errors import VouchError
from infra.glossary.spelling import key_of, split_aliases, tidy
from infra.glossary.types import Entry
from infra.readers.spreadsheet import numbered_rows, original_cell, safe_cell
from infra.text.catalogue import joined, mark
from infra.text.decoding import decoded, looks_binary

_HEADINGS = {
    "term": "terms?|standardterms?|표준어|(?:표준)?용어명?",
    "meaning": "meanings?|definitions?|descriptions?|뜻|의미|정의|설명",
    "aliases": r"(?:alias(?:es)?|synonyms?|abbreviations?|별칭|동의어|유의어|약어)\d*",
    "internal": "internal(?:name)?|내부(?:용|명칭|용어)?|사내용어",
}
_FLAGS = {
    **dict.fromkeys(("yes", "y", "true", "1", "1.0", "✓", "예", "네", "참", "o"), True),
    **dict.fromkeys(("no", "n", "false", "0", "0.0", "-", "아니오", "아니요", "거짓"), False),
}
_TITLE_ROWS = 20
_PROBLEMS_SHOWN = 10


class Rejected(VouchError):
    def __init__(self, problems: Sequence[tuple[int, str]]) -> None:
        lines = [
            mark("Line {number}: {problem}.", number=line, problem=mark(text))
            for line, text in sorted(problems)[:_PROBLEMS_SHOWN]
        ]
        more = [mark("And {count:,} more.", count=len(problems) - len(lines))] * (
            len(problems) > len(lines)
        )
        super().__init__(joined("\n", [mark("Nothing was imported."), *lines, *more]))
        self.problems = problems


@dataclass(frozen=True)
class Row:
    line: int
    term: str
    meaning: str
    aliases: list[str]
    internal: bool | None
    """None for an empty cell."""


@dataclass(frozen=True)
class Sheet:
    rows: list[Row]
    warning: str
    """What whoever imports it should know, if anything."""


def parse(data: bytes) -> Sheet:
    if len(data) > limits.GLOSSARY_BYTES:
        raise VouchError(
            "A glossary has at most {count} MB.", count=limits.GLOSSARY_BYTES // limits.MEGABYTE
        )
    text, is_sure = decoded(data)
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")) or looks_binary(text):
        raise VouchError("This is not CSV, or it mixes encodings. Choose Save As, then CSV UTF-8.")
    lines = [(line, cells) for line, cells in numbered_rows(text) if any(map(str.strip, cells))]
    start = _header_index([cells for _, cells in lines[:_TITLE_ROWS]])
    if len(lines) - start - 1 > limits.GLOSSARY_TERMS:
        raise VouchError(
            "A glossary has at most {count:,} terms, one a row.", count=limits.GLOSSARY_TERMS
        )
    header = lines[start][1]
    fields = list(map(_field_of, header))
    rows, problems = [], []
    for field in ("term", "meaning", "internal"):
        if fields.count(field) > 1:
            problems.append(
                (lines[start][0], mark("two columns hold the {column}; rename one", column=field))
            )
    for line, cells in lines[start + 1 :]:
        try:
            if cells != header:
                rows.append(_row(line, fields, cells))
        except ValueError as problem:
            problems.append((line, str(problem)))
    if problems:
        raise Rejected(problems)
    ignored = (tidy(cell) for cell, field in zip(header, fields, strict=True) if not field)
    names = ", ".join(filter(None, ignored))
    unread = mark("These columns were not read: {names}.", names=names)
    doubt = mark("Its encoding is uncertain. If letters came out wrong, save it as CSV UTF-8.")
    return Sheet(rows, joined(" ", [names and unread, "" if is_sure else doubt]))


def _field_of(heading: str) -> str | None:
    key = key_of(re.sub(r"\(.*\)", "", heading))
    return next((field for field, names in _HEADINGS.items() if re.fullmatch(names, key)), None)


def _header_index(rows: list[list[str]]) -> int:
    known = [set(map(_field_of, row)) - {None} for row in rows]
    headers = [index for index, fields in enumerate(known) if "term" in fields]
    if not headers:
        raise VouchError(
            "No column is headed “term”. Start the file with the row term,meaning,aliases,internal."
        )
    return max(headers, key=lambda index: len(known[index]))


def _row(line: int, fields: list[str | None], cells: list[str]) -> Row:
    if any(map(str.strip, cells[len(fields) :])):
        raise ValueError(
            mark("it has more cells than the header; put quotes around a cell with commas")
        )
    values: dict[str | None, str] = dict.fromkeys(_HEADINGS, "")
    for field, cell in zip(fields, cells, strict=False):
        values[field] = f"{values.get(field, '')}\n{original_cell(cell.strip())}"
    flag = tidy(values["internal"]).casefold()
    if flag and flag not in _FLAGS:
        # An x is a tick in English and a no in Korean.
        raise ValueError(mark("write yes or no under “internal”"))
    if not tidy(values["term"]):
        raise ValueError(mark("the term is empty"))
    return Row(
        line,
        tidy(values["term"]),
        tidy(values["meaning"]),
        split_aliases(values["aliases"]),
        _FLAGS.get(flag),
    )


def export(entries: Iterable[Entry]) -> bytes:
    text = StringIO()
    # Quoted, so that a spreadsheet that splits at semicolons cannot start a cell inside one.
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)
    writer.writerow(_HEADINGS)
    for entry in entries:
        cells = (entry.term, entry.meaning, "; ".join(entry.aliases))
        writer.writerow([*map(safe_cell, cells), "yes" if entry.internal else "no"])
    # Without the mark, Excel takes UTF-8 for the local code page.
    return text.getvalue().encode("utf-8-sig")
