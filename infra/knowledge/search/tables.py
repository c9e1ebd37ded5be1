"""A document's tables, put together again from the passages that they were cut into."""

import csv
import io
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

_RULE = re.compile(r"^(?=.*\|)(?=.*-)[ |:-]+$", re.MULTILINE)
_NAMED_CELL = re.compile(r"- (.*?): (.*)")


@dataclass
class Table:
    header: list[str]
    rows: list[list[str]] = field(default_factory=list)

    def as_csv(self) -> bytes:
        out = io.StringIO()
        csv.writer(out, lineterminator="\n").writerows([self.header, *self.rows])
        return out.getvalue().encode()


def has_table(markdown: str) -> bool:
    return bool(_RULE.search(markdown))


def tables_in(passages: Iterable[str]) -> list[Table]:
    """The passages are one section's, in order. Each piece of a table repeats its header."""
    tables: list[Table] = []
    # The lines of a row that was too wide for a passage, which come as a list of named cells.
    loose: list[str] = []
    for block in "\n\n".join(passages).split("\n\n"):
        lines = block.splitlines()
        if len(lines) < 2 or not _RULE.fullmatch(lines[1]):
            loose += lines
            continue
        header = _cells(lines[0])
        if not tables or tables[-1].header != header:
            if tables:
                loose = _add_wide_rows(tables[-1], loose)
            tables.append(Table(header))
        _add_wide_rows(tables[-1], loose)
        for row in map(_cells, lines[2:]):
            _add_row(tables[-1], row)
        loose = []
    if tables:
        _add_wide_rows(tables[-1], loose)
    return tables


def _add_row(table: Table, row: list[str]) -> None:
    """A long cell comes in pieces, each in a copy of its row, with dots where it was cut."""
    last = table.rows[-1] if table.rows else []
    for column, (start, rest) in enumerate(zip(last, row, strict=False)):
        if start.endswith(" …") and rest.startswith("… "):
            last[column] = start[:-1] + rest[2:]
            return
    table.rows.append(row)


def _add_wide_rows(table: Table, lines: list[str]) -> list[str]:
    """Returns the lines if none of them is a cell of this table."""
    row: list[str] = []
    column = len(table.header)
    for line in lines:
        cell = _NAMED_CELL.fullmatch(line.replace("\\|", "|"))
        if cell and cell[1] in table.header:
            if cell[1] not in table.header[column + 1 :]:
                row, column = [""] * len(table.header), -1
                table.rows.append(row)
            column = table.header.index(cell[1], column + 1)
            row[column] = cell[2]
        elif row:
            row[column] += f" {line}"
    return [] if row else lines


def _cells(line: str) -> list[str]:
    inner = re.sub(r"^\||(?<!\\)\|$", "", line.strip())
    return [cell.strip().replace("\\|", "|") for cell in re.split(r"(?<!\\)\|", inner)]
