"""An HTML tree as Markdown sections. Web pages, Markdown, mail and books all end up here."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from textwrap import dedent

from lxml.html import HtmlElement

from infra.readers.outline import (
    NUMERAL_STYLES,
    Outline,
    fenced,
    linked,
    list_item,
    numeral,
    one_line,
    raised,
    struck,
)
from infra.readers.tables import Cell, table_text
from infra.readers.text.tree import RAISING_STYLE, erase_hidden

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_BLOCKS = {
    *HEADINGS,
    *("address", "blockquote", "center", "div", "figcaption", "figure", "hr", "p", "pre"),
    *("article", "aside", "body", "footer", "header", "html", "main", "nav", "section"),
    *("details", "dialog", "fieldset", "form", "legend", "summary"),
    *("dd", "dl", "dt", "li", "ol", "ul"),
    *("caption", "table", "tbody", "td", "tfoot", "th", "thead", "tr"),
}
_LINE_BREAK = "\u2028"
_MAX_SPAN = 100
# Indenting deeper than this would make the text grow with the square of the depth.
_MAX_INDENTS = 8
# A style sheet sets these apart, so their markup needs no space between them.
_CHIP = re.compile(r"(?i)\b(?:badge|chip|label|lozenge|pill|selected-value|tag)\b")


@dataclass(frozen=True)
class _Heading:
    level: int
    text: str
    anchor: str | None


@dataclass(slots=True)
class Size:
    """What an element holds, at any depth."""

    length: int = 0
    linked: int = 0
    """How much of its text is in links."""
    linked_here: int = 0
    """How much is in links to this same page."""
    links_here: int = 0
    has_block: bool = False
    has_heading: bool = False


def sizes_of(root: HtmlElement) -> dict[HtmlElement, Size]:
    """Measure every element in one pass, as measuring each on demand is quadratic in the depth."""
    sizes = {element: Size() for element in root.iter()}
    for element, size in reversed(sizes.items()):
        size.length += len((element.text or "").strip())
        if element.tag == "a":
            size.linked = size.length
            if re.match("#.", element.get("href", "")):
                size.linked_here, size.links_here = size.length, 1
        if outer := sizes.get(element.getparent()):  # type: ignore[arg-type]
            outer.length += size.length + len((element.tail or "").strip())
            outer.linked += size.linked
            outer.linked_here += size.linked_here
            outer.links_here += size.links_here
            outer.has_block |= size.has_block or element.tag in _BLOCKS
            outer.has_heading |= size.has_heading or element.tag in HEADINGS
    return sizes


def outline_of(root: HtmlElement, outline: Outline | None = None) -> Outline:
    """Write the tree into `outline`, or into a new one."""
    outline = outline or Outline()
    erase_hidden(root)
    for block in _Writer(root).blocks(root, []):
        if isinstance(block, _Heading):
            outline.heading(block.level, block.text, block.anchor)
        else:
            outline.add(block)
    return outline


class _Writer:
    def __init__(self, root: HtmlElement) -> None:
        self._sizes = sizes_of(root)
        self._indents = 0
        self._open_marks: set[str] = set()

    def blocks(self, element: HtmlElement, found: list[str | _Heading]) -> list[str | _Heading]:
        """Add the blocks inside an element to `found`."""
        run = [element.text or ""]
        for child in element:
            if child.tag in _BLOCKS or self._sizes[child].has_block:
                found.append(_paragraph(run))
                self._marked_block(child, found)
                run = []
            else:
                run.append(_inline(child))
            run.append(child.tail or "")
        found.append(_paragraph(run))
        return found

    def _marked_block(self, element: HtmlElement, found: list[str | _Heading]) -> None:
        """A link or a strike around whole blocks is written on each line, by the outermost."""
        kind = "link" if element.tag == "a" else "strike" if _is_struck(element) else None
        if kind is None or kind in self._open_marks:
            self._block(element, found)
            return
        start = len(found)
        self._open_marks.add(kind)
        self._block(element, found)
        self._open_marks.remove(kind)
        found[start:] = [_marked_lines(element, block) for block in found[start:]]

    def _block(self, element: HtmlElement, found: list[str | _Heading]) -> None:
        size = self._sizes[element]
        if element.tag in HEADINGS:
            text = one_line(_inline(element).replace("`", "")).rstrip("¶ ")
            found.append(_Heading(HEADINGS.index(element.tag) + 1, text, _anchor(element)))
        elif element.tag == "pre":
            found.append(_code(element))
        elif element.tag in ("ul", "ol") and not size.has_heading:
            # A table of contents names every topic and answers nothing.
            if size.links_here < 3 or size.linked_here < 0.9 * size.length:
                found.append(self._list(element))
        elif element.tag == "table" and not _is_layout(element, size):
            found += map(self._text, element.findall("caption"))
            found.append(table_text(self._cells(element), has_header=_has_header(element)))
        else:
            self.blocks(element, found)

    def _text(self, element: HtmlElement) -> str:
        blocks = self.blocks(element, [])
        lines = filter(None, (b.text if isinstance(b, _Heading) else b for b in blocks))
        return "\n".join(map(struck, lines) if _is_struck(element) else lines)

    def _list(self, element: HtmlElement) -> str:
        step = 1 if element.get("reversed") is None else -1
        number = _number(element.get("start"), 1 if step > 0 else len(element.findall("li")))
        style = NUMERAL_STYLES.get(element.get("type", ""), "decimal")
        lines = [one_line(element.text or "")]
        self._indents += 1
        for child in element:
            marker = "  "
            if child.tag == "li":
                number = _number(child.get("value"), number)
                marker = f"{numeral(number, style)}. " if element.tag == "ol" else "- "
                number += step
            text = self._list(child) if child.tag in ("ul", "ol") else self._text(child)
            if text:
                is_deep = self._indents > _MAX_INDENTS
                lines.append(marker.lstrip() + text if is_deep else list_item(marker, text))
            lines.append(one_line(child.tail or ""))
        self._indents -= 1
        return "\n".join(filter(None, lines))

    def _cells(self, table: HtmlElement) -> Iterator[Cell]:
        taken_until: dict[int, int] = {}
        for top, row in enumerate(_parts(table, "tr")):
            column = 0
            for cell in _parts(row, "td", "th"):
                while taken_until.get(column, 0) > top:
                    column += 1
                height, width = (
                    min(_number(cell.get(span), 1) or 1, _MAX_SPAN)
                    for span in ("rowspan", "colspan")
                )
                # Comparison tables draw their ticks as pictures.
                text = re.sub(r"(?m)^```.*$", "", self._text(cell)) or " ".join(
                    cell.xpath(".//img/@alt | .//@aria-label")
                )
                yield Cell(struck(text) if _is_struck(row) else text, top, column, height, width)
                taken_until |= dict.fromkeys(range(column, column + width), top + height)
                column += width


def _parts(element: HtmlElement, *tags: str) -> Iterator[HtmlElement]:
    """A table's own rows or a row's own cells, whatever is wrapped around them."""
    for child in element:
        if child.tag in tags:
            yield child
        elif child.tag not in ("table", "tr"):
            yield from _parts(child, *tags)


def _has_header(table: HtmlElement) -> bool | None:
    """Header cells down the first column alone name rows. With none at all, it is not said."""
    rows = ([cell.tag for cell in _parts(row, "td", "th")] for row in _parts(table, "tr"))
    first = next((row for row in rows if len(row) > 1), [])
    if table.find("thead") is not None or "th" in first[-1:]:
        return True
    return False if first[:2] == ["th", "td"] else None


def _is_layout(table: HtmlElement, size: Size) -> bool:
    """A table that arranges a page, or numbers lines of code, has no header to keep."""
    rows = [list(_parts(row, "td", "th")) for row in _parts(table, "tr")]
    if table.get("role") == "presentation" or all(len(row) < 2 for row in rows):
        return True
    if any(cell.tag == "th" for row in rows for cell in row):
        return False
    return size.has_heading or next(table.iterdescendants("table", "pre"), None) is not None


def _paragraph(run: list[str]) -> str:
    return "\n".join(filter(None, map(one_line, "".join(run).split(_LINE_BREAK))))


def _inline(element: HtmlElement) -> str:
    classes = element.get("class", "")
    if element.tag == "br":
        return _LINE_BREAK
    if element.tag in ("code", "tt"):
        raw = element.text_content()
        code = one_line(raw)
        if not code or "`" in code:
            return raw
        return f"{' ' * raw[0].isspace()}`{code}`{' ' * raw[-1].isspace()}"
    text = (element.text or "") + "".join(_inline(child) + (child.tail or "") for child in element)
    if element.tag == "sup" or RAISING_STYLE.search(element.get("style", "")):
        text = raised(text)
    text = _marked(element, text)
    return f" {text} " if classes and _CHIP.search(classes) else text


def _marked(element: HtmlElement, text: str) -> str:
    if element.tag == "a" and "](" not in text:
        text = linked(text, element.get("href", ""))
    return struck(text) if _is_struck(element) and "~~" not in text else text


def _marked_lines(element: HtmlElement, block: str | _Heading) -> str | _Heading:
    if isinstance(block, str):
        return "\n".join(_marked(element, line) for line in block.split("\n"))
    return _Heading(block.level, _marked(element, block.text), block.anchor)


def _is_struck(element: HtmlElement) -> bool:
    return element.tag in ("del", "s", "strike") or "line-through" in element.get("style", "")


def _anchor(heading: HtmlElement) -> str | None:
    """Generators put the id on the heading, inside it, just before it or on its section."""
    places = list(heading.iter())
    previous, parent = heading.getprevious(), heading.getparent()
    if previous is not None and not any(map(str.strip, previous.itertext())):
        places += previous.iter("a")
    if parent is not None and (parent.tag == "section" or "section" in parent.classes):
        places.append(parent)
    return next(filter(None, (place.get("id") or place.get("name") for place in places)), None)


def _code(pre: HtmlElement) -> str:
    for line_break in pre.iter("br"):
        line_break.tail = f"\n{line_break.tail or ''}"
    code = dedent(pre.text_content()).strip("\n").rstrip()
    classes = " ".join(element.get("class", "") for element in (pre, *pre.findall("code")))
    language = re.search(r"\blang(?:uage)?-([\w+#]+)", classes)
    return fenced(code, language[1] if language else "") if code else ""


def _number(attribute: str | None, default: int) -> int:
    return int(attribute) if attribute and re.fullmatch("[0-9]{1,6}", attribute) else default
