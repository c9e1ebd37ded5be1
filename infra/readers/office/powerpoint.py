"""PowerPoint decks: each visible slide with its tables, charts and speaker notes."""

from collections.abc import Iterator
from zipfile import ZipFile

from anydoc import Block
from lxml.etree import SubElement

from infra.readers.document import Document, Section
from infra.readers.office import (
    Element,
    charts,
    edited,
    is_large,
    open_archive,
    stored_author,
    stored_title,
    tag_beside,
)
from infra.readers.office.blocks import Converted
from infra.readers.outline import left_out, one_line, tick_bullet, unlinked
from infra.text.catalogue import mark

# anydoc runs the slides together, so each is given a first paragraph that marks its start.
SHOWN, HIDDEN = "⟦slide⟧", "⟦hidden slide⟧"


def read(data: bytes) -> Document:
    archive = open_archive(data)
    edits = {
        charts.PARTS: charts.prepare,
        r"ppt/slides/[^/]+\.xml": _prepare_slide,
        r"ppt/(?:presentation|(?:slideLayouts|slideMasters|notesSlides)/[^/]+)\.xml": _swap_styles,
    }
    return deck_of(Converted(edited(archive, edits), "pptx"), archive)


def deck_of(deck: Converted, archive: ZipFile) -> Document:
    sections, deck_title = [], ""
    for number, blocks in _shown_slides(deck):
        heading = next((block for block in blocks if block.kind == "heading"), None)
        title = one_line(unlinked(deck.text([heading]))) if heading else ""
        body = [block for block in blocks if block is not heading and block.kind != "block_quote"]
        notes = deck.text([block for block in blocks if block.kind == "block_quote"])
        sections += slide_section(number, title, deck.text(body, "\n\n"), notes)
        deck_title = title if number == 1 else deck_title
    return Document(deck_title or stored_title(archive), sections, author=stored_author(archive))


def slide_section(number: int, title: str, body: str, notes: str) -> list[Section]:
    """The slide's section, unless it is blank."""
    text = "\n\n".join(filter(None, [body, notes and f"Notes: {notes}"])) or title
    place = (
        mark("Slide {number}: {title}", number=number, title=title)
        if title
        else mark("Slide {number}", number=number)
    )
    return [Section((place,), text)] if text else []


def _shown_slides(deck: Converted) -> Iterator[tuple[int, list[Block]]]:
    slides: list[tuple[str, list[Block]]] = []
    for block in deck.blocks:
        text = deck.text([block]).removeprefix("- ") if not block.table else ""
        if text in (SHOWN, HIDDEN):
            slides.append((text, []))
        else:
            if not slides:
                slides.append((SHOWN, []))
            slides[-1][1].append(block)
    return ((n, blocks) for n, (mark, blocks) in enumerate(slides, start=1) if mark == SHOWN)


def _prepare_slide(slide: Element, part: str) -> None:
    _swap_styles(slide, part)
    for shape in slide.findall(".//*/{*}cNvPr[@hidden]/../.."):
        if shape.xpath("*/*/@hidden")[0] in ("1", "true"):
            shape.tag = "hidden"
    for bullet in slide.iterfind(".//{*}p/{*}pPr/{*}buChar"):
        sign = bullet.get("char", " ")[:1]
        if bullet.xpath("../*[@typeface = 'Wingdings']") and sign:
            sign = chr(0xF000 | ord(sign))
        if tick := tick_bullet(sign):
            for text in bullet.xpath("../../*/*[local-name() = 't']")[:1]:
                text.text = f"{tick} {text.text or ''}"
    # Shapes are stored in the order in which they were drawn.
    for group in list(slide.iter("{*}spTree", "{*}grpSp")):
        group[:] = sorted(group, key=_position)
    for shapes in slide.iterfind("{*}cSld/{*}spTree"):
        shapes.insert(
            0, _text_box(shapes, HIDDEN if slide.get("show") in ("0", "false") else SHOWN)
        )
        if shapes.find(".//{*}oleObj") is not None:
            _text_box(shapes, left_out("embedded file"))
        elif any(map(is_large, shapes.iterfind(".//{*}pic/{*}spPr/{*}xfrm/{*}ext"))):
            _text_box(shapes, left_out("picture"))


def _text_box(shapes: Element, text: str) -> Element:
    inner = box = SubElement(shapes, tag_beside(shapes, "sp"))
    for tag in (tag_beside(shapes, "txBody"), *(charts.DRAWING + name for name in "prt")):
        inner = SubElement(inner, tag)
    inner.text = text
    return box


def _position(shape: Element) -> tuple[int, int]:
    offset = shape.find(".//{*}xfrm/{*}off")
    return (0, 0) if offset is None else (int(offset.get("y", 0)), int(offset.get("x", 0)))


def _swap_styles(root: Element, _: str) -> None:
    """Make raised text the bold, and nothing italic: see `blocks`."""
    for properties in root.iter("{*}rPr", "{*}defRPr"):
        is_raised = not properties.get("baseline", "0").startswith(("0", "-"))
        properties.attrib.update({"b": str(int(is_raised)), "i": "0"})
