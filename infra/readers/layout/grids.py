"""Tables whose cells are drawn with rules."""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise, product
from typing import NamedTuple

from infra.readers.layout.words import FIGURE, Table, Word, is_figure, lines_of, phrases_of, text_of
from infra.readers.tables import Cell, Row, form_rows, is_form, rows_of

# Points by which rules may miss each other and still meet.
SLACK = 3
# A page with more is a drawing, and finding where its rules cross takes quadratic time.
_MAX_RULES = 600
# A grid in which every cell has more words arranges a page, and has no rows to keep.
_PANEL_WORDS = 40

Box = tuple[float, float, float, float]


class Rule(NamedTuple):
    at: float
    start: float
    end: float

    def covers(self, position: float) -> bool:
        return self.start - SLACK <= position <= self.end + SLACK


class Rules(NamedTuple):
    across: list[Rule]
    down: list[Rule]


def ruled_tables(words: list[Word], rules: Rules) -> tuple[list[Table], list[Word]]:
    """The tables, and the words that are in none."""
    tables: list[Table] = []
    is_drawing = len(rules.across) + len(rules.down) > _MAX_RULES
    for rows, columns in () if is_drawing else _networks(*rules):
        left, right = min(rule.start for rule in rows), max(rule.end for rule in rows)
        bottom, top = min(rule.start for rule in columns), max(rule.end for rule in columns)
        bottom, top = min(bottom, min(rows).at), max(top, max(rows).at)
        inside = [word for word in words if left < _x(word) < right and bottom < _y(word) < top]
        # A table may be open at its sides.
        rows += [Rule(y, left, right) for y in (bottom, top)]
        columns += [Rule(x, bottom, top) for x in (left, right)]
        drawn = _boxes(inside, rows, columns)
        if all(len(each) > _PANEL_WORDS for each in drawn.values()):
            continue
        rows += [Rule(y, left, right) for y in _undrawn_rules(drawn)]
        rows += _rules_carried_on(_boxes(inside, rows, columns))
        columns += _columns_carried_on(_boxes(inside, rows, columns))
        boxes = _without_captions(_boxes(inside, rows, columns))
        cells = _cells(boxes) if _explains_layout(boxes) else []
        # A frame around a note is no table, nor is a chart's grid.
        if sum(count > 1 for count in Counter(cell.row for cell in cells).values()) > 1:
            taken = {word for each in boxes.values() for word in each}
            text, order = "".join(word.text for word in taken), min(w.order for w in taken)
            top, middles = max(box[3] for box in boxes), _distinct([box[0] for box in boxes])
            # An empty cell has no box, which would make a row look uneven.
            form = is_form(cells := _with_empty(cells))
            grid = form_rows(cells) if form else rows_of(cells)
            tables.append(Table(text, left, right, top, 1, order, grid, middles, form))
            words = [word for word in words if word not in taken]
    return tables, words


def rows_between_rules(
    phrases: list[Word], across: list[Rule], columns: Sequence[tuple[float, float]]
) -> list[Row]:
    """The rows of an aligned table, if a rule parts each from the next."""
    left, right = columns[0][0] - 1, columns[-1][1] + 1
    bottom, top = min(map(_y, phrases)) - 1, max(map(_y, phrases)) + 1
    rows = [r for r in across if bottom < r.at < top and r.start < right and r.covers(right - 1)]
    if len(rows) < 2:
        return []
    rows += [Rule(y, left, right) for y in (bottom, top)]
    edges = [left, *(start - 0.1 for start, _ in columns[1:]), right]
    boxes = _boxes(phrases, rows, [Rule(x, bottom, top) for x in edges])
    # Rules around groups of rows leave a cell with several lines that each start anew.
    is_grouped = any(
        not line[0].text[:1].islower() and box[1] < max(rows[:-1]).at
        for box, words in boxes.items()
        for line in lines_of(words)[1:]
    )
    return [] if is_grouped else rows_of(_cells(boxes))


def _x(word: Word) -> float:
    return word.left + min(SLACK, (word.right - word.left) / 2)


def _y(word: Word) -> float:
    return word.baseline + word.size / 3


def rules_of(strokes: list[Rule]) -> list[Rule]:
    """Strokes that continue or double each other, as single rules."""
    levels: dict[float, list[Rule]] = defaultdict(list)
    level = float("-inf")
    for stroke in sorted(strokes):
        level = stroke.at if stroke.at - level > SLACK else level
        levels[level].append(stroke)
    rules: list[Rule] = []
    for level, members in levels.items():
        for _, start, end in sorted(members, key=lambda stroke: stroke.start):
            if rules and rules[-1].at == level and rules[-1].covers(start):
                rules[-1] = Rule(level, rules[-1].start, max(end, rules[-1].end))
            else:
                rules.append(Rule(level, start, end))
    return rules


def _networks(across: list[Rule], down: list[Rule]) -> list[tuple[list[Rule], list[Rule]]]:
    """The sets of rules that touch one another, if there are enough of them to make a grid."""
    networks: list[tuple[set[Rule], list[Rule]]] = []
    for column in down:
        rows = {row for row in across if row.covers(column.at) and column.covers(row.at)}
        met = [network for network in networks if network[0] & rows]
        networks = [network for network in networks if not network[0] & rows]
        columns = [column, *(rule for _, others in met for rule in others)]
        networks.append((rows.union(*(others for others, _ in met)), columns))
    grids = [(list(rows), columns) for rows, columns in networks if len(rows) > 2]
    # A table within a frame comes before the frame.
    return sorted(grids, key=lambda grid: max(grid[0]).at - min(grid[0]).at)


