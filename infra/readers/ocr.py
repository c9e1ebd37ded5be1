"""Text in pictures and scans, through tesseract where it is installed."""

import os
import re
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from io import BytesIO
from itertools import groupby
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Self

from infra.readers.document import Document, ReaderKilled, Section, Unreadable
from infra.readers.layout import Block, blocks_of, ink, written
from infra.readers.layout.grids import Rules
from infra.readers.layout.words import Word
from infra.readers.outline import UNREADABLE, left_out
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
_SURE_CONFIDENCE = 94
# Of a page's mean. Upside down, clean print gets about 50.
_LEAST_PAGE_CONFIDENCE, _UPRIGHT_CONFIDENCE = 62, 75
_LEAST_LETTERS = 8
# Specks and the edges of letters stay below this share. Tesseract skips what it cannot segment.
_MOST_UNREAD_INK = 0.1
_HANGUL = re.compile("[가-힣]")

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
        on_white = Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright)
        [text] = written([recognise(on_white)])
        name = mark("Page {number}", number=number) if pages > 1 else "Picture"
        sections.append(Section((place(name),), text or left_out("picture")))
    if all(section.text == left_out("picture") for section in sections):
        sections = []
    return Document("", sections)


def place(name: str) -> str:
    """A section's name that tells whoever reads the citation where its text came from."""
    return f"{name} (OCR)"


def too_many_pages() -> Unreadable:
    return Unreadable(mark("has more than {count} scanned pages; split it", count=MAX_PAGES))


def recognise(page: "Image") -> list[Block]:
    """The page with its doubtful words marked, or nothing if it cannot be read any way up."""
    tries = []
    for way in (0, 180), (90, 270):
        for degrees in way:
            turned = page.convert("L").rotate(degrees, expand=True)
            cleared = ink.without_rules(turned)
            found = _found(turned := cleared or turned, languages(), is_ruled=bool(cleared))
            if _confidence(found) >= _UPRIGHT_CONFIDENCE:
                return _laid_out(turned, found)
            tries.append((_confidence(found), turned, found))
            # Lines that are upside down still give something.
            if not found:
                break
    confidence, turned, found = max(tries, key=lambda each: each[0])
    return _laid_out(turned, found) if confidence >= _LEAST_PAGE_CONFIDENCE else []


@dataclass
class _Found:
    text: str
    line: tuple[str, ...]
    left: int
    right: int
    top: int
    bottom: int
    height: int
    confidence: float

    def overlaps(self, other: Self) -> bool:
        middle = (other.left + other.right) / 2
        return self.left <= middle <= self.right and abs(self.bottom - other.bottom) < self.height


def _found(page: "Image", languages: str, *, is_ruled: bool = False) -> list[_Found]:
    with TemporaryDirectory() as folder:
        page.save(Path(folder, "page.pgm"))
        # The default segmentation drops whole lines of Korean, and takes tables apart.
        # This one drops a cell's lone digit, which the mode for one block of text keeps.
        mode = "6" if is_ruled else "4"
        options = ["-l", languages, "--psm", mode, "-c", "preserve_interword_spaces=1"]
        outputs = ["-c", "tessedit_create_txt=1", "-c", "tessedit_create_tsv=1"]
        finished = subprocess.run(
            ["tesseract", "page.pgm", "page", *options, *outputs],
            cwd=folder,
            env={**os.environ, "OMP_THREAD_LIMIT": "1"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
        if finished.returncode:
            raise ReaderKilled(mark("tesseract failed on it, or was killed"))
        text, table = (Path(folder, f"page.{kind}").read_text("utf-8") for kind in ("txt", "tsv"))
    after_page()
    found: list[_Found] = []
    end = -1
    for row in (row.split("\t") for row in table.splitlines()[1:]):
        left, top, width, height = map(int, row[6:10])
        if not (word := row[-1].strip()) or (start := text.find(word, max(end, 0))) < 0:
            continue
        # The table cuts Korean words into syllables, and only the text has their spaces.
        if start == end and left - found[-1].right < found[-1].height:
            last = found[-1]
            last.text, last.right = last.text + word, max(last.right, left + width)
            last.top = min(last.top, top)
            last.confidence = min(last.confidence, float(row[10]))
        else:
            line = tuple(row[2:5])
            found.append(
                _Found(word, line, left, left + width, top, top + height, height, float(row[10]))
            )
        end = start + len(word)
    # A table's rules are taken for these.
    return [each for each in found if each.text.strip("|_[]")]


def _confidence(found: list[_Found]) -> float:
    """The mean over letters. Words that stand on end count for nothing."""
    level = (each for each in found if len(each.text) < 3 or each.right - each.left > each.height)
    total = sum(each.confidence * len(each.text) for each in level)
    return total / max(_LEAST_LETTERS, sum(len(each.text) for each in found))


def _with_korean_restored(page: "Image", found: list[_Found]) -> list[_Found]:
    """With English on offer, tesseract takes some Korean words for Latin letters."""
    korean_lines = {each.line for each in found if _HANGUL.search(each.text)}
    is_korean = sum(bool(_HANGUL.search(each.text)) for each in found) * 5 > len(found)
    suspects = [
        each
        for each in found
        if is_korean and re.search("[A-Za-z]", each.text) and each.confidence < _SURE_CONFIDENCE
    ]
    korean = _found(page, "kor") if suspects else []
    for suspect in suspects:
        rivals = [each for each in korean if suspect.overlaps(each)]
        text = " ".join(each.text for each in rivals)
        confidence = min((each.confidence for each in rivals), default=0)
        if re.fullmatch(r"[가-힣\W]+", text) and confidence > suspect.confidence:
            suspect.text, suspect.confidence = text, confidence
        elif suspect.line in korean_lines and suspect.confidence < _UPRIGHT_CONFIDENCE:
            suspect.confidence = 0
    return found


def _laid_out(page: "Image", found: list[_Found]) -> list[Block]:
    # As if typed at ten points.
    scale = 8.5 / sorted(each.height for each in found)[len(found) * 3 // 4]
    words = _words(_with_korean_restored(page, found), scale)
    unread = ink.share_outside(page, [(e.left, e.top, e.right, e.bottom) for e in found])
    gap = [left_out("part of the picture")] * (unread > _MOST_UNREAD_INK)
    return [*blocks_of(words, Rules([], [])), *gap]


def _words(found: list[_Found], scale: float) -> list[Word]:
    """Each gets its line's height, since a scan is seldom straight."""
    words: list[Word] = []
    for _, members in groupby(found, lambda each: each.line):
        line = list(members)
        baseline = -median(each.bottom for each in line) * scale
        for each in line:
            text = each.text if each.confidence >= _LEAST_CONFIDENCE else UNREADABLE
            words.append(
                Word(f"{text} ", each.left * scale, each.right * scale, baseline, 10, len(words))
            )
    return words
