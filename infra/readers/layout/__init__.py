"""From words at their places on a page, typed or recognised, to paragraphs and tables."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise

from infra.readers.layout.aligned import with_tables
from infra.readers.layout.columns import regions_of
from infra.readers.layout.grids import Rules, ruled_tables
from infra.readers.layout.words import Line, Table, Word, phrases_of, text_of
from infra.readers.tables import (
    headless_table,
    holds_figures,
    holds_values,
    opens_with_data,
    pipe_table,
)
from infra.readers.text.plain import unwrapped

Block = Table | str
"""A table or a paragraph."""

_TYPEWRITER_PITCH = 0.6
_CAPTION_LENGTH = 100


def blocks_of(words: list[Word], rules: Rules) -> Iterator[Block]:
    tables, others = ruled_tables(words, rules)
    for region in regions_of([*tables, *phrases_of(others)]):
        for has_table, lines in groupby(
            region, lambda line: any(isinstance(e, Table) for e in line)
        ):
            if has_table:
                for each in (each for line in lines for each in line):
                    yield each if isinstance(each, Table) else each.text
                continue
            parts = with_tables(list(lines), rules.across)
            for is_table, group in groupby(parts, lambda part: isinstance(part, Table)):
                found = list(group)
                yield from (each for each in found if isinstance(each, Table))
                if not is_table:
                    yield from _paragraphs([each for each in found if isinstance(each, list)])


def _paragraphs(lines: list[Line]) -> Iterator[str]:
    mains = [max(line, key=lambda phrase: len(phrase.text)) for line in lines]
    steps = [(a.baseline - b.baseline) / min(a.size, b.size) for a, b in pairwise(mains)]
    paragraph = lines[:1]
    for step, (upper, lower), line in zip(steps, pairwise(mains), lines[1:], strict=True):
        alike = sorted(
            s for s, each in zip(steps, mains, strict=False) if abs(each.size - upper.size) < 0.3
        )
        usual = min(alike[len(alike) // 4], 2.4 if len(alike) > 2 else 1.4)
        if step > max(1.25 * usual, 1.35) or not 0.77 < upper.size / lower.size < 1.3:
            yield _paragraph(paragraph)
            paragraph = []
        paragraph.append(line)
    yield _paragraph(paragraph)


def _paragraph(lines: list[Line]) -> str:
    """Wrapped lines are joined, unless they are code or a hyphen ends them."""
    texts = list(map(text_of, lines))
    pitches = ((e.right - e.left) / e.size / len(e.text) for line in lines for e in line)
    if all(abs(pitch - _TYPEWRITER_PITCH) < 0.015 for pitch in pitches):
        return "\n".join(texts)
    return re.sub(r"\0\s?", "\n", unwrapped([re.sub(r"(?<=\w-)$", "\0", t) for t in texts])).strip()


def written(pages: Sequence[Sequence[Block]]) -> Iterator[str]:
    """Each page as Markdown. Rows that go on from an earlier table get its header."""
    prose = " ".join(block for page in pages for block in page if isinstance(block, str))
    known = Counter(re.findall(r"\w++(?:-\w++)*+(?!-)", prose.lower()))
    previous: Table | None = None
    for page in pages:
        texts = []
        for number, block in enumerate(page):
            if isinstance(block, str):
                texts.append(_without_hyphenation(block, known))
                previous = previous if len(block) < _CAPTION_LENGTH else None
                continue
            if previous and _goes_on(previous, block, is_at_top=not number):
                block = replace(block, rows=[previous.rows[0], *block.rows], is_form=False)
            rows = [[_without_hyphenation(cell, known) for cell in row] for row in block.rows]
            texts.append(pipe_table(rows) if _has_header(block) else headless_table(rows))
            previous = block
        yield "\n\n".join(filter(None, texts))


def _has_header(table: Table) -> bool:
    first = table.rows[0]
    has_ticks = any(cell.startswith(("☐", "☑", "☒")) for cell in first)
    has_values = has_ticks or holds_figures(first) or holds_values(first)
    return not (table.is_form or has_values or opens_with_data(table.rows))


def _goes_on(table: Table, rest: Table, *, is_at_top: bool) -> bool:
    if len(table.middles) != len(rest.middles) or not _has_header(table):
        return False
    if len(rest.middles) < 2 or any(len(row) != len(table.rows[0]) for row in rest.rows):
        return False
    slack = min(right - left for left, right in pairwise(table.middles)) / 3
    is_under = all(abs(a - b) < slack for a, b in zip(table.middles, rest.middles, strict=True))
    is_words = (
        is_at_top
        and not holds_figures(table.rows[-1])
        and not {*table.rows[0]} & {*rest.rows[0]} - {""}
    )
    return is_under and (holds_figures(rest.rows[0]) or is_words)


def _without_hyphenation(text: str, known: Counter[str]) -> str:
    """Join the words that a line's end cut. The document tells con-firming from full-time."""

    def join(match: re.Match[str]) -> str:
        head, tail = match[1].lower(), match[2].lower()
        is_compound = known[f"{head}-{tail}"] or (len(head) > 2 and known[head])
        is_cut = match[2].islower() and head.isalpha() and (known[head + tail] or not is_compound)
        return f"{match[1]}{'' if is_cut else '-'}{match[2]}"

    return re.sub(r"\b(\w++)-\n(\w+)", join, text)
