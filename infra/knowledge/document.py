"""What every reader returns, whatever the format."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Section:
    path: tuple[str, ...]
    """Headings from the outermost in, or ("Page 3",), ("Slide 2: Plan",), ("Sheet Q1",)."""
    text: str
    """Markdown without the heading: paragraphs, lists, fenced code, pipe tables with a header."""
    anchor: str | None = None
    """The URL fragment that leads here: "s4.4-column-limit", "page=3"."""


@dataclass(frozen=True)
class Document:
    title: str
    sections: list[Section]


class Unreadable(Exception):
    """A file that cannot be indexed. The message is the reason, as the report gives it."""
