"""Tables whose cells are drawn with rules.

pdf-inspector finds them too, but joins rows that have empty cells, and gives a merged cell to one
of its rows only. Both put a number beside the wrong name.
"""

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator
from ctypes import c_float, c_int
from itertools import islice, pairwise
from typing import NamedTuple

import pypdfium2 as pdfium
from pypdfium2 import raw

from infra.readers.pdf.letters import Run, lines_of, text_of
from infra.readers.tables import Cell

# Points by which rules may miss each other and still meet.
_SLACK = 3
# A page with more is a drawing, and finding where its rules cross takes quadratic time.
_MAX_PATHS = 5_000
_MAX_RULES = 400
_MAX_SEGMENTS = 2_000
# In multiples of the type's size.
_COLUMN_GAP = 1.5
_FIGURE = re.compile(r"[-−(]?[$€£₩]?\d[\d.,]*[%)]?")

Box = tuple[float, float, float, float]


class _Rule(NamedTuple):
    at: float
    start: float
    end: float

    def covers(self, position: float) -> bool:
        return self.start - _SLACK <= position <= self.end + _SLACK


def ruled_tables(sheet: pdfium.PdfPage, runs: list[Run]) -> Iterator[list[Cell]]:
    across, down = map(_joined, _strokes(sheet))
    if len(across) + len(down) > _MAX_RULES:
        return
    for rows, columns in _networks(across, down):
        left = min(rule.start for rule in rows)
        right = max(rule.end for rule in rows)
        bottom = min(rule.start for rule in columns)
        top = max(rule.end for rule in columns)
        inside = [run for run in runs if left < _x(run) < right and bottom < _y(run) < top]
        # A table may be open at its sides.
        rows += [_Rule(y, left, right) for y in (bottom, top)]
        columns += [_Rule(x, bottom, top) for x in (left, right)]
        rows += [_Rule(y, left, right) for y in _undrawn_rules(_boxes(inside, rows, columns))]
        boxes = _boxes(inside, rows, columns)
        if _explains_layout(boxes):
            yield list(_cells(boxes))


def _x(run: Run) -> float:
    return run.left + min(_SLACK, (run.right - run.left) / 2)


def _y(run: Run) -> float:
    return run.baseline + run.size / 3


def _strokes(sheet: pdfium.PdfPage) -> tuple[list[_Rule], list[_Rule]]:
    """The level and the upright lines. Many programs draw a line as a thin filled rectangle."""
    across, down = [], []
    page_left, page_bottom, *_ = sheet.get_bbox()
    for path in islice(sheet.get_objects([raw.FPDF_PAGEOBJ_PATH], max_depth=1), _MAX_PATHS):
        for (x0, y0), (x1, y1) in _segments(path):
            left, right = sorted((x0 - page_left, x1 - page_left))
            bottom, top = sorted((y0 - page_bottom, y1 - page_bottom))
            if top - bottom <= _SLACK < right - left:
                across.append(_Rule((top + bottom) / 2, left, right))
            elif right - left <= _SLACK < top - bottom:
                down.append(_Rule((left + right) / 2, bottom, top))
    return across, down


def _segments(path: pdfium.PdfObject) -> Iterator[tuple[tuple[float, float], ...]]:
    left, bottom, right, top = path.get_bounds()
    if min(right - left, top - bottom) <= _SLACK:
        yield (left, bottom), (right, top)
        return
    is_stroked, x, y = c_int(), c_float(), c_float()
    raw.FPDFPath_GetDrawMode(path, c_int(), is_stroked)
    matrix, previous = path.get_matrix(), (0.0, 0.0)
    for index in range(min(raw.FPDFPath_CountSegments(path), _MAX_SEGMENTS) * is_stroked.value):
        segment = raw.FPDFPath_GetPathSegment(path, index)
        raw.FPDFPathSegment_GetPoint(segment, x, y)
        point = matrix.on_point(x.value, y.value)
        if raw.FPDFPathSegment_GetType(segment) == raw.FPDF_SEGMENT_LINETO:
            yield previous, point
        previous = point


