"""Word documents as they print, with tracked changes accepted and comments left out."""

import re
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace
from zipfile import ZipFile

from lxml.etree import SubElement

from infra.readers import formats
from infra.readers.document import Document, Unreadable
from infra.readers.office import (
    Element,
    attribute,
    charts,
    edited,
    is_large,
    is_on,
    open_archive,
    relationships,
    remove,
    stored_author,
    stored_title,
    tag_beside,
    xml_of,
)
from infra.readers.office.blocks import Converted, numeral_mark
from infra.readers.outline import (
    HIDDEN,
    UNREADABLE,
    from_symbol_font,
    left_out,
    tick_box,
    tick_bullet,
)

_STYLES = "word/styles.xml"
_WINGDINGS_2 = {0x4F: "✗", 0x50: "✓", 0x52: "☑", 0x54: "☒", 0xA3: "☐"}
_MAX_ANCESTORS = 20
_ON_A_GROUND = (
    "ancestor::*[local-name() = 'tc' or local-name() = 'txbxContent']"
    " | */*[local-name() = 'rStyle'] | /*/*[local-name() = 'background']"
    " | ../preceding-sibling::*[position() < 15]//*[@behindDoc = '1'] | ..//*[@behindDoc = '1']"
)
_NUMERALS = ("ganada", "chosung", "decimalEnclosedCircle")


def read(data: bytes) -> Document:
    archive = open_archive(data)
    editor = _Editor(archive)
    edits = {
        charts.PARTS: charts.prepare,
        r"word/numbering\.xml": _mark_numerals,
        r"word/(?:document\d*|footnotes|endnotes|styles)\.xml": editor.edit,
    }
    outline = Converted(edited(archive, edits), "docx").outline()
    outline.margins = editor.margins
    document = outline.document(editor.title, stored_title(archive))
    return replace(document, author=stored_author(archive))


