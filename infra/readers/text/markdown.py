"""Markdown, as site generators extend it: front matter, template tags and inline HTML."""

import re
import tomllib
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from email.utils import parseaddr
from functools import partial
from html import escape, unescape

import yaml
from lxml.html import HtmlElement, defs
from markdown_it import MarkdownIt
from markdown_it.token import Token

from infra.readers.dates import date_in_fields
from infra.readers.document import Document
from infra.readers.outline import left_out
from infra.readers.text.markup import HEADINGS, outline_of
from infra.readers.text.tree import parse
from infra.text.catalogue import mark

_FRONT_MATTER = re.compile(
    # It opens with a key or a comment: a document may also open with a horizontal rule.
    r"\s*+(---|\+\+\+)[ \t]*\n(?=(?:\s*+#.*\n)*+\s*+[\w\"'-]+ *[:=])"
    r"((?s:.*?))\n(?:\1|\.\.\.)[ \t]*(?:\n|\Z)"
)
# No pattern here may search to the end of the text and then fail: it would do so at each start.
_CODE = r"^[ \t>]*+(?P<fence>`{3,}+(?![^\n`]*`)|~{3,}+).*?(?:^[ \t>]*+(?P=fence)|\Z)|`[^`\n]++`"
_TEMPLATE = re.compile(
    rf"(?P<code>{_CODE})"
    r"|\{%-?\s*comment\s*-?%\}(?:(?!\{%-?\s*(?:end)?comment).)*+\{%-?\s*endcomment\s*-?%\}"
    r"|\{%(?P<tag>(?:(?!\{%|%\}).)*+)%\}"
    r"|\{\{[<%](?P<shortcode>(?:(?!\{\{[<%]|[>%]\}\}).)*+)[>%]\}\}"
    r"|\{\{-?\s*+(?P<variable>(?:site|page)\.[\w.-]*+)[^{}]*+\}\}"
    # MDX's imports, comments and components.
    r"|^import [^\n]{0,200}?['\"][^'\"\n]++['\"];?$"
    r"|^export (?:const|default) [^\n]*+(?:\n[^\n]++)*+"
    r"|\{/\*(?:(?!\{/\*|\*/\}).)*+\*/\}"
    r"|(?P<indent>^[ \t]*+)?<(?P<component>/?[A-Z][a-z][\w.]*+)"
    r"(?P<props>(?:\s++[\w-]++(?:=(?:\"[^\"<]*+\"|'[^'<]*+'|\{[^<>]*\}))?)*+\s*+/?)>"
    r"|\{:[ .#][^{}\n]*\}",
    re.S | re.M,
)
_LOGIC = re.compile(r"-?\s*(?:if|elsif|elif|unless|case|when|for|assign|set)\b")
_INCLUDE = re.compile(r"-?\s*(?:include\w*|render|readfile)\s+(?:\w+=)?[\"']?([^\s\"']+)")
_LABEL = re.compile(r"""\b(?:label|title|name|header|heading|summary|caption)=\{?(["'])(.*?)\1""")
_TAG = re.compile(r"</?([A-Za-z][\w-]*)")
_HTML_TAGS = (defs.tags | {"details", "summary", "mark", "picture", "source"}) - {
    *("title", "textarea", "select", "template", "object", "input", "output", "label", "address")
}
# Other tags stay in a title: <sup> and <s> carry meaning, and a lone <div> is the page's subject.
_EMPHASIS = re.compile(r"<(em|strong|i|b)>([^<]*)</\1>")
_EXPLICIT_ID = re.compile(r"\{#([\w.:-]+)\}\s*$")


