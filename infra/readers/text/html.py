"""Web pages, without the navigation around them."""

import re

from lxml.html import HtmlElement

from infra.readers.document import Document, Unreadable
from infra.readers.outline import one_line
from infra.readers.text.markup import Size, erase, outline_of, parse, sizes_of
from infra.readers.text.plain import text_of
from infra.text.decoding import decode

_FURNITURE_ROLES = {"navigation", "banner", "contentinfo", "search", "menu", "menubar"}
_FURNITURE_NAMES = {
    *("breadcrumb", "breadcrumbs", "menu", "nav", "navbar", "navigation", "sidebar", "toc"),
    *("hash-link", "headerlink", "noprint", "skip-link", "sphinxsidebar", "sr-only"),
    *("catlinks", "mw-editsection", "mw-jump-link", "mw-portlet", "navbox", "printfooter"),
}
# What a page says in place of the content that its scripts would draw.
_WAITING = re.compile(
    r"(?i)^\W*(?:loading(?: \w+)?|please wait|로딩 ?중?|불러오는 중)(?:입니다)?\W*$"
    r"|(?:enable|requires?|need|turn on|without).{0,30}javascript"
    r"|(?:javascript|자바 ?스크립트).{0,30}(?:abled|required|활성화|필요)"
)
_WAITING_LENGTH = 200


def read(data: bytes) -> Document:
    text = text_of(data)
    root = parse(text)
    title = one_line(root.findtext(".//title") or "")
    document = outline_of(content_of(root)).document(fallback_title=title)
    body = " ".join(section.text for section in document.sections)
    is_waiting = not body or (len(body) < _WAITING_LENGTH and _is_waiting(document))
    if is_waiting and re.search("(?i)<script", text):
        raise Unreadable("needs JavaScript to show its text; index an export of it instead")
    return document


def _is_waiting(document: Document) -> bool:
    """Whether all its text is a notice such as Loading…, or Please enable JavaScript."""
    return all(
        _WAITING.search(paragraph)
        for section in document.sections
        for paragraph in section.text.split("\n\n")
    )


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
