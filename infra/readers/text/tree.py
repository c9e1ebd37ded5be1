"""HTML as the tree of what a browser would show."""

import re
from contextlib import suppress

from lxml import html
from lxml.html import HtmlElement
from PIL.ImageColor import getcolor

from infra.readers.document import Unreadable
from infra.readers.outline import HIDDEN, left_out, tick_box

_NOT_TEXT = ("script", "style", "template", "svg", "iframe", "select", "noscript", "annotation")
_HIDING_STYLE = re.compile(r"(?i)(?<![\w-])(?:display\s*:\s*none|visibility\s*:\s*hidden)")
RAISING_STYLE = re.compile(r"(?i)vertical-align\s*:\s*super|text-position\s*:\s*super")
_COLOUR = re.compile(r"(?i)(?<![\w-])color\s*:\s*([^;!]+)")
_GROUND = re.compile(r"(?i)background[\w-]*\s*:\s*([^;!]+)")
# A form's own, and those that Notion, Confluence and editors on the web export.
_TICK_BOXES = (
    ".//input[@type='checkbox' or @type='radio'] | .//*[@aria-checked or @data-checked]"
    " | .//*[contains(@class, 'checkbox-o')] | .//ul[contains(@class, 'inline-task-list')]/li"
)


def parse(markup: str) -> HtmlElement:
    """The tree of what a browser would show."""
    parser = html.HTMLParser(encoding="utf-8", remove_comments=True, huge_tree=True)
    # The parser drops whatever follows these end tags, where a browser shows it.
    markup = re.sub(r"(?i)</(?:body|html)\s*>", "", markup)
    # lxml refuses to move text that holds control characters.
    markup = re.sub("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]", " ", markup)
    root = html.document_fromstring(f"{markup}<p>".encode(), parser)
    if parser.error_log.filter_from_fatals():
        raise Unreadable("its markup is nested too deeply")
    _apply_style_sheets(root)
    sheets = " ".join(root.xpath("//style/text() | //link/@rel"))
    paper = "" if re.search("background|stylesheet", sheets) else "white"
    for element in root.xpath(".//*[contains(@style, 'color')]"):
        if element.text_content().strip() and _is_unseen(element, paper):
            erase(element, HIDDEN)
    for box in root.xpath(_TICK_BOXES):
        _write_tick(box)
    for frame in root.xpath(".//iframe[@src][not(@hidden or @height=0 or @style)]"):
        erase(frame, left_out("embedded page"))
    for element in list(root.iter(*_NOT_TEXT)):
        erase(element)
    return root


def _apply_style_sheets(root: HtmlElement) -> None:
    """Copy to its elements each rule for a class that strikes, raises or hides text."""
    sheet = "".join(style.text or "" for style in root.iter("style")).partition("@media")[0]
    # A script can show what a class hides.
    can_hide = root.find(".//script") is None
    rules = {
        name[1]: style
        for selectors, _, style in (rule.rpartition("{") for rule in sheet.split("}"))
        if "line-through" in style
        or RAISING_STYLE.search(style)
        or (can_hide and _HIDING_STYLE.search(style))
        for selector in selectors.split(",")
        # A task that is done is struck, but not withdrawn.
        if (name := re.fullmatch(r"\w*\.([\w-]+)(?<!checked)", selector.strip()))
    }
    for element in root.iterfind(".//*[@class]") if rules else ():
        if styles := [rules[name] for name in element.classes if name in rules]:
            element.set("style", ";".join([*styles, element.get("style", "")]))


def erase(element: HtmlElement, mark: str = "") -> None:
    """Empty an element. Removing it would copy the text before it, each time."""
    element.clear(keep_tail=True)
    element.text = mark
    if element.tag not in (("td", "th", "p", "li", "div") if mark else ("td", "th")):
        element.tag = "span"


def erase_hidden(root: HtmlElement) -> None:
    """Erase what no visitor can see. A tab or an answer that opens on a click stays."""
    pointers = root.xpath("//@aria-controls | //@data-target | //@data-bs-target | //a/@href")
    opened = {name.removeprefix("#") for pointer in pointers for name in pointer.split()}
    for element in root.xpath(".//*[@hidden or @style][not(self::body)]"):
        is_hidden = element.get("hidden") not in (None, "until-found") or _HIDING_STYLE.search(
            element.get("style", "")
        )
        if is_hidden and element.get("role") != "tabpanel" and element.get("id") not in opened:
            erase(element)


def _write_tick(box: HtmlElement) -> None:
    states = {box.get("aria-checked"), box.get("data-checked"), *box.classes}
    is_ticked = "checked" in box.attrib or bool(states & {"true", "checked", "checkbox-on"})
    first = box
    while len(first) and not (first.text or "").strip() and first[0].tag in ("p", "div"):
        first = first[0]
    if box.find(".//input") is None:
        first.text = f" {tick_box(is_ticked)} {first.text or ''}"
    if box.tag != "li" and not len(box):
        box.tag = "span"


def _is_unseen(element: HtmlElement, paper: str) -> bool:
    """Whether its text has the colour of its ground. `paper` is empty if a sheet may paint that."""
    ink = _COLOUR.search(element.get("style", ""))
    if not ink or element.xpath("boolean(.//a | .//*[@color or contains(@style, 'color')])"):
        return False
    for each in (element, *element.iterancestors()) if paper else (element,):
        if ground := _GROUND.search(each.get("style", "")):
            paper = ground[1]
            break
        if painted := each.get("bgcolor") or each.get("background"):
            paper = painted
            break
    with suppress(ValueError):
        return getcolor(ink[1].strip(), "RGB") == getcolor(paper.strip(), "RGB")
    return False
