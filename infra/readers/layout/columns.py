"""The order of reading: where a page divides into columns, as opposed to a table's columns."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby, pairwise
from operator import itemgetter
from statistics import fmean

from infra.readers.layout.words import Line, Table, Word, is_figure, lines_of

_MAX_GUTTERS = 12
_MAX_DEPTH = 20


def regions_of(phrases: list[Word], depth: int = 0) -> Iterator[list[Line]]:
    """The parts of a page in the order of reading. Each is read from its top down."""
    lines = lines_of(phrases)
    for gutter, band in _bands(lines) if depth < _MAX_DEPTH else ():
        if columns := _columns(gutter, band, phrases):
            taken = {*map(id, columns[0] + columns[1])}
            top = max(phrase.baseline for column in columns for phrase in column)
            above = [each for each in phrases if id(each) not in taken and each.baseline > top]
            below = [each for each in phrases if id(each) not in taken and each.baseline <= top]
            for part in (above, *columns, below):
                yield from regions_of(part, depth + 1)
            return
    if lines:
        yield lines


def _bands(lines: list[Line]) -> list[tuple[float, list[Word]]]:
    """Each upright strip that a run of lines leaves empty, with those lines. Longest first."""
    edges = Counter(round(each.left - each.size / 2) for line in lines for each in line)
    bands = []
    for x, _ in edges.most_common(_MAX_GUTTERS):
        crossed = (any(each.left < x < each.right for each in line) for line in lines)
        for is_crossed, run in groupby(zip(crossed, lines, strict=True), itemgetter(0)):
            band = [] if is_crossed else [line for _, line in run]
            left = sum(line[0].left < x for line in band)
            right = sum(line[-1].left >= x for line in band)
            if min(left, right) > 1:
                bands.append((min(left, right), x, [each for line in band for each in line]))
    return [(x, band) for _, x, band in sorted(bands, key=lambda band: (-band[0], band[1]))]


def _columns(
    gutter: float, band: list[Word], phrases: list[Word]
) -> tuple[list[Word], list[Word]] | None:
    """The two sides, if one is to be read after the other."""
    turns: dict[bool, list[list[Word]]] = {True: [], False: []}
    in_file = sorted(band, key=lambda each: each.order)
    runs = [list(run) for _, run in groupby(in_file, lambda each: each.left < gutter)]
    for run in runs:
        turns[run[0].left < gutter].append(run)
    longest = [max(each, key=_length) for each in turns.values()]
    is_written_apart = all(
        len(turn) > 1 and _length(turn) > 0.7 * sum(map(_length, side))
        for turn, side in zip(longest, turns.values(), strict=True)
    )
    if is_written_apart:
        heights = [each.baseline for turn in longest for each in turn]
        low, high = min(heights) - 1, max(heights) + 1
        band = [each for each in band if low < each.baseline < high]
    band = _without_cut_paragraphs(band, phrases)
    sides = [e for e in band if e.left < gutter], [e for e in band if e.left >= gutter]
    left, right = map(lines_of, sides)
    if not (left and right):
        return None
    ends, starts = [line[-1] for line in left], [line[0] for line in right]
    if (is_written_apart or _are_panels(runs, min(len(left), len(right)))) and (
        _level_with(ends, starts) < min(len(ends), len(starts)) / 2
        or (_is_whole(left, ends) and _is_whole(right, starts))
    ):
        return sides
    opening_left, opening_right = _openings(ends), _openings(starts)
    is_prose = len(opening_left) < 0.7 * len(ends) and len(opening_right) < 0.7 * len(starts)
    # In a table of long cells, the cells of a row start on one line.
    rows = _level_with(opening_left, opening_right)
    has_rows = rows > 2 and rows > 0.6 * max(len(opening_left), len(opening_right))
    return sides if is_prose and not has_rows else None


def _without_cut_paragraphs(band: list[Word], phrases: list[Word]) -> list[Word]:
    kept = {*map(id, band)}
    for line, above in pairwise(sorted(phrases, key=lambda each: -each.order)):
        is_under = 0 < above.baseline - line.baseline < 1.7 * line.size
        is_next = is_under and abs(above.left - line.left) < 1 and line.text[:1].islower()
        if is_next and id(line) not in kept:
            kept.discard(id(above))
    return [each for each in band if id(each) in kept]


def _are_panels(runs: list[list[Word]], lines: int) -> bool:
    """Whether the file seldom changes sides, and not to fill the same row as a table does."""
    rows = sum(_level_with(left[:1], right[:1]) for left, right in pairwise(runs))
    return len(runs) * 3 < lines and rows < 2


def _length(phrases: list[Word]) -> int:
    return sum(len(each.text) for each in phrases)


def _level_with(left: list[Word], right: list[Word]) -> int:
    return sum(any(abs(a.baseline - b.baseline) < a.size / 4 for b in right) for a in left)


def _is_whole(side: list[Line], inner: list[Word]) -> bool:
    """Whether a side can stand alone: it is text or a table, and not one column of cells."""
    if any(isinstance(each, Table) for each in inner):
        return True
    if fmean(len(line) > 1 for line in side) > 0.5:
        is_by_row = (
            fmean(a[-1].order < b[0].order for a, b in pairwise(side)) > 0.7 if side[1:] else False
        )
        if is_by_row and fmean(is_figure(line[0]) for line in side) < 0.5:
            return True
    return fmean(sum(not word[0].isdigit() for word in e.text.split()) for e in inner) >= 2.5


def _openings(column: list[Word]) -> list[Word]:
    """The lines that do not carry on a sentence which had filled the line above."""
    edge = sorted(each.right for each in column)[len(column) * 4 // 5]
    is_sentences = any(e.text.endswith((".", "?", "!")) or e.text.count(" ") > 4 for e in column)
    openings = column[:1]
    for above, line in pairwise(column):
        room = (
            (len(line.text.partition(" ")[0]) + 3)
            * line.size
            * (0.55 if line.text.isascii() else 1)
        )
        is_full = is_sentences and above.text.count(" ") > 1 and above.right + room > edge
        is_near = above.baseline - line.baseline < 2.2 * line.size
        is_open = line.text[:1].isalpha() and not line.text[:1].isupper() and above.text[-1:] != "."
        if not (is_full and is_near and is_open):
            openings.append(line)
    return openings
