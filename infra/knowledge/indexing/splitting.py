"""Cut Markdown into pieces that fit and still read well."""

import re
from collections.abc import Iterable, Iterator
from itertools import zip_longest

_FENCE = re.compile(r"\s*(`{3,}+(?!.*`)|~{3,})")
_TABLE_RULE = re.compile(r"(?=.*\|)(?=.*-)[\s|:-]+")
# From the best place to cut to the worst: list items, sentences, lines, words.
_CUTS = [
    re.compile(pattern)
    for pattern in (r"\n(?=(?:[-*+]|\d+[.)]) )", r"(?<=[^\d\s][.!?。])\s+", r"\n", r" +")
]
_LINE_CUTS = _CUTS[-2:]


def split_markdown(text: str, length: int) -> list[str]:
    """Pieces of at most `length` characters. Code keeps its fence, and rows their header."""
    return list(pieces_of(text, length))


def pieces_of(text: str, length: int) -> Iterator[str]:
    """The same, one at a time: with their headers, they may be many times the text."""
    if len(text) <= length:
        return iter([text] if text.strip() else [])
    parts = (part for block in _blocks(text) for part in _fitted(block, length))
    return _pack(parts, length, "\n\n")


def _blocks(text: str) -> Iterator[list[str]]:
    """The lines of each fenced program, and of each run of text between blank lines."""
    block: list[str] = []
    fence = None
    for line in text.split("\n"):
        if fence:
            block.append(line)
            if line.strip().startswith(fence) and not line.strip().strip(fence[0]):
                yield block
                block, fence = [], None
            continue
        opening = _FENCE.match(line)
        if block and (opening or not line.strip()):
            yield block
            block = []
        if line.strip():
            block.append(line)
            fence = opening[1] if opening else None
    if block:
        yield [*block, fence] if fence else block


def _fitted(lines: list[str], length: int) -> Iterable[str]:
    text = "\n".join(lines)
    if len(text) <= length:
        return [text]
    if _FENCE.match(lines[0]):
        return _framed(f"{lines[0]}\n", "\n".join(lines[1:-1]), f"\n{lines[-1]}", length)
    if len(lines) > 2 and _TABLE_RULE.fullmatch(lines[1]):
        return _table(lines[0], lines[1], lines[2:], length)
    return _cut(text, length, _CUTS)


def _table(header: str, rule: str, rows: list[str], length: int) -> Iterator[str]:
    """Each piece stands under the header, if there is room for that."""
    head = f"{header}\n{rule}\n"
    room = length - len(head)
    fitting: list[str] = []
    for row in rows:
        if len(row) <= room:
            fitting.append(row)
            continue
        yield from (head + piece for piece in _pack(fitting, room, "\n"))
        fitting = []
        yield from _long_row(head, _cells(header), _cells(row), length)
    yield from (head + piece for piece in _pack(fitting, room, "\n"))


def _long_row(head: str, names: list[str], cells: list[str], length: int) -> Iterator[str]:
    """One long cell is cut, and its neighbours repeated. Many become a list of named cells."""
    at = cells.index(max(cells, key=len))
    before, after = " | ".join(["", *cells[:at], ""]), " | ".join(["", *cells[at + 1 :]])
    before, after = head + before.lstrip(), after.rstrip()
    if (room := length - len(before) - len(after) - 4) >= length // 3:
        pieces = " …\n… ".join(_cut(cells[at], room, _CUTS)).split("\n")
        return (before + piece + after for piece in pieces)
    pairs = zip_longest(names, cells, fillvalue="")
    return _cut("\n".join(f"- {name}: {value}" for name, value in pairs if value), length, _CUTS)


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
