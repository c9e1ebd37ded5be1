"""Mends pdf-inspector's Markdown for a page where it would change a meaning.

A repair replaces lines only with text of the very same letters, so a wrong guess loses nothing.
"""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import groupby, pairwise, takewhile

from infra.readers.outline import UNREADABLE, linked, one_line, raised, struck
from infra.readers.pdf.letters import Line, Run, letters, same_letters, text_of
from infra.readers.tables import Cell, Row, pipe_table, rows_of

_TABLE = re.compile(r"(?m)^\|.*\|\n\|(?:---\|)+(?:\n\|.*\|$)*")
_ROW = re.compile(r"(?m)^\| (.*) \|$(\n\|(?: --- \|)+$)?")
_FIGURES = re.compile(r" [$€£₩]?\d[\d.,]*%? [$€£₩]?\d[\d.,]*%? \|")
_PROSE_WORDS = 5
_COLUMN_LINES = 3
_CONTEXT = 8


def plain(markdown: str) -> str:
    """Without headings and emphasis, which are guessed from type sizes, and with our own marks."""
    text = re.sub(r"(?m)^#{1,6} ", "", markdown)
    text = re.sub(r"(?<![\w*])(\*{1,3})(?=\S)([^*\n]+)\1(?!\*)", r"\2", text)
    text = re.sub(r"\*\*|</?(?:u|sub)>", "", text)
    text = re.sub(r"<sup>([^<]*)</sup>", lambda match: raised(match[1]), text)
    text = re.sub(r"<s>([^<]*)</s>", lambda match: struck(match[1]), text)
    return re.sub(r"\[(https?://[^\]\s]+)\]\(\1\)", r"\1", text).strip()


def with_tables_restyled(text: str) -> str:
    def restyled(table: re.Match[str]) -> str:
        header, _, *rows = table[0].split("\n")
        return pipe_table(re.split(r"(?<!\\)\|", row[1:-1]) for row in [header, *rows])

    return _TABLE.sub(restyled, text)


def with_ruled_table(text: str, cells: list[Cell]) -> str:
    rows = rows_of(cells)
    # The library may have made a table of it, or run it into a paragraph.
    parts = re.findall(r"(?m)^\|.*\n?|\S+[ \t]*|\s", text)
    place = same_letters(parts, "".join(cell.text for cell in cells))
    # A frame around a note is no table.
    if not place or sum(len(set(filter(None, row))) > 1 for row in rows) < 2:
        return text
    # Rules around groups of rows say less than the library found without them.
    if sum(part.startswith("|") for part in parts[place]) > 2 * len(rows):
        return text
    table = pipe_table([unwrapped(cell) for cell in row] for row in rows)
    before, after = "".join(parts[: place.start]), "".join(parts[place.stop :])
    return "\n\n".join(filter(None, [before.strip(), table, after.strip()]))


def with_rows_parted(text: str, lines: list[Line]) -> str:
    """Rows without rules are taken for one row of wrapped cells, whose figures run together."""
    texts = list(map(text_of, lines))

    def parted(row: re.Match[str]) -> str:
        place = _FIGURES.search(row[0]) and same_letters(texts, row[0])
        rows = _by_line(row[1].split(" | "), lines[place]) if place else []
        if len(rows) < 2:
            return row[0]
        first, *others = (f"| {' | '.join(cells)} |" for cells in rows)
        return "\n".join([first + (row[2] or ""), *others])

    return _ROW.sub(parted, text)


def _by_line(cells: Row, lines: list[Line]) -> list[Row]:
    """The cells' text dealt out to the lines that it stands on, or nothing if it does not fit."""
    rows = []
    for line in lines:
        row, column = [""] * len(cells), 0
        for words in (one_line(run.text) for run in line):
            fits = (n for n in range(column, len(cells)) if f"{cells[n]} ".startswith(f"{words} "))
            if (column := next(fits, -1)) < 0:
                return []
            row[column] = f"{row[column]} {words}".strip()
            cells[column] = cells[column].removeprefix(words).lstrip()
        rows.append(row)
    return rows


def with_columns_parted(text: str, lines: list[Line]) -> str:
    """Short columns of prose come out interleaved, a line of one and then a line of the other."""
    for edge, group in groupby(lines, lambda line: len(line) == 2 and round(line[1].left)):
        pairs = list(group)
        words = sum(len(run.text.split()) for pair in pairs for run in pair[:1])
        if edge and len(pairs) >= _COLUMN_LINES and words >= _PROSE_WORDS * len(pairs):
            interleaved = one_line(" ".join(run.text for pair in pairs for run in pair))
            left, right = (" ".join(run.text for run in side) for side in zip(*pairs, strict=True))
            text = text.replace(interleaved, f"{one_line(left)}\n\n{one_line(right)}")
    return text


