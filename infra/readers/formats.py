"""Which reader takes a file, and the checks that hold for all of them."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import PurePosixPath
from pkgutil import resolve_name

from infra import limits
from infra.readers.dates import date_in_text
from infra.readers.document import Document, Section, Unreadable
from infra.readers.outline import HIDDEN, LEFT_OUT, UNREADABLE
from infra.readers.text.plain import read_with
from infra.text import clean, shorten
from infra.text.catalogue import joined, mark

# Raise this when any reader's output changes, so that unchanged files are read again.
VERSION = 6

TOO_LARGE = mark("larger than {count} MB", count=limits.DOCUMENT_BYTES // limits.MEGABYTE)
_HEADING_LENGTH = 200
_HIDDEN_RUN = re.compile(rf"{re.escape(HIDDEN)}(?:[ .,:;'’()-]*+{re.escape(HIDDEN)})+")
# Readers are named, not imported, so that a parser is loaded only when its format turns up.
_SUFFIXES = {
    "text.markdown:from_text": ".md .markdown .mdx",
    "text.plain:from_text": ".txt .text .rst",
    "text.asciidoc:from_text": ".adoc .asciidoc",
    "text.html:from_text": ".html .htm .xhtml",
    "text.delimited:from_text": ".csv .tsv",
    "text.mail:read": ".eml .mht .mhtml",
    "text.epub:read": ".epub",
    "pdf:read": ".pdf",
    "office.word:read": ".docx .docm",
    "office.excel:read": ".xlsx .xlsm .xlsb",
    "office.powerpoint:read": ".pptx .pptm .ppsx",
    "office.opendocument:read": ".odt .ods .odp",
    "office.rtf:read": ".rtf",
    "office.legacy:read": ".doc .xls .ppt",
    "office.hangul:read": ".hwp .hwpx",
    "ocr:read_picture": ".png .jpg .jpeg .tif .tiff .webp .bmp",
}
_READERS = {suffix: name for name, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
# What to save a file as, if Vouch cannot read it as it is.
_SUCCESSORS = {
    ".doc": ".docx",
    ".xls": ".xlsx",
    ".ppt": ".pptx",
    ".hwp": ".hwpx",
    ".heic": ".jpg",
    ".pages": ".docx",
    ".numbers": ".xlsx",
    ".key": ".pptx",
    ".msg": ".eml",
}


def _suffix(name: str) -> str:
    return PurePosixPath(name).suffix.lower()


def is_supported(name: str) -> bool:
    return _suffix(name) in _READERS


def why_unsupported(name: str) -> str:
    what = _suffix(name) or mark("no extension")
    return joined("; ", [mark("unsupported type ({what})", what=what), _advice(name)])


def _advice(name: str) -> str:
    successor = _SUCCESSORS.get(_suffix(name))
    return mark("save it as {suffix}", suffix=successor) if successor else ""


def reader_of(suffix: str) -> Callable[[bytes], Document]:
    reader: Callable[..., Document] = resolve_name(f"{__package__}.{_READERS[suffix]}")
    return partial(read_with, reader) if _READERS[suffix].endswith("from_text") else reader


def read(name: str, data: bytes) -> Document:
    """Parse in this process, or raise Unreadable. For files from outside, use `Reader`."""
    if not is_supported(name):
        raise Unreadable(why_unsupported(name))
    if len(data) > limits.DOCUMENT_BYTES:
        raise Unreadable(TOO_LARGE)
    if not data:
        raise Unreadable("empty")
    reader = reader_of(_suffix(name))
    try:
        document = reader(data)
    except (Unreadable, MemoryError):
        raise
    except Exception as error:
        # Parsers meet a damaged file with every kind of exception.
        damaged = mark("damaged, or not really a {suffix} file", suffix=_suffix(name))
        raise Unreadable(joined("; ", [damaged, _advice(name)])) from error
    if not document.sections:
        raise Unreadable("holds no text")
    if sum(len(section.text) for section in document.sections) > limits.DOCUMENT_TEXT_LENGTH:
        raise Unreadable.too_long()
    sections = _cleaned(document)
    return Document(
        _label(document.title) or _label(PurePosixPath(name).stem),
        sections,
        joined("; ", [document.warning, _gaps(sections), _unreadable_places(sections)]) or None,
        document.date or date_in_text(sections),
        _label(document.author or "") or None,
        _label(document.owner or "") or None,
    )


def _cleaned(document: Document) -> list[Section]:
    """A heading that is too long for a citation is cut there, and kept whole in the text."""
    sections = []
    seen: set[str] = set()
    for section in document.sections:
        kept = ""
        for heading in (*section.path, document.title):
            if len(heading) > _HEADING_LENGTH and heading not in seen:
                seen.add(heading)
                kept += "" if heading in kept + section.text else f"{heading}\n\n"
        path = tuple(map(_label, section.path))
        text = _HIDDEN_RUN.sub(HIDDEN, clean(kept + section.text))
        sections.append(Section(path, text, section.anchor and clean(section.anchor)))
    return sections


def _label(text: str) -> str:
    return shorten(" ".join(clean(text[: 10 * _HEADING_LENGTH]).split()), _HEADING_LENGTH)


def _gaps(sections: list[Section]) -> str | None:
    gaps = dict.fromkeys(gap for section in sections for gap in LEFT_OUT.findall(section.text))
    names = shorten(", ".join(gaps), _HEADING_LENGTH)
    return (
        mark("has parts that are not read, marked in its text: {names}", names=names)
        if gaps
        else None
    )


def _unreadable_places(sections: list[Section]) -> str | None:
    marked = [section for section in sections if UNREADABLE in section.text]
    if not marked:
        return None
    if path := marked[0].path:
        return mark(
            "has characters that cannot be read, marked {sign}, first in “{place}”",
            sign=UNREADABLE,
            place=path[-1],
        )
    return mark("has characters that cannot be read, marked {sign}", sign=UNREADABLE)
