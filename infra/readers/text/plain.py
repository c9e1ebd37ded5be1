"""Plain text: underlined headings are kept, and hard-wrapped paragraphs are joined."""

import re
from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise

from infra import limits
from infra.readers.document import Document, Unreadable
from infra.readers.outline import Outline
from infra.text.catalogue import joined, mark
from infra.text.decoding import decoded, looks_binary

LIST_ITEM = re.compile(r"\s*(?:[-*•◦▪●○■□☐☑☒※–]|\(?\d{1,3}[.)]|\(?[a-z가나다라마][.)]|[①-⑳])\s")
_UNDERLINED = re.compile(r"(?:[=~^*-]{3,}\n)?(\S.{0,100})\n([=~^*-])\2{2,}(?:\n|\Z)")
_SIGNATURES = (b"%PDF-", b"PK\x03\x04", b"\x89PNG", b"\xff\xd8\xff", b"\xd0\xcf\x11\xe0")
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")
_WRAPPED_WIDTH = 50


def read_with(
    reader: Callable[[str], Document], data: bytes, declared: str | None = None
) -> Document:
    """Decode the bytes for the reader of any format that is text."""
    text, is_sure = decoded(data, declared)
    text = _COLOUR_CODE.sub("", text).removesuffix("\x1a")
    if data.startswith(_SIGNATURES):
        raise Unreadable("holds binary data, not text")
    if looks_binary(text):
        raise Unreadable("holds binary data, or text in a mix of encodings; save it as UTF-8")
    if text.startswith("version https://git-lfs"):
        raise Unreadable("is only a Git LFS pointer; run git lfs pull")
    document = reader(text)
    doubt = mark("its encoding is uncertain, so letters may be wrong; save it as UTF-8")
    return (
        document if is_sure else replace(document, warning=joined("; ", [doubt, document.warning]))
    )


def from_text(text: str) -> Document:
    if len(text) > limits.DOCUMENT_TEXT_LENGTH:
        raise Unreadable.too_long()
    outline = Outline()
    underlines: list[str] = []
    for block in re.split(r"\n{2,}", "\n".join(line.rstrip() for line in text.splitlines())):
        block = block.strip("\n")
        if heading := _UNDERLINED.match(block):
            if heading[2] not in underlines:
                underlines.append(heading[2])
            outline.heading(underlines.index(heading[2]) + 1, heading[1])
            block = block[heading.end() :]
        outline.add(unwrapped(block.split("\n")))
    return outline.document()


def unwrapped(lines: list[str]) -> str:
    parts = lines[:1]
    for previous, line in pairwise(lines):
        parts.append(f" {line.lstrip()}" if _continues(previous, line) else f"\n{line}")
    return "".join(parts)


def _continues(previous: str, line: str) -> bool:
    if LIST_ITEM.match(line) or re.search(r"\S(?: {3,}|\t)\S|\|", f"{previous}\n{line}"):
        return False
    # Hangul takes two columns.
    width = len(previous) + len(re.findall("[가-힣]", previous))
    is_mid_sentence = line.lstrip()[:1].islower() and len(previous.split()) > 3
    return not re.match(r"\s*[\w ]{1,25}[:=] ", line) and (
        width >= _WRAPPED_WIDTH or is_mid_sentence
    )
