"""Collects headings and blocks, in reading order, into sections."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from infra.knowledge.readers.document import Document, Section

_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1b\xad\u200b\ufeff]")


def one_line(text: str) -> str:
    return " ".join(_INVISIBLE.sub("", text).split())


def fenced(code: str, language: str = "") -> str:
    longest = max(map(len, re.findall("`+", code)), default=0)
    fence = "`" * max(3, longest + 1)
    return f"{fence}{language}\n{code}\n{fence}"


def pipe_table(rows: Iterable[Sequence[str]]) -> str:
    """The first row is the header. Empty rows and columns are left out."""
    cells = [[one_line(cell).replace("|", "\\|") for cell in row] for row in rows]
    cells = [row for row in cells if any(row)]
    columns = sorted({column for row in cells for column, cell in enumerate(row) if cell})
    lines = [[row[column] if column < len(row) else "" for column in columns] for row in cells]
    if len(lines) > 1:
        lines.insert(1, ["---"] * len(columns))
        return "\n".join(f"| {' | '.join(line)} |" for line in lines)
    return " · ".join(lines[0]).replace("\\|", "|") if lines else ""


@dataclass
class _Part:
    level: int
    heading: str
    anchor: str | None
    blocks: list[str] = field(default_factory=list)


class Outline:
    def __init__(self) -> None:
        self._parts = [_Part(0, "", None)]

    def heading(self, level: int, text: str, anchor: str | None = None) -> None:
        if text:
            self._parts.append(_Part(level, text, anchor))

    def add(self, block: str) -> None:
        if block.strip():
            self._parts[-1].blocks.append(block)

    def document(self, title: str = "", fallback_title: str = "") -> Document:
        """A lone top heading that opens the document is its title, and no part of any path."""
        headed = self._parts[1:]
        tops = [part for part in headed if part.level == 1]
        lone = tops[0] if len(tops) == 1 and tops[0] is headed[0] else None
        title = title or (lone.heading if lone else fallback_title)
        sections = []
        open_parts: list[_Part] = []
        for part, following in zip(self._parts, [*headed, None], strict=True):
            open_parts = [outer for outer in open_parts if outer.level < part.level]
            if part.heading and not (part is lone and part.heading == title):
                open_parts.append(part)
            path = tuple(outer.heading for outer in open_parts)
            if part.blocks:
                sections.append(Section(path, "\n\n".join(part.blocks), part.anchor))
            elif part.heading and (following is None or following.level <= part.level):
                # People style whole statements as headings; with nothing below, it is the text.
                sections.append(Section(path[:-1], part.heading, part.anchor))
        return Document(title, sections)
