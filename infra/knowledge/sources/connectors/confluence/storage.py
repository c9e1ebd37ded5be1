"""A Confluence page as it is stored, turned into HTML with no macro run.

The rendered views would pull in other pages and Jira's issues with the rights of Vouch's own
account, restricted ones included. So a mark stands where a macro would have put text.
"""

import re
from collections.abc import Mapping
from html import escape, unescape

from lxml import etree

from infra.readers.outline import left_out, tick_box

Element = etree._Element

_MENTION = re.compile(r'<ri:user\b[^>]*?ri:(?:account-id|userkey)="([^"]+)"')
_ENTITY = re.compile(r"(?s)<!\[CDATA\[.*?\]\]>|(&(?:#?\w+;)?)")
_NAMESPACES = " ".join(f'xmlns:{prefix}="{prefix}"' for prefix in ("ac", "ri", "at"))
_AS_HTML = {
    "task-list": "ul",
    "task": "li",
    "plain-text-body": "pre",
    **dict.fromkeys(("rich-text-body", "layout-cell", "caption", "adf-content"), "div"),
}
_NOT_SHOWN = ("parameter", "placeholder", "task-id", "task-uuid", "adf-attribute")
_VOID = ("br", "hr", "img", "col")
# A table of ticks and crosses would otherwise be a table of empty cells.
_SIGNS = {"tick": "✓", "cross": "✗"}
# These draw only what the page says elsewhere.
_REPEATING = ("toc", "anchor")
# Add-ons show a body to some readers only, under such names or with such parameters.
_CONDITIONAL = re.compile(r"(?i)\b(?:show|hide)[-_]?(?:if|to|from|for)\b|\bvisibility\b")
_AUDIENCES = re.compile(r"(?i)(?:user|group)(?:s|ids|names)?|special(?:username)?")


def mentioned_in(storage: str) -> set[str]:
    """The ids of the people whom it mentions."""
    return {*_MENTION.findall(storage)}


def html_of(storage: str, names: Mapping[str, str | None]) -> str:
    # The format is XML, but for HTML's entities.
    xml = _ENTITY.sub(lambda found: escape(unescape(found[1])) if found[1] else found[0], storage)
    parser = etree.XMLParser(recover=True, resolve_entities=False, remove_comments=True)
    page = etree.fromstring(f"<main {_NAMESPACES}>{xml}</main>", parser)
    damage = _gap("what the page's broken markup hides") if parser.error_log else ""
    return f'<meta charset="utf-8"><main>{_Writer(names).inside(page)}{damage}</main>'


class _Writer:
    def __init__(self, names: Mapping[str, str | None]) -> None:
        self._names = names

    def inside(self, element: Element | None) -> str:
        if element is None:
            return ""
        children = (self._element(child) + escape(child.tail or "") for child in element)
        return escape(element.text or "") + "".join(children)

    def _element(self, element: Element) -> str:
        if not isinstance(element.tag, str):
            return ""
        namespace, _, name = element.tag.rpartition("}")
        if namespace:
            return self._own(name, element)
        if name == "time":
            return escape(element.get("datetime", "")) or self.inside(element)
        attributes = "".join(
            f' {k!s}="{escape(str(v))}"' for k, v in element.items() if "{" not in k
        )
        closing = "" if name in _VOID else f"</{name}>"
        return f"<{name}{attributes}>{self.inside(element)}{closing}"

    def _own(self, name: str, element: Element) -> str:
        match name:
            case "structured-macro" | "macro":
                return self._macro(element)
            case "adf-extension":
                return self._extension(element)
            case "link":
                return self._link(element)
            case "task-status":
                return tick_box(element.text == "complete") + " "
            case "emoticon":
                sign = element.get("{ac}name", "")
                return escape(_SIGNS.get(sign) or element.get("{ac}emoji-fallback", f":{sign}:"))
            case "image":
                return f'<img alt="{escape(element.get("{ac}alt", ""))}">{self.inside(element)}'
            case _ if name in _AS_HTML:
                return f"<{_AS_HTML[name]}>{self.inside(element)}</{_AS_HTML[name]}>"
        return "" if name in _NOT_SHOWN else self.inside(element)

    def _macro(self, macro: Element) -> str:
        name = macro.get("{ac}name", "")
        given = {each.get("{ac}name", ""): each for each in macro.findall("{ac}parameter")}
        has_body = any(each.tag != "{ac}parameter" for each in macro)
        is_hidden = self.inside(given.get("hidden")) == "true"
        if has_body and (
            is_hidden or _CONDITIONAL.search(name) or any(map(_AUDIENCES.fullmatch, given))
        ):
            return _gap("text that the page does not show to every reader")
        title = self.inside(given.get("title"))
        title = title and f"<strong>{title}</strong> "
        if has_body or name == "status":
            return title + self.inside(macro)
        if name == "jira" and "key" in given:
            return self.inside(given["key"])
        if name in _REPEATING:
            return ""
        # The title of an included page may be the secret.
        return title + _gap("an included page" if "include" in name else f"the {name} macro")

    def _extension(self, extension: Element) -> str:
        """A block of the new editor. Its fallback is what older clients show of it."""
        kinds = " ".join(each.text or "" for each in extension.iterfind("*/{ac}adf-attribute"))
        if _CONDITIONAL.search(kinds):
            return _gap("text that the page does not show to every reader")
        blocks = (f"<div>{self.inside(each)}</div>" for each in extension.iterfind("{ac}adf-node"))
        if extension.find(".//{ac}adf-content") is not None:
            return "".join(blocks)
        return self.inside(extension.find("{ac}adf-fallback")) or _gap("an app's block")

    def _link(self, link: Element) -> str:
        if label := self.inside(link).strip():
            return label
        for target in link.iterfind("{ri}*"):
            if id := target.get("{ri}account-id") or target.get("{ri}userkey"):
                return (
                    escape(f"@{name}") if (name := self._names.get(id)) else _gap("a person's name")
                )
            for key in "content-title", "filename", "username", "value", "space-key":
                if label := target.get(f"{{ri}}{key}", ""):
                    return escape(label)
        return escape(link.get("{ac}anchor", "")) or _gap("a link")


def _gap(what: str) -> str:
    return escape(left_out(what))
