"""Which reader takes a file, and the checks that hold for all of them."""

from importlib import import_module
from pathlib import PurePosixPath

from infra import limits
from infra.knowledge.readers.document import Document, Section, Unreadable
from infra.text import clean, shorten

# Raise this when any reader's output changes, so that unchanged files are read again.
VERSION = 1

TOO_LARGE = f"larger than {limits.DOCUMENT_BYTES // limits.MEGABYTE} MB"
_HEADING_LENGTH = 200
# Modules are named, not imported, so that a parser is loaded only when its format turns up.
_READERS = {
    ".md": "markdown",
    ".markdown": "markdown",
    ".mdx": "markdown",
    ".txt": "plain",
    ".text": "plain",
    ".rst": "plain",
    ".html": "html",
    ".htm": "html",
    ".xhtml": "html",
    ".pdf": "pdf",
    ".docx": "word",
    ".xlsx": "excel",
    ".xlsm": "excel",
    ".pptx": "powerpoint",
    ".csv": "delimited",
    ".tsv": "delimited",
}
_SUCCESSORS = {".doc": ".docx", ".xls": ".xlsx", ".ppt": ".pptx", ".hwp": ".pdf", ".hwpx": ".pdf"}


def _suffix(name: str) -> str:
    return PurePosixPath(name).suffix.lower()


def is_supported(name: str) -> bool:
    return _suffix(name) in _READERS


def why_unsupported(name: str) -> str:
    suffix = _suffix(name)
    advice = f"; save it as {_SUCCESSORS[suffix]}" if suffix in _SUCCESSORS else ""
    return f"unsupported type ({suffix or 'no extension'}){advice}"


def read(name: str, data: bytes) -> Document:
    """Parse in this process, or raise Unreadable. For files from outside, use `Reader`."""
    if not is_supported(name):
        raise Unreadable(why_unsupported(name))
    if len(data) > limits.DOCUMENT_BYTES:
        raise Unreadable(TOO_LARGE)
    if not data:
        raise Unreadable("empty")
    reader = import_module(f"{__package__}.{_READERS[_suffix(name)]}")
    try:
        document: Document = reader.read(data)
    except (Unreadable, MemoryError):
        raise
    except Exception as error:
        # Parsers meet a damaged file with every kind of exception.
        raise Unreadable(f"damaged, or not really a {_suffix(name)} file") from error
    if not document.sections:
        raise Unreadable("holds no text")
    if sum(len(section.text) for section in document.sections) > limits.DOCUMENT_TEXT_LENGTH:
        raise Unreadable.too_long()
    return Document(
        _label(document.title) or _label(PurePosixPath(name).stem),
        [
            Section(
                tuple(map(_label, section.path)),
                clean(section.text),
                section.anchor and clean(section.anchor),
            )
            for section in document.sections
        ],
        document.warning,
    )


def _label(text: str) -> str:
    return shorten(" ".join(clean(text).split()), _HEADING_LENGTH)
