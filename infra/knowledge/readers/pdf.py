"""PDF, a section a page."""

import re
from collections import Counter
from dataclasses import dataclass
from io import BytesIO
from typing import Any

import pdfplumber
from pdfminer.pdfdocument import PDFEncryptionError
from pdfplumber.page import Page
from pdfplumber.utils.exceptions import PdfminerException
from pdfplumber.utils.text import extract_words

from infra import limits
from infra.knowledge.readers.document import Document, Section, Unreadable
from infra.knowledge.readers.layout import Block, Box, Table, blocks_of, lines_of
from infra.knowledge.readers.office import chosen_title
from infra.knowledge.readers.outline import one_line, pipe_table

# TeX writes no spaces, only gaps, and the default of three points runs its words together.
_WORD_GAP = {"x_tolerance_ratio": 0.13}
_UNMAPPED_GLYPH = re.compile(r"\(cid:\d+\)")
_PAGE_NUMBER = re.compile(r"(?i)[-– ]*(?:page )?\d{1,4}(?: ?(?:/|of) ?\d+)?[-– ]*")
_MARGIN = 0.09
# Finding tables takes quadratic time, and a page with more strokes than this is a drawing.
_MAX_RULES = 5_000
# A scanner's stamp or a page number does not make a picture readable.
_STAMP_LENGTH = 60


@dataclass(frozen=True)
class _Page:
    body: list[Box]
    margins: list[Box]
    sideways: str
    is_scanned: bool


def read(data: bytes) -> Document:
    title, pages = _load(data)
    scanned = sum(page.is_scanned for page in pages)
    if scanned and all(page.is_scanned or not page.body for page in pages):
        raise Unreadable("scanned, with no text to read; run it through OCR")
    words = Counter(
        word
        for page in pages
        for box in page.body
        for word in re.findall(r"\w+(?:-\w+)*(?![\w-])", box.text.lower())
    )
    in_margins = Counter(text for page in pages for text in set(map(_masked, page.margins)))
    sections = []
    previous: Block = ""
    for number, page in enumerate(pages, start=1):
        kept = [
            box
            for box in page.margins
            if not _PAGE_NUMBER.fullmatch(box.text)
            and (number == 1 or in_margins[_masked(box)] < max(3, len(pages) / 2))
        ]
        blocks = list(blocks_of([*page.body, *kept]))
        if page.sideways:
            blocks.append(page.sideways)
        if blocks:
            blocks[0] = _with_header(blocks[0], previous)
            previous = blocks[-1]
            text = "\n\n".join(_markdown(block, words) for block in blocks)
            sections.append(Section((f"Page {number}",), text, f"page={number}"))
    warning = f"{scanned} of {len(pages)} pages are scanned, with no text" if scanned else None
    return Document(title or (_headline(pages[0]) if pages else ""), sections, warning)


def _load(data: bytes) -> tuple[str, list[_Page]]:
    pages = []
    length = 0
    try:
        with pdfplumber.open(BytesIO(data)) as pdf:
            for page in pdf.pages:
                pages.append(_page(page))
                length += len(page.chars)
                page.close()
                if length > limits.DOCUMENT_TEXT_LENGTH:
                    raise Unreadable.too_long()
            title = pdf.metadata.get("Title")
    except PdfminerException as error:
        # pdfplumber wraps whatever its parser raises.
        if isinstance(error.args[0], PDFEncryptionError):
            raise Unreadable.encrypted() from error
        if isinstance(error.args[0], MemoryError):
            raise Unreadable.too_heavy() from error
        raise
    return chosen_title(title) if isinstance(title, str) else "", pages


def _page(page: Page) -> _Page:
    page = _without_overprint(page)
    tables = _ruled_tables(page)
    words = [
        Box(text, word["x0"], word["x1"], word["top"], word["bottom"])
        for word in page.extract_words(**_WORD_GAP)
        if (text := _legible(word["text"])) and word["bottom"] > word["top"] and word["upright"]
    ]
    runs = [
        run
        for line in lines_of([word for word in words if not any(_holds(t, word) for t in tables)])
        for run in line
    ]
    top, bottom = page.bbox[1] + _MARGIN * page.height, page.bbox[3] - _MARGIN * page.height
    pictured = sum(image["width"] * image["height"] for image in page.images)
    is_picture = pictured > page.width * page.height / 2 or (not page.chars and pictured > 0)
    return _Page(
        body=[*tables, *(run for run in runs if top < run.bottom and run.top < bottom)],
        margins=[run for run in runs if run.bottom <= top or bottom <= run.top],
        sideways=_sideways(page),
        is_scanned=is_picture and len(page.chars) < _STAMP_LENGTH,
    )


