"""Tables whose columns are only aligned. Lines that do not clearly form one stay lines."""

from collections.abc import Iterator
from itertools import pairwise

from infra.readers.layout.grids import Rule, rows_between_rules
from infra.readers.layout.words import FIGURE, Line, Table, Word, is_figure
from infra.readers.tables import Row, holds_figures

Span = tuple[float, float]
Cells = list[Word | None]

# The widest step from a row to the next, in multiples of the type's size.
_ROW_STEP = 3.2
_HEADER_LINES = 5


def with_tables(lines: list[Line], rules: list[Rule]) -> Iterator[Line | Table]:
    """A table grows up and down from the line with the most phrases."""
    seeds = (n for n, line in enumerate(lines) if len(line) > 1)
    for seed in sorted(seeds, key=lambda n: -len(lines[n])):
        columns = [(each.left, each.right) for each in lines[seed]]
        start, end = seed, seed + 1
        while 0 < end < len(lines) and (wider := _widened(columns, lines[end - 1 : end + 1], 1)):
            columns, end = wider, end + 1
        while start and (wider := _widened(columns, lines[start - 1 : start + 1], 0)):
            if len(wider) > len(columns):
                break
            columns, start = wider, start - 1
        grid = [_cells(columns, line) for line in lines[start:end]]
        while len(lines[start]) < 2 and grid[0][0]:
            grid, start = grid[1:], start + 1
        while len(lines[end - 1]) < 2 and grid[-1][0] and not grid[-1][0].text[:1].islower():
            grid, end = grid[:-1], end - 1
        if _is_table(grid):
            first, middles = lines[start][0], [(left + right) / 2 for left, right in columns]
            phrases = [each for line in lines[start:end] for each in line]
            rows = rows_between_rules(phrases, rules, columns) or _rows(grid)
            yield from with_tables(lines[:start], rules)
            yield Table("", first.left, columns[-1][1], first.baseline, 1, 0, rows, middles)
            yield from with_tables(lines[end:], rules)
            return
    yield from lines


def _widened(columns: list[Span], pair: list[Line], new: int) -> list[Span] | None:
    """The columns with a neighbouring line in them, if each of its phrases fits one of its own."""
    upper, lower = pair[0][0], pair[1][0]
    if upper.baseline - lower.baseline > _ROW_STEP * max(upper.size, lower.size):
        return None
    widened, taken = list(columns), set[int]()
    for each in pair[new]:
        met = [n for n, span in enumerate(columns) if each.left < span[1] and span[0] < each.right]
        if len(met) > 1 or taken & {*met}:
            return None
        if met:
            left, right = columns[met[0]]
            widened[met[0]] = min(left, each.left), max(right, each.right)
            taken.add(met[0])
        else:
            widened.append((each.left, each.right))
    return sorted(widened)


def _cells(columns: list[Span], line: Line) -> Cells:
    return [next((e for e in line if left <= e.left < right), None) for left, right in columns]


def _is_table(grid: list[Cells]) -> bool:
    """Whether two rows or more share edges, which the wide spaces of justified text do not."""
    aligned = 0
    for column in zip(*grid, strict=True):
        cells = [cell for cell in column if cell]
        pairs = [
            min(
                abs(a.left - b.left),
                abs(a.right - b.right),
                abs(a.left + a.right - b.left - b.right) / 2,
            )
            < a.size / 3
            or (is_figure(a) and is_figure(b))
            for a, b in pairwise(cells)
        ]
        aligned += sum(pairs) * 2 >= len(pairs) > 0
    full = sum(sum(map(bool, row)) > 1 for row in grid)
    return full > 1 and aligned >= max(2, 0.66 * len(grid[0]))


def _rows(grid: list[Cells]) -> list[Row]:
    """A row a line, but for the lines of the header and those that carry on a row's cells."""
    texts = [[cell.text.removesuffix(" …") if cell else "" for cell in row] for row in grid]
    body = next((n for n, row in enumerate(texts) if holds_figures(row)), 0)
    # A line with a label alone, or with a new label below the header's own, is not of the header.
    labelled = [n for n, row in enumerate(texts[:body]) if row[0]]
    alone = [n for n in labelled if not any(texts[n][1:])]
    new = [n for n in labelled[1:] if not texts[n][0][0].islower()]
    header = min([body, *alone, *new]) if body <= _HEADER_LINES else 0
    rows, members = texts[:1], [grid[0]]
    for number in range(1, len(grid)):
        if number < header or _carries_on(members, rows[-1], grid[number]):
            rows[-1] = [f"{a}\n{b}".strip() for a, b in zip(rows[-1], texts[number], strict=True)]
            members.append(grid[number])
        else:
            rows.append(texts[number])
            members = [grid[number]]
    return rows


def _carries_on(lines: list[Cells], row: Row, line: Cells) -> bool:
    cells = [cell for cell in line if cell]
    if any(cell and is_figure(cell) and FIGURE.fullmatch(row[n]) for n, cell in enumerate(line)):
        return False
    above = [cell for each in lines for cell in each if cell]
    if above[-1].baseline - cells[0].baseline > 1.7 * cells[0].size:
        return False
    # A file that is written cell by cell comes to this line before the rest of the row.
    is_by_cell = any(
        cell and upper and upper.order < cell.order < max(each.order for each in above)
        for cell, upper in zip(line, lines[-1], strict=True)
    )
    is_partial = len(cells) < sum(map(bool, row)) or not any(row[1:])
    is_mid_sentence = cells[0].text.lstrip("(")[:1].islower()
    is_row = line[0] and len(cells) > 1 and any(row[1:])
    if is_row and all(cell.text[:1].islower() for cell in cells) and row[0][:1].isupper():
        return all(cell.text.count(" ") for cell in cells[1:]) and len(cells[0].text) < len(row[0])
    if is_row:
        return is_by_cell and is_mid_sentence and not any(map(is_figure, cells)) and is_partial
    return (is_partial and is_mid_sentence) or (
        is_by_cell and cells[0].order - above[-1].order < 0 and len(cells) == 1 and not line[0]
    )
