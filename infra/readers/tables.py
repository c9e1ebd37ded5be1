"""Tables as Markdown in which each row can be read with nothing but the header."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from infra import limits
from infra.readers.document import Unreadable
from infra.readers.outline import one_line

Row = list[str]

_NUMBER = re.compile(r"[-−+(]?[$€£₩]? ?\d[\d.,:/ -]*[%)]?")
_YEAR = re.compile(r"(?<![\d.,])(?:19|20)\d\d(?![\d,])")
# What no column is called: a sum, a date, a reference number, an address.
_VALUE = re.compile(
    r"\b(?!(?:19|20)\d\d(?!\d))\d{3}|[A-Z]-\d{3}|\d[-./] ?\d\d?[-./] ?\d|\d[.,]\d"
    r"|\d ?[%만억원]|[$€£₩]\d|\w@\w|^\d\d?$"
)
_MAX_FORM_ROWS = 40
_MAX_TITLE_ROWS = 20
_MAX_HEADER_ROWS = 3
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
        is_title = in_row[cell.row] == 1 and not any(rows[cell.row])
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
    while len(titles) < min(_MAX_TITLE_ROWS, len(cells)) and cells[len(titles)].width == width:
        titles.append(cells[len(titles)].text)
    cells = cells[len(titles) :]
    rows = rows_of(cells)
    if has_header is False or (has_header is None and is_form(cells)):
        return "\n\n".join(filter(None, [*titles, headless_table(form_rows(cells))]))
    return "\n\n".join(filter(None, [*titles, pipe_table(rows)]))


def _by_row(cells: Sequence[Cell]) -> list[list[Cell]]:
    rows, end = defaultdict(list), max((cell.row for cell in cells), default=0) + 1
    for cell in sorted(cells, key=lambda cell: cell.column):
        for row in range(cell.row, min(cell.row + cell.height, end)):
            rows[row].append(cell)
    return [rows[row] for row in sorted(rows)]


def form_rows(cells: Sequence[Cell]) -> list[Row]:
    """With no header to stand under, a cell that is merged across columns is given once."""
    return [[cell.text for cell in row] for row in _by_row(cells)]


def is_form(cells: Sequence[Cell]) -> bool:
    """Whether the first row heads no columns: it holds values, or others are cut elsewhere."""
    rows = [row for row in _by_row(cells) if len(row) > 1]
    if not 1 < len(rows) <= _MAX_FORM_ROWS:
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


def pipe_table(rows: Iterable[Sequence[str]]) -> str:
    """The first row is the header, with any that divide it. Empty rows and columns are left out."""
    cells = [[one_line(cell).replace("|", "\\|") for cell in row] for row in rows]
    cells = [row for row in cells if any(row)]
    columns = sorted({column for row in cells for column, cell in enumerate(row) if cell})
    lines = [[row[column] if column < len(row) else "" for column in columns] for row in cells]
    if len(lines) < 2:
        return " · ".join(lines[0]).replace("\\|", "|") if lines else ""
    for _ in range(_MAX_HEADER_ROWS - 1):
        if len(lines) > 2 and _divides(*lines[:3]):
            lines[:2] = [_joined_header(lines[0], lines[1])]
    lines.insert(1, ["---"] * len(columns))
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def headless_table(rows: Iterable[Sequence[str]]) -> str:
    """A line a row, so that no row is taken for the header of the others."""
    return "\n".join(filter(None, (" | ".join(map(one_line, row)).strip(" |") for row in rows)))


def holds_figures(row: Sequence[str]) -> bool:
    """Whether a row is data: mostly figures after its label, and other ones than years."""
    cells = [cell for cell in row[1:] if cell]
    figures = sum(bool(_NUMBER.fullmatch(cell)) and not _YEAR.search(cell) for cell in cells)
    has_sum = any(re.fullmatch(r"\W*\d+(?:,\d{3})+\.\d\d", cell) for cell in cells)
    return has_sum or (bool(row[0]) and figures * 2 >= len(cells) > 0)


def _divides(upper: Row, lower: Row, first_data: Row) -> bool:
    """Whether `lower` names the parts of headings that span columns, as Budget under 2030."""
    has_own_name = lower[0] not in ("", upper[0])
    is_words_over_numbers = not _numeric_columns(lower) and _numeric_columns(first_data)
    if has_own_name and not is_words_over_numbers:
        return False
    return any(
        left and right in ("", left) and below_left and below_right not in ("", below_left)
        for (left, below_left), (right, below_right) in pairwise(zip(upper, lower, strict=True))
    )


def _joined_header(upper: Row, lower: Row) -> Row:
    header, spanning = [], ""
    for top, bottom in zip(upper, lower, strict=True):
        top = top or spanning
        header.append(top if top.endswith(f" {bottom}") or top == bottom else f"{top} {bottom}")
        spanning = top if bottom not in ("", top) else ""
    return [heading.strip() for heading in header]


def grid_text(rows: Iterable[Sequence[str]]) -> str:
    """A sheet as people lay it out: titles and notes around one or more tables."""
    blocks = []
    for stacked in _tables(_groups(rows)):
        for table in _side_by_side(stacked):
            header = _header_index(table)
            blocks += [" ".join(text for text, _ in groupby(row) if text) for row in table[:header]]
            body = table[header:]
            merged = [[text for text, _ in groupby(row)] for row in body[: _MAX_FORM_ROWS + 1]]
            has_values = body and holds_values([*filter(None, merged[0])])
            is_short = len(body) <= _MAX_FORM_ROWS
            blocks.append(headless_table(merged) if has_values and is_short else pipe_table(body))
    return "\n\n".join(filter(None, blocks))


def _side_by_side(rows: list[Row]) -> Iterator[list[Row]]:
    """Part two tables at an empty column, unless it only spaces out the figures of one."""
    used = sorted({column for row in rows for column, cell in enumerate(row) if cell})
    for last, edge in pairwise(used[1:-1]):
        if edge == last + 1:
            continue
        left = {n for n, row in enumerate(rows) if _filled(row[:edge]) > 1}
        right = {n for n, row in enumerate(rows) if _filled(row[edge:]) > 1}
        names = [rows[n][edge] for n in sorted(right)]
        has_names = len(names) > 1 and not any(map(_NUMBER.fullmatch, names)) and all(names)
        is_repeated = bool(names) and names[0] == rows[min(right)][used[0]] != ""
        is_unbroken = bool(right) and max(right) - min(right) < len(right)
        if is_repeated or (is_unbroken and (has_names or len(left ^ right) > 1)):
            yield from _tables(_groups(row[:edge] for row in rows))
            for table in _tables(_groups(row[edge:] for row in rows)):
                yield from _side_by_side(table)
            return
    yield rows


def _groups(rows: Iterable[Sequence[str]]) -> Iterator[list[Row]]:
    """Runs of rows between empty ones, without their trailing empty cells."""
    group: list[Row] = []
    length = 0
    for cells in rows:
        row = [cell and one_line(cell) for cell in cells]
        while row and not row[-1]:
            row.pop()
        length += sum(map(len, row)) + len(row)
        if length > limits.DOCUMENT_TEXT_LENGTH:
            raise Unreadable.too_long()
        if row:
            group.append(row)
        elif group:
            yield group
            group = []
    if group:
        yield group


def _tables(groups: Iterable[list[Row]]) -> Iterator[list[Row]]:
    table: list[Row] = []
    for group in groups:
        if table and _opens_table(group, table[-1]):
            yield table
            table = []
        table += group
    if table:
        yield table


def _opens_table(group: list[Row], row_above: Row) -> bool:
    """An empty row may be only a pause. A new table has words over numbers, or a title."""
    start = _header_index(group)
    if len(group) - start < 2 or _filled(row_above) < 2 or _numeric_columns(group[start]):
        return False
    has_own_shape = start > 0 and len(group[start]) != len(row_above)
    numbers = _numeric_columns(group[start + 1]) | _numeric_columns(row_above)
    return has_own_shape or any(cell and i in numbers for i, cell in enumerate(group[start]))


def _numeric_columns(row: Row) -> set[int]:
    return {column for column, cell in enumerate(row) if _NUMBER.fullmatch(cell)}


def _filled(row: Row) -> int:
    return len(row) - row.count("")


def _header_index(rows: list[Row]) -> int:
    """The first row that is about as wide and as full as the table's usual one."""
    shapes = Counter((len(row), _filled(row)) for row in rows if _filled(row) > 1)
    if not shapes:
        return len(rows)
    width, filled = max(shapes, key=lambda shape: (shapes[shape], shape))
    for index, row in enumerate(rows[:_MAX_TITLE_ROWS]):
        is_wide = len(row) >= width or len(row) >= max(3, width - 1)
        is_full = _filled(row) > min(2, max(1, filled // 2))
        if is_wide and is_full and not row[0].endswith(":"):
            return index - _has_upper_row(rows, index)
    return 0


def _has_upper_row(rows: list[Row], header: int) -> bool:
    """Whether the row above the header belongs to it, as opposed to being a title or a note."""
    if not 0 < header < len(rows) - 1:
        return False
    above, row, below = rows[header - 1 : header + 2]
    padded = (above + [""] * len(row))[: len(row)]
    is_note = above[0].endswith(":") or _filled(above) < 2
    return not is_note and _divides(padded, row, below)
