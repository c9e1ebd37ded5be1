"""Paragraphs and tables from words on a page, which is all that a PDF holds."""

import re
from bisect import insort
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

from infra.knowledge.readers.plain import LIST_ITEM

# Distances are in ems, that is, multiples of the type's size.
_CELL_GAP = 0.9
_ROW_GAP = 2.2
_PROSE_WORDS = 5
_COLUMN_LINES = 4


@dataclass(frozen=True)
class Box:
    """A word, a run of words, or a ruled table that has been read already."""

    text: str
    left: float
    right: float
    top: float
    bottom: float
    rows: list[list[str]] | None = None

    @property
    def size(self) -> float:
        return self.bottom - self.top


Line = list[Box]
Span = tuple[float, float]
Table = list[list[str]]
# A paragraph keeps its line ends, since only the whole document tells how to join a hyphen.
Block = str | Table


def lines_of(boxes: Sequence[Box]) -> list[Line]:
    """Boxes side by side make a line, and words that stand close make one box."""
    lines: list[Line] = []
    for box in sorted(boxes, key=lambda box: box.top):
        if lines and _are_level(lines[-1][0], box) and _are_level(lines[-1][-1], box):
            lines[-1].append(box)
        else:
            lines.append([box])
    return [_joined(sorted(line, key=lambda box: box.left)) for line in lines]


def _are_level(one: Box, other: Box) -> bool:
    overlap = min(one.bottom, other.bottom) - max(one.top, other.top)
    return not one.rows and not other.rows and overlap > min(one.size, other.size) / 2


def _joined(words: Line) -> Line:
    runs = words[:1]
    for word in words[1:]:
        run = runs[-1]
        is_marker = len(runs) == 1 and LIST_ITEM.fullmatch(f"{run.text} ")
        if is_marker or word.left - run.right < _CELL_GAP * word.size:
            tall = max(run, word, key=lambda box: box.size)
            runs[-1] = Box(f"{run.text} {word.text}", run.left, word.right, tall.top, tall.bottom)
        else:
            runs.append(word)
    return runs


def blocks_of(boxes: Sequence[Box]) -> Iterator[Block]:
    """In reading order: down each column of prose, between whatever spans the columns."""
    lines = lines_of(boxes)
    gutter = _gutter([box for line in lines for box in line])
    if gutter is None:
        yield from _column(lines)
        return
    for spans, band in groupby(lines, lambda line: any(b.left < gutter < b.right for b in line)):
        if spans:
            yield from _column(list(band))
        else:
            runs = [box for line in band for box in line]
            yield from blocks_of([box for box in runs if box.right <= gutter])
            yield from blocks_of([box for box in runs if box.right > gutter])


def _gutter(runs: list[Box]) -> float | None:
    """Where a second column of prose begins. A table's cells are shorter, and less even."""
    prose = [run for run in runs if len(run.text.split()) >= _PROSE_WORDS]
    for edge, count in Counter(round(run.left) for run in prose).most_common(4):
        gutter = edge - 2
        beside = [run for run in runs if run.right <= gutter]
        full = [run for run in prose if gutter - 5 * run.size < run.right <= gutter]
        if min(count, len(full)) >= _COLUMN_LINES and len(full) * 3 > len(beside):
            return gutter
    return None


def _column(lines: list[Line]) -> Iterator[Block]:
    prose: list[Box] = []
    start = 0
    while start < len(lines):
        line = lines[start]
        end = _table_end(lines, start)
        if table := line[0].rows or _table(lines[start:end]):
            yield from _paragraphs(prose)
            yield table
            prose, start = [], end
        else:
            text = " ".join(box.text for box in line)
            prose.append(replace(line[0], text=text, right=line[-1].right))
            start += 1
    yield from _paragraphs(prose)


def _table_end(lines: list[Line], start: int) -> int:
    """A table without rules goes on while its lines stay close and keep to its columns."""
    end = start + 1
    while len(lines[start]) > 1 and end < len(lines):
        line, above = lines[end], lines[end - 1][0]
        gap = (line[0].top - above.bottom) / above.size
        columns = _columns(lines[start:end])
        straddles = any(len(_under(box, columns)) > 1 for box in line)
        is_alone = len(line) == 1
        if line[0].rows or gap > _ROW_GAP or (gap > 1 and (straddles or is_alone)):
            break
        if is_alone and (straddles or line[0].size > above.size * 1.1):
            break
        end += 1
    return end


def _columns(lines: list[Line]) -> list[Span]:
    """The fullest lines decide, so that a heading over two columns does not fuse them."""
    columns: list[Span] = []
    for line in sorted(lines, key=len, reverse=True):
        for box in line:
            match _under(box, columns):
                case []:
                    insort(columns, (box.left, box.right))
                case [index]:
                    left, right = columns[index]
                    columns[index] = (min(left, box.left), max(right, box.right))
    return columns


def _under(box: Box, columns: list[Span]) -> list[int]:
    return [i for i, (left, right) in enumerate(columns) if left <= box.right and box.left <= right]


def _table(lines: list[Line]) -> Table | None:
    if sum(len(line) > 1 for line in lines) < 2:
        return None
    columns = _columns(lines)
    rows: Table = []
    for line, above in zip(lines, [None, *lines], strict=False):
        row = [""] * len(columns)
        for box in line:
            column = _under(box, columns)[0]
            row[column] = f"{row[column]} {box.text}".strip()
        is_close = above and line[0].top - above[0].bottom < line[0].size * 0.4
        if is_close and not row[0] and all(map(_is_wrapped, rows[-1], row)):
            rows[-1] = [f"{a}\n{b}".strip() for a, b in zip(rows[-1], row, strict=True)]
        else:
            rows.append(row)
    return rows


def _is_wrapped(upper: str, lower: str) -> bool:
    return not lower or len(upper.split()) > 2


def _paragraphs(lines: list[Box]) -> Iterator[str]:
    if not lines:
        return
    gaps = sorted(below.top - above.bottom for above, below in pairwise(lines))
    leading = gaps[len(gaps) // 4] if gaps else 0
    margin = max(line.right for line in lines)
    paragraph = lines[0].text
    for above, line in pairwise(lines):
        is_apart = line.top - above.bottom > min(leading, 1.2 * line.size) + 0.3 * line.size
        is_resized = abs(line.size - above.size) > 0.15 * line.size
        if is_apart or is_resized or LIST_ITEM.match(line.text) or _ends_early(above, line, margin):
            yield paragraph
            paragraph = line.text
        else:
            paragraph += f"\n{line.text}"
    yield paragraph


def _ends_early(line: Box, following: Box, margin: float) -> bool:
    """The next word would have fitted, so the author broke the line."""
    if following.text[0].islower() and not re.search("[.:!?]$", line.text):
        return False
    word = following.text.split()[0]
    width = (following.right - following.left) * len(word) / len(following.text)
    return line.right + width + 2 * line.size < margin or len(line.text.split()) < _PROSE_WORDS
