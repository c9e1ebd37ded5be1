"""Where the titles, notes and tables of a sheet's grid are."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise

from infra import limits
from infra.readers.document import Unreadable
from infra.readers.outline import one_line
from infra.readers.tables import (
    MAX_FORM_ROWS,
    MAX_TITLE_ROWS,
    NUMBER,
    Row,
    divides,
    headless_table,
    holds_values,
    numeric_columns,
    opens_with_data,
    pipe_table,
)


def grid_text(rows: Iterable[Sequence[str]]) -> str:
    """A sheet as people lay it out: titles and notes around one or more tables."""
    blocks = []
    for stacked in _tables(_groups(rows)):
        for table in _side_by_side(stacked):
            header = _header_index(table)
            blocks += [" ".join(text for text, _ in groupby(row) if text) for row in table[:header]]
            blocks.append(_written(table[header:]))
    return "\n\n".join(filter(None, blocks))


def _written(rows: list[Row]) -> str:
    if opens_with_data(rows):
        return headless_table(rows)
    if 0 < len(rows) <= MAX_FORM_ROWS:
        merged = [[text for text, _ in groupby(row)] for row in rows]
        if holds_values([*filter(None, merged[0])]):
            return headless_table(merged)
    return pipe_table(rows)


def _side_by_side(rows: list[Row]) -> Iterator[list[Row]]:
    """Part two tables at an empty column, unless it only spaces out the figures of one."""
    used = sorted({column for row in rows for column, cell in enumerate(row) if cell})
    for last, edge in pairwise(used[1:-1]):
        if edge == last + 1:
            continue
        left = {n for n, row in enumerate(rows) if _filled(row[:edge]) > 1}
        right = {n for n, row in enumerate(rows) if _filled(row[edge:]) > 1}
        names = [rows[n][edge] for n in sorted(right)]
        has_names = len(names) > 1 and not any(map(NUMBER.fullmatch, names)) and all(names)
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
    if len(group) - start < 2 or _filled(row_above) < 2 or numeric_columns(group[start]):
        return False
    has_own_shape = start > 0 and len(group[start]) != len(row_above)
    numbers = numeric_columns(group[start + 1]) | numeric_columns(row_above)
    return has_own_shape or any(cell and i in numbers for i, cell in enumerate(group[start]))


def _filled(row: Row) -> int:
    return len(row) - row.count("")


def _header_index(rows: list[Row]) -> int:
    """The first row that is about as wide and as full as the table's usual one."""
    shapes = Counter((len(row), _filled(row)) for row in rows if _filled(row) > 1)
    if not shapes:
        return len(rows)
    width, filled = max(shapes, key=lambda shape: (shapes[shape], shape))
    for index, row in enumerate(rows[:MAX_TITLE_ROWS]):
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
    return not is_note and divides(padded, row, below)
