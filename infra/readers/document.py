"""What every reader returns, whatever the format."""

import datetime
from dataclasses import dataclass
from typing import Self

from infra import limits
from infra.text.catalogue import mark


@dataclass(frozen=True)
class Section:
    path: tuple[str, ...]
    """Headings from the outermost in, or ("Page 3",), ("Slide 2: Plan",), ("Sheet Q1",).

    Text that was recognised in a picture says so here, as in ("Page 3 (OCR)",).
    """
    text: str
    """Markdown without the heading: paragraphs, lists, fenced code, pipe tables with a header."""
    anchor: str | None = None
    """The URL fragment that leads here: "s4.4-column-limit", "page=3"."""


@dataclass(frozen=True)
class Document:
    title: str
    sections: list[Section]
    warning: str | None = None
    """What could not be read of a file that is indexed all the same, for the report."""
    date: datetime.date | None = None
    """The date that the document gives itself, as in front matter or a "Last updated" line."""
    author: str | None = None
    """Who wrote it, if the file says."""
    owner: str | None = None
    """The email address of whoever looks after it, if its front matter says."""


class Unreadable(Exception):
    """A file that cannot be indexed. The message is the reason, as the report gives it."""

    @classmethod
    def too_long(cls) -> Self:
        return cls(
            mark(
                "holds more than {count:,} characters; split it", count=limits.DOCUMENT_TEXT_LENGTH
            )
        )

    @classmethod
    def too_heavy(cls) -> Self:
        return cls(mark("needs too much memory to read; split it"))

    @classmethod
    def encrypted(cls) -> Self:
        return cls(mark("encrypted; save a copy without a password"))


class ReaderKilled(Unreadable):
    """The reader's process was killed or ran out of time. The file may be sound: try it again."""
