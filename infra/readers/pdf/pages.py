"""What each page shows: its typed words, and those that OCR finds in its scans."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import groupby

import pypdfium2 as pdfium
from pypdfium2 import raw

from infra.readers import ocr
from infra.readers.layout import Block
from infra.readers.layout.grids import Box, Rules
from infra.readers.layout.words import Line, Word, lines_of
from infra.readers.outline import UNREADABLE
from infra.readers.pdf.characters import (
    Character,
    characters_of,
    links_of,
    quarters_of,
    turned,
    words_of,
)
from infra.readers.pdf.drawing import Drawing, drawn, pictures_on, remove_text, rules_on

# A scanner's stamp or a page number does not make a picture readable.
STAMP_WORDS = 10
_MARGIN = 0.09
_SCAN_DOTS_AN_INCH = 200
# Shares of the page. A smaller picture is a logo, and a larger one may be a scan.
_FIGURE_SHARE, _SCAN_SHARE = 0.05, 0.25
# Of a picture. A stamp and a footer cover less of a scan.
_BACKGROUND_SHARE = 0.1


@dataclass(frozen=True)
class Page:
    words: list[Word]
    rules: Rules
    margins: list[Line]
    """The lines at its top and bottom edges."""
    is_scanned: bool
    """Whether it has text that only OCR can read."""
    has_figure: bool
    """Whether it has a smaller picture that may hold text."""
    is_ocr: bool
    watermark: str


def page_of(pdf: pdfium.PdfDocument, index: int, seen: set[int]) -> Page:
    """`seen` collects the pictures so far. One that comes again is a template, not content."""
    links = list(links_of(sheet := pdf[index]))
    if raw.FPDFPage_GetAnnotCount(sheet) > len(links):
        # This makes its filled-in fields, stamps and boxes a part of the page.
        raw.FPDFPage_Flatten(sheet, raw.FLAT_NORMALDISPLAY)
        sheet.close()
        sheet = pdf[index]
    text, bounds = sheet.get_textpage(), sheet.get_bbox()
    characters = characters_of(text)
    slanted = "".join(e.text + " " * e.is_spaced for e in characters if e.style.is_watermark)
    characters = [each for each in characters if not each.style.is_watermark]
    [(upright, _)] = Counter(map(quarters_of, characters)).most_common(1) or [(0, 0)]
    rules, squares = rules_on(sheet, upright)
    pictures, drawing = pictures_on(sheet), Drawing(sheet)
    letters = [each for each in characters if each.text.isalnum()]
    unseen = {each.index for each in letters if drawing.hides(text, each)}
    covered = sum(_area(box) for box, _ in pictures)
    # Text that lies unseen on a picture of the page was put there by the scanner's own OCR.
    is_ocr = (
        len(unseen) * 2 > len(letters)
        and any(drawing.is_paper(_within(bounds, box)) for box, _ in pictures)
        and covered > _area(bounds) / 2
    )
    if not is_ocr:
        characters = _marked(characters, unseen, links)
    is_garbled = sum(each.text == UNREADABLE for each in characters) * 4 > len(characters)
    legible = [] if is_garbled else characters
    words = list(words_of(legible, upright, rules.across, drawing.is_plain))
    words += _tick_boxes({turned(box, upright): drawing.tick_in(box) for box in squares}, words)
    papers = [
        _area(box) / _area(bounds)
        for box in (_within(bounds, box) for box, checksum in pictures if checksum not in seen)
        if not is_ocr and drawing.is_paper(box) and not _is_background(box, letters)
    ]
    checksums = {checksum for _, checksum in pictures}
    # Letters may also be drawn as outlines.
    is_bare = len(words) < STAMP_WORDS and not is_ocr
    is_scanned = (
        sum(papers) > _SCAN_SHARE
        or (is_bare and covered > _area(bounds) / 2 and not seen >= checksums)
        or (not words and (bool(pictures) or drawing.is_paper(bounds)))
    )
    seen |= checksums
    has_figure = not is_scanned and max(papers, default=0) > _FIGURE_SHARE
    _, bottom, _, top = turned(bounds, upright)
    edge = _MARGIN * (top - bottom)
    outer = [word for word in words if not bottom + edge < word.baseline < top - edge]
    sheet.close()
    watermark = " ".join(dict.fromkeys(slanted.split()))
    is_scanned = is_scanned or is_garbled
    return Page(words, rules, lines_of(outer), is_scanned, has_figure, is_ocr, watermark)


def scanned(pdf: pdfium.PdfDocument, index: int, page: Page) -> list[Block]:
    """What OCR finds on the page, apart from the words that are typed on it."""
    sheet = pdf[index]
    if page.words:
        remove_text(sheet)
    _, picture = drawn(sheet, _SCAN_DOTS_AN_INCH)
    sheet.close()
    return ocr.recognise(picture)


def _tick_boxes(ticks: dict[Box, str], words: list[Word]) -> Iterable[Word]:
    """Each stands on the line of the word beside it. A typed mark in one speaks for it."""
    found = {}
    for (left, bottom, right, top), tick in sorted(ticks.items()):
        level = [word for word in words if tick and bottom - 2 < word.baseline < top - 2]
        if level and not any(word.left < right - 2 and left + 2 < word.right for word in level):
            near = min(level, key=lambda word: abs(word.left - right))
            found[near] = replace(near, text=f" {tick} ", left=left, right=right)
    return found.values()


def _marked(
    characters: list[Character], unseen: set[int], links: list[tuple[Box, str]]
) -> list[Character]:
    """The painted ones, told whether they are hidden and where they lead."""
    painted = [each for each in characters if each.style.is_painted]
    # Punctuation is too thin to be looked for, so it goes with the letters on both its sides.
    for is_letter, run in (
        groupby(enumerate(painted), lambda pair: pair[1].text.isalnum()) if unseen else ()
    ):
        places, members = zip(*run, strict=True)
        sides = painted[max(places[0] - 1, 0)], painted[min(places[-1] + 1, len(painted) - 1)]
        for each in members:
            # A lone thin letter may fall between the dots of the picture.
            is_thin = each.text in "ijlI" and not unseen & {each.index - 1, each.index + 1}
            judged = [each] if is_letter else sides
            each.is_hidden = not is_thin and unseen >= {e.index for e in judged}
    for box, address in links:
        for each in painted:
            each.address = address if _holds(box, each) else each.address
    return painted


def _is_background(picture: Box, letters: list[Character]) -> bool:
    typed = sum(_area(each.box) for each in letters if _holds(picture, each))
    return typed > _BACKGROUND_SHARE * _area(picture)


def _holds(box: Box, character: Character) -> bool:
    left, bottom, right, top = character.box
    return box[0] < (left + right) / 2 < box[2] and box[1] < (bottom + top) / 2 < box[3]


def _area(box: Box) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])


def _within(page: Box, box: Box) -> Box:
    left, bottom = max(page[0], box[0]), max(page[1], box[1])
    return left, bottom, max(left, min(page[2], box[2])), max(bottom, min(page[3], box[3]))