def from_text(text: str) -> Document:
    fields, warning = {}, None
    if front := _FRONT_MATTER.match(text):
        text = text[front.end() :]
        try:
            fields = _fields(front[2], is_toml=front[1] == "+++")
        except (yaml.YAMLError, tomllib.TOMLDecodeError):
            warning = mark("its front matter is not valid, so its title and date are unread")
    parser = MarkdownIt("commonmark", {"maxNesting": 100}).enable(["table", "strikethrough"])
    # What a component holds is indented for the eye, and is not code.
    if components := set(re.findall(r"</([A-Z][a-z][\w.]*)>", text)):
        parser.disable("code")
    tokens = parser.parse(_TEMPLATE.sub(partial(_without_template, components), text))
    _keep_placeholders(tokens)
    root = parse(parser.renderer.render(tokens, parser.options, {}))
    _name_headings(root)
    title = unescape(_EMPHASIS.sub(r"\2", fields.get("title", "")))
    document = outline_of(root).document(title)
    author = fields.get("author") or fields.get("authors")
    owner = parseaddr(fields.get("owner", ""))[1]
    stated = date_in_fields(fields)
    return replace(document, warning=warning, date=stated, author=author, owner=owner)


def _fields(front_matter: str, *, is_toml: bool) -> dict[str, str]:
    # The base loader keeps each value as it was typed, so that a title of 1.10 is not 1.1.
    loaded = tomllib.loads(front_matter) if is_toml else yaml.load(front_matter, yaml.BaseLoader)
    pairs = loaded.items() if isinstance(loaded, dict) else ()
    lists = ((key, value if isinstance(value, list) else [value]) for key, value in pairs)
    return {
        key.lower(): ", ".join(str(each) for each in values if not isinstance(each, list | dict))
        for key, values in lists
    }


def _without_template(components: set[str], match: re.Match[str]) -> str:
    """A tag leaves its label, as in: ask in {% channel "ops" %}. An include leaves a mark."""
    if match["code"]:
        return match["code"]
    if match["component"]:
        return _without_component(components, match)
    if match.string.endswith(("](", "]: ", '="'), 0, match.start()):
        return "#"
    tag = match["tag"] or match["shortcode"] or ""
    if included := _INCLUDE.match(tag):
        return left_out(included[1])
    if match["variable"]:
        return left_out(match["variable"])
    named = [label for _, label in _LABEL.findall(tag)]
    labels = [] if _LOGIC.match(tag) else named[:1] or re.findall(r'"([^"]*)"', tag)
    return labels[-1] if labels and not re.search(r"/|\.\w+$", labels[-1]) else ""


def _without_component(components: set[str], match: re.Match[str]) -> str:
    """One that is never closed is a placeholder, as in List<String>."""
    name, props = match["component"], match["props"]
    if name.lower() in _HTML_TAGS and name not in components:
        return match[0]
    named = _LABEL.search(props) or re.search(r"""\bvalue=(["'])(.*?)\1""", props)
    label = named[2] if named else ""
    if props.endswith("/"):
        label = f"{label} {left_out(name)}"
    elif name.lstrip("/") not in components:
        return match[0]
    elif tabs := re.search(r"\b(?:items|values)=\{(.*)\}", props, re.DOTALL):
        label = " | ".join(re.findall(r"""(?<!value: )["']([\w][^"']*)["']""", tabs[1]))
    if match["indent"] is None:
        return label and f"{label} "
    return f"\n{label}{':' * bool(named)}\n\n"


def _keep_placeholders(tokens: Sequence[Token]) -> None:
    """Markdown takes <project> for a tag, but the author meant it to be read."""
    for token in tokens:
        _keep_placeholders(token.children or ())
        tag = _TAG.match(token.content.lstrip()) if token.type.startswith("html_") else None
        if tag and tag[1].lower() not in _HTML_TAGS and not re.search(r"=|</|/>", token.content):
            text = escape(token.content)
            token.content = f"<p>{text}</p>" if token.block else text


def _name_headings(root: HtmlElement) -> None:
    """Give each heading the anchor that GitHub and most generators would."""
    seen: Counter[str] = Counter()
    for heading in root.iter(*HEADINGS):
        if explicit := _EXPLICIT_ID.search(heading.text or ""):
            heading.text = explicit.string[: explicit.start()]
            heading.set("id", explicit[1])
        elif not heading.get("id"):
            slug = re.sub(r"[^\w -]", "", heading.text_content().strip().lower()).replace(" ", "-")
            heading.set("id", f"{slug}-{seen[slug]}" if seen[slug] else slug)
            seen[slug] += 1