def _boxes(words: list[Word], rows: list[Rule], columns: list[Rule]) -> dict[Box, list[Word]]:
    """Each word, under the four nearest rules around it."""
    boxes = defaultdict(list)
    for word in words:
        x, y = _x(word), _y(word)
        xs = sorted(rule.at for rule in columns if rule.covers(y))
        ys = sorted(rule.at for rule in rows if rule.covers(x))
        i, j = bisect(xs, x), bisect(ys, y)
        boxes[xs[i - 1], ys[j - 1], xs[i], ys[j]].append(word)
    return boxes


def _without_captions(boxes: dict[Box, list[Word]]) -> dict[Box, list[Word]]:
    """A title or a note within the frame has its whole width, above or below every other cell."""
    width = max((box[2] for box in boxes), default=0) - min((box[0] for box in boxes), default=0)
    cells = [box for box in boxes if box[2] - box[0] < width - SLACK]
    low, high = min((b[1] for b in cells), default=0), max((b[3] for b in cells), default=0)
    return {box: words for box, words in boxes.items() if low <= box[1] and box[3] <= high}


def _explains_layout(boxes: dict[Box, list[Word]]) -> bool:
    """Whether no text crosses a rule, and the cells have no columns of their own inside."""
    gaps = 0
    for words in boxes.values():
        # Such a stack is a chart's axis, or a column whose rows have no rules.
        if sum(bool(FIGURE.fullmatch(text_of(line))) for line in lines_of(words)) > 3:
            return False
        inner = [
            right
            for line in lines_of(phrases_of(words))
            for left, right in pairwise(line)
            if right.left - left.right > 1.5 * left.size and any(map(str.isalnum, left.text))
        ]
        # The wide spaces of justified text start no column.
        starts = Counter(round(each.left) for each in inner)
        gaps += sum(is_figure(each) or starts[round(each.left)] > 2 for each in inner)
    is_inside = all(word.right < box[2] + SLACK for box, words in boxes.items() for word in words)
    return is_inside and gaps <= max(1, len(boxes) // 10)


def _undrawn_rules(boxes: dict[Box, list[Word]]) -> set[float]:
    """Figures or paragraphs stacked in a cell are rows, if the first column names each."""
    left = min((box[0] for box in boxes), default=0) + SLACK
    firsts = (line for box in boxes if box[0] < left for line in lines_of(boxes[box])[1:])
    names = [line[0].baseline for line in firsts]
    heights = set()
    for box, words in boxes.items():
        for upper, lower in pairwise(lines_of(words) if box[0] >= left else ()):
            y, size = lower[0].baseline, lower[0].size
            is_new = upper[0].baseline - y > 2 * size or all(
                FIGURE.fullmatch(text_of(line)) for line in (upper, lower)
            )
            if is_new and any(abs(y - name) < size / 2 for name in names):
                heights.add(round(y) + 0.85 * size)
    return heights


def _rules_carried_on(boxes: dict[Box, list[Word]]) -> list[Rule]:
    """A tall cell with a line of its own beside each of many rows is a column without rules."""
    heights = _distinct([box[1] for box in boxes])
    rules = []
    for (left, bottom, right, top), words in boxes.items():
        between = [y for y in heights if bottom + SLACK < y < top - SLACK]
        starts = [line[0] for line in lines_of(words) if not line[0].text[0].islower()]
        if len({bisect(between, _y(word)) for word in starts}) > max(2, 0.7 * len(between)):
            rules += [Rule(y, left + SLACK, right - SLACK) for y in between]
    return rules


def _columns_carried_on(boxes: dict[Box, list[Word]]) -> Iterator[Rule]:
    """A wide cell whose phrases stand over different columns is a row without rules."""
    edges = _distinct([box[0] for box in boxes])
    for (left, bottom, right, top), words in boxes.items():
        if between := [x for x in edges if left + SLACK < x < right - SLACK]:
            spans = [(each.left + SLACK, each.right - SLACK) for each in phrases_of(words)]
            places = {(bisect(between, start), bisect(between, end)) for start, end in spans}
            if len(places) > 1 and all(first >= last for first, last in places):
                yield from (Rule(x, bottom + SLACK, top - SLACK) for x in between)


def _cells(boxes: dict[Box, list[Word]]) -> list[Cell]:
    cells = []
    lefts = _distinct([box[0] for box in boxes])
    tops = _distinct([-box[3] for box in boxes])
    for (left, bottom, right, top), words in sorted(boxes.items(), key=lambda item: -item[0][3]):
        row, column = bisect(tops, -top) - 1, bisect(lefts, left) - 1
        height = bisect(tops, -bottom - SLACK) - row
        width = bisect(lefts, right - SLACK) - column
        text = "\n".join(map(text_of, lines_of(words)))
        cells.append(Cell(text, row, column, max(height, 1), max(width, 1)))
    return cells


def _with_empty(cells: list[Cell]) -> list[Cell]:
    places = product(*({getattr(cell, way) for cell in cells} for way in ("row", "column")))
    taken = {
        place
        for c in cells
        for place in product(range(c.row, c.row + c.height), range(c.column, c.column + c.width))
    }
    return cells + [Cell("", *place) for place in places if place not in taken]


def _distinct(positions: list[float]) -> list[float]:
    kept: list[float] = []
    for position in sorted(positions):
        if not kept or position - kept[-1] > SLACK:
            kept.append(position)
    return kept
