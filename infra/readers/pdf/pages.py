"""The text of each page, as pdf-inspector lays it out or else as PDFium finds it stored."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from ctypes import c_int, create_string_buffer
from dataclasses import dataclass
from unicodedata import normalize

import pdf_inspector
import pypdfium2 as pdfium
from pypdfium2 import raw

from infra import limits
from infra.readers.document import Unreadable
from infra.readers.outline import UNREADABLE, from_symbol_font, one_line, raised, struck
from infra.readers.pdf import repairs
from infra.readers.pdf.grids import ruled_tables
from infra.readers.pdf.letters import Line, Run, letters, lines_of, text_of
from infra.readers.text.plain import unwrapped

_MARGIN = 0.09
# A scanner's stamp or a page number does not make a picture readable.
_STAMP_LENGTH = 60
_WORD = re.compile(r"\d++(?:[.,]\d++)+|\w+")
# A page that loses more than these is read as plain lines instead.
_LOST_FIGURES, _LOST_WORDS, _LOST_SHARE = 2, 10, 0.1
_WATERMARK_SIZE = 24
_ADDRESS_BYTES = 4_096
_UNMAPPED = re.compile("[\x00\x01\x03-\x08\x0b\x0e-\x1f]")


@dataclass(frozen=True)
class Page:
    text: str
    margins: list[str]
    """The lines at its top and bottom edges."""
    headline: str
    is_scanned: bool
    is_ocr: bool = False


def pages_of(pdf: pdfium.PdfDocument, data: bytes) -> Iterator[Page]:
    markdown, items = _inspected(data)
    words = Counter(re.findall(r"\w++(?:-\w++)*+(?!-)", " ".join(markdown.values()).lower()))
    header: Line = []
    length = 0
    for index, sheet in enumerate(pdf):
        characters = sheet.get_textpage()
        stored = _UNMAPPED.sub(UNREADABLE, characters.get_text_range().replace("\r\n", "\n"))
        if (length := length + len(stored)) > limits.DOCUMENT_TEXT_LENGTH:
            raise Unreadable.too_long()
        runs = list(map(_run, items[index]))
        lines = lines_of(runs)
        edge = _MARGIN * (height := sheet.get_height())
        body = [line for line in lines if edge < line[0].baseline < height - edge]
        text = repairs.plain(markdown.get(index, ""))
        is_laid_out = bool(text) and not (_loses_words(text, stored) and _is_all_visible(sheet))
        if is_laid_out:
            text = repairs.with_tables_restyled(repairs.without_overprint(text, lines))
            for cells in ruled_tables(sheet, runs):
                text = repairs.with_ruled_table(text, cells)
            text = repairs.with_rows_parted(text, lines)
            text = repairs.with_columns_parted(text, body)
            text = repairs.with_header(text, body, header)
            text = repairs.with_lone_numbers(text, body)
            text = repairs.without_hyphenation(text, runs, words)
            text = repairs.with_unreadable_marked(text, stored).strip()
        else:
            text = _as_stored(characters, stored)
        header = repairs.last_header(text, lines) or (
            header if text.startswith("| ") and "\n\n" not in text else []
        )
        text = from_symbol_font(repairs.with_links(text, _links(pdf, sheet, characters)))
        is_picture = (not is_laid_out or len(stored) < _STAMP_LENGTH) and _is_picture(sheet, stored)
        is_garbled = stored.count(UNREADABLE) * 4 > len(stored) and not is_laid_out
        is_scanned = is_garbled or (is_picture and len(stored) < _STAMP_LENGTH)
        yield Page(
            "" if is_garbled else text,
            [text_of(line) for line in lines if not edge < line[0].baseline < height - edge],
            _headline(lines) if is_laid_out and not index else "",
            is_scanned,
            # Text under a picture was put there by the scanner's own OCR.
            is_ocr=is_picture and not is_scanned,
        )
        sheet.close()


def _inspected(data: bytes) -> tuple[dict[int, str], dict[int, list[pdf_inspector.TextItem]]]:
    markdown, items = {}, defaultdict(list)
    # It refuses some files that PDFium, like any viewer, opens.
    with suppress(ValueError):
        for page in pdf_inspector.extract_pages_markdown_bytes(data).pages:
            markdown[page.page] = page.markdown
        for item in pdf_inspector.extract_text_with_positions_bytes(data):
            if item.font_size > _WATERMARK_SIZE and 15 < item.rotation % 90 < 75:
                watermark = rf"(?m)^[#* ]*{re.escape(item.text)}\**$"
                markdown[item.page - 1] = re.sub(watermark, "", markdown[item.page - 1])
            elif item.item_type == "text" and item.text.strip():
                items[item.page - 1].append(item)
    return markdown, items


def _run(item: pdf_inspector.TextItem) -> Run:
    text = raised(item.text) if item.baseline_shift > 0 else item.text
    text = struck(text) if item.is_strikeout else text
    return Run(text, item.x, item.x + item.width, item.y - item.baseline_shift, item.font_size)


def _loses_words(text: str, stored: str) -> bool:
    """Whether the layout has cut figures apart, or dropped or fused a good part of the words."""
    found, wanted = (
        set(_WORD.findall(normalize("NFKC", each).replace("^", ""))) for each in (text, stored)
    )
    lost = wanted - found
    figures = sum("," in word or "." in word for word in lost)
    return figures > _LOST_FIGURES or len(lost) > max(_LOST_WORDS, len(wanted) * _LOST_SHARE)


def _is_all_visible(sheet: pdfium.PdfPage) -> bool:
    modes = map(raw.FPDFTextObj_GetTextRenderMode, sheet.get_objects([raw.FPDF_PAGEOBJ_TEXT]))
    return raw.FPDF_TEXTRENDERMODE_INVISIBLE not in modes


def _as_stored(characters: pdfium.PdfTextPage, stored: str) -> str:
    """In the order of the file, which is mostly that of reading. Tables become plain lines."""
    text = characters.get_text_range()
    if len(text) == characters.count_chars():

        def marked(digit: re.Match[str]) -> str:
            _, foot, _, head = characters.get_charbox(digit.start() - 1, loose=True)
            _, bottom, _, top = characters.get_charbox(digit.start(), loose=True)
            is_raised = bottom > foot + (head - foot) / 5 and top - bottom < 0.85 * (head - foot)
            return raised(digit[0]) if is_raised else digit[0]

        stored = re.sub(r"(?<=\S)\d", marked, text).replace("\r\n", "\n")
    # PDFium has joined the lines at each hyphen, and left this in its place.
    stored = _UNMAPPED.sub(UNREADABLE, re.sub("[\x02\ufffe]", "-", stored))
    return unwrapped(list(filter(None, map(one_line, stored.split("\n")))))


def _is_picture(sheet: pdfium.PdfPage, stored: str) -> bool:
    """Whether pictures cover most of the page, or it shows something and holds no text."""
    if not stored.strip():
        return next(sheet.get_objects([raw.FPDF_PAGEOBJ_IMAGE]), None) is not None
    bounds = (image.get_bounds() for image in sheet.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
    covered: float = sum((right - left) * (top - bottom) for left, bottom, right, top in bounds)
    return covered > float(sheet.get_width() * sheet.get_height()) / 2


def _links(
    pdf: pdfium.PdfDocument, sheet: pdfium.PdfPage, characters: pdfium.PdfTextPage
) -> Iterator[tuple[str, str]]:
    """The label and the address of each link that leads out of the file."""
    position, link, box = c_int(), raw.FPDF_LINK(), raw.FS_RECTF()
    address = create_string_buffer(_ADDRESS_BYTES)
    while raw.FPDFLink_Enumerate(sheet, position, link):
        size = raw.FPDFAction_GetURIPath(pdf, raw.FPDFLink_GetAction(link), address, len(address))
        if 1 < size <= len(address) and raw.FPDFLink_GetAnnotRect(link, box):
            left, right = sorted((box.left, box.right))
            middle = (box.top + box.bottom) / 2
            label = characters.get_text_bounded(left + 1, middle - 3, right - 1, middle + 1)
            yield one_line(label), address.value.decode(errors="replace")


def _headline(lines: list[Line]) -> str:
    """The largest line, if it stands out."""
    sized = [(max(run.size for run in line), text_of(line)) for line in lines]
    sized = [(size, text) for size, text in sized if len(letters(text)) > 3]
    if not sized:
        return ""
    largest, text = max(sized, key=lambda line: round(line[0]))
    return text if largest > 1.3 * sorted(sized)[(len(sized) - 1) // 2][0] else ""
