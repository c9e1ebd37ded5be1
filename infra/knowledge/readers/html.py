"""Web pages, without the navigation around them."""

import re

from lxml.html import HtmlElement

from infra.knowledge.readers.document import Document
from infra.knowledge.readers.markup import outline_of, parse
from infra.knowledge.readers.outline import one_line
from infra.knowledge.readers.plain import text_of
from infra.text.decoding import decode

_CHARSET = re.compile(rb"""(?i)<(?:meta[^>]+charset|\?xml[^>]+encoding)\s*=\s*["']?([\w-]+)""")
_FURNITURE_ROLES = {"navigation", "banner", "contentinfo", "search", "menu", "menubar"}
_FURNITURE_NAMES = {
    *("breadcrumb", "breadcrumbs", "menu", "nav", "navbar", "navigation", "sidebar", "toc"),
    *("hash-link", "headerlink", "noprint", "skip-link", "sphinxsidebar", "sr-only"),
    *("catlinks", "mw-editsection", "mw-jump-link", "mw-portlet", "navbox", "printfooter"),
}


def read(data: bytes) -> Document:
    root = parse(text_of(data, _declared_charset(data)))
    title = one_line(root.findtext(".//title") or "")
    content = _content(root)
    length = len(content.text_content())
    for element in list(content.iterdescendants()):
        if _is_furniture(element, length):
            element.drop_tree()
    return outline_of(content).document(fallback_title=title)


def page_of(data: bytes) -> HtmlElement:
    """The whole page, navigation included."""
    return parse(decode(data, _declared_charset(data)))


def _declared_charset(data: bytes) -> str | None:
    match = _CHARSET.search(data[:4096])
    return match[1].decode() if match else None


def _content(root: HtmlElement) -> HtmlElement:
    mains = root.findall(".//main") or root.findall(".//*[@role='main']")
    return mains[0] if len(mains) == 1 and mains[0].text_content().strip() else root


def _is_furniture(element: HtmlElement, page_length: int) -> bool:
    if element.tag in ("head", "title", "nav") or element.get("role") in _FURNITURE_ROLES:
        return True
    if element.tag == "button":
        # An accordion's question is a button; Copy and Menu are not content.
        return element.get("aria-expanded") is None and not _is_within(element, "h2", "h3", "h4")
    if element.tag == "a" and element.get("href", "").startswith("#"):
        return element.text_content().strip() in ("#", "¶", "§", "🔗", "↑")
    if element.tag in ("header", "footer"):
        return not _is_within(element, "main", "article", "section", "blockquote") and (
            element.find(".//h1") is None
        )
    if element.tag == "aside" and _is_mostly_links(element):
        return True
    if "linenos" in element.classes or (element.tag == "sup" and "reference" in element.classes):
        return True
    is_named = not _FURNITURE_NAMES.isdisjoint([*element.classes, element.get("id")])
    # A name alone proves little: a canteen has a menu, and a wrapper may be called sidebar.
    return is_named and (
        _is_mostly_links(element)
        or (len(element.text_content()) < min(40, page_length / 2) and element.tag in ("a", "span"))
    )


def _is_within(element: HtmlElement, *tags: str) -> bool:
    return next(element.iterancestors(*tags), None) is not None


def _is_mostly_links(element: HtmlElement) -> bool:
    linked = sum(len(one_line(link.text_content())) for link in element.iter("a"))
    return linked * 2 > len(one_line(element.text_content()))
