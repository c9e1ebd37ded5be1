"""Files named .doc, .xls or .ppt. Programs give those names to anything that Office will open.

Neither library reads the old formats whole, so each fills in what the other lacks.
"""

import re
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from io import BytesIO

import anydoc
from dochan.cfb import OleFileIO
from dochan.model.document import TextRun
from dochan.office_binary import doc_binary
from dochan.office_binary.ppt_structure import resolve_presentation

from infra.readers import formats
from infra.readers.document import Document
from infra.readers.office import COMPOUND_FILE, elements
from infra.readers.office.blocks import Converted, marker_of
from infra.readers.office.excel import sheets_of
from infra.readers.office.powerpoint import slide_section
from infra.readers.outline import one_line, unlinked
from infra.text.catalogue import mark
from infra.text.decoding import decode

# dochan has no notion of Word's hidden or doubly struck text, so we name the two properties to it.
doc_binary._BOOL_SPRMS.update({0x083C: "deleted", 0x2A53: "strikeout"})

_SHOW_SETTINGS = 0x03F9
# A font's record with the flag for struck text. dochan misses it on whole numbers.
_STRUCK_FONT = re.compile(rb"\x31\x00.\x00..[\x08-\x0f]\x00..(?:\x90\x01|\xbc\x02)", re.DOTALL)
_TEXT_FORMATS = {
    ".mht": re.compile(r"(?im)^MIME-Version:"),
    ".html": re.compile(r"(?i)<(?:html|table|body)\b"),
    ".tsv": re.compile(r"\t"),
}


def read(data: bytes) -> Document:
    found = anydoc.format_from_bytes(data)
    if data.startswith(COMPOUND_FILE):
        return {"xlsx": _read_xls, "ppt": _read_ppt}.get(found or "", _read_doc)(data)
    if found and found not in ("doc", "ppt"):
        return formats.reader_of(f".{found}")(data)
    start = decode(data[:4_096])
    for suffix, sign in _TEXT_FORMATS.items():
        if sign.search(start):
            return formats.reader_of(suffix)(data)
    raise ValueError("No known format.")


def _read_doc(data: bytes) -> Document:
    """dochan's text, with the numbers of lists and headings from anydoc."""
    model = elements.model_of(data)
    labels: dict[str, deque[str]] = defaultdict(deque)
    with suppress(anydoc.ConvertError):
        for label, text in _labelled(anydoc.to_document(data, "doc").blocks):
            labels[_key(text)].append(label)
    for paragraph in model.find_all("paragraph"):
        if (key := _key(paragraph.text)) and labels[key]:
            paragraph.runs.insert(0, TextRun(f"{labels[key].popleft()} "))
    document = elements.outline_of(model).document(fallback_title=elements.title_of(model))
    return replace(document, warning=elements.damage(model))


def _labelled(blocks: Sequence[anydoc.Block]) -> Iterator[tuple[str, str]]:
    """Each paragraph's label and text. A heading's label, if it has one, is its first word."""
    for block in blocks:
        if block.kind == "heading":
            label, _, text = _plain(block.content or ()).partition(" ")
            yield label, text
        elif items := block.list:
            for number, item in enumerate(items.items, start=items.start):
                for first in item.blocks[:1]:
                    yield marker_of(items, item, number), _plain(first.content or ())
                yield from _labelled(item.blocks)
        elif table := block.table:
            for cell in (slot.cell for row in table.grid for slot in row):
                yield from _labelled(cell.blocks if cell else ())


def _plain(inlines: Sequence[anydoc.Inline]) -> str:
    return "".join(inline.text or _plain(inline.content or ()) for inline in inlines)


def _key(text: str) -> str:
    """The text without spaces, and without the addresses and marks that dochan adds."""
    return re.sub(r"<[^<>]*>|\[[^\[\]]*\]|\s", "", text)


def _read_xls(data: bytes) -> Document:
    """anydoc's visible cells, with the names, strikes and links that dochan finds."""
    book = Converted(data, "xlsx")
    sheets = [s for s in elements.model_of(data).sections if s.provenance and s.provenance.sheet]
    shown = [sheet for sheet in sheets if not sheet.provenance.hidden]
    spellings: dict[str, set[str]] = defaultdict(set)
    for table in (e for sheet in shown for e in sheet.elements if hasattr(e, "rows")):
        for text in (elements.text_of(cell.paragraphs) for row in table.rows for cell in row):
            spellings[unlinked(text).replace("~~", "")].add(text)
    # The two libraries agree on no position, so a text is marked only if it is so everywhere.
    marked = {text: min(each) for text, each in spellings.items() if len(each) == 1}
    sections = sheets_of(book, shown[0].provenance.sheet if shown else "1", marked=marked)
    is_struck = _STRUCK_FONT.search(data)
    warning = (
        mark("struck cells may be unmarked in an .xls file; save it as .xlsx")
        if is_struck
        else None
    )
    return Document("", sections, warning)


def _read_ppt(data: bytes) -> Document:
    model, hidden = elements.model_of(data), _hidden_slides(data)
    sections = []
    for number, slide in enumerate(model.sections, start=1):
        if number not in hidden:
            shown = [e for e in slide.elements if re.search(r"\d$|^$", elements.origin(e))]
            heading = next((e for e in shown if getattr(e, "heading_level", 0)), None)
            title = one_line(unlinked(elements.text_of([heading]))) if heading else ""
            body = elements.text_of([e for e in shown if e is not heading], "\n\n")
            notes = [e for e in slide.elements if elements.origin(e).endswith("#notes")]
            notes = [e for e in notes if getattr(e, "text", "") != str(number)]
            sections += slide_section(number, title, body, elements.text_of(notes))
    return Document(elements.title_of(model), sections, elements.damage(model))


def _hidden_slides(data: bytes) -> set[int]:
    with OleFileIO(BytesIO(data)) as file:
        streams = [
            file.openstream(name).read() if file.exists(name) else b""
            for name in ("PowerPoint Document", "Current User")
        ]
    deck = resolve_presentation(*streams)
    return {
        number
        for number, slide in enumerate(deck.slides if deck else (), start=1)
        for record in slide.record.children
        if record.header.rec_type == _SHOW_SETTINGS and record.data[10] & 4
    }
