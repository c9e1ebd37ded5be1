"""Markdown as rich text, which Slack shows exactly as given: no ping, and no stray link."""

import unicodedata
from collections.abc import Collection, Iterator
from typing import Literal

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from bot.views.kit.blocks import MESSAGE_LENGTH, Block, literal, rich, spans, split_text
from graphs.text.links import ADDRESS

_STYLES = {"strong": "bold", "em": "italic", "s": "strike"}
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
# "[1]: text" would otherwise define a link and vanish.
_PARSER.disable("reference")

_LONGEST_LINK = 2_000

Prose = Literal["section", "quote"]


def render(markdown: str, links: Collection[str] = ()) -> list[Block]:
    """A block for each paragraph, list, quotation, table or piece of code.

    The addresses in `links` can be clicked. Any other is shown as text.
    """
    tree = SyntaxTreeNode(_PARSER.parse(markdown))
    allowed = {_PARSER.normalizeLink(link) for link in links if len(link) <= _LONGEST_LINK}
    return [block for node in tree.children for block in _blocks(node, allowed)]


def as_text(blocks: list[Block]) -> str:
    """What `render` made, without its styles."""
    return "\n".join(
        "".join(span["text"] for span in block["elements"][0]["elements"]) for block in blocks
    )


def _blocks(node: SyntaxTreeNode, links: set[str]) -> Iterator[Block]:
    kind: Prose = "quote" if node.type == "blockquote" else "section"
    prose: list[Block] = []
    for piece in _pieces(node, "", links):
        if isinstance(piece, str):
            yield from _prose(kind, prose)
            yield from literal(piece)
            prose = []
        else:
            prose += [*spans("\n" if prose else ""), *piece]
    yield from _prose(kind, prose)


def _pieces(node: SyntaxTreeNode, indent: str, links: set[str]) -> Iterator[list[Block] | str]:
    """Lines of styled text, and as strings, whatever needs a fixed-width box."""
    match node.type:
        case "paragraph":
            yield [*_inline(node, {}, links)]
        case "heading":
            yield [*_inline(node, {"bold": True}, links)]
        case "fence" | "code_block":
            yield node.content.removesuffix("\n")
        case "table":
            yield _table(node)
        case "bullet_list" | "ordered_list":
            for number, item in enumerate(node.children, int(node.attrs.get("start", 1))):
                marker = spans(indent + ("• " if node.type == "bullet_list" else f"{number}. "))
                for piece in _pieces(item, indent + "    ", links):
                    yield piece if isinstance(piece, str) else [*marker, *piece]
                    marker = marker if isinstance(piece, str) else []
        case _:
            for child in node.children:
                yield from _pieces(child, indent, links)


def _inline(
    node: SyntaxTreeNode, style: dict[str, bool], links: Collection[str] = ()
) -> Iterator[Block]:
    for child in node.children:
        match child.type:
            case "text":
                yield from _text(child.content, style, links)
            case "link" if (address := str(child.attrs["href"])) in links:
                label = "".join(span["text"] for span in _inline(child, {}))
                yield _link(address, label or address)
            case "code_inline":
                yield from spans(child.content, **style, code=True)
            case "softbreak" | "hardbreak":
                yield from spans("\n")
            case "strong" if child.markup == "__":
                # In a programmer's text this is __init__ far more often than it is bold.
                yield from (*spans("__", **style), *_inline(child, style), *spans("__", **style))
            case "link" if child.markup != "autolink":
                yield from (*_inline(child, style), *spans(f" ({child.attrs['href']})", **style))
            case _:
                added = {_STYLES[child.type]: True} if child.type in _STYLES else {}
                yield from _inline(child, style | added, links)


def _text(text: str, style: dict[str, bool], links: Collection[str]) -> Iterator[Block]:
    start = 0
    for found in ADDRESS.finditer(text) if links else ():
        if (address := _PARSER.normalizeLink(found[0])) in links:
            yield from spans(text[start : found.start()], **style)
            yield _link(address, found[0])
            start = found.end()
    yield from spans(text[start:], **style)


def _link(address: str, label: str) -> Block:
    # As in `spans`, no string holds a whole mention.
    return {"type": "link", "url": address, "text": label.replace("<", "‹")[:_LONGEST_LINK]}


def _prose(kind: Prose, elements: list[Block]) -> Iterator[Block]:
    block: list[Block] = []
    length = 0
    for element in elements:
        for part in split_text(element["text"], MESSAGE_LENGTH):
            if length + len(part) > MESSAGE_LENGTH:
                yield rich(kind, block)
                block, length = [], 0
            if block and _joins(block[-1], element) and part[0] not in "!@":
                block[-1] = {**block[-1], "text": block[-1]["text"] + part}
            else:
                block.append({**element, "text": part})
            length += len(part)
    if block:
        yield rich(kind, block)


def _joins(before: Block, after: Block) -> bool:
    return before["type"] == after["type"] == "text" and before.get("style") == after.get("style")


def _table(table: SyntaxTreeNode) -> str:
    rows = [
        ["".join(span["text"] for span in _inline(cell, {})) for cell in row.children]
        for part in table.children
        for row in part.children
    ]
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join(
            cell + " " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)
        ).rstrip()
        for row in rows
    ]
    return "\n".join([lines[0], "  ".join("-" * width for width in widths), *lines[1:]])


def _width(text: str) -> int:
    """Hangul takes two columns."""
    return sum(2 if unicodedata.east_asian_width(each) in "WF" else 1 for each in text)
