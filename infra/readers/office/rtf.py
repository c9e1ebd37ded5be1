"""Rich Text Format."""

import re

from infra.readers.document import Document
from infra.readers.office.blocks import Converted

_CONTROL = re.compile(rb"\\(?:\\|(b|i|v|super|sub|nosupersub)(\d*)(?![A-Za-z]))")
# Raised text becomes the bold and hidden text the italic: see `blocks`. Underlines are ignored.
_SWAPS = {b"b": b"ul", b"i": b"ul", b"v": b"i", b"super": b"b", b"sub": b"b0", b"nosupersub": b"b0"}


def read(data: bytes) -> Document:
    swapped = _CONTROL.sub(lambda m: b"\\" + _SWAPS[m[1]] + m[2] if m[1] else m[0], data)
    return Converted(swapped, "rtf").outline().document()
