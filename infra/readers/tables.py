"""Tables as Markdown in which each row can be read with nothing but the header."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from infra import limits
from infra.readers.document import Unreadable
from infra.readers.outline import one_line

Row = list[str]

NUMBER = re.compile(r"[-−+(]?[$€£₩]? ?\d[\d.,:/ -]*[%)]?")
_YEAR = re.compile(r"(?<![\d.,])(?:19|20)\d\d(?![\d,])")
# What no column is called: a sum, a date, a reference number, an address.
_VALUE = re.compile(
    r"\b(?!(?:19|20)\d\d(?!\d))\d{3}|[A-Z]-\d{3}|\d[-./] ?\d\d?[-./] ?\d|\d[.,]\d"
    r"|\d ?[%만억원]|[$€£₩]\d|\w@\w|^\d\d?$"
)
MAX_FORM_ROWS = 40
MAX_TITLE_ROWS = 20
_MAX_HEADER_ROWS = 3
_ROWS_COMPARED = 200
# A longer cell with digits is a phrase, and its shape says nothing.
_FIGURE_LENGTH = 30
_DIGIT = re.compile(r"\d")
# A longer cell that is merged across columns is a remark, not a value of each.
_VALUE_LENGTH = 80


@dataclass(frozen=True, slots=True)
class Cell:
    text: str
    row: int
    column: int
    height: int = 1
    width: int = 1


def rows_of(cells: Iterable[Cell]) -> list[Row]:
    """Lay cells out, repeating a merged one wherever it meets a row and a column in use."""
    filled = [cell for cell in cells if cell.text.strip()]
    in_row = Counter(cell.row for cell in filled)
    columns = {cell.column for cell in filled}
    height, width = max(in_row, default=-1) + 1, max(columns, default=-1) + 1
    size = height * width + sum(len(cell.text) * min(cell.height, height) for cell in filled)
    if size > 2 * limits.DOCUMENT_TEXT_LENGTH:
        raise Unreadable.too_long()
    rows = [[""] * width for _ in range(height)]
    for cell in filled:
        is_title = in_row[cell.row] == 1 and cell.column == min(columns) and not any(rows[cell.row])
        across = 1 if is_title or len(cell.text) > _VALUE_LENGTH else cell.width
        for row in range(cell.row, min(cell.row + cell.height, height)):
            for column in range(cell.column, min(cell.column + across, width)):
                if row in in_row and column in columns:
                    rows[row][column] = cell.text
    return rows


def table_text(cells: Iterable[Cell], *, has_header: bool | None = None) -> str:
    """`has_header` is what the file says of its first row, if it says anything."""
    cells = list(cells)
    width = max((cell.column + cell.width for cell in cells), default=0)
    titles: list[str] = []
    while len(titles) < min(MAX_TITLE_ROWS, len(cells)) and cells[len(titles)].width == width:
        titles.append(cells[len(titles)].text)
    cells = cells[len(titles) :]
    rows = rows_of(cells)
    if has_header is False or (has_header is None and (is_form(cells) or opens_with_data(rows))):
        return "\n\n".join(filter(None, [*titles, headless_table(form_rows(cells))]))
    return "\n\n".join(filter(None, [*titles, pipe_table(rows)]))


def _by_row(cells: Sequence[Cell]) -> list[list[Cell]]:
    rows, end = defaultdict(list), max((cell.row for cell in cells), default=0) + 1
    used = {cell.column for cell in cells if cell.text.strip()}
    for cell in sorted((each for each in cells if each.column in used), key=lambda e: e.column):
        for row in range(cell.row, min(cell.row + cell.height, end)):
            rows[row].append(cell)
    return [rows[row] for row in sorted(rows)]


def form_rows(cells: Sequence[Cell]) -> list[Row]:
    """With no header to stand under, a cell that is merged across columns is given once."""
    return [[cell.text for cell in row] for row in _by_row(cells)]


def is_form(cells: Sequence[Cell]) -> bool:
    """Whether the first row heads no columns: it holds values, or others are cut elsewhere."""
    rows = [row for row in _by_row(cells) if len(row) > 1]
    if not 1 < len(rows) <= MAX_FORM_ROWS:
        return False
    first, *others = ({cell.column for cell in row} for row in rows)
    is_uneven = sum(len(e) <= len(first) and e != first for e in others) * 2 > len(others)
    return is_uneven or holds_values([cell.text.strip() for cell in rows[0]])


def holds_values(row: Sequence[str]) -> bool:
    """Whether a row is labels and their values in turn."""
    labels, values = row[::2], row[1::2]
    is_paired = len(labels) == len(values) <= 3 and all(labels) and any(values)
    return is_paired and (
        all(label.endswith(":") for label in labels)
        or (any(map(_VALUE.search, values)) and not re.search(r"\d", "".join(labels)))
    )


def opens_with_data(rows: Sequence[Row]) -> bool:
    """Whether the first row is like those below it, and no column has a name over its values."""
    first, *others = [row for row in rows[:_ROWS_COMPARED] if any(row)] or [[""]]
    # A long table may repeat its header.
    others = [row for row in others if row != first]
    if not first[0] or _counts_up(first):
        return False
    is_alike = False
    for column, cell in enumerate(first):
        below = [_shape(row[column]) for row in others if column < len(row) and row[column]]
        if not (cell and below):
            continue
        values = sum("9" in each and len(each) <= _FIGURE_LENGTH for each in below)
        holds_digits = values * 2 > len(below)
        # A year may well name a column.
        same = 0 if _YEAR.fullmatch(cell) else below.count(_shape(cell))
        if holds_digits and same * 10 < len(below):
            return False
        # One word alike may be chance, or the header of a table further down.
        is_alike |= same * 10 >= len(below) and (holds_digits or same > 1)
    leaves_unnamed = any(any(row[len(first) :]) for row in others)
    return is_alike or (leaves_unnamed and bool(_figure_columns(first) - {0}))


def _shape(cell: str) -> str:
    """A value without its particular digits."""
    return _DIGIT.sub("9", cell.strip())


def _counts_up(row: Row) -> bool:
    """Columns may be named by a scale, as in Grade, 1, 2, 3."""
    steps = [cell for cell in row[1:] if NUMBER.fullmatch(cell)]
    is_rising = all((len(a), a) < (len(b), b) for a, b in pairwise(steps))
    return len(steps) == len(row) - 1 > 1 and is_rising


def pipe_table(rows: Iterable[Sequence[str]]) -> str:
    """The first row is the header, with any that divide it. Empty rows and columns are left out."""
    cells = [[one_line(cell).replace("|", "\\|") for cell in row] for row in rows]
    cells = [row for row in cells if any(row)]
    columns = sorted({column for row in cells for column, cell in enumerate(row) if cell})
    lines = [[row[column] if column < len(row) else "" for column in columns] for row in cells]
    if len(lines) < 2:
        return " · ".join(lines[0]).replace("\\|", "|") if lines else ""
    for _ in range(_MAX_HEADER_ROWS - 1):
        if len(lines) > 2 and divides(*lines[:3]):
            lines[:2] = [_joined_header(lines[0], lines[1])]
    lines.insert(1, ["---"] * len(columns))
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def headless_table(rows: Iterable[Sequence[str]]) -> str:
    """A line a row, so that no row is taken for the header of the others."""
    return "\n".join(filter(None, (" | ".join(map(one_line, row)).strip(" |") for row in rows)))


def holds_figures(row: Sequence[str]) -> bool:
    """Whether a row is data: mostly figures after its label, and other ones than years."""
    cells = [cell for cell in row[1:] if cell]
    figures = sum(bool(NUMBER.fullmatch(cell)) and not _YEAR.search(cell) for cell in cells)
    has_sum = any(re.fullmatch(r"\W*\d+(?:,\d{3})+\.\d\d", cell) for cell in cells)
    return has_sum or (bool(row[0]) and figures * 2 >= len(cells) > 0)


def divides(upper: Row, lower: Row, first_data: Row) -> bool:
    """Whether `lower` names the parts of headings that span columns, as Budget under 2030."""
    has_own_name = lower[0] not in ("", upper[0])
    is_words_over_numbers = not _figure_columns(lower) and _figure_columns(first_data)
    if has_own_name and not is_words_over_numbers:
        return False
    # An empty column may space the parts out.
    columns = [pair for pair in zip(upper, lower, strict=True) if pair[1] or not pair[0]]
    return any(
        left and right in ("", left) and below_left and below_right not in ("", below_left)
        for (left, below_left), (right, below_right) in pairwise(columns)
    )


def _joined_header(upper: Row, lower: Row) -> Row:
    header, spanning = [], ""
    for top, bottom in zip(upper, lower, strict=True):
        top = top or spanning
        header.append(top if top.endswith(f" {bottom}") or top == bottom else f"{top} {bottom}")
        spanning = top if bottom not in ("", top) else ""
    return [heading.strip() for heading in header]


def _figure_columns(row: Row) -> set[int]:
    return {column for column in numeric_columns(row) if not _YEAR.fullmatch(row[column])}


def numeric_columns(row: Row) -> set[int]:
    return {column for column, cell in enumerate(row) if NUMBER.fullmatch(cell)}
