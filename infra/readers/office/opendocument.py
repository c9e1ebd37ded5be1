"""OpenDocument texts, spreadsheets and presentations, as LibreOffice saves them."""

from lxml.etree import SubElement

from infra.readers.document import Document, Unreadable
from infra.readers.office import (
    Element,
    attribute,
    edited,
    open_archive,
    remove,
    stored_title,
    xml_of,
)
from infra.readers.office.blocks import Converted
from infra.readers.office.excel import sheets_of
from infra.readers.office.powerpoint import HIDDEN, SHOWN, deck_of

_DRAW, _FO, _STYLE, _TABLE, _TEXT = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}"
    for name in ("drawing", "xsl-fo-compatible", "style", "table", "text")
)
_MANIFEST = "META-INF/manifest.xml"
_CELLS = (f"{_TABLE}table-cell", f"{_TABLE}covered-table-cell")


def read(data: bytes) -> Document:
    archive = open_archive(data)
    if _MANIFEST in archive.NameToInfo and b":encryption-data" in archive.read(_MANIFEST):
        raise Unreadable.encrypted()
    data = edited(archive, {r"content\.xml|styles\.xml": _prepare})
    content, title = xml_of(open_archive(data).read("content.xml")), stored_title(archive)
    if (book := content.find("{*}body/{*}spreadsheet")) is not None:
        name = attribute(book.find(f"{_TABLE}table"), "name") or "1"
        return Document(title, sheets_of(Converted(data, "ods"), name))
    if content.find("{*}body/{*}presentation") is not None:
        return deck_of(Converted(data, "odp"), title)
    return Converted(data, "odt").outline().document(fallback_title=title)


def _prepare(root: Element, _: str) -> None:
    hiding, striking = set(), set()
    for properties in root.iterfind(f".//{_STYLE}*/*"):
        style = attribute(properties.getparent(), "name")
        if properties.tag == f"{_STYLE}text-properties":
            _swap_styles(properties)
            if properties.get(f"{_STYLE}text-line-through-style", "none") != "none":
                striking.add(style)
        elif _is_hidden(properties):
            hiding.add(style)
    for element in list(root.iter(f"{_TEXT}section", f"{_TABLE}table", f"{_TABLE}table-row")):
        if _is_hidden(element) or attribute(element, "style-name") in hiding - {None}:
            remove(element)
    for contents in list(root.iter(f"{_TEXT}table-of-content", f"{_TEXT}page-number")):
        remove(contents)
    for sheet in root.iterfind(f"{{*}}body/{{*}}spreadsheet/{_TABLE}table"):
        _prepare_sheet(sheet, striking - {None})
    for page in list(root.iter(f"{_DRAW}page")):
        mark = page.makeelement(page.tag)
        page.addprevious(mark)
        for tag in (f"{_DRAW}frame", f"{_DRAW}text-box", f"{_TEXT}p"):
            mark = SubElement(mark, tag)
        mark.text = HIDDEN if attribute(page, "style-name") in hiding else SHOWN


def _is_hidden(element: Element) -> bool:
    return attribute(element, "display") in ("none", "false") or (
        attribute(element, "visibility") in ("hidden", "collapse", "filter")
    )


def _swap_styles(properties: Element) -> None:
    """Make raised text the bold and hidden text the italic: see `blocks`."""
    for name in ("font-weight", "font-style"):
        properties.attrib.pop(f"{_FO}{name}", "")
    if position := properties.get(f"{_STYLE}text-position"):
        is_raised = not position.startswith(("sub", "0", "-"))
        properties.set(f"{_FO}font-weight", "bold" if is_raised else "normal")
    if _is_hidden(properties):
        properties.set(f"{_FO}font-style", "italic")


def _prepare_sheet(sheet: Element, striking: set[str | None]) -> None:
    """Empty the cells of hidden columns, and mark the struck ones."""
    hidden, default_styles = [], []
    for column in sheet.iter(f"{_TABLE}table-column"):
        hidden += [_is_hidden(column)] * _repeats(column)
        default_styles += [attribute(column, "default-cell-style-name")] * _repeats(column)
    for row in sheet.iter(f"{_TABLE}table-row"):
        start = 0
        for cell in row.iterchildren(*_CELLS):
            end = start + _repeats(cell)
            style = attribute(cell, "style-name") or next(iter(default_styles[start:end]), None)
            if len(cell) and all(hidden[start:end] or [False]):
                cell.clear()
                cell.set(f"{_TABLE}number-columns-repeated", str(end - start))
            elif style in striking:
                for paragraph in cell.iterchildren(f"{_TEXT}p"):
                    paragraph.text = f"~~{paragraph.text or ''}"
                    SubElement(paragraph, f"{_TEXT}span").text = "~~"
            start = end


def _repeats(element: Element) -> int:
    return min(int(element.get(f"{_TABLE}number-columns-repeated", 1)), 16_384)
