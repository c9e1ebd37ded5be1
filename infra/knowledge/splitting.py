"""Cut Markdown into pieces that fit and still read well."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from markdown_it import MarkdownIt

_BLOCKS = MarkdownIt("commonmark", {"html": False}).enable("table").disable("inline")
# From the best place to cut to the worst: list items, sentences, lines, words.
_CUTS = [
    re.compile(pattern)
    for pattern in (r"\n(?=(?:[-*+]|\d+[.)]) )", r"\n\n+", r"(?<=[^\d\s][.!?。])\s+", r"\n", r" +")
]
_LINE_CUTS = _CUTS[-2:]


def split_markdown(text: str, length: int) -> list[str]:
    """Pieces of at most `length` characters. Code keeps its fence, and rows their header."""
    if len(text) <= length:
        return [text] if text.strip() else []
    return list(_pack(_blocks(text, length), length, "\n\n"))


def _blocks(text: str, length: int) -> Iterator[str]:
    lines = text.split("\n")
    kinds = {t.map[0]: t for t in _BLOCKS.parse(text) if t.level == 0 and t.map}
    # Cutting only at starts keeps the lines that make no token, such as link definitions.
    for start, end in pairwise(sorted({0, *kinds, len(lines)})):
        block = "\n".join(lines[start:end]).strip("\n").rstrip()
        token = kinds.get(start)
        if len(block) <= length:
            yield block
        elif token and token.type == "fence":
            opening, _, code = block.partition("\n")
            code = code.removesuffix(token.markup).rstrip()
            yield from _framed(f"{opening}\n", code, f"\n{token.markup}", length)
        elif token and token.type == "table_open":
            header, rule, rows = [*block.split("\n", 2), ""][:3]
            yield from _table(header, rule, rows, length)
        else:
            yield from _cut(block, length, _CUTS)


def _table(header: str, rule: str, rows: str, length: int) -> Iterator[str]:
    """A row too wide to stand under its header becomes a list of named cells."""
    head = f"{header}\n{rule}\n"
    room = length - len(head)
    fitting: list[str] = []
    for row in rows.split("\n") if rows else []:
        if len(row) <= room:
            fitting.append(row)
            continue
        yield from (head + piece for piece in _pack(fitting, room, "\n"))
        fitting = []
        cells = zip(_cells(header), _cells(row), strict=False)
        named = "\n".join(f"- {name}: {value}" for name, value in cells if value)
        yield from _cut(named, length, _CUTS)
    yield from (head + piece for piece in _pack(fitting, room, "\n"))
    if not rows:
        yield from _cut(header, length, _CUTS)


def _cells(row: str) -> list[str]:
    return [cell.strip() for cell in re.split(r"(?<!\\)\|", row.strip().removeprefix("|"))]


def _framed(before: str, body: str, after: str, length: int) -> Iterator[str]:
    room = length - len(before) - len(after)
    if room < length // 2:
        return _cut(before + body + after, length, _LINE_CUTS)
    return (before + piece + after for piece in _cut(body, room, _LINE_CUTS))


def _cut(text: str, length: int, cuts: list[re.Pattern[str]]) -> Iterator[str]:
    """Take the longest piece that ends at the best kind of cut, until none is left."""
    start = 0
    while len(text) - start > length:
        end = resume = start + length
        for cut in cuts:
            if found := list(cut.finditer(text, start + length // 3, start + length + 1)):
                end, resume = found[-1].span()
                break
        yield text[start:end]
        start = resume
    yield text[start:]


def _pack(parts: Iterable[str], length: int, separator: str) -> Iterator[str]:
    piece = ""
    for part in filter(str.strip, parts):
        if piece and len(piece) + len(separator) + len(part) > length:
            yield piece
            piece = ""
        piece = piece + separator + part if piece else part
    if piece:
        yield piece