class _Editor:
    """Rewrites what anydoc would drop or misread into what it reads."""

    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        styles = xml_of(archive.read(_STYLES)) if _STYLES in archive.NameToInfo else ()
        self._styles = {attribute(style, "styleId"): style for style in styles}
        self.title = ""
        self.margins: list[str] = []

    def edit(self, root: Element, part: str) -> None:
        w = tag_beside(root, "_")[:-1]
        for colour in root.findall(f".//{w}r/{w}rPr/{w}color") + root.findall(f".//{w}highlight"):
            self._hide_unseen(colour, w)
        for drawing in list(root.iter(f"{w}drawing", f"{w}object")):
            _mark_unread(drawing)
        for reference in root.iter(f"{w}headerReference", f"{w}footerReference"):
            self.margins += self._margin(reference, part, w)
        for properties in root.iter(f"{w}rPr"):
            _swap_styles(properties, w)
        for row in root.iterfind(f".//{w}trPr/{w}del/../.."):
            row.tag = "deleted"
        for guide in list(root.iter(f"{w}ruby")):
            _write(guide, "".join(t.text or "" for t in guide.iterfind(f"{w}rubyBase//{w}t")))
        for hyphen in list(root.iter(f"{w}noBreakHyphen")):
            _write(hyphen, "-")
        for symbol in list(root.iter(f"{w}sym")):
            _write(symbol, _symbol(symbol))
        for box in list(root.iter(f"{w}checkBox", f"{w}ddList")):
            _write_field(box, w)
        for chunk in list(root.iter(f"{w}altChunk")):
            self._write_chunk(chunk, part, w)
        for paragraph in root.findall(f".//{w}p/{w}pPr/{w}pStyle/../.."):
            self._number_by_style(paragraph, w)
            name = (attribute(self._inherited(paragraph, f"{w}name"), "val") or "").lower()
            if name.startswith("toc "):
                paragraph.tag = "contents"
            elif name == "title" and not self.title:
                shown = (run for run in paragraph.iter(f"{w}r") if not is_on(run.find(f"*/{w}i")))
                self.title = "".join(t.text or "" for run in shown for t in run.findall(f"{w}t"))

    def _inherited(self, paragraph: Element, path: str) -> Element | None:
        """A setting of the paragraph's style, or of the nearest one that it is based on."""
        name = attribute(paragraph.find("{*}pPr/{*}pStyle"), "val")
        for _ in range(_MAX_ANCESTORS):
            if name is None or (style := self._styles.get(name)) is None:
                break
            if (found := style.find(path)) is not None:
                return found
            name = attribute(style.find("{*}basedOn"), "val")
        return None

    def _number_by_style(self, paragraph: Element, w: str) -> None:
        """anydoc ignores the list level that a style names, so the paragraph must name it."""
        paths = [f"{w}pPr/{w}numPr/{w}{name}" for name in ("ilvl", "numId")]
        if self._inherited(paragraph, paths[0]) is None:
            return
        if (numbering := paragraph.find(f"{w}pPr/{w}numPr")) is None:
            numbering = SubElement(paragraph.findall(f"{w}pPr")[0], f"{w}numPr")
        for path in paths:
            if (
                paragraph.find(path) is None
                and (found := self._inherited(paragraph, path)) is not None
            ):
                numbering.append(deepcopy(found))

    def _hide_unseen(self, setting: Element, w: str) -> None:
        """Mark a run that has the colour of its ground, as white text and blacked-out text do."""
        for run in setting.xpath("../parent::*[local-name() = 'r']"):
            paragraph = next(run.iterancestors(f"{w}p"), run)
            grounds = [run.find(f"{w}rPr/{w}shd"), paragraph.find(f"{w}pPr/{w}shd")]
            grounds.append(self._inherited(paragraph, f"{w}pPr/{w}shd"))
            fills = [attribute(each, "fill") for each in grounds]
            marker = attribute(run.find(f"{w}rPr/{w}highlight"), "val") or "none"
            fills.insert(
                0, {"black": "000000", "white": "FFFFFF", "none": None}.get(marker, marker)
            )
            # A table, a text box, a style or a shape behind the text may paint the ground.
            if not run.xpath(_ON_A_GROUND):
                fills.append("FFFFFF")
            ink = attribute(run.find(f"{w}rPr/{w}color"), "val") or "000000"
            ground = next((fill for fill in fills if fill not in (None, "auto")), None)
            if ink.replace("auto", "000000").upper() == (ground or "").upper():
                for text in run.iter(f"{w}t"):
                    text.text = re.sub(r"\S.*\S|\S", HIDDEN, text.text or "")

    def _margin(self, reference: Element, part: str, w: str) -> Iterator[str]:
        """The lines of a header or a footer that is in use, and its watermark."""
        name = relationships(self._archive, part).get(attribute(reference, "id"))
        has_first = is_on(next(reference.itersiblings(f"{w}titlePg"), None))
        if name in self._archive.NameToInfo and (
            has_first or attribute(reference, "type") != "first"
        ):
            margin = xml_of(self._archive.read(str(name)))
            yield from (mark.get("string", "") for mark in margin.iter("{*}textpath"))
            for paragraph in margin.iter(f"{w}p"):
                runs = paragraph.xpath("(. | *)/*[local-name() = 'r']")
                shown = (run for run in runs if not is_on(run.find(f"*/{w}vanish")))
                parts = (part for run in shown for part in run.iterchildren(f"{w}t", f"{w}tab"))
                yield "".join(part.text or " " for part in parts)

    def _write_chunk(self, chunk: Element, part: str, w: str) -> None:
        """Report generators embed a whole file, mostly HTML, for Word to convert on opening."""
        try:
            name = relationships(self._archive, part)[attribute(chunk, "id")]
            sections = formats.read(name, self._archive.read(name)).sections
            text = "\n".join(line for s in sections for line in (*s.path[-1:], s.text))
        except (KeyError, Unreadable):
            text = left_out("embedded file")
        remove(chunk)
        chunk.tag = f"{w}p"
        run = SubElement(chunk, f"{w}r")
        for line in text.split("\n"):
            SubElement(run, f"{w}t").text = line
            SubElement(run, f"{w}br")


