"""The words that a page shows, from the characters that PDFium finds in it."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from ctypes import addressof, c_double, c_int, create_string_buffer
from dataclasses import dataclass, replace
from itertools import groupby

import pypdfium2 as pdfium
from pypdfium2 import raw

from infra.readers.layout.grids import Box, Rule
from infra.readers.layout.words import Word
from infra.readers.outline import HIDDEN, UNREADABLE, from_symbol_font, linked, raised, struck

_WATERMARK_SIZE = 24
_NAME_BYTES = 4_096


@dataclass(frozen=True, slots=True)
class Style:
    font: bytes
    size: float
    degrees: int
    is_painted: bool

    @property
    def is_watermark(self) -> bool:
        return self.size > _WATERMARK_SIZE and 15 < self.degrees % 90 < 75


@dataclass(slots=True)
class Character:
    text: str
    index: int
    box: Box
    origin: tuple[float, float]
    style: Style
    is_spaced: bool = False
    """Whether a space follows it."""
    address: str = ""
    is_hidden: bool = False


def characters_of(text: pdfium.PdfTextPage) -> list[Character]:
    """In the order of the file, without what lies outside the page."""
    page, characters = text.raw, list[Character]()
    left, bottom, right, top = text.page.get_bbox()
    styles: dict[int, Style] = {}
    unmapped = defaultdict(list)
    box, x, y = raw.FS_RECTF(), c_double(), c_double()
    for index in range(text.count_chars()):
        letter = chr(min(raw.FPDFText_GetUnicode(page, index), 0x10FFFF))
        if letter in "\r\n" and raw.FPDFText_IsGenerated(page, index):
            continue
        is_unmapped = raw.FPDFText_HasUnicodeMapError(page, index)
        if letter in " \t\r\n" or (letter > "~" and letter.isspace()):
            for last in characters[-1:]:
                last.is_spaced = True
            continue
        if not (source := raw.FPDFText_GetTextObject(page, index)):
            continue
        raw.FPDFText_GetLooseCharBox(page, index, box)
        raw.FPDFText_GetCharOrigin(page, index, x, y)
        if (key := addressof(source.contents)) not in styles:
            styles[key] = _style(text, index, box)
        style = styles[key]
        if box.right < left or box.left > right or not bottom <= y.value <= top:
            continue
        if letter == "\xad" or (letter == "\x02" and raw.FPDFText_IsHyphen(page, index)):
            letter = "-"
        elif b"Wingdings" in style.font and letter <= "\xff":
            letter, is_unmapped = chr(0xF000 + ord(letter)), False
        elif letter < " " or "\x7f" <= letter <= "\x9f" or letter in "\ufffe\uffff":
            letter = UNREADABLE
        bounds = box.left, box.bottom, box.right, box.top
        characters.append(Character(letter, index, bounds, (x.value, y.value), style))
        if is_unmapped:
            unmapped[style.font].append(characters[-1])
    # With no map, PDFium gives a glyph's number, which is its letter only in a plain text font.
    for guessed in unmapped.values():
        if sum("a" <= each.text <= "z" for each in guessed) * 2 < len(guessed):
            for each in guessed:
                each.text = UNREADABLE
    return characters


def _style(text: pdfium.PdfTextPage, index: int, box: raw.FS_RECTF) -> Style:
    matrix, font = raw.FS_MATRIX(), create_string_buffer(_NAME_BYTES)
    raw.FPDFText_GetMatrix(text, index, matrix)
    raw.FPDFText_GetFontInfo(text, index, font, len(font), c_int())
    size = raw.FPDFText_GetFontSize(text, index)
    degrees = round(math.degrees(math.atan2(matrix.b * size, matrix.a * size))) % 360
    size = abs(size) * math.hypot(matrix.c, matrix.d)
    # A font that is drawn in the file may have a scale of its own.
    if size * 3 < (drawn := max(box.top - box.bottom, 0.1)):
        size = drawn * 1.3
    mode = raw.FPDFTextObj_GetTextRenderMode(raw.FPDFText_GetTextObject(text, index))
    return Style(font.value, size, degrees, mode != raw.FPDF_TEXTRENDERMODE_INVISIBLE)


def links_of(sheet: pdfium.PdfPage) -> Iterator[tuple[Box, str]]:
    """The place and the address of each link that leads out of the file."""
    position, link, box = c_int(), raw.FPDF_LINK(), raw.FS_RECTF()
    address = create_string_buffer(_NAME_BYTES)
    while raw.FPDFLink_Enumerate(sheet, position, link):
        action = raw.FPDFLink_GetAction(link)
        size = raw.FPDFAction_GetURIPath(sheet.pdf, action, address, len(address))
        if 1 < size <= len(address) and raw.FPDFLink_GetAnnotRect(link, box):
            left, right = sorted((box.left, box.right))
            bottom, top = sorted((box.bottom, box.top))
            yield (left, bottom, right, top), address.value.decode(errors="replace")


def turned(box: Box, quarters: int) -> Box:
    """As it lies once the page is turned clockwise by so many quarters."""
    left, bottom, right, top = box
    for _ in range(quarters):
        left, bottom, right, top = bottom, -right, top, -left
    return left, bottom, right, top


def quarters_of(character: Character) -> int:
    return round(character.style.degrees / 90) % 4


def words_of(
    characters: list[Character], upright: int, across: list[Rule], is_plain: Callable[[Box], bool]
) -> Iterator[Word]:
    """`upright` is the turn that sets most of the text level. Other text goes a line at a time."""
    for quarters, run in groupby(characters, quarters_of):
        for group in _groups(list(run), quarters, by_word=quarters == upright):
            first = group[0]
            sides = list(zip(*(each.box for each in group), strict=True))
            bounds = min(sides[0]), min(sides[1]), max(sides[2]), max(sides[3])
            left, bottom, right, _ = turned(bounds, upright)
            main = max(group, key=lambda each: each.style.size)
            size, baseline = main.style.size, _baseline(main, quarters)
            text = _written(group, quarters, baseline, size)
            is_level = quarters == upright
            word = Word(text, left, right, baseline if is_level else bottom, size, first.index)
            if is_level and _is_crossed(word, across):
                # A line may lie behind a label, or be so thick that it is the label's ground.
                middle = left, baseline + 0.1 * size, right, baseline + 0.55 * size
                if not is_plain(turned(middle, -upright % 4)):
                    word = replace(word, text=struck(text))
            yield word


def _is_crossed(word: Word, across: list[Rule]) -> bool:
    return word.right - word.left > word.size / 2 and any(
        0.15 < (at - word.baseline) / word.size < 0.5
        and start - 1 < word.left
        and word.right < end + word.size / 3
        for at, start, end in across
    )


def _baseline(character: Character, quarters: int) -> float:
    return (
        turned((*character.origin, *character.origin), quarters)[1]
        if quarters
        else character.origin[1]
    )


def _groups(run: list[Character], quarters: int, *, by_word: bool) -> Iterator[list[Character]]:
    group = run[:1]
    for character in run[1:]:
        last = group[-1]
        before, box = turned(last.box, quarters), turned(character.box, quarters)
        size = max(last.style.size, character.style.size)
        gap = max(box[0] - before[2], before[0] - box[2])
        is_level = abs(_baseline(last, quarters) - _baseline(character, quarters)) < 0.6 * size
        is_one = not by_word or (last.address and last.address == character.address)
        if not is_level or gap > size * (1 if is_one else 0.25) or (last.is_spaced and not is_one):
            yield group
            group = []
        group.append(character)
    yield group


def _written(group: list[Character], quarters: int, baseline: float, size: float) -> str:
    def kind(each: Character) -> tuple[bool, bool, str]:
        is_raised = each.style.size < 0.9 * size and _baseline(each, quarters) > baseline + size / 6
        return each.is_hidden, is_raised, each.address

    written = ""
    for (is_hidden, is_raised, address), members in groupby(group, kind):
        text = "".join(each.text + " " * each.is_spaced for each in members)
        if is_hidden:
            written += HIDDEN + " " * text.endswith(" ")
        else:
            written += linked(raised(text) if is_raised and written else text, address)
    # A character outside the basic plane may come in two halves.
    return from_symbol_font(written.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))
