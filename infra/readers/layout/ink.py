"""What a picture of a page shows besides its words: a table's rules, and ink that was not read."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from PIL.Image import Image

Pixels = tuple[int, int, int, int]
"""Left, top, right and bottom."""

_DARK = [255 * (level < 128) for level in range(256)]
_STROKE = re.compile(rb"\xff{80,}")
# A letter's stem is never so slender.
_SLENDERNESS = 25
_MARGIN = 2


def without_rules(page: "Image") -> "Image | None":
    """The page with its grid painted out, since tesseract drops the words that touch one.

    None if it has no grid. A faint rule may be missed, so the cells are not taken from it.
    """
    from PIL.Image import Transpose

    ink = page.point(_DARK)
    across = _strokes(ink)
    down = [(t, a, b, z) for a, t, z, b in _strokes(ink.transpose(Transpose.TRANSPOSE))]
    if len(across) < 2 or len(down) < 2:
        return None
    return _painted(page, [*across, *down], 255)


def share_outside(page: "Image", words: Iterable[Pixels]) -> float:
    """Of the page's ink."""
    ink = page.point(_DARK)
    return _painted(ink, words, 0).histogram()[255] / (ink.histogram()[255] or 1)


def _strokes(ink: "Image") -> list[Pixels]:
    """The level ones. A slightly slanted rule is several runs, each touching the one above."""
    data, width = ink.tobytes(), ink.width
    ended: list[Pixels] = []
    growing: list[Pixels] = []
    for y in range(ink.height + 1):
        above, growing = growing, []
        for run in _STROKE.finditer(data[y * width : (y + 1) * width]):
            left, right = run.span()
            met = [each for each in (*above, *growing) if each[0] <= right and left <= each[2]]
            above, growing = ([e for e in row if e not in met] for row in (above, growing))
            lefts, tops, rights, _ = zip((left, y, right, y), *met, strict=True)
            growing.append((min(lefts), min(tops), max(rights), y + 1))
        ended += above
    return [each for each in ended if each[2] - each[0] > _SLENDERNESS * (each[3] - each[1])]


def _painted(page: "Image", boxes: Iterable[Pixels], level: int) -> "Image":
    page = page.copy()
    for left, top, right, bottom in boxes:
        page.paste(level, (left - _MARGIN, top - _MARGIN, right + _MARGIN, bottom + _MARGIN))
    return page
