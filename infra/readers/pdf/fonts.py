"""Keeps the machine's fonts from PDFium, so that a file reads the same everywhere.

PDFium drops text for which it finds no glyph. So a font that the file does not embed is replaced by
box.ttf, which has one for every character. The file itself gives their widths.
"""

# ruff: noqa: N802

import re
from ctypes import memmove, string_at
from importlib.resources import files
from typing import Any

from pypdfium2 import PdfSysfontBase

_BOX = files(__package__).joinpath("box.ttf").read_bytes()
# A file may leave out the widths of these, and PDFium has them built in.
_STANDARD = re.compile(rb"(?:Helvetica|Times|Courier)(?:-\w+)?|Symbol|ZapfDingbats")


class OwnFonts(PdfSysfontBase):  # type: ignore[misc]
    def EnumFonts(self, *_: Any) -> None:
        pass

    def MapFont(self, *request: Any) -> int | None:
        _, _weight, _is_italic, _charset, _pitch, name, *_ = request
        return None if _STANDARD.fullmatch(string_at(name)) else 1

    def GetFont(self, *_: Any) -> None:
        return None

    def GetFontData(self, _: Any, font: int, table: int, buffer: Any, size: int) -> int:
        if table:
            return 0
        if size >= len(_BOX):
            memmove(buffer, _BOX, len(_BOX))
        return len(_BOX)

    def GetFaceName(self, *_: Any) -> int:
        return 0

    def GetFontCharset(self, *_: Any) -> int:
        return 0

    def DeleteFont(self, *_: Any) -> None:
        pass
