"""Word documents as they print, with tracked changes accepted and comments left out."""

import re
from zipfile import ZipFile

from lxml.etree import SubElement

from infra.readers import formats
from infra.readers.document import Document, Unreadable
from infra.readers.office import (
    Element,
    attribute,
    charts,
    edited,
    is_on,
    open_archive,
    relationships,
    remove,
    stored_title,
    tag_beside,
    xml_of,
)
from infra.readers.office.blocks import Converted, numeral_mark
from infra.readers.outline import UNREADABLE, from_symbol_font, tick_box

_STYLES = "word/styles.xml"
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
    return outline.document(editor.title, stored_title(archive))


class _Editor:
    """Rewrites what anydoc would drop or misread into what it reads."""

    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        styles = xml_of(archive.read(_STYLES)) if _STYLES in archive.NameToInfo else ()
        self._style_names = {
            attribute(style, "styleId"): (attribute(style.find("{*}name"), "val") or "").lower()
            for style in styles
        }
        self.title = ""

    def edit(self, root: Element, part: str) -> None:
        w = tag_beside(root, "_")[:-1]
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
            style = attribute(paragraph.find(f"{w}pPr/{w}pStyle"), "val")
            if (name := self._style_names.get(style, "")).startswith("toc "):
                paragraph.tag = "contents"
            elif name == "title" and not self.title:
                shown = (run for run in paragraph.iter(f"{w}r") if not is_on(run.find(f"*/{w}i")))
                self.title = "".join(t.text or "" for run in shown for t in run.findall(f"{w}t"))

    def _write_chunk(self, chunk: Element, part: str, w: str) -> None:
        """Report generators embed a whole file, mostly HTML, for Word to convert on opening."""
        try:
            name = relationships(self._archive, part)[attribute(chunk, "id")]
            sections = formats.read(name, self._archive.read(name)).sections
            text = "\n".join(line for s in sections for line in (*s.path[-1:], s.text))
        except (KeyError, Unreadable):
            text = UNREADABLE
        remove(chunk)
        chunk.tag = f"{w}p"
        run = SubElement(chunk, f"{w}r")
        for line in text.split("\n"):
            SubElement(run, f"{w}t").text = line
            SubElement(run, f"{w}br")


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
        return {0x4F: "✗", 0x50: "✓", 0x52: "☑", 0x54: "☒", 0xA3: "☐"}.get(code & 0xFF, UNREADABLE)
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
