"""AsciiDoc, by way of Markdown. Rarer markup stays as it was typed."""

import re
from dataclasses import replace
from html import escape
from itertools import count

from infra.readers.dates import date_in_fields
from infra.readers.document import Document
from infra.readers.outline import fenced, left_out
from infra.readers.text import markdown

_ATTRIBUTE = re.compile(r"^:([\w-]+): *(.*)\n", re.MULTILINE)
_BLOCK = re.compile(
    r"^(?:\[(?P<options>.*)\]\n(?P<title>\.\S.*\n)?)?(?P<fence>-{4,}|\.{4,}|/{4,}|\|={3,})\n"
    r"(?P<body>(?s:.*?))(?:^(?P=fence)$|\Z)",
    re.MULTILINE,
)
_CELL = re.compile(r"(?:(?<!\S)(?:(\d*)(?:\.(\d+))?\+)?[<^>]?(?:\.[<^>])?[adehlms]?)?(?<!\\)\|")
_RULES = [
    (re.compile(pattern, re.MULTILINE), replacement)
    for pattern, replacement in (
        (r"^(?://.*|\[\[.*\]\]|\+|toc::.*)\n", ""),
        (r"^(?:={4,}|\*{4,}|_{4,}|--|<<<)$", ""),
        (r"^\[([A-Z]+)\]$", r"\1:"),
        (r"^\[[^\[\]\n]*\]$", ""),
        (r"^(?:include|image)::([^\[\n]+)\[.*\]$", lambda m: f"\n{left_out(m[1])}\n"),
        (r"^(={1,6}) ", lambda m: f"{'#' * len(m[1])} "),
        (r"^(\*{1,5}) ", lambda m: f"{'    ' * (len(m[1]) - 1)}- "),
        (r"^(\.{1,5}) ", lambda m: f"{'    ' * (len(m[1]) - 1)}1. "),
        (r"^\.(?=[^\s.\d])(.*)", r"\1\n"),
        (r"^(\S.*?):{2,4}(?= |$)", r"\n\1:"),
        (r"(?:link:|xref:|\b(?=https?://|mailto:))([^\s\[]++)\[([^\[\]\n]+)\]", r"[\2](\1)"),
        (r"<<(?:[^<>,\n]+, *)?([^<>\n]+)>>", r"\1"),
        (r"\[\.?line-through\]#+([^#\n]+)#+", r"~~\1~~"),
        (r"\^([^\s^]+)\^", r"<sup>\1</sup>"),
        (r"footnote:[\w-]*\[([^\[\]]*)\]", r" (\1)"),
        (r" \+$", "<br>"),
    )
]


def from_text(text: str) -> Document:
    fields = dict(_ATTRIBUTE.findall(text))
    text = re.sub(r"\{([\w-]+)\}", lambda m: fields.get(m[1], m[0]), _ATTRIBUTE.sub("", text))
    parts, end = [], 0
    for block in _BLOCK.finditer(text):
        parts += [_prose(text[end : block.start()] + (block["title"] or "")), _block(block)]
        end = block.end()
    document = markdown.from_text("\n\n".join([*parts, _prose(text[end:])]))
    stated = date_in_fields({"date": fields.get("revdate", "")})
    return replace(document, date=stated, author=fields.get("author"))


def _prose(text: str) -> str:
    for pattern, replacement in _RULES:
        text = pattern.sub(replacement, text)
    return text


def _block(block: re.Match[str]) -> str:
    if block["fence"].startswith("|"):
        return _table(block["body"].strip(), block["options"] or "")
    return "" if block["fence"].startswith("/") else fenced(block["body"].strip("\n"))


def _table(body: str, options: str) -> str:
    """Cells follow one another, whatever the lines. Its options or first line give the width."""
    width = sum(int(span or 1) for span, _ in _CELL.findall(body.partition("\n")[0]))
    if columns := re.search(r'cols=(?:"?(\d+)(?:\*[^,"]*)?(?:"|$|,\s*[a-z])|"([^"]*)")', options):
        counts = (re.match(r"\s*(\d+)\*", each) for each in (columns[2] or "").split(","))
        width = int(columns[1] or 0) or sum(int(each[1]) if each else 1 for each in counts)
    if not width:
        return fenced(body)
    parts, html, places = _CELL.split(body)[1:], "<table>", count()
    taken: set[int] = set()
    row = -1
    for across, down, text in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        place = next(each for each in places if each not in taken)
        across, down = min(int(across or 1), width), min(int(down or 1), 100)
        taken |= {place + x + y * width for x in range(across) for y in range(down)}
        html += "<tr>" * (row < (row := place // width))
        text = escape(" ".join(_prose(text.strip()).split()).replace("\\|", "|"))
        html += f"<td colspan={across} rowspan={down}>{text}"
    return f"{html}</table>"