def _mark_unread(drawing: Element) -> None:
    is_picture = drawing.find("*/{*}graphic/*/{*}pic") is not None
    is_figure = is_large(drawing.find("*/{*}extent")) and not drawing.xpath("*[@behindDoc = '1']")
    if drawing.find("{*}OLEObject") is not None:
        _write(drawing, left_out("embedded file"))
    elif is_picture and is_figure:
        _write(drawing, left_out("picture"))


def _swap_styles(properties: Element, w: str) -> None:
    """Make raised text the bold and hidden text the italic: see `blocks`."""
    for setting in properties:
        if setting.tag in (f"{w}b", f"{w}i"):
            setting.tag = "unused"
        elif setting.tag == f"{w}vanish":
            setting.tag = f"{w}i"
        elif setting.tag == f"{w}vertAlign":
            setting.tag = f"{w}b"
            setting.set(f"{w}val", str(int(attribute(setting, "val") == "superscript")))


def _write(element: Element, text: str) -> None:
    """Turn a part of a run into plain text."""
    element.tag = tag_beside(element, "t")
    del element[:]
    element.text = text


def _symbol(symbol: Element) -> str:
    code = int(attribute(symbol, "char") or "FFFD", 16)
    font = attribute(symbol, "font") or ""
    if font == "Wingdings 2":
        return _WINGDINGS_2.get(code & 0xFF, UNREADABLE)
    if font == "Symbol" and code & 0xFF == 0xA3:
        return "≤"
    is_private = font in ("Symbol", "Wingdings") or code < 0x20
    return from_symbol_font(chr(code | 0xF000 if is_private else code))


def _write_field(control: Element, w: str) -> None:
    """An old form's tick box or list keeps its state in its settings, and has no text."""
    if control.tag == f"{w}checkBox":
        state = control.find(f"{w}checked")
        text = tick_box(is_on(control.find(f"{w}default") if state is None else state))
    else:
        chosen = int(attribute(control.find(f"{w}result"), "val") or 0)
        entries = control.findall(f"{w}listEntry")[chosen : chosen + 1]
        text = "".join(attribute(entry, "val") or "" for entry in entries)
    for start in control.iterancestors(f"{w}fldChar"):
        written = start.makeelement(f"{w}t")
        written.text = text
        start.addprevious(written)


def _mark_numerals(numbering: Element, _: str) -> None:
    """anydoc would number 가, 나, 다 and ①, ②, ③ as 1, 2, 3, and the text refers to them."""
    for level in numbering.iter("{*}lvl"):
        for label, kind in zip(level.iter("{*}lvlText"), level.iter("{*}numFmt"), strict=False):
            bullet = attribute(label, "val") or ""
            if attribute(level.find("*/{*}rFonts"), "ascii") == "Wingdings 2" and bullet:
                bullet = _WINGDINGS_2.get(ord(bullet[0]) & 0xFF, "")
            # anydoc keeps the label of a numbered item only.
            if tick := tick_bullet(bullet):
                label.set(tag_beside(label, "val"), tick)
                kind.set(tag_beside(kind, "val"), "decimal")
    for definition in numbering:
        styles = {
            f"%{int(attribute(level, 'ilvl') or 0) + 1}": style
            for level in definition.iter("{*}lvl")
            if (style := attribute(level.find("{*}numFmt"), "val")) in _NUMERALS
        }
        for label in definition.iter("{*}lvlText") if styles else ():
            parts = re.split(r"(%\d)", attribute(label, "val") or "")
            marked = (
                numeral_mark(styles[part], part) if part in styles else part for part in parts
            )
            label.set(tag_beside(label, "val"), "".join(marked))
