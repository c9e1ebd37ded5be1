"""An HTML tree as Markdown sections. Web pages, Markdown and Word files all end up here."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from textwrap import dedent, indent

from lxml import etree, html
from lxml.html import HtmlElement

from infra.knowledge.readers.document import Unreadable
from infra.knowledge.readers.outline import Outline, fenced, one_line, pipe_table

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_NOT_TEXT = ("script", "style", "template", "svg", "iframe", "select", "noscript", "annotation")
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


@dataclass(frozen=True)
class _Heading:
    level: int
    text: str
    anchor: str | None


def parse(markup: str) -> HtmlElement:
    parser = html.HTMLParser(encoding="utf-8", remove_comments=True, huge_tree=True)
    # The parser drops whatever follows these end tags, where a browser shows it.
    markup = re.sub(r"(?i)</(?:body|html)\s*>", "", markup)
    # lxml refuses to move text that holds control characters.
    markup = re.sub("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]", " ", markup)
    root = html.document_fromstring(f"{markup}<p>".encode(), parser)
    if parser.error_log.filter_from_fatals():
        raise Unreadable("its markup is nested too deeply")
    etree.strip_elements(root, *_NOT_TEXT, with_tail=False)
    return root


def outline_of(root: HtmlElement) -> Outline:
    outline = Outline()
    for block in _blocks(root):
        if isinstance(block, _Heading):
            outline.heading(block.level, block.text, block.anchor)
        else:
            outline.add(block)
    return outline


def _blocks(element: HtmlElement) -> Iterator[str | _Heading]:
    run = [element.text or ""]
    for child in element:
        if child.tag in _BLOCKS or any(inner.tag in _BLOCKS for inner in child.iterdescendants()):
            yield _paragraph(run)
            yield from _block(child)
            run = []
        else:
            run.append(_inline(child))
        run.append(child.tail or "")
    yield _paragraph(run)


def _block(element: HtmlElement) -> Iterator[str | _Heading]:
    if element.tag in HEADINGS:
        text = one_line(_inline(element).replace("`", "")).rstrip("¶ ")
        yield _Heading(HEADINGS.index(element.tag) + 1, text, _anchor(element))
    elif element.tag == "pre":
        yield _code(element)
    elif element.tag in ("ul", "ol") and next(element.iter(*HEADINGS), None) is None:
        yield "" if _is_contents(element) else _list(element)
    elif element.tag == "table" and not _is_layout(element):
        yield from map(_text, element.findall("caption"))
        yield pipe_table(_rows(element))
    else:
        yield from _blocks(element)


def _text(element: HtmlElement) -> str:
    blocks = (block.text if isinstance(block, _Heading) else block for block in _blocks(element))
    return "\n".join(filter(None, blocks))


def _paragraph(run: list[str]) -> str:
    return "\n".join(filter(None, map(one_line, "".join(run).split(_LINE_BREAK))))


def _inline(element: HtmlElement) -> str:
    if element.tag == "br":
        return _LINE_BREAK
    if element.tag == "img":
        return ""
    if element.tag in ("code", "tt"):
        raw = element.text_content()
        code = one_line(raw)
        if not code or "`" in code:
            return raw
        return f"{' ' * raw[0].isspace()}`{code}`{' ' * raw[-1].isspace()}"
    text = (element.text or "") + "".join(_inline(child) + (child.tail or "") for child in element)
    # Without their marks, 10⁶ would read 106 and a withdrawn rule would read as in force.
    if element.tag == "sup" and re.fullmatch(r"[-−]?\d+", text):
        return f"^{text}"
    if element.tag in ("del", "s", "strike") and text.strip():
        return f"~~{text}~~"
    return text


def _anchor(heading: HtmlElement) -> str | None:
    """Generators put the id on the heading, inside it, just before it or on its section."""
    places = list(heading.iter())
    previous, parent = heading.getprevious(), heading.getparent()
    if previous is not None and not previous.text_content().strip():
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


def _list(element: HtmlElement) -> str:
    number = _number(element.get("start"))
    lines = [one_line(element.text or "")]
    for child in element:
        if child.tag == "li":
            marker = f"{number}. " if element.tag == "ol" else "- "
            number += 1
            if text := _text(child):
                lines.append(marker + indent(text, " " * len(marker)).lstrip())
        else:
            lines.append(indent(_list(child) if child.tag in ("ul", "ol") else _text(child), "  "))
        lines.append(one_line(child.tail or ""))
    return "\n".join(filter(None, lines))


def _is_contents(element: HtmlElement) -> bool:
    """A table of contents names every topic and answers nothing."""
    links = [link for link in element.iter("a") if link.get("href", "#")[1:].strip()]
    inner = [link.text_content() for link in links if link.get("href", "").startswith("#")]
    linked = len(one_line(" ".join(inner)))
    return len(inner) > 2 and linked > 0.9 * len(one_line(element.text_content()))


def _number(attribute: str | None) -> int:
    return int(attribute) if attribute and re.fullmatch("[0-9]{1,6}", attribute) else 1


def _is_layout(table: HtmlElement) -> bool:
    """A table that arranges a page, or numbers lines of code, has no header to keep."""
    if table.get("role") == "presentation" or not table.xpath(".//tr[count(td|th) > 1]"):
        return True
    has_header = table.xpath("./tr/th | ./*/tr/th")
    return (
        not has_header and next(table.iterdescendants("table", "pre", *HEADINGS), None) is not None
    )


def _rows(table: HtmlElement) -> Iterator[list[str]]:
    """A merged cell is repeated in each row that it covers, so that a row stands alone."""
    from_above: dict[int, list[str]] = {}
    for row in table.iter("tr"):
        if next(row.iterancestors("table")) is not table:
            continue
        cells = {column: texts.pop() for column, texts in from_above.items() if texts}
        column = 0
        for cell in row.iter("td", "th"):
            if next(cell.iterancestors("tr")) is not row:
                continue
            while column in cells:
                column += 1
            cells[column] = re.sub(r"(?m)^```.*$", "", _text(cell))
            from_above[column] = [cells[column]] * (
                min(_number(cell.get("rowspan")), _MAX_SPAN) - 1
            )
            column += min(_number(cell.get("colspan")), _MAX_SPAN)
        yield [cells.get(column, "") for column in range(max(cells, default=-1) + 1)]
