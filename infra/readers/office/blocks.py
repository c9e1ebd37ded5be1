"""The blocks that anydoc reads from an Office file, as Markdown.

anydoc tells bold and italic text, which mean nothing here, but not raised and hidden text, which
do. So each reader first edits its file: raised text becomes the only bold text, and hidden text
the only italic. anydoc then works out for us which runs inherit those from a style.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

import anydoc
from anydoc import Block, Inline

from infra.readers.document import Unreadable
from infra.readers.outline import (
    Outline,
    fenced,
    from_symbol_font,
    linked,
    list_item,
    numeral,
    one_line,
    raised,
    struck,
    tick_box,
)
from infra.readers.tables import Cell, table_text

_NUMERAL = re.compile(r"⟦(\w+):(\d+)⟧")


def numeral_mark(style: str, placeholder: str) -> str:
    """Stands in a list's label for a number whose style anydoc lacks, such as 가, 나, 다."""
    return f"⟦{style}:{placeholder}⟧"


class Converted:
    def __init__(self, data: bytes, format: anydoc.Format) -> None:
        try:
            document = anydoc.to_document(data, format)
        except anydoc.EncryptedError as error:
            raise Unreadable.encrypted() from error
        except anydoc.ResourceLimitError as error:
            raise Unreadable.too_heavy() from error
        self.blocks = document.blocks
        self._notes = {note.id: note.blocks for note in document.notes}
        self._note_numbers: dict[str | None, int] = {}
        self._notes_due: list[str] = []

    def outline(self) -> Outline:
        """Each footnote follows the block that refers to it, so that they share a passage."""
        outline = Outline()
        for block in _unboxed(self.blocks):
            if block.kind == "heading":
                outline.heading(block.level or 1, self._block(block))
            else:
                outline.add(self._block(block))
            while self._notes_due:
                note = self._notes_due.pop(0)
                outline.add(f"[^{self._note_numbers[note]}]: {self.text(self._notes[note])}")
        return outline

    def text(self, blocks: Sequence[Block], separator: str = "\n") -> str:
        return separator.join(filter(None, map(self._block, _unboxed(blocks))))

    def cells(self, table: anydoc.Table) -> Iterator[Cell]:
        for top, row in enumerate(table.grid):
            for left, slot in enumerate(row):
                if cell := slot.cell:
                    yield Cell(self.text(cell.blocks), top, left, cell.row_span, cell.col_span)

    def _block(self, block: Block) -> str:
        if content := block.content:
            lines = from_symbol_font(_with_numerals(self._inlines(content))).split("\n")
            return "\n".join(filter(None, map(one_line, lines)))
        if block.table:
            return table_text(self.cells(block.table))
        if block.list:
            return "\n".join(self._items(block.list))
        if block.kind == "code_block":
            return fenced(block.text or "", block.lang or "")
        return f"${block.text}$" if block.kind == "math" else ""

    def _items(self, items: anydoc.List) -> Iterator[str]:
        for number, item in enumerate(items.items, start=items.start):
            if text := self.text(item.blocks):
                yield list_item(f"{marker_of(items, item, number)} ", text)

    def _inlines(self, inlines: Sequence[Inline]) -> str:
        written = ""
        for (is_hidden, is_raised, is_struck), group in groupby(inlines, _style_of):
            if not is_hidden:
                text = "".join(map(self._inline, group))
                text = raised(text) if is_raised and written else text
                written += struck(text) if is_struck else text
        return written

    def _inline(self, inline: Inline) -> str:
        match inline.kind:
            case "text":
                return inline.text or ""
            case "link" if inline.target:
                label = self._inlines(inline.content or ())
                is_inner = inline.target.kind == "anchor"
                return label if is_inner else linked(label, inline.target.value)
            case "note_ref" if inline.note_id in self._notes:
                if inline.note_id not in self._note_numbers:
                    self._note_numbers[inline.note_id] = len(self._note_numbers) + 1
                    self._notes_due.append(inline.note_id)
                return f"[^{self._note_numbers[inline.note_id]}]"
            case "line_break":
                return "\n"
            case "math":
                return f"${inline.text}$"
            case "checkbox":
                return tick_box(bool(inline.checked))
        return ""


def marker_of(items: anydoc.List, item: anydoc.ListItem, number: int) -> str:
    if item.marker_label:
        return _with_numerals(item.marker_label)
    return "-" if items.marker == "bullet" else f"{numeral(number, items.marker)}."


def _style_of(inline: Inline) -> tuple[bool, bool, bool]:
    style = inline.style
    return (style.italic, style.bold, style.strike) if style else (False, False, False)


def _with_numerals(text: str) -> str:
    return _NUMERAL.sub(lambda mark: numeral(int(mark[2]), mark[1]), text)


def _unboxed(blocks: Sequence[Block]) -> Iterator[Block]:
    """The blocks, with those inside quotations and inside tables that only frame them."""
    for block in blocks:
        table = block.table
        if block.kind == "block_quote":
            yield from _unboxed(block.blocks or ())
        elif table and (table.kind == "layout" or all(len(row) < 2 for row in table.grid)):
            for cell in (slot.cell for row in table.grid for slot in row):
                yield from _unboxed(cell.blocks if cell else ())
        else:
            yield block
