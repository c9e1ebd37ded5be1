"""CSV as spreadsheets save it, and cells that stay text when a spreadsheet opens them."""

import csv
import re
from collections.abc import Iterator
from io import StringIO

from infra import limits
from infra.errors import VouchError
from infra.text.catalogue import mark

# What a spreadsheet would run as a formula, and text that already opens with our own mark.
_FORMULA = r"\s*[=+\-@＝＋－＠]|[\t\r\n']"
# What it would silently rewrite: 007, 1E5, 3/4, a long id, TRUE, MARCH1.
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_VALUE = rf"(?:[$(.]?\d[\d.,/:%) -]*(?:e[+-]?\d+)?|true|false|{_MONTH}[ -]?\d+)\Z"
_NEEDS_MARK = re.compile(f"{_FORMULA}|{_VALUE}", re.IGNORECASE)

_DELIMITERS = "\t;,|"
_SAMPLE_LENGTH = 20_000


class MalformedTable(VouchError):
    def __init__(self, line: int, problem: str) -> None:
        super().__init__(mark("Line {number}: {problem}.", number=line, problem=problem))
        self.line = line
        self.problem = problem


def safe_cell(text: str) -> str:
    """Put an apostrophe before text that would be taken for a formula, a number or a date."""
    return f"'{text}" if _NEEDS_MARK.match(text) else text


def original_cell(cell: str) -> str:
    """Undo `safe_cell`."""
    return cell[1:] if cell.startswith("'") and _NEEDS_MARK.match(cell[1:]) else cell


def numbered_rows(text: str) -> Iterator[tuple[int, list[str]]]:
    """Each row with the line on which it starts, whatever the delimiter."""
    from clevercsv import Detector

    csv.field_size_limit(max(csv.field_size_limit(), limits.DOCUMENT_TEXT_LENGTH))
    if pasted := re.fullmatch(r"```\w*(\n.*\n)```\s*", text, re.DOTALL):
        text = pasted[1]
    if declared := re.match(r'(?i)"?sep=([^"\n])"?[,;\t]*\n', text):
        return _rows("\n" + text[declared.end() :], declared[1])
    dialect = Detector().detect(text[:_SAMPLE_LENGTH], _DELIMITERS)
    return _rows(text, (dialect and dialect.delimiter) or ",")


def _rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    # Strict mode refuses harmless quotes inside a cell. An open quote, which silently swallows
    # the rows below it, is found by whether it also swallows this last line.
    lines = StringIO(f"{text}\n\0")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for row in reader:
            if row == ["\0"]:
                return
            if row and row[-1].endswith("\0"):
                raise MalformedTable(line, mark("a quotation mark is never closed"))
            yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        raise MalformedTable(line, mark("a cell is too long")) from error
