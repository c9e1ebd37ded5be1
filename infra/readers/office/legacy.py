"""Files named .doc, .xls or .ppt. Programs give those names to anything that Office will open.

anydoc alone reads $500¹ as $5001, and hidden or struck text as in force, so dochan fills it in.
"""

import re
import struct
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from io import BytesIO

import anydoc
from dochan.cfb import OleFileIO
from dochan.model.document import TextRun
from dochan.office_binary.ppt_structure import resolve_presentation

from infra.readers import formats
from infra.readers.document import Document, Section
from infra.readers.office import COMPOUND_FILE, elements
from infra.readers.office.blocks import Converted, marker_of
from infra.readers.office.excel import sheets_of
from infra.readers.office.powerpoint import slide_section
from infra.readers.outline import left_out, one_line, unlinked
from infra.text.catalogue import joined, mark
from infra.text.decoding import decode

# Word's codes for hidden and doubly struck text, which dochan lacks, and for deleted and struck.
_RECODED = {b"\x3c\x08": b"\x00\x08", b"\x53\x2a": b"\x37\x08"}
_FILTER_IN_USE = b"\x9b\x00\x00\x00\x9d\x00\x02\x00"
# A shape's text, and a comment, which has such a text too.
_SHAPE_TEXT, _COMMENT = b"\xb6\x01\x12\x00", b"\x15\x00\x12\x00\x19\x00"
_BULLET = 23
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
    model = elements.model_of(_recoded(data))
    labels: dict[str, deque[str]] = defaultdict(deque)
    with suppress(anydoc.ConvertError):
        for label, text in _labelled(anydoc.to_document(_with_ticks_kept(data), "doc").blocks):
            labels[_key(text)].append(label)
    boxes = model.find_all("header_footer") + model.find_all("note")
    aside = {id(paragraph) for box in boxes for paragraph in box.paragraphs}
    for paragraph in model.find_all("paragraph"):
        key = _key(paragraph.text)
        if key and id(paragraph) not in aside and labels[key] and (label := labels[key].popleft()):
            paragraph.runs.insert(0, TextRun(f"{label} "))
    document = elements.outline_of(model).document(fallback_title=elements.title_of(model))
    return replace(document, warning=elements.damage(model), author=elements.author_of(model))


def _recoded(data: bytes) -> bytes:
    """The file, with those codes replaced on each page that holds the formats of its text."""
    with suppress(OSError, struct.error, IndexError), OleFileIO(BytesIO(data)) as file:
        main = file.openstream("WordDocument").read()
        start, size = struct.unpack_from("<II", main, 0xFA)
        index = file.openstream(f"{main[11] >> 1 & 1}Table").read()[start : start + size]
        edited = bytearray(data)
        for [number] in struct.iter_unpack("<I", index[size // 2 + 2 :]):
            page = main[number * 512 :][:512]
            if (at := data.find(page)) >= 0:
                # The page opens with five bytes a run, and ends with their count.
                skip = 5 * page[511] + 4
                edited[at + skip : at + 512] = re.sub(
                    rb"(<\x08|S\*)(?=[\x01\x81])", lambda code: _RECODED[code[0]], page[skip:]
                )
        return bytes(edited)
    return data


def _with_ticks_kept(data: bytes) -> bytes:
    """anydoc keeps the label of a numbered item only, so a level with a tick is called that."""
    edited = bytearray(data)
    for label in re.finditer(rb"\x01\x00(?:[\x10-\x12]\x26|[\xfb-\xfe\xa8]\xf0)", data):
        # A level is 28 bytes, then two lists of formats whose sizes those give, then its label.
        for at in range(max(label.start() - 540, 0), label.start() - 27):
            if data[at + 4] == _BULLET and at + 28 + data[at + 24] + data[at + 25] == label.start():
                edited[at + 4] = 0
    return bytes(edited)


def _labelled(blocks: Sequence[anydoc.Block]) -> Iterator[tuple[str, str]]:
    """Each paragraph's label, if any, and its text. A heading's label is its first word."""
    for block in blocks:
        if block.kind == "heading":
            label, _, text = _plain(block.content or ()).partition(" ")
            yield from ((label, text), ("", f"{label}{text}"))
        elif block.content:
            yield "", _plain(block.content)
        elif items := block.list:
            for number, item in enumerate(items.items, start=items.start):
                for first in item.blocks[:1]:
                    yield marker_of(items, item, number), _plain(first.content or ())
                yield from _labelled(item.blocks[1:])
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
    model = elements.model_of(data)
    sheets = [s for s in model.sections if s.provenance and s.provenance.sheet]
    shown = [sheet for sheet in sheets if not sheet.provenance.hidden]
    spellings: dict[str, set[str]] = defaultdict(set)
    for table in (e for sheet in shown for e in sheet.elements if hasattr(e, "rows")):
        for text in (elements.text_of(cell.paragraphs) for row in table.rows for cell in row):
            spellings[unlinked(text).replace("~~", "")].add(text)
    # The two libraries agree on no position, so a text is marked only if it is so everywhere.
    marked = {text: min(each) for text, each in spellings.items() if len(each) == 1}
    sections = sheets_of(book, shown[0].provenance.sheet if shown else "1", marked)
    sections += [Section((), left_out("text box"))] * (
        data.count(_SHAPE_TEXT) > data.count(_COMMENT)
    )
    struck = mark("struck cells may be unmarked in an .xls file; save it as .xlsx")
    filtered = mark("rows that a filter hides are left out of an .xls file; save it as .xlsx")
    warnings = [
        struck if _STRUCK_FONT.search(data) else "",
        filtered if _FILTER_IN_USE in data else "",
    ]
    return Document("", sections, joined("; ", warnings) or None, author=elements.author_of(model))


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
    return Document(
        elements.title_of(model), sections, elements.damage(model), author=elements.author_of(model)
    )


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
