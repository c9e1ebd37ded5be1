"""Prepares a chart of Word or PowerPoint for anydoc, which reads its data as a table."""

from lxml.etree import SubElement

from infra.readers.office import Element, tag_beside

PARTS = r".*/charts/chart[^/]*\.xml"
DRAWING = "{http://schemas.openxmlformats.org/drawingml/2006/main}"
_MAX_POINTS = 100_000


def prepare(chart: Element, _: str) -> None:
    for cache in chart.iter("{*}numCache", "{*}strCache"):
        _fill_gaps(cache)
    if chart.find(".//{*}catAx/{*}title") is None:
        for axis in chart.iter("{*}catAx"):
            axis.tag = "untitled"
        # anydoc takes the first title that it meets for the chart's own.
        SubElement(chart, tag_beside(chart, "title"))
        title = SubElement(
            SubElement(chart, tag_beside(chart, "catAx")), tag_beside(chart, "title")
        )
        SubElement(SubElement(title, f"{DRAWING}p"), f"{DRAWING}t").text = "Category"


def _fill_gaps(cache: Element) -> None:
    """An empty cell has no point, and the values after it would move up a category."""
    expected = 0
    for point in cache.findall("{*}pt"):
        index = min(int(point.get("idx", 0)), _MAX_POINTS)
        for _ in range(expected, index):
            point.addprevious(cache.makeelement(tag_beside(cache, "v")))
        expected = index + 1
