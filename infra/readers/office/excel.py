"""Excel workbooks: each visible sheet, with its values as the cells show them."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from zipfile import ZipFile

import anydoc
from lxml.etree import SubElement

from infra.readers.document import Document, Section
from infra.readers.office import (
    Element,
    attribute,
    edited,
    is_on,
    open_archive,
    relationships,
    stored_title,
    tag_beside,
    xml_of,
)
from infra.readers.office.blocks import Converted
from infra.readers.outline import linked, raised, struck
from infra.readers.tables import Cell, grid_text, rows_of
from infra.text.catalogue import mark

_SHEETS = r"xl/worksheets/[^/]+\.xml"
_FORMATTED = re.compile(rb"<(?:\w+:)?(?:strike|hyperlink|vertAlign)\b|HYPERLINK\(")
_NOTE = re.compile(r"⟦(~?)⟧(.*)")
_WHOLE_MINUTE = re.compile(r"((?:\d{4}-\d\d-\d\d )?\d\d:\d\d):00")


def read(data: bytes) -> Document:
    archive = open_archive(data)
    parts = [name for name in archive.namelist() if re.fullmatch(r"xl/.*\.xml", name)]
    is_formatted = is_filtered = False
    for xml in map(archive.read, parts):
        is_formatted |= bool(_FORMATTED.search(xml))
        is_filtered |= b"filterColumn" in xml and bool(re.search(rb"row [^<>]*hidden=", xml))
    notes = None
    if is_formatted:
        data = edited(archive, {rf"{_SHEETS}|xl/sharedStrings\.xml": _mark_runs})
        notes = Converted(edited(archive, {_SHEETS: _Annotator(archive).edit}), "xlsx")
    sections = sheets_of(Converted(data, "xlsx"), _first_name(archive), notes)
    warning = mark("rows that a filter hides are left out") if is_filtered else None
    return Document(stored_title(archive), sections, warning)


def sheets_of(
    book: Converted,
    name: str,
    notes: Converted | None = None,
    marked: Mapping[str, str] | None = None,
) -> list[Section]:
    """A section a sheet. anydoc names sheets only where there are several, hence `name`."""
    sections = []
    for block, noted in zip(book.blocks, (notes or book).blocks, strict=True):
        if not (table := block.table):
            name = book.text([block]) if block.kind == "heading" else name
            continue
        cells = book.cells(table)
        if notes and noted.table:
            cells = _with_notes(cells, notes, noted.table)
        if marked:
            cells = (replace(cell, text=marked.get(cell.text, cell.text)) for cell in cells)
        if text := grid_text([_without_seconds(cell) for cell in row] for row in rows_of(cells)):
            place = name if name.lower().startswith("sheet") else f"Sheet {name}"
            sections.append(Section((place,), text))
    return sections


def _without_seconds(text: str) -> str:
    return text[:-3] if text.endswith(":00") and _WHOLE_MINUTE.fullmatch(text) else text


def _first_name(archive: ZipFile) -> str:
    book = "xl/workbook.xml"
    sheets = xml_of(archive.read(book)).iter("{*}sheet") if book in archive.NameToInfo else ()
    return next((s.get("name", "") for s in sheets if s.get("state", "visible") == "visible"), "1")


def _mark_runs(root: Element, _: str) -> None:
    """Write into a cell's text which parts of it are struck or raised."""
    for run in root.iterfind(".//{*}r/{*}rPr/.."):
        for text in run.iterfind("{*}t"):
            if attribute(run.find("*/{*}vertAlign"), "val") == "superscript":
                text.text = raised(text.text or "")
            if is_on(run.find("*/{*}strike")):
                text.text = struck(text.text or "")


class _Annotator:
    """Makes a twin of the workbook, whose struck and linked cells hold a note that says so.

    anydoc gives neither a cell's font nor its address, but lays the twin out in the same grid.
    """

    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        self._struck_styles: set[str] = set()
        if "xl/styles.xml" in archive.NameToInfo:
            styles = xml_of(archive.read("xl/styles.xml"))
            fonts = enumerate(styles.iterfind("{*}fonts/{*}font"))
            struck_fonts = {str(index) for index, font in fonts if is_on(font.find("{*}strike"))}
            for index, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf")):
                if style.get("fontId") in struck_fonts:
                    self._struck_styles.add(str(index))

    def edit(self, sheet: Element, part: str) -> None:
        targets = relationships(self._archive, part)
        links = {
            link.get("ref", "").partition(":")[0]: targets.get(attribute(link, "id"), "")
            for link in sheet.iter("{*}hyperlink")
        }
        for cell in sheet.iterfind("{*}sheetData/{*}row/{*}c"):
            formula = re.match(r'HYPERLINK\("([^"]+)" *[,)]', cell.findtext("{*}f") or "")
            address = formula[1] if formula else links.get(cell.get("r", ""), "")
            is_struck = cell.get("s", "0") in self._struck_styles
            if (address or is_struck) and (cell.findtext("{*}v") or cell.find("{*}is") is not None):
                del cell[:]
                cell.attrib.update({"t": "str", "s": "0"})
                SubElement(cell, tag_beside(cell, "v")).text = f"⟦{'~' * is_struck}⟧{address}"


def _with_notes(cells: Iterator[Cell], twin: Converted, table: anydoc.Table) -> Iterator[Cell]:
    notes = {(cell.row, cell.column): _NOTE.fullmatch(cell.text) for cell in twin.cells(table)}
    for cell in cells:
        if note := notes.get((cell.row, cell.column)):
            text = struck(cell.text) if note[1] and "~~" not in cell.text else cell.text
            cell = replace(cell, text=linked(text, note[2]))
        yield cell
