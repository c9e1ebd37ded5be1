"""Rich Text Format."""

import re
from dataclasses import replace

from infra.readers.document import Document
from infra.readers.office import chosen_author
from infra.readers.office.blocks import Converted

_CONTROL = re.compile(rb"\\(?:\\|(b|i|v|super|sub|nosupersub)(\d*)(?![A-Za-z]))")
# Raised text becomes the bold and hidden text the italic: see `blocks`. Underlines are ignored.
_SWAPS = {b"b": b"ul", b"i": b"ul", b"v": b"i", b"super": b"b", b"sub": b"b0", b"nosupersub": b"b0"}
# anydoc skips these groups: a page's header, and an item's bullet that says yes or no.
_SKIPPED = re.compile(
    rb"\\header[rf]?(?![a-z])|\\listtext(?=[^{}]{0,200}\\u(?:974[456]|-384[2-5])\b)"
)


def read(data: bytes) -> Document:
    swapped = _CONTROL.sub(lambda m: b"\\" + _SWAPS[m[1]] + m[2] if m[1] else m[0], data)
    document = Converted(_SKIPPED.sub(rb"\\ul", swapped), "rtf").outline().document()
    # The name may be spelt in escapes, so it is read as a document in the same code page.
    names = re.findall(rb"\{\\author ([^{}]+)\}", data)[:1]
    start = b"".join([rb"{\rtf1", *re.findall(rb"\\ansicpg\d+", data)[:1], b" "])
    stated = Converted(b"".join([start, *names, b"}"]), "rtf")
    return replace(document, author=chosen_author(stated.text(stated.blocks)))
