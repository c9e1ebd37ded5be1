"""PowerPoint decks: each visible slide with its tables, charts and speaker notes."""

from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO
from typing import Any

from pptx import Presentation
from pptx.enum.shapes import PP_PLACEHOLDER
from pptx.oxml import parse_xml
from pptx.oxml.ns import qn
from pptx.shapes.group import GroupShape

from infra.knowledge.readers.document import Document, Section
from infra.knowledge.readers.office import open_archive, stored_title
from infra.knowledge.readers.outline import one_line, pipe_table

_FURNITURE = (PP_PLACEHOLDER.SLIDE_NUMBER, PP_PLACEHOLDER.FOOTER, PP_PLACEHOLDER.DATE)


def read(data: bytes) -> Document:
    archive = open_archive(data)
    sections = []
    deck_title = ""
    for number, slide in enumerate(Presentation(BytesIO(data)).slides, start=1):
        if slide.element.get("show") in ("0", "false"):
            continue
        heading = slide.shapes.title
        title = one_line(heading.text) if heading is not None and heading.has_text_frame else ""
        if number == 1:
            deck_title = title
        blocks = list(_blocks([shape for shape in slide.shapes if shape != heading], slide))
        notes = slide.notes_slide.notes_text_frame if slide.has_notes_slide else None
        if notes is not None and notes.text.strip():
            blocks.append(f"Notes: {_paragraphs(notes)}")
        if text := "\n\n".join(filter(None, blocks)) or title:
            place = f"Slide {number}: {title}" if title else f"Slide {number}"
            sections.append(Section((place,), text))
    return Document(deck_title or stored_title(archive), sections)


def _blocks(shapes: Any, slide: Any) -> Iterator[str]:
    # Shapes are stored in the order in which they were drawn.
    for shape in sorted(shapes, key=lambda shape: (shape.top or 0, shape.left or 0)):
        if shape.is_placeholder and shape.placeholder_format.type in _FURNITURE:
            continue
        if isinstance(shape, GroupShape):
            yield from _blocks(shape.shapes, slide)
        elif shape.has_text_frame:
            yield _paragraphs(shape.text_frame)
        elif getattr(shape, "has_table", False):
            yield pipe_table(_table_rows(shape.table))
        elif getattr(shape, "has_chart", False):
            yield from _chart(shape.chart)
        else:
            yield from _diagram(shape, slide)


def _paragraphs(frame: Any) -> str:
    return "\n".join(
        f"{'  ' * paragraph.level}{'- ' * bool(paragraph.level)}{text}"
        for paragraph in frame.paragraphs
        if (text := one_line(paragraph.text))
    )


def _table_rows(table: Any) -> list[list[str]]:
    rows = [[cell.text for cell in row.cells] for row in table.rows]
    for top, row in enumerate(table.rows):
        for column, cell in enumerate(row.cells):
            if cell.is_merge_origin:
                for covered in rows[top + 1 : top + cell.span_height]:
                    covered[column] = cell.text
    return rows


def _chart(chart: Any) -> Iterator[str]:
    if chart.has_title and chart.chart_title.has_text_frame:
        yield _paragraphs(chart.chart_title.text_frame)
    # The library cannot open every kind of chart, which is no reason to lose the deck.
    with suppress(ValueError, NotImplementedError):
        for plot in chart.plots:
            columns = [["Category", *plot.categories]] + [
                [
                    series.name,
                    *("" if value is None else f"{value:.15g}" for value in series.values),
                ]
                for series in plot.series
            ]
            yield pipe_table(zip(*columns, strict=False))


def _diagram(shape: Any, slide: Any) -> Iterator[str]:
    """SmartArt keeps its text in a part of its own."""
    for part_id in shape.element.xpath(".//*[local-name()='relIds']/@r:dm"):
        points = parse_xml(slide.part.related_part(part_id).blob).iter(qn("a:p"))
        yield "\n".join(filter(None, (one_line(point.text or "") for point in points)))
