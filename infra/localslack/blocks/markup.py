"""Slack's three kinds of text (mrkdwn, Markdown and rich text), read into one kind of tree.

The page draws the tree, and tests read its text, links and mentions, so both see the same thing.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, lru_cache

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.tree import SyntaxTreeNode

from infra.localslack.directory import Directory, Json


@dataclass(frozen=True, slots=True)
class Node:
    """An HTML element, or one of: mention, button, input."""

    tag: str
    children: list["Node | str"] = field(default_factory=list)
    attributes: Json = field(default_factory=dict)


Tree = list[Node | str]

_MENTION = re.compile(r"<(?:[@#]|!subteam\^|!(?=channel|here|everyone))(\w+)(?:\|[^<>]*)?>")
_CONTROL = re.compile(r"(<[^<>\n]+>)")
_BARE_BROADCAST = re.compile(r"(?<![\w<|])@(channel|here|everyone)\b")
_FENCE = re.compile(r"```\n?(.+?)\n?```\n?", re.DOTALL)
_QUOTE = re.compile(r"((?:^(?:>|&gt;).*\n?)+)", re.MULTILINE)
_SPAN = re.compile(r"<[^<>\n]+>|`([^`\n]+)`|(?<!\w)([*_~])(?!\s)([^\n]{1,3000}?)\2(?!\w)")
_STYLES = {"*": "strong", "_": "em", "~": "s"}
_RICH_STYLES = {"code": "code", "bold": "strong", "italic": "em", "strike": "s"}
_RICH_TAGS = {"rich_text_section": "p", "rich_text_preformatted": "pre"}
_INLINE_TAGS = {"a", "code", "em", "s", "span", "strong", "time"}


def escape(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def unescape(text: str) -> str:
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def to_wire(typed: str, directory: Directory) -> str:
    """What Slack sends for the text that a person typed. It marks up links even inside code."""
    controls = {f"@{word}": f"<!{word}>" for word in ("channel", "here", "everyone")}
    controls |= {f"@{p.name.lower()}": f"<@{p.id}>" for p in directory.people.values()}
    controls |= {f"@{g.name}": f"<!subteam^{g.id}|@{g.name}>" for g in directory.groups.values()}
    controls |= {
        f"#{c.name}": f"<#{c.id}|{c.name}>" for c in directory.channels.values() if c.type != "im"
    }
    names = "|".join(map(re.escape, sorted(controls, key=len, reverse=True)))
    url = r"https?://[^\s<>|`\"']*[^\s<>|`\"'.,;:!?)\]]"
    parts = []
    for index, part in enumerate(re.split(r"(```.+?```|`[^`\n]+`)", typed, flags=re.DOTALL)):
        marked = url if index % 2 else rf"{url}|(?<!\w)(?:{names})\b"
        for position, piece in enumerate(re.split(f"({marked})", part, flags=re.I | re.ASCII)):
            escaped = escape(piece)
            parts.append(controls.get(piece.lower(), f"<{escaped}>") if position % 2 else escaped)
    return "".join(parts)


@lru_cache(maxsize=1024)
def from_mrkdwn(text: str, *, verbatim: bool = True) -> Tree:
    if not verbatim:
        text = _BARE_BROADCAST.sub(r"<!\1>", text)
    tree: Tree = []
    for index, part in enumerate(_FENCE.split(text)):
        if index % 2:
            tree.append(Node("pre", _literal(part)))
            continue
        for position, lines in enumerate(_QUOTE.split(part)):
            if position % 2:
                quoted = re.sub(r"(?m)^(?:>|&gt;) ?", "", lines).rstrip("\n")
                tree.append(Node("blockquote", _styled(quoted)))
            elif lines.strip():
                tree.append(Node("p", _styled(lines.strip("\n"))))
    return tree


def _styled(text: str) -> Tree:
    tree: Tree = []
    start = 0
    for span in _SPAN.finditer(text):
        code, marker, inner = span.groups()
        if code or marker:
            tree += _literal(text[start : span.start()])
            tree.append(
                Node("code", _literal(code)) if code else Node(_STYLES[marker], _styled(inner))
            )
            start = span.end()
    return tree + _literal(text[start:])


def _literal(text: str) -> Tree:
    """Slack reads <…> before any styling, so a mention inside code still notifies."""
    return [
        _control(part) if index % 2 else unescape(part)
        for index, part in enumerate(_CONTROL.split(text))
        if part
    ]


def _control(control: str) -> Node | str:
    if mention := _MENTION.fullmatch(control):
        return _mention(mention[1])
    target, _, label = unescape(control[1:-1]).partition("|")
    if date := re.match(r"!date\^(\d{1,10})\^", target):
        return Node("time", [label], {"seconds": int(date[1])})
    if re.fullmatch(r"[a-z][a-z0-9+.-]*:\S+", target, re.IGNORECASE):
        return Node("a", [label or target], {"href": target})
    return unescape(control)


def _mention(id: str) -> Node:
    return Node("mention", attributes={"id": id})


@lru_cache(maxsize=1024)
def from_markdown(text: str) -> Tree:
    return _converted(SyntaxTreeNode(_markdown_parser().parse(text)))


@cache
def _markdown_parser() -> MarkdownIt:
    def mention(state: StateInline, silent: bool) -> bool:
        match = _MENTION.match(state.src, state.pos, state.posMax)
        if match:
            if not silent:
                state.push("mention", "", 0).content = match[1]
            state.pos = match.end()
        return match is not None

    parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    parser.inline.ruler.before("autolink", "mention", mention)
    return parser


def _converted(node: SyntaxTreeNode) -> Tree:
    children = [item for child in node.children for item in _converted(child)]
    match node.type:
        case "root" | "inline":
            return children
        case "text" | "text_special":
            return [node.content]
        case "softbreak" | "hardbreak":
            return ["\n"]
        case "mention":
            return [_mention(node.content)]
        case "code_inline":
            return [Node("code", [node.content])]
        case "fence" | "code_block":
            return [Node("pre", [node.content.removesuffix("\n")])]
        case "link" | "image":
            return [Node("a", children, {"href": node.attrs.get("href") or node.attrs.get("src")})]
        case "ordered_list":
            return [Node("ol", children, {"start": node.attrs.get("start", 1)})]
        case _:
            return [Node(node.tag, children)]


def from_rich_text(element: Json) -> Node | str:
    children = [from_rich_text(child) for child in element.get("elements", ())]
    node: Node | str
    match element["type"]:
        case "text":
            node = element["text"]
        case "link":
            node = Node("a", [element.get("text") or element["url"]], {"href": element["url"]})
        case "emoji":
            node = f":{element['name']}:"
        case "user" | "usergroup" | "channel" as kind:
            node = _mention(element[f"{kind}_id"])
        case "broadcast":
            node = _mention(element["range"])
        case kind:
            return Node(_RICH_TAGS.get(kind, "blockquote"), children)
    for style, tag in _RICH_STYLES.items():
        if element.get("style", {}).get(style):
            node = Node(tag, [node])
    return node


def find(tree: Iterable[Node | str], tag: str) -> Iterator[Json]:
    """The attributes of every node with this tag, in reading order."""
    for node in tree:
        if isinstance(node, Node):
            if node.tag == tag:
                yield node.attributes
            yield from find(node.children, tag)


def readable(tree: Tree, directory: Directory) -> str:
    text = ""
    for node in tree:
        if isinstance(node, str):
            text += node
        elif node.tag == "mention":
            text += directory.name_of(node.attributes["id"])
        elif node.tag in _INLINE_TAGS:
            text += readable(node.children, directory)
        elif inner := readable(node.children, directory).removesuffix("\n"):
            text += f"{inner}\n" if not text or text.endswith("\n") else f"\n{inner}\n"
    return text
