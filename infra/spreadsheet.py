"""Cells for files that people open in a spreadsheet, where text must stay text."""

import re

# What a spreadsheet would run as a formula, and text that already opens with our own mark.
_FORMULA = r"\s*[=+\-@＝＋－＠]|[\t\r\n']"
# What it would silently rewrite: 007, 1E5, 3/4, a long id, TRUE, MARCH1.
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_VALUE = rf"(?:[$(.]?\d[\d.,/:%) -]*(?:e[+-]?\d+)?|true|false|{_MONTH}[ -]?\d+)\Z"
_NEEDS_MARK = re.compile(f"{_FORMULA}|{_VALUE}", re.IGNORECASE)


def safe_cell(text: str) -> str:
    """Put an apostrophe before text that would be taken for a formula, a number or a date."""
    return f"'{text}" if _NEEDS_MARK.match(text) else text


def original_cell(cell: str) -> str:
    """Undo `safe_cell`."""
    return cell[1:] if cell.startswith("'") and _NEEDS_MARK.match(cell[1:]) else cell
