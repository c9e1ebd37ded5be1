"""Excel workbooks: each visible sheet, with its values as the cells show them.

anydoc holds a whole sheet in memory several times over, and tells neither a cell's font nor its
link. So the cells are streamed here, and anydoc only writes each value in its number format.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from zipfile import ZipFile

from infra import limits
from infra.readers.document import Document, Section, Unreadable
from infra.readers.office import (
    Element,
    attribute,
    open_archive,
    relationships,
    stored_author,
    stored_title,
    streamed,
    xml_of,
)
from infra.readers.office.blocks import Converted
from infra.readers.office.excel_values import Value, Values
from infra.readers.outline import left_out, linked, margin_note, tick_box
from infra.readers.sheets import grid_text
from infra.readers.tables import Cell, rows_of

_BOOK = "xl/workbook.xml"
_WHOLE_MINUTE = re.compile(r"((?:\d{4}-\d\d-\d\d )?\d\d:\d\d):00")
_PRINT_CODE = re.compile(r'&(?:"[^"]*"|K[\w+-]{6}|\d+|[A-Z])')
_PARTS = (
    "row",
    "col",
    "mergeCell",
    "hyperlink",
    "autoFilter",
    "oddHeader",
    "conditionalFormatting",
)
_COLUMNS = 16_384


def read(data: bytes) -> Document:
    archive = open_archive(data)
    if _BOOK not in archive.NameToInfo:
        sections = sheets_of(Converted(data, "xlsx"), "1")
    else:
        book, parts = xml_of(archive.read(_BOOK)), relationships(archive, _BOOK)
        values, sections = Values(archive, book, parts.values()), []
        for entry in book.iter("{*}sheet"):
            if entry.get("state", "visible") == "visible":
                sheet = _Sheet(archive, parts[attribute(entry, "id")], values)
                sections += sheet_section(entry.get("name", ""), sheet.cells(), *sheet.notes)
    return Document(stored_title(archive), sections, author=stored_author(archive))


def sheets_of(book: Converted, name: str, marked: Mapping[str, str] | None = None) -> list[Section]:
    """A section a sheet. anydoc names sheets only where there are several, hence `name`."""
    sections = []
    for block in book.blocks:
        if block.table:
            cells = book.cells(block.table)
            if marked:
                cells = (replace(cell, text=marked.get(cell.text, cell.text)) for cell in cells)
            sections += sheet_section(name, cells)
        elif block.kind == "heading":
            name = book.text([block])
    return sections


def sheet_section(name: str, cells: Iterator[Cell], *notes: str) -> list[Section]:
    grid = grid_text([_without_seconds(cell) for cell in row] for row in rows_of(cells))
    text = "\n\n".join(filter(None, [*notes, grid]))
    place = name if name.lower().startswith("sheet") else f"Sheet {name}"
    return [Section((place,), text)] if text else []


def _without_seconds(text: str) -> str:
    return text[:-3] if text.endswith(":00") and _WHOLE_MINUTE.fullmatch(text) else text


class _Sheet:
    def __init__(self, archive: ZipFile, part: str, values: Values) -> None:
        self._values, self._targets = values, relationships(archive, part)
        self._rows: dict[int, dict[int, Value]] = defaultdict(dict)
        self._hidden_rows, self._hidden_columns = set[int](), set[int]()
        self._ends: dict[tuple[int, int], tuple[int, int]] = {}
        self._links: dict[tuple[int, int], str] = {}
        self._ticks: dict[tuple[int, int], str] = defaultdict(str)
        self._row = self._count = 0
        # A table's style or a rule may paint the ground of white text.
        self._is_painted = False
        self.notes: list[str] = []
        for element in streamed(archive, part, *_PARTS):
            self._take(element)
        for target in self._targets.values():
            if re.search("/(?:drawings|tables)/", target) and target in archive.NameToInfo:
                for each in xml_of(archive.read(target)).iter("{*}*"):
                    self._take(each)

    def _take(self, element: Element) -> None:
        start, _, end = element.get("ref", "").partition(":")
        match str(element.tag).rpartition("}")[2]:
            case "row" if len(element):
                self._take_row(element)
            case "col" if element.get("hidden") in ("1", "true"):
                first, last = int(element.get("min", 1)), int(element.get("max", 1))
                self._hidden_columns.update(range(first, min(last, _COLUMNS) + 1))
            case "mergeCell" if end:
                self._ends[_place(start)] = _place(end)
            case "hyperlink" if start:
                self._links[_place(start)] = self._targets.get(attribute(element, "id"), "")
            case "autoFilter" if end and len(element):
                # A filter is someone's last view of the rows, and no wish to hide them.
                rows = range(_place(start)[0], _place(end)[0] + 1)
                self._hidden_rows = {row for row in self._hidden_rows if row not in rows}
            case "table" | "conditionalFormatting":
                self._is_painted = True
            case "oddHeader":
                self.notes.append(margin_note([_PRINT_CODE.sub(" ", element.text or "")]))
            case "sp" if not {"1", "true"} & {*element.xpath("*/*/@hidden")}:
                lines = ("".join(p.itertext("{*}t")) for p in element.iterfind("{*}txBody/{*}p"))
                self.notes.append("\n".join(lines).strip())
            case "pic" | "relIds":
                self.notes += {left_out("picture")} - {*self.notes}
            case "ClientData" if element.get("ObjectType") == "Checkbox":
                column, _, row, *_ = map(int, element.findtext("{*}Anchor", "0,0,0").split(","))
                label = "".join(element.xpath("../*[local-name() = 'textbox']//text()"))
                tick = tick_box(element.findtext("{*}Checked", "").strip() == "1")
                self._ticks[row + 1, column + 1] += f" {tick} {label.strip()}"
                self._rows[row + 1].setdefault(column + 1, Value(0, "s", ""))

    def _take_row(self, row: Element) -> None:
        self._row, column = int(row.get("r") or self._row + 1), 0
        if row.get("hidden") in ("1", "true"):
            self._hidden_rows.add(self._row)
        for cell in row.iterchildren("{*}c"):
            column = _place(name)[1] if (name := cell.get("r")) else column + 1
            if len(cell) and (value := self._values.of(cell)):
                self._rows[self._row][column] = value
                self._count += 1
        # Each cell takes a letter and a bar at least.
        if self._count > limits.DOCUMENT_TEXT_LENGTH // 4:
            raise Unreadable.too_long()

    def cells(self) -> Iterator[Cell]:
        rows = _shown(self._rows, self._hidden_rows)
        columns = _shown({n for row in self._rows.values() for n in row}, self._hidden_columns)
        self._values.format(value for row in self._rows.values() for value in row.values())
        while self._rows:
            row, values = self._rows.popitem()
            for column, value in values.items():
                last_row, last_column = self._ends.get(place := (row, column), place)
                top, left = bisect_left(rows, row), bisect_left(columns, column)
                height = bisect_left(rows, last_row + 1) - top
                width = bisect_left(columns, last_column + 1) - left
                text = self._values.text(value, is_painted=self._is_painted)
                if address := self._links.get(place) or value.address:
                    text = linked(text, address)
                if height > 0 and width > 0:
                    yield Cell(text + self._ticks.get(place, ""), top, left, height, width)


def _shown(used: Collection[int], hidden: set[int]) -> list[int]:
    """The rows or columns to lay out. One empty one stands for a run of them."""
    return sorted({*used, *(each + 1 for each in used)} - hidden)


def _place(name: str) -> tuple[int, int]:
    letters = name.rstrip("0123456789")
    column = 0
    for letter in letters.replace("$", "").upper():
        column = column * 26 + ord(letter) - 64
    return int(name[len(letters) :] or 0), column
