"""OpenDocument texts, spreadsheets and presentations, as LibreOffice saves them."""

from dataclasses import replace
from functools import partial
from zipfile import ZipFile

from lxml.etree import SubElement, strip_tags

from infra.readers.document import Document, Unreadable
from infra.readers.office import (
    Element,
    attribute,
    edited,
    open_archive,
    remove,
    stored_author,
    stored_title,
    xml_of,
)
from infra.readers.office.blocks import Converted
from infra.readers.office.excel import sheets_of
from infra.readers.office.powerpoint import HIDDEN, SHOWN, deck_of
from infra.readers.outline import NUMERAL_STYLES, left_out, numeral, tick_bullet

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
    data = edited(archive, {r"content\.xml|styles\.xml": partial(_prepare, archive)})
    content = xml_of(open_archive(data).read("content.xml"))
    if content.find("{*}body/{*}presentation") is not None:
        return deck_of(Converted(data, "odp"), archive)
    if (book := content.find("{*}body/{*}spreadsheet")) is not None:
        name = attribute(book.find(f"{_TABLE}table"), "name") or "1"
        document = Document(stored_title(archive), sheets_of(Converted(data, "ods"), name))
    else:
        outline = Converted(data, "odt").outline()
        margins = _styles(archive).iterfind(f".//{_STYLE}master-page//{_TEXT}p")
        outline.margins = ["".join(line.itertext()) for line in margins]
        document = outline.document(fallback_title=stored_title(archive))
    return replace(document, author=stored_author(archive))


def _prepare(archive: ZipFile, root: Element, _: str) -> None:
    if root.find("{*}body/{*}spreadsheet") is None:
        for embedded in list(root.iter(f"{_DRAW}object", f"{_DRAW}object-ole")):
            _write_object(archive, embedded)
    _label_items(root, [root, _styles(archive)])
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
    # A filter is someone's last view of the rows, and no wish to hide them.
    for row in root.iterfind(f".//{_TABLE}table-row[@{_TABLE}visibility='filter']"):
        del row.attrib[f"{_TABLE}visibility"]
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


def _styles(archive: ZipFile) -> Element:
    return xml_of(archive.read("styles.xml") if "styles.xml" in archive.NameToInfo else b"<a/>")


def _label_items(root: Element, sheets: list[Element]) -> None:
    """Write the numbers and ticks of lists. anydoc counts an item that only holds a deeper one."""
    styles = {attribute(s, "name"): s for each in sheets for s in each.iter(f"{_TEXT}list-style")}
    counts_of: dict[str | None, dict[int, int]] = {}
    for top in root.xpath("//*[local-name() = 'list'][not(ancestor::*[local-name() = 'list'])]"):
        levels = list(styles.get(name := attribute(top, "style-name"), ()))
        goes_on = name if attribute(top, "continue-numbering") == "true" else "none"
        counts = counts_of.get(attribute(top, "continue-list") or goes_on, {})
        counts_of[name] = counts_of[attribute(top, "id")] = counts
        for item in list(top.iter(f"{_TEXT}list-item")):
            depth = len([*item.iterancestors(f"{_TEXT}list")]) - 1
            first = next((e for e in item if e.tag != f"{_TEXT}soft-page-break"), None)
            if depth < len(levels) and first is not None and first.tag != top.tag:
                start = attribute(levels[depth], "start-value") or 1
                following = counts[depth] + 1 if depth in counts else start
                counts[depth] = int(attribute(item, "start-value") or following)
                for deeper in [each for each in counts if each > depth]:
                    del counts[deeper]
                first.text = f"{_label(levels[: depth + 1], counts)} {first.text or ''}"
        if levels:
            strip_tags(top, f"{_TEXT}list", f"{_TEXT}list-item", f"{_TEXT}list-header")
            for block in list(top):
                top.addprevious(block)


def _label(levels: list[Element], counts: dict[int, int]) -> str:
    if not attribute(level := levels[-1], "num-format"):
        bullet = attribute(level, "bullet-char")
        return "" if bullet is None else tick_bullet(bullet) or "-"
    numbers = [
        numeral(
            counts.get(depth, 1), NUMERAL_STYLES.get((attribute(each, "num-format") or "")[:1], "")
        )
        for depth, each in enumerate(levels)
    ]
    shown = ".".join(numbers[-int(attribute(level, "display-levels") or 1) :])
    return f"{attribute(level, 'num-prefix') or ''}{shown}{attribute(level, 'num-suffix') or ''}"


def _write_object(archive: ZipFile, embedded: Element) -> None:
    """A chart becomes its titles and its table of data. anydoc reads a formula by itself."""
    part = f"{(attribute(embedded, 'href') or '').removeprefix('./').rstrip('/')}/content.xml"
    content = xml_of(archive.read(part) if part in archive.NameToInfo else b"<a/>")
    if str(content.tag).endswith("}math") or len(embedded):
        return
    embedded.tag = f"{_DRAW}text-box"
    embedded.extend(content.findall(f".//{{*}}title/{_TEXT}p"))
    if tables := content.findall(f".//{{*}}chart/{_TABLE}table"):
        embedded.extend(tables)
    else:
        SubElement(embedded, f"{_TEXT}p").text = left_out("embedded file")


def _is_hidden(element: Element) -> bool:
    return attribute(element, "display") in ("none", "false") or (
        attribute(element, "visibility") in ("hidden", "collapse")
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
    for box in sheet.findall(f".//{_DRAW}text-box") + sheet.findall(f".//{_DRAW}custom-shape"):
        # Text boxes become notes above the cells.
        sheet.insert(0, row := sheet.makeelement(f"{_TABLE}table-row"))
        SubElement(row, _CELLS[0]).extend(box.findall(f".//{_TEXT}p"))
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
