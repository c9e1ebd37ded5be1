"""PDF, a section a page. PDFium finds what a page shows, and `layout` puts it in order."""

import re
from collections import Counter
from collections.abc import Iterator

import pypdfium2 as pdfium

from infra import limits
from infra.readers import ocr
from infra.readers.document import Document, Section, Unreadable
from infra.readers.layout import Block, blocks_of, written
from infra.readers.layout.words import Word, lines_of, phrases_of, text_of
from infra.readers.office import chosen_author, chosen_title
from infra.readers.outline import left_out
from infra.readers.pdf.fonts import OwnFonts
from infra.readers.pdf.pages import STAMP_WORDS, Page, page_of, scanned
from infra.text.catalogue import joined, mark

_PAGE_NUMBER = re.compile(r"(?i)[-– ]*(?:page )?\d{1,4}(?: ?(?:/|of) ?\d+)?[-– ]*")
# The time limit starts again after so many pages, so many times.
_PAGES_A_TURN, _MAX_TURNS = 200, 25

OwnFonts().setup()


def read(data: bytes) -> Document:
    try:
        pdf = pdfium.PdfDocument(data)
    except pdfium.PdfiumError as error:
        if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
            raise Unreadable.encrypted() from error
        raise
    with pdf:
        pdf.init_forms()
        pages = list(_pages(pdf))
        scans = _scans(pdf, pages)
        attached = [pdf.get_attachment(n).get_name() for n in range(pdf.count_attachments())]
        title, author = map(pdf.get_metadata_value, ("Title", "Author"))
    # Beside typed text, a picture that gives none is only marked.
    unread = sum(not blocks and len(pages[n].words) < STAMP_WORDS for n, blocks in scans.items())
    advice = ""
    if scans and not ocr.languages():
        advice = mark("to read scans, {what}", what=ocr.INSTALL)
    if unread and unread == sum(bool(page.words) or page.is_scanned for page in pages):
        raise Unreadable(joined("; ", [mark("scanned, with no text to read"), advice]))
    blank = mark(
        "{count:,} of {total:,} pages are scanned, with no text", count=unread, total=len(pages)
    )
    inside = mark("the files inside it are not read: {names}", names=", ".join(attached))
    unchecked = mark("some of its text is a scanner's own OCR, in which no error can be marked")
    warnings = [blank if unread else "", advice, inside if attached else ""]
    warnings += [unchecked] * any(page.is_ocr for page in pages)
    return Document(
        chosen_title(title) or (_headline(pages[0].words) if pages else ""),
        list(_sections(pages, scans)),
        joined("; ", warnings) or None,
        author=chosen_author(author),
    )


def _pages(pdf: pdfium.PdfDocument) -> Iterator[Page]:
    length, seen = 0, set[int]()
    for index in range(len(pdf)):
        yield (page := page_of(pdf, index, seen))
        if index % _PAGES_A_TURN == _PAGES_A_TURN - 1 and index < _PAGES_A_TURN * _MAX_TURNS:
            ocr.after_page()
        if (length := length + sum(len(w.text) for w in page.words)) > limits.DOCUMENT_TEXT_LENGTH:
            raise Unreadable.too_long()


def _scans(pdf: pdfium.PdfDocument, pages: list[Page]) -> dict[int, list[Block]]:
    """What is recognised on each scanned page, which may be nothing."""
    scans = [index for index, page in enumerate(pages) if page.is_scanned]
    if not ocr.languages():
        return {index: [] for index in scans}
    if len(scans) > ocr.MAX_PAGES:
        raise ocr.too_many_pages()
    return {index: scanned(pdf, index, pages[index]) for index in scans}


def _sections(pages: list[Page], scans: dict[int, list[Block]]) -> Iterator[Section]:
    laid_out = []
    for index, (page, words) in enumerate(zip(pages, _bodies(pages), strict=True)):
        blocks = [*blocks_of(words, page.rules), *scans.get(index, ())]
        if page.has_figure or (blocks and scans.get(index) == []):
            blocks.append(left_out("picture"))
        laid_out.append([*blocks, f"Watermark: {page.watermark}"] if page.watermark else blocks)
    for index, text in enumerate(written(laid_out)):
        place = mark("Page {number}", number=index + 1)
        if pages[index].is_ocr or scans.get(index):
            place = ocr.place(place)
        if text:
            yield Section((place,), text, f"page={index + 1}")


def _bodies(pages: list[Page]) -> Iterator[list[Word]]:
    """Each page's words without its number, and with a running header only where it is new."""
    repeats = Counter(text for p in pages for text in {_unnumbered(text_of(m)) for m in p.margins})
    seen = set()
    for page in pages:
        dropped = set()
        for line in page.margins:
            text = _unnumbered(whole := text_of(line))
            is_running = text in seen and repeats[text] >= max(3, len(pages) / 2)
            # A table's header is repeated too, and is needed on every page.
            is_ruled = any(rule.covers(line[0].baseline) for rule in page.rules.down)
            is_header = is_ruled or len(phrases_of(line)) > 3
            if (_PAGE_NUMBER.fullmatch(whole) or is_running) and not is_header:
                dropped.update(line)
            seen.add(text)
        yield [word for word in page.words if word not in dropped] if dropped else page.words


def _unnumbered(header: str) -> str:
    """A running header may carry the page's number at either end."""
    return re.sub(r"(?i)^\d{1,4} |\bpage \d+|[|·–-] \d{1,4}$", "", header)


def _headline(words: list[Word]) -> str:
    """The largest line, if it stands out."""
    sized = [(max(word.size for word in line), text_of(line)) for line in lines_of(words)]
    sized = [(size, text) for size, text in sized if len(text) > 3 and not {*"[|"} & {*text}]
    if not sized:
        return ""
    largest, text = max(sized, key=lambda line: round(line[0]))
    return text if largest > 1.3 * sorted(sized)[(len(sized) - 1) // 2][0] else ""
