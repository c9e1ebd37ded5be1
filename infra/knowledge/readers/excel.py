"""Excel workbooks: each visible sheet, with its values as the cells show them."""

import re
from collections.abc import Iterator
from datetime import datetime, time, timedelta
from decimal import ROUND_HALF_UP, Decimal
from io import BytesIO
from typing import Any

from openpyxl import load_workbook
from openpyxl.utils.cell import column_index_from_string
from openpyxl.utils.escape import unescape

from infra.knowledge.readers.document import Document, Section
from infra.knowledge.readers.grid import grid_text
from infra.knowledge.readers.office import open_archive, stored_title

_MERGED = re.compile(rb'mergeCell ref="([A-Z]+)(\d+):[A-Z]+(\d+)"')
_CURRENCY = re.compile("[$€£¥₩]")


def read(data: bytes) -> Document:
    archive = open_archive(data)
    workbook: Any = load_workbook(BytesIO(data), read_only=True, data_only=True, keep_links=False)
    sections = []
    for sheet in workbook.worksheets:
        # The streaming mode, which bounds memory, does not report merged cells.
        if sheet.sheet_state == "visible" and (
            text := grid_text(_rows(sheet, archive.read(sheet._worksheet_path)))
        ):
            name = (
                sheet.title if sheet.title.lower().startswith("sheet") else f"Sheet {sheet.title}"
            )
            sections.append(Section((name,), text))
    return Document(stored_title(archive), sections)


def _rows(sheet: Any, xml: bytes) -> Iterator[list[str]]:
    """A merged cell is repeated in each row that it covers, so that a row stands alone."""
    merges: dict[int, list[tuple[int, int]]] = {}
    for letters, first, last in _MERGED.findall(xml):
        column = column_index_from_string(letters.decode()) - 1
        merges.setdefault(int(first), []).append((column, int(last)))
    from_above: dict[int, tuple[str, int]] = {}
    # Some programs record a wrong size, and rows outside it would be lost.
    sheet.reset_dimensions()
    for number, cells in enumerate(sheet.iter_rows(), start=1):
        row = [_shown(cell.value, cell.number_format or "") for cell in cells]
        from_above = {column: span for column, span in from_above.items() if span[1] >= number}
        if any(row):
            for column, (text, _) in from_above.items():
                row += [""] * (column + 1 - len(row))
                row[column] = text
        for column, last in merges.get(number, ()):
            if column < len(row):
                from_above[column] = (row[column], last)
        yield row


def _shown(value: object, number_format: str) -> str:
    match value:
        case None:
            return ""
        case bool():
            return str(value).upper()
        case int() | float():
            return _number(value, number_format)
        case datetime() if value.time() == time():
            return value.date().isoformat()
        case datetime() | time():
            return value.isoformat(timespec="seconds").replace("T", " ").removesuffix(":00")
        case timedelta():
            minutes, seconds = divmod(round(value.total_seconds()), 60)
            return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}".removesuffix(":00")
        case _:
            return unescape(str(value))


def _number(value: float, number_format: str) -> str:
    """Keep what changes the meaning: percent, currency, unit, rounding and leading zeros."""
    positive = re.sub(r"[_*].|\[(?!\$)[^]]*\]", "", number_format.partition(";")[0])
    positive = re.sub(r"\[\$([^]-]*)[^]]*\]", r'"\1"', positive)
    pattern = re.sub(r'"[^"]*"|\\.', "", positive)
    digits = re.fullmatch(r"[^#0]*([#0,]*[#0])(?:\.(0*)(#*))?[^#0,]*", pattern)
    # Excel keeps fifteen digits, which hides the noise of binary fractions.
    number = Decimal(value if isinstance(value, int) else f"{value:.15g}")
    if not digits:
        return f"{number:f}"
    unit = "".join(re.findall(r'"([^"]*)"', positive))
    if "%" in pattern:
        number, unit = number * 100, "%"
    decimals = len(digits[2] or "") + len(digits[3] or "")
    rounded = abs(number).scaleb(decimals).to_integral_value(ROUND_HALF_UP).scaleb(-decimals)
    text = f"{rounded:{',' * (',' in digits[1])}.{decimals}f}".zfill(digits[1].count("0"))
    sign = "-" if number < 0 else ""
    currency = _CURRENCY.search(positive)
    return f"{sign}{currency[0]}{text}" if currency else f"{sign}{text}{unit}"
