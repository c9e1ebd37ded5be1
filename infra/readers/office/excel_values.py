"""What a workbook's cell stores, and the text that it shows for that."""

import re
from collections.abc import Collection, Iterable
from html import escape
from io import BytesIO
from itertools import islice
from sys import intern
from typing import NamedTuple
from zipfile import ZipFile

from lxml import etree

from infra.readers.office import Element, attribute, is_on, streamed, xml_of
from infra.readers.office.blocks import Converted
from infra.readers.outline import HIDDEN, left_out, raised, struck

_BATCH, _WIDTH = 20_000, 100
_SCHEMAS = "http://schemas.openxmlformats.org"
_MAIN = f'xmlns="{_SCHEMAS}/spreadsheetml/2006/main"'
_RELATION = f"{_SCHEMAS}/officeDocument/2006/relationships"
_WHITE = ({"rgb": "FFFFFFFF"}, {"rgb": "00FFFFFF"}, {"theme": "0"}, {"indexed": "9"})


class Value(NamedTuple):
    style: int
    kind: str
    """As the file says it: n for a number, b for a truth value, s for text."""
    stored: str
    address: str = ""


class Values:
    def __init__(self, archive: ZipFile, book: Element, parts: Collection[str]) -> None:
        def named(pattern: str) -> list[str]:
            return [n for n in parts if re.search(pattern, n) and n in archive.NameToInfo][:1]

        strings = (si for part in named("(?i)strings") for si in streamed(archive, part, "si"))
        self._strings = [_rich_text(each) for each in strings]
        self._styles = xml_of(b"".join(map(archive.read, named("styles"))) or b"<styleSheet/>")
        self._from_1904 = attribute(book.find("{*}workbookPr"), "date1904") in ("1", "true")
        self._formatted: dict[Value, str] = {}
        self._struck, self._white, self._unseen, self._worded = (set[int]() for _ in range(4))
        fonts, fills = (self._styles.findall(f"{{*}}{n}s/{{*}}{n}") for n in ("font", "fill"))
        codes = {e.get("numFmtId"): e.get("formatCode", "") for e in self._styles.iter("{*}numFmt")}
        for index, style in enumerate(self._styles.iterfind("{*}cellXfs/{*}xf")):
            if re.search("@|;.*;.*;", codes.get(style.get("numFmtId"), "")):
                self._worded.add(index)
            for font in fonts[int(style.get("fontId", 0)) :][:1]:
                ink = next((dict(colour.items()) for colour in font.iter("{*}color")), None)
                fill = fills[int(style.get("fillId", 0)) :][:1]
                grounds = [dict(e.items()) for f in fill for e in f.iter("{*}fgColor", "{*}color")]
                if is_on(font.find("{*}strike")):
                    self._struck.add(index)
                if [ink] == grounds and attribute(fill[0][0], "patternType") == "solid":
                    self._unseen.add(index)
                elif ink in _WHITE and style.get("fillId", "0") == "0":
                    self._white.add(index)

    def of(self, cell: Element) -> Value | None:
        kind, stored, formula = intern(cell.get("t", "n")), None, None
        for child in cell:
            if (tag := str(child.tag)).endswith("}v"):
                stored = child.text
            elif tag.endswith("}is"):
                stored = _rich_text(child)
            elif tag.endswith("}f"):
                formula = child.text or ""
        if not stored:
            is_unsaved = formula is not None and kind != "str"
            return Value(0, "s", left_out("formula with no saved result")) if is_unsaved else None
        stored = self._strings[int(stored)] if kind == "s" else stored
        link = re.match(r'HYPERLINK\("([^"]+)" *[,)]', formula) if formula else None
        kind = "s" if kind in ("str", "inlineStr") else kind
        return Value(int(cell.get("s", 0)), kind, stored, link[1] if link else "")

    def format(self, values: Iterable[Value]) -> None:
        """Work out how these are shown, in a workbook that holds a batch of them and no more."""
        waiting = iter({each for each in values if each.kind != "s" or each.style in self._worded})
        self._formatted = {}
        while batch := list(islice(waiting, _BATCH)):
            book = Converted(self._workbook(batch), "xlsx")
            self._formatted |= dict.fromkeys(batch, "")
            for table in filter(None, (block.table for block in book.blocks)):
                for cell in book.cells(table):
                    if cell.column and cell.text:
                        self._formatted[batch[cell.row * _WIDTH + cell.column - 1]] = cell.text

    def text(self, value: Value, *, is_painted: bool) -> str:
        if value.style in self._unseen or (value.style in self._white and not is_painted):
            return HIDDEN
        text = self._formatted.get(value, value.stored)
        return struck(text) if value.style in self._struck and "~~" not in text else text

    def _workbook(self, batch: list[Value]) -> bytes:
        cells = [
            f'<c s="{style}" t="{"str" if kind == "s" else escape(kind)}"><v>{escape(text)}</v></c>'
            for style, kind, text, _ in batch
        ]
        # Each row opens with a number, so that none is left out as empty.
        rows = ("".join(cells[n : n + _WIDTH]) for n in range(0, len(cells), _WIDTH))
        data = "".join(f"<row><c><v>1</v></c>{row}</row>" for row in rows)
        buffer = BytesIO()
        with ZipFile(buffer, "w") as file:
            file.writestr("_rels/.rels", _relations(officeDocument="xl/workbook.xml"))
            file.writestr(
                "xl/_rels/workbook.xml.rels", _relations(worksheet="a.xml", styles="styles.xml")
            )
            file.writestr(
                "xl/workbook.xml",
                f'<workbook {_MAIN} xmlns:r="{_RELATION}">'
                f'<workbookPr date1904="{self._from_1904:d}"/>'
                '<sheets><sheet name="a" sheetId="1" r:id="worksheet"/></sheets></workbook>',
            )
            file.writestr("xl/styles.xml", etree.tostring(self._styles))
            file.writestr(
                "xl/a.xml", f"<worksheet {_MAIN}><sheetData>{data}</sheetData></worksheet>"
            )
        return buffer.getvalue()


def _relations(**targets: str) -> str:
    links = "".join(
        f'<Relationship Id="{kind}" Type="{_RELATION}/{kind}" Target="{target}"/>'
        for kind, target in targets.items()
    )
    return f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">{links}</Relationships>'


def _rich_text(string: Element) -> str:
    written = string.findtext("{*}t") or ""
    for run in string.iterchildren("{*}r"):
        text = run.findtext("{*}t") or ""
        if attribute(run.find("*/{*}vertAlign"), "val") == "superscript":
            text = raised(text)
        written += struck(text) if is_on(run.find("*/{*}strike")) else text
    # Excel spells out control characters, as in _x000D_.
    return re.sub("_x00[01][0-9A-F]_", " ", written).replace("_x005F_", "_")
