"""Text in pictures and scans, through tesseract where it is installed."""

import os
import subprocess
from collections.abc import Callable
from functools import cache
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from infra.readers.document import Document, ReaderKilled, Section, Unreadable
from infra.readers.outline import UNREADABLE, one_line
from infra.text.catalogue import mark

if TYPE_CHECKING:
    from PIL.Image import Image

LANGUAGES = ("eng", "kor")
INSTALL = mark(
    "install tesseract (apt install tesseract-ocr tesseract-ocr-kor, "
    "or brew install tesseract tesseract-lang)"
)
MAX_PAGES = 500
# An A3 sheet at 300 dots an inch.
LONGEST_SIDE = 5_000
# Out of 100. A word below this is more often wrong than right.
_LEAST_CONFIDENCE = 30
_LEAST_LETTERS = 8

after_page: Callable[[], None] = lambda: None  # noqa: E731
"""Set by the reader's process, whose time limit starts again with each page."""


@cache
def languages() -> str:
    """Those of ours that tesseract has, as in eng+kor. Empty if it is not installed."""
    try:
        listed = subprocess.run(["tesseract", "--list-langs"], capture_output=True, timeout=30)
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return "+".join(name for name in LANGUAGES if name.encode() in listed.stdout.split())


def read_picture(data: bytes) -> Document:
    from PIL import Image, ImageOps

    if not languages():
        raise Unreadable(mark("a picture; to read it, {what}", what=INSTALL))
    picture = Image.open(BytesIO(data), formats=["PNG", "JPEG", "TIFF", "WEBP", "BMP"])
    # A scanner saves its pages in one TIFF. In other formats, frames are animation.
    pages = getattr(picture, "n_frames", 1) if picture.format == "TIFF" else 1
    if pages > MAX_PAGES:
        raise too_many_pages()
    sections = []
    for number in range(1, pages + 1):
        picture.seek(number - 1)
        upright = ImageOps.exif_transpose(picture).convert("RGBA")
        upright.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
        if text := recognise(
            Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright)
        ):
            sections.append(
                Section(
                    (place(mark("Page {number}", number=number) if pages > 1 else "Picture"),), text
                )
            )
    return Document("", sections)


def place(name: str) -> str:
    """A section's name that tells whoever reads the citation where its text came from."""
    return f"{name} (OCR)"


def too_many_pages() -> Unreadable:
    return Unreadable(mark("has more than {count} scanned pages; split it", count=MAX_PAGES))


def recognise(page: "Image") -> str:
    """The page's text with doubtful words marked, or nothing if most of it is doubtful."""
    with TemporaryDirectory() as folder:
        page.convert("L").save(Path(folder, "page.pgm"))
        # The default segmentation drops whole lines of Korean, and takes tables apart.
        options = ["-l", languages(), "--psm", "4", "-c", "preserve_interword_spaces=1"]
        outputs = ["-c", "tessedit_create_txt=1", "-c", "tessedit_create_tsv=1"]
        finished = subprocess.run(
            ["tesseract", "page.pgm", "page", *options, *outputs],
            cwd=folder,
            env={**os.environ, "OMP_THREAD_LIMIT": "1"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
        if finished.returncode:
            raise ReaderKilled("tesseract failed on it, or was killed")
        text, table = (Path(folder, f"page.{kind}").read_text("utf-8") for kind in ("txt", "tsv"))
    after_page()
    rows = [row.split("\t") for row in table.splitlines()[1:]]
    words = [(row[-1], float(row[-2]) >= _LEAST_CONFIDENCE) for row in rows if row[-1].strip()]
    sure = sum(character.isalnum() for word, is_sure in words if is_sure for character in word)
    if sure < max(_LEAST_LETTERS, sum(len(word) for word, _ in words) / 2):
        return ""
    paragraphs = _without_doubtful(text, words).split("\n\n")
    kept = ("\n".join(filter(None, map(one_line, lines.split("\n")))) for lines in paragraphs)
    return "\n\n".join(filter(None, kept))


def _without_doubtful(text: str, words: list[tuple[str, bool]]) -> str:
    """The table has each word's confidence, but only the text has the spaces of Korean."""
    parts, position = [], 0
    for word, is_sure in words:
        if (start := text.find(word, position)) >= 0:
            parts += [text[position:start], word if is_sure else UNREADABLE]
            position = start + len(word)
    return "".join(parts)