def _without_overprint(page: Page) -> Page:
    """Some programs fake bold type by printing each letter twice."""
    printed = set()
    repeats = set()
    for char in page.chars:
        text, x, y = char["text"], round(char["x0"] * 2), round(char["top"] * 2)
        if any((text, x + dx, y + dy) in printed for dx in (-1, 0, 1) for dy in (-1, 0, 1)):
            repeats.add(id(char))
        printed.add((text, x, y))
    return page.filter(lambda thing: id(thing) not in repeats) if repeats else page


def _sideways(page: Page) -> str:
    """Text that is turned on the page, read as plain lines."""
    chars = [char for char in page.chars if not char["upright"]]
    if not chars:
        return ""
    lines, letters = ("ltr", "btt") if chars[0]["matrix"][1] > 0 else ("rtl", "ttb")
    words = extract_words(chars, line_dir_rotated=lines, char_dir_rotated=letters)
    return _legible(" ".join(word["text"] for word in words))


def _legible(text: str | None) -> str:
    """Word draws its bullets with private characters of the Symbol font."""
    return re.sub("^[\ue000-\uf8ff]$", "•", _UNMAPPED_GLYPH.sub("", text or "")).strip()


def _ruled_tables(page: Page) -> list[Box]:
    if len(page.edges) > _MAX_RULES:
        return []
    boxes: list[Box] = []
    for table in page.find_tables():
        rows = [list(map(_legible, row)) for row in table.extract(**_WORD_GAP)]
        left, top, right, bottom = table.bbox
        box = Box("", left, right, top, bottom, rows)
        # A frame around a note is no table, and shading alone leaves holes in the grid.
        is_grid = sum(sum(map(bool, row)) > 1 for row in rows) >= 2
        if is_grid and _covers_its_text(table) and not any(_holds(b, box) for b in boxes):
            boxes.append(box)
    return boxes


def _covers_its_text(table: Any) -> bool:
    left, top, right, bottom = table.bbox
    area: float = sum((x1 - x0) * (y1 - y0) for x0, y0, x1, y1 in table.cells)
    return area > 0.98 * float((right - left) * (bottom - top))


def _holds(outer: Box, inner: Box) -> bool:
    x, y = (inner.left + inner.right) / 2, (inner.top + inner.bottom) / 2
    return outer.left <= x <= outer.right and outer.top <= y <= outer.bottom


def _masked(box: Box) -> str:
    """A running header may carry the page's number at either end."""
    return re.sub(r"(?i)^\d{1,4} |\bpage \d+|[|·–-] \d{1,4}$", "", box.text)


def _with_header(block: Block, previous: Block) -> Block:
    """A table that runs over from the page before gets its header again."""
    if isinstance(block, str) or isinstance(previous, str):
        return block
    header = previous[0]
    return [header, *block] if len(header) == len(block[0]) and header != block[0] else block


def _markdown(block: str | Table, words: Counter[str]) -> str:
    if isinstance(block, str):
        return re.sub("^[•◦▪●] ", "- ", _unwrapped(block, words))
    return pipe_table([_unwrapped(cell, words) for cell in row] for row in block)


def _unwrapped(text: str, words: Counter[str]) -> str:
    """The rest of the document tells con-firming from full-time."""

    def join(match: re.Match[str]) -> str:
        head, tail = match[1].lower(), match[2].lower()
        is_compound = words[f"{head}-{tail}"] or (len(head) > 2 and words[head])
        is_broken = (
            match[2].islower() and head.isalpha() and (words[head + tail] or not is_compound)
        )
        return f"{match[1]}{'' if is_broken else '-'}{match[2]}"

    return one_line(re.sub(r"\b(\w+)-\n(\w+)", join, text.replace("\xad\n", "")))


def _headline(page: _Page) -> str:
    """The first page's largest line, if it stands out."""
    lines = [box for box in (*page.margins, *page.body) if not box.rows and len(box.text) > 3]
    if not lines:
        return ""
    largest = max(lines, key=lambda box: (round(box.size), -box.top))
    usual = sorted(box.size for box in lines)[(len(lines) - 1) // 2]
    return largest.text if largest.size > 1.3 * usual else ""