def _joined(strokes: list[_Rule]) -> list[_Rule]:
    """Strokes that continue or double each other, as single rules."""
    levels: dict[float, list[_Rule]] = defaultdict(list)
    level = float("-inf")
    for stroke in sorted(strokes):
        level = stroke.at if stroke.at - level > _SLACK else level
        levels[level].append(stroke)
    rules: list[_Rule] = []
    for level, members in levels.items():
        for _, start, end in sorted(members, key=lambda stroke: stroke.start):
            if rules and rules[-1].at == level and rules[-1].covers(start):
                rules[-1] = _Rule(level, rules[-1].start, max(end, rules[-1].end))
            else:
                rules.append(_Rule(level, start, end))
    return rules


def _networks(across: list[_Rule], down: list[_Rule]) -> list[tuple[list[_Rule], list[_Rule]]]:
    """The sets of rules that touch one another, if there are enough of them to make a grid."""
    networks: list[tuple[set[_Rule], list[_Rule]]] = []
    for column in down:
        rows = {row for row in across if row.covers(column.at) and column.covers(row.at)}
        met = [network for network in networks if network[0] & rows]
        networks = [network for network in networks if not network[0] & rows]
        columns = [column, *(rule for _, others in met for rule in others)]
        networks.append((rows.union(*(others for others, _ in met)), columns))
    return [(list(rows), columns) for rows, columns in networks if len(rows) > 2]


def _boxes(runs: list[Run], rows: list[_Rule], columns: list[_Rule]) -> dict[Box, list[Run]]:
    """Each run, under the four nearest rules around it."""
    boxes = defaultdict(list)
    for run in runs:
        x, y = _x(run), _y(run)
        xs = sorted(rule.at for rule in columns if rule.covers(y))
        ys = sorted(rule.at for rule in rows if rule.covers(x))
        i, j = bisect(xs, x), bisect(ys, y)
        boxes[xs[i - 1], ys[j - 1], xs[i], ys[j]].append(run)
    return boxes


def _explains_layout(boxes: dict[Box, list[Run]]) -> bool:
    """Whether no text crosses a rule, and the cells have no columns of their own inside."""
    gaps = sum(
        right.left - left.right > _COLUMN_GAP * left.size and any(map(str.isalnum, left.text))
        for runs in boxes.values()
        for line in lines_of(runs)
        for left, right in pairwise(line)
    )
    is_inside = all(run.right < box[2] + _SLACK for box, runs in boxes.items() for run in runs)
    return is_inside and gaps <= max(1, len(boxes) // 10)


def _undrawn_rules(boxes: dict[Box, list[Run]]) -> set[float]:
    """Figures stacked in a cell are rows without rules, if the first column names each."""
    left = min((box[0] for box in boxes), default=0)
    names = {round(run.baseline) for box in boxes if box[0] < left + _SLACK for run in boxes[box]}
    heights = set()
    for box, runs in boxes.items():
        figures = [line[0] for line in lines_of(runs) if _FIGURE.fullmatch(text_of(line))]
        for _, lower in pairwise(figures):
            if box[0] >= left + _SLACK and round(lower.baseline) in names:
                heights.add(round(lower.baseline) + 0.85 * lower.size)
    return heights


def _cells(boxes: dict[Box, list[Run]]) -> Iterator[Cell]:
    lefts = _distinct([box[0] for box in boxes])
    tops = _distinct([-box[3] for box in boxes])
    for (left, bottom, right, top), runs in sorted(boxes.items(), key=lambda item: -item[0][3]):
        row, column = bisect(tops, -top) - 1, bisect(lefts, left) - 1
        height = bisect(tops, -bottom - _SLACK) - row
        width = bisect(lefts, right - _SLACK) - column
        text = "\n".join(map(text_of, lines_of(runs)))
        yield Cell(text, row, column, max(height, 1), max(width, 1))


def _distinct(positions: list[float]) -> list[float]:
    kept: list[float] = []
    for position in sorted(positions):
        if not kept or position - kept[-1] > _SLACK:
            kept.append(position)
    return kept
