"""Words on a page, and the lines and phrases that they form."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

from infra.readers.outline import one_line
from infra.readers.tables import Row

FIGURE = re.compile(r"[-−–+(<>]?[$€£₩]? ?[-−(]?\.?\d[\d.,]*[%)*]{0,3}")
_CURRENCY = re.compile(r"[$€£₩]")
_MARKER = re.compile(r"[•◦▪●○■□※☐☑☒✓✔✗→*–\ufffd-]|\(?(?:\d{1,2}|[a-z가나다라마])[.)]|[①-⑳]")
_LEADER = re.compile(r" ?(?:[.·…] ?){4,}")
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
# The widest spaces within a phrase, in multiples of the type's size.
_SPACE, _SPACE_BETWEEN_FIGURES = 0.8, 0.65
# Text that stands further off, as after a tab, is not of the same sentence.
_TAB = 3
_WHOLE_FIGURE = re.compile(r"\d[.,]\d+%? ?$")


@dataclass(frozen=True, slots=True)
class Word:
    """A word, or a phrase of words that stand together. Heights count upwards, in points."""

    text: str
    left: float
    right: float
    baseline: float
    size: float
    order: int
    """Its place in the file, which is mostly its place in reading."""


@dataclass(frozen=True, slots=True)
class Table(Word):
    """A table takes its place on the page as a word does, by its top edge."""

    rows: list[Row]
    middles: list[float]
    """Where each column stands."""
    is_form: bool = False


Line = list[Word]


def lines_of(words: Iterable[Word]) -> list[Line]:
    """From the top down, each from left to right."""
    lines: list[Line] = []
    for word in sorted(words, key=lambda word: -word.baseline):
        first = lines[-1][0] if lines else None
        if first and first.baseline - word.baseline < min(word.size, first.size) * 0.6:
            lines[-1].append(word)
        else:
            lines.append([word])
    return [sorted(line, key=lambda word: word.left) for line in lines]


def text_of(line: Line) -> str:
    """Words that touch are one. Numbers and phrases that stand apart must not read as one."""
    if len(_RIGHT_TO_LEFT.findall(text := "".join(word.text for word in line))) * 2 > len(text):
        return one_line(" ".join(word.text for word in sorted(line, key=lambda word: word.order)))
    text = line[0].text
    gaps = [(word.left - before.right) / word.size for before, word in pairwise(line)]
    is_justified = len(gaps) > 1 and max(gaps) - min(gaps) < 0.1
    for gap, word in zip(gaps, line[1:], strict=True):
        is_next_figure = is_figure(word) and text.rstrip(" %)")[-1:].isdigit()
        is_apart = (gap > _TAB and not is_justified) or (gap > _SPACE and is_next_figure)
        text += (" | " if is_apart else " " * (gap > 1 / 8)) + word.text
    return one_line(_LEADER.sub(" … ", one_line(text)).replace("~~ ~~", " "))


def is_figure(word: Word) -> bool:
    return bool(FIGURE.fullmatch(word.text.strip()))


def phrases_of(words: Iterable[Word]) -> list[Word]:
    phrases = []
    for first, *others in lines_of(words):
        groups = [[first]]
        for word in others:
            if _goes_on(groups[-1], word):
                groups[-1].append(word)
            else:
                groups.append([word])
        for group in groups:
            main, right = max(group, key=lambda word: len(word.text)), max(w.right for w in group)
            order = min(word.order for word in group)
            text = text_of(group)
            phrases.append(Word(text, group[0].left, right, main.baseline, main.size, order))
    return phrases


def _goes_on(phrase: Line, word: Word) -> bool:
    last, text = phrase[-1], word.text.strip()
    gap = (word.left - last.right) / min(last.size, word.size)
    if _CURRENCY.fullmatch(last.text.strip()) and is_figure(word):
        return True
    if (
        len(phrase) == 1
        and _MARKER.fullmatch(last.text.strip())
        and text.lstrip("[(‘“")[:1].isalpha()
    ):
        return gap < _TAB
    if is_figure(word) or _CURRENCY.fullmatch(text):
        if "".join(each.text.strip() for each in phrase[-5:]).endswith("....."):
            return False
        if is_figure(phrase[0]) and _WHOLE_FIGURE.search(last.text) and is_figure(word):
            return gap < 1 / 8
        return gap < (_SPACE_BETWEEN_FIGURES if is_figure(last) else _SPACE)
    return gap < _SPACE
