"""Web pages, without the navigation around them."""

import re
from dataclasses import replace

from lxml.html import HtmlElement

from infra.readers.document import Document, Unreadable
from infra.readers.outline import left_out, one_line
from infra.readers.text.markup import Size, outline_of, sizes_of
from infra.readers.text.tree import erase, parse
from infra.text.decoding import decode

_FURNITURE_ROLES = {"navigation", "banner", "contentinfo", "search", "menu", "menubar"}
_FURNITURE_NAMES = {
    *("breadcrumb", "breadcrumbs", "menu", "nav", "navbar", "navigation", "sidebar", "toc"),
    *("hash-link", "headerlink", "noprint", "skip-link", "sphinxsidebar", "sr-only"),
    *("catlinks", "mw-editsection", "mw-jump-link", "mw-portlet", "navbox", "printfooter"),
}
# A page with less text may be only the shell that its scripts fill.
_SHELL_LENGTH = 300
_WAITING = re.compile(
    r"(?i)script|\bjs\b|browser|loading|please wait|스크립트|브라우저|로딩|불러오"
)


def from_text(text: str) -> Document:
    root = parse(text)
    title = one_line(root.findtext(".//title") or "")
    authors = root.xpath("//meta[translate(@name, 'A', 'a') = 'author']/@content")
    has_slot = root.xpath("boolean(//body//*[@id][not(self::a or self::img)][not(node())])")
    outline = outline_of(content_of(root))
    paragraphs = [p for section in outline.document().sections for p in section.text.split("\n\n")]
    if sum(map(len, paragraphs)) < _SHELL_LENGTH and re.search("(?i)<script", text):
        if all(_WAITING.search(paragraph) for paragraph in paragraphs):
            raise Unreadable("needs JavaScript to show its text; index an export of it instead")
        if has_slot or len(paragraphs) == 1 or re.search("(?i)<noscript", text):
            outline.add(left_out("what its scripts would show"))
    return replace(outline.document(fallback_title=title), author=", ".join(map(str, authors)))


def page_of(data: bytes) -> HtmlElement:
    """The whole page, navigation included."""
    return parse(decode(data))


def content_of(root: HtmlElement) -> HtmlElement:
    """The part of a page that is its own, with the furniture inside it emptied."""
    mains = root.findall(".//main") or root.findall(".//*[@role='main']")
    content = mains[0] if len(mains) == 1 and mains[0].text_content().strip() else root
    sizes = sizes_of(content)
    pending = list(content)
    while pending:
        element = pending.pop()
        if _is_furniture(element, sizes[element], sizes[content].length):
            erase(element)
        pending += element
    return content


def _is_furniture(element: HtmlElement, size: Size, page_length: int) -> bool:
    if element.tag in ("head", "title", "nav") or element.get("role") in _FURNITURE_ROLES:
        return True
    if element.tag == "button":
        # An accordion's question is a button; Copy and Menu are not content.
        return element.get("aria-expanded") is None and not _is_within(element, "h2", "h3", "h4")
    if element.tag == "a" and element.get("href", "").startswith("#"):
        return size.length == 1 and element.text_content().strip() in ("#", "¶", "§", "🔗", "↑")
    if element.tag in ("header", "footer"):
        return not _is_within(element, "main", "article", "section", "blockquote") and (
            element.find(".//h1") is None
        )
    is_mostly_links = size.linked * 2 > size.length
    if element.tag == "aside" and is_mostly_links:
        return True
    if "linenos" in element.classes or (element.tag == "sup" and "reference" in element.classes):
        return True
    is_named = not _FURNITURE_NAMES.isdisjoint([*element.classes, element.get("id")])
    # A name alone proves little: a canteen has a menu, and a wrapper may be called sidebar.
    return is_named and (
        is_mostly_links or (size.length < min(40, page_length / 2) and element.tag in ("a", "span"))
    )


def _is_within(element: HtmlElement, *tags: str) -> bool:
    return next(element.iterancestors(*tags), None) is not None
