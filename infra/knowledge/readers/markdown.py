"""Markdown, as site generators extend it: front matter, template tags and inline HTML."""

import re
from collections import Counter
from collections.abc import Sequence
from html import escape

import yaml
from lxml.html import HtmlElement, defs
from markdown_it import MarkdownIt
from markdown_it.token import Token

from infra.knowledge.readers.document import Document
from infra.knowledge.readers.markup import HEADINGS, outline_of, parse
from infra.knowledge.readers.plain import text_of

_FRONT_MATTER = re.compile(r"\A\s*(---|\+\+\+)[ \t]*\n(.*?)\n(?:\1|\.\.\.)[ \t]*(?:\n|\Z)", re.S)
_CODE = r"^[ \t>]*(?P<fence>`{3,}|~{3,}).*?^[ \t>]*(?P=fence)|`[^`\n]+`"
_TEMPLATE = re.compile(
    rf"(?P<code>{_CODE})"
    r"|\{%-?\s*comment\s*-?%\}.*?\{%-?\s*endcomment\s*-?%\}"
    r"|\{%(?P<tag>.{0,1000}?)%\}"
    r"|\{\{[<%].{0,1000}?[>%]\}\}"
    r"|\{\{-?\s*(?:site|page)\.[^{}]*\}\}"
    r"|\{:[ .#][^{}\n]*\}",
    re.S | re.M,
)
_LOGIC = re.compile(r"-?\s*(?:if|elsif|elif|unless|case|when|for|assign|set|include|render)")
_TAG = re.compile(r"</?([A-Za-z][\w-]*)")
_HTML_TAGS = (defs.tags | {"details", "summary", "mark", "picture", "source"}) - {
    *("title", "textarea", "select", "template", "object", "input", "output", "label", "address")
}
_EXPLICIT_ID = re.compile(r"\s*\{#([\w.:-]+)\}\s*$")


def read(data: bytes) -> Document:
    title, body = _split_front_matter(text_of(data))
    parser = MarkdownIt("commonmark", {"maxNesting": 100}).enable(["table", "strikethrough"])
    tokens = parser.parse(_TEMPLATE.sub(_without_template, body))
    _keep_placeholders(tokens)
    root = parse(parser.renderer.render(tokens, parser.options, {}))
    _name_headings(root)
    return outline_of(root).document(title)


def _split_front_matter(text: str) -> tuple[str, str]:
    match = _FRONT_MATTER.match(text)
    # A document may also open with a horizontal rule.
    if not match or not re.match(r"(?:\s*#.*\n)*\s*[\w\"'-]+\s*[:=]", match[2]):
        return "", text
    title = re.search(r"(?mi)^title\s*[:=][ \t]*(.*(?:\n[ \t]+\S.*)*)", match[2])
    return _scalar(title[1]) if title else "", text[match.end() :]


def _scalar(source: str) -> str:
    try:
        value = yaml.load(source, yaml.BaseLoader)
    except yaml.YAMLError:
        value = None
    return value if isinstance(value, str) else source


def _without_template(match: re.Match[str]) -> str:
    """A tag in a sentence leaves its label, as in: ask in {% channel "people-ops" %}."""
    if match["code"]:
        return match["code"]
    tag = match["tag"] or ""
    labels = [] if _LOGIC.match(tag) else re.findall(r'"([^"]*)"', tag)
    is_target = match.string.endswith(("](", "]: ", '="'), 0, match.start())
    if is_target:
        return "#"
    return labels[-1] if labels and not re.search(r"/|\.\w+$", labels[-1]) else ""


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
