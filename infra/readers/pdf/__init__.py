"""PDF, a section a page.

pdf-inspector lays each page out. PDFium opens the file, reads the pages that the first cannot,
tells where the rules of tables are, and draws scans for OCR.
"""

import re
from collections import Counter
from dataclasses import replace

import pypdfium2 as pdfium

from infra.readers import ocr
from infra.readers.document import Document, Section, Unreadable
from infra.readers.office import chosen_title
from infra.readers.pdf.fonts import OwnFonts
from infra.readers.pdf.letters import letters
from infra.readers.pdf.pages import Page, pages_of
from infra.text.catalogue import joined, mark

_DOTS_AN_INCH = 200
_EDGE_LINES = 3
_PAGE_NUMBER = re.compile(r"(?i)[-– ]*(?:page )?\d{1,4}(?: ?(?:/|of) ?\d+)?[-– ]*")

OwnFonts().setup()


def read(data: bytes) -> Document:
    try:
        pdf = pdfium.PdfDocument(data)
    except pdfium.PdfiumError as error:
        if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
            raise Unreadable.encrypted() from error
        raise
    with pdf:
        pages = _with_scans_read(pdf, list(pages_of(pdf, data)))
        attached = [pdf.get_attachment(n).get_name() for n in range(pdf.count_attachments())]
        title = chosen_title(pdf.get_metadata_value("Title"))
    unread = sum(page.is_scanned for page in pages)
    advice = (
        "" if not unread or ocr.languages() else mark("to read scans, {what}", what=ocr.INSTALL)
    )
    if unread and all(page.is_scanned or not page.text for page in pages):
        raise Unreadable(joined("; ", [mark("scanned, with no text to read"), advice]))
    warnings = [
        mark(
            "{count:,} of {total:,} pages are scanned, with no text", count=unread, total=len(pages)
        )
        if unread
        else "",
        advice,
        mark("the files inside it are not read: {names}", names=", ".join(attached))
        if attached
        else "",
    ]
    return Document(
        title or (pages[0].headline if pages else ""),
        _sections(pages),
        joined("; ", warnings) or None,
    )


def _with_scans_read(pdf: pdfium.PdfDocument, pages: list[Page]) -> list[Page]:
    scans = [index for index, page in enumerate(pages) if page.is_scanned]
    if not scans or not ocr.languages():
        return pages
    if len(scans) > ocr.MAX_PAGES:
        raise ocr.too_many_pages()
    for index in scans:
        sheet = pdf[index]
        scale = min(_DOTS_AN_INCH / 72, ocr.LONGEST_SIDE / max(sheet.get_size()))
        text = ocr.recognise(sheet.render(scale=scale, grayscale=True).to_pil())
        sheet.close()
        if len(letters(text)) > len(letters(pages[index].text)):
            pages[index] = replace(pages[index], text=text, is_scanned=False, is_ocr=True)
    return pages


def _sections(pages: list[Page]) -> list[Section]:
    """Page numbers are left out, and so is a running header or footer after the first page."""
    repeats = Counter(text for page in pages for text in set(map(_unnumbered, page.margins)))
    sections = []
    for number, page in enumerate(pages, start=1):
        dropped = {
            letters(text)
            for text in page.margins
            if _PAGE_NUMBER.fullmatch(text)
            or (number > 1 and repeats[_unnumbered(text)] >= max(3, len(pages) / 2))
        } - {""}
        lines = page.text.split("\n")
        filled = [index for index, line in enumerate(lines) if line]
        for index in {*filled[:_EDGE_LINES], *filled[-_EDGE_LINES:]}:
            if not lines[index].startswith("|") and letters(lines[index]) in dropped:
                lines[index] = ""
        if text := re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip():
            place = (
                ocr.place(mark("Page {number}", number=number))
                if page.is_ocr
                else mark("Page {number}", number=number)
            )
            sections.append(Section((place,), text, f"page={number}"))
    return sections


def _unnumbered(header: str) -> str:
    """A running header may carry the page's number at either end."""
    return re.sub(r"(?i)^\d{1,4} |\bpage \d+|[|·–-] \d{1,4}$", "", header)