def last_header(text: str, lines: list[Line]) -> Line:
    """Where the headings stand of the table that ends the page, if one does."""
    last = text.rpartition("\n\n")[2]
    header = letters(last.partition("\n")[0]) if last.startswith("| ") else None
    return next((line for line in lines if header and letters(text_of(line)) == header), [])


def with_header(text: str, lines: list[Line], header: Line) -> str:
    """Rows that run over from the page before get its header, if they stand under its columns."""
    fitting = list(takewhile(bool, (_under(header, line) for line in lines)))
    headings = [run.text for run in header]
    if not fitting or len(header) < 2 or letters("".join(fitting[0])) == letters("".join(headings)):
        return text
    written = text.split("\n")
    if first := same_letters(written, "".join(fitting[0])):
        is_table = written[first.start].startswith("| ")
        if is_table and written[first.start].count(" | ") == len(header) - 1:
            row, rule = written[first.start : first.start + 2]
            written[first.start : first.start + 2] = [f"| {' | '.join(headings)} |", rule, row]
            return "\n".join(written)
    place = same_letters(written, "".join(map("".join, fitting)))
    if place and not written[place.start].startswith("|"):
        written[place] = [pipe_table([headings, *fitting])]
    return "\n".join(written)


def _under(header: Line, line: Line) -> Row:
    """The line as a row, or nothing unless each of its runs stands under one heading."""
    row = [""] * len(header)
    for run in line:
        above = [
            n for n, top in enumerate(header) if top.left <= run.right and run.left <= top.right
        ]
        if len(above) != 1:
            return []
        row[above[0]] += f" {run.text}"
    return row if sum(map(bool, row)) > 1 else []


def with_lone_numbers(text: str, lines: list[Line]) -> str:
    """A number on a line of its own is taken for the page's number, wherever it stands."""
    missing = Counter(re.findall(r"\d+", " ".join(map(text_of, lines))))
    missing.subtract(re.findall(r"\d+", text))
    for above, line in pairwise([[], *lines]):
        if (number := text_of(line)).isdecimal() and missing[number] > 0:
            missing[number] -= 1
            tail = text_of(above)[-3 * _CONTEXT :]
            end = text.find("\n\n", text.index(tail)) if tail and tail in text else -1
            text = f"{text}\n\n{number}" if end < 0 else f"{text[:end]}\n\n{number}{text[end:]}"
    return text


def without_overprint(text: str, lines: list[Line]) -> str:
    """Some programs fake bold type by printing each run twice."""
    for line in lines:
        for first, second in pairwise(line):
            if first.text == second.text and second.left - first.left < first.size / 8:
                text = text.replace(f"{first.text} {first.text}", first.text, 1)
    return text


def with_unreadable_marked(text: str, stored: str) -> str:
    """A glyph with no known meaning, which may be a minus sign, is dropped without a trace."""
    for gap in re.finditer(UNREADABLE, stored):
        before = stored[max(0, gap.start() - _CONTEXT) : gap.start()].rpartition("\n")[2]
        after = stored[gap.end() : gap.end() + _CONTEXT].partition("\n")[0]
        if letters(before + after):
            around = rf"(?<={re.escape(before.rstrip())})[ |]*(?={re.escape(after.lstrip())})"
            text = re.sub(around, rf"\g<0>{UNREADABLE}", text, count=1)
    return text


def with_links(text: str, links: Iterable[tuple[str, str]]) -> str:
    """Each address goes with its label, or at the end of the page if that cannot be told."""
    for label, address in dict.fromkeys(links):
        if address.removeprefix("mailto:").rstrip("/") in text:
            continue
        if label and text.count(label) == 1 and not re.search(rf"\]\(\S*{re.escape(label)}", text):
            text = text.replace(label, linked(label, address))
        else:
            text += f"\n\n{linked(label, address) if label else address}"
    return text


def unwrapped(text: str) -> str:
    return one_line(re.sub(r"(?<=\w-)\n(?=\w)", "", text))


def without_hyphenation(text: str, runs: list[Run], words: Counter[str]) -> str:
    """Join the words that a line's end cut. The document tells con-firming from full-time."""
    cut = {run.text.split()[-1] for run in runs if run.text.rstrip().endswith("-")}

    def join(match: re.Match[str]) -> str:
        head, tail = match[1].lower(), match[2].lower()
        if not any(word.endswith(f"{match[1]}-") for word in cut):
            return match[0]
        is_compound = words[f"{head}-{tail}"] or (len(head) > 2 and words[head])
        is_broken = (
            match[2].islower() and head.isalpha() and (words[head + tail] or not is_compound)
        )
        return f"{match[1]}{'' if is_broken else '-'}{match[2]}"

    return re.sub(r"\b(\w++)- (\w+)", join, text) if cut else text
