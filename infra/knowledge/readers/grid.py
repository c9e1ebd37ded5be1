"""Rows of cells, as people lay out a sheet: titles and notes around one or more tables."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from infra import limits
from infra.knowledge.readers.document import Unreadable
from infra.knowledge.readers.outline import one_line, pipe_table

Row = list[str]

_NUMBER = re.compile(r"[-+(]?[$€£₩]?\d[\d.,:/ -]*[%)]?")
_MAX_TITLE_ROWS = 20


def grid_text(rows: Iterable[Sequence[str]]) -> str:
    blocks = []
    for table in _tables(_groups(rows)):
        header = _header_index(table)
        blocks += [" ".join(filter(None, row)) for row in table[:header]]
        blocks.append(pipe_table(table[header:]))
    return "\n\n".join(filter(None, blocks))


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
            return index
    return 0
