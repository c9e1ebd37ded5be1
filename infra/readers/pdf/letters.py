"""Runs of text on a page, and finding the same text where it is arranged otherwise."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate


@dataclass(frozen=True, slots=True)
class Run:
    """Words that stand together. Heights count upwards, in points."""

    text: str
    left: float
    right: float
    baseline: float
    size: float


Line = list[Run]


def lines_of(runs: Iterable[Run]) -> list[Line]:
    """From the top down, each from left to right."""
    lines: list[Line] = []
    for run in sorted(runs, key=lambda run: -run.baseline):
        if lines and lines[-1][0].baseline - run.baseline < max(run.size, lines[-1][0].size) / 2:
            lines[-1].append(run)
        else:
            lines.append([run])
    return [sorted(line, key=lambda run: run.left) for line in lines]


def text_of(line: Line) -> str:
    """Runs that touch are one word, in which only the font has changed."""
    text, edge = "", 0.0
    for run in line:
        text += " " * (run.left - edge > run.size / 8) + run.text
        edge = run.right
    return text.strip()


def letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", text))


def same_letters(parts: Sequence[str], text: str) -> slice | None:
    """The consecutive parts that hold exactly the letters and digits of `text`, in any order."""
    wanted = sorted(letters(text))
    checksum = sum(map(ord, wanted))
    found = [letters(part) for part in parts]
    offsets = list(accumulate(map(len, found), initial=0))
    sums = list(accumulate((sum(map(ord, part)) for part in found), initial=0))
    ends = {offset: index for index, offset in reversed(list(enumerate(offsets)))}
    for start, part in enumerate(found):
        end = ends.get(offsets[start] + len(wanted), start)
        is_likely = part and end > start and sums[end] - sums[start] == checksum
        if is_likely and sorted("".join(found[start:end])) == wanted:
            return slice(start, end)
    return None
