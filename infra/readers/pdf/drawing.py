"""What a page draws besides text: rules, pictures, and whatever hides the text."""

from collections.abc import Iterator
from ctypes import c_float, c_int
from itertools import islice, pairwise
from zlib import crc32

import pypdfium2 as pdfium
from PIL import ImageChops
from PIL.Image import Image, Resampling
from pypdfium2 import raw

from infra.readers import ocr
from infra.readers.layout.grids import SLACK, Box, Rule, Rules, rules_of
from infra.readers.pdf.characters import Character, turned

_MAX_PATHS = 10_000
_MAX_SEGMENTS = 2_000
_DOTS_AN_INCH = 100
# Of 255 shades of grey. Text that differs by less from its ground cannot be seen.
_CONTRAST = 10


def rules_on(sheet: pdfium.PdfPage, quarters: int) -> tuple[Rules, set[Box]]:
    """Its rules, and the small squares that may be tick boxes."""
    across, down, squares = [], [], set()
    for path in islice(sheet.get_objects([raw.FPDF_PAGEOBJ_PATH]), _MAX_PATHS):
        left, bottom, right, top = box = _on_page(path, path.get_bounds())
        if 6 < right - left < 16 and abs(right - left - top + bottom) < 1:
            squares.add(box)
            continue
        for stroke in _strokes(path):
            left, bottom, right, top = turned(_on_page(path, stroke), quarters)
            if top - bottom <= SLACK < right - left:
                across.append(Rule((top + bottom) / 2, left, right))
            elif right - left <= SLACK < top - bottom:
                down.append(Rule((left + right) / 2, bottom, top))
    return Rules(rules_of(across), rules_of(down)), squares


def _strokes(path: pdfium.PdfObject) -> Iterator[Box]:
    """The bounds of its lines. Many programs draw a line as a thin filled rectangle."""
    left, bottom, right, top = bounds = path.get_bounds()
    if min(right - left, top - bottom) <= SLACK:
        yield bounds
        return
    is_stroked, x, y = c_int(), c_float(), c_float()
    raw.FPDFPath_GetDrawMode(path, c_int(), is_stroked)
    matrix, shapes = path.get_matrix(), list[list[tuple[float, float]]]([[]])
    for index in range(min(raw.FPDFPath_CountSegments(path), _MAX_SEGMENTS)):
        segment = raw.FPDFPath_GetPathSegment(path, index)
        raw.FPDFPathSegment_GetPoint(segment, x, y)
        if raw.FPDFPathSegment_GetType(segment) != raw.FPDF_SEGMENT_LINETO:
            shapes.append([])
        shapes[-1].append(matrix.on_point(x.value, y.value))
    for shape in shapes:
        for points in pairwise(shape) if is_stroked.value else [shape] * (len(shape) > 3):
            xs, ys = zip(*points, strict=True)
            yield min(xs), min(ys), max(xs), max(ys)


def _on_page(part: pdfium.PdfObject, box: Box) -> Box:
    while part := part.container:
        box = part.get_matrix().on_rect(*box)
    return box


def pictures_on(sheet: pdfium.PdfPage) -> list[tuple[Box, int]]:
    """Where each picture lies, and a checksum by which to know it again."""
    pictures = sheet.get_objects([raw.FPDF_PAGEOBJ_IMAGE])
    return [(_on_page(each, each.get_bounds()), crc32(each.get_data())) for each in pictures]


def drawn(sheet: pdfium.PdfPage, dots_an_inch: int) -> tuple[float, Image]:
    """The dots to a point, and the page in grey."""
    scale = min(dots_an_inch / 72, ocr.LONGEST_SIDE / float(max(sheet.get_size())))
    return scale, sheet.render(scale=scale, grayscale=True).to_pil().copy()


def remove_text(sheet: pdfium.PdfPage) -> None:
    for text in sheet.get_objects([raw.FPDF_PAGEOBJ_TEXT]):
        raw.FPDFPageObj_SetIsActive(text, False)


class Drawing:
    """The page drawn with its text and without. This takes the text off the page."""

    def __init__(self, sheet: pdfium.PdfPage) -> None:
        sheet.set_rotation(0)
        self._left, _, _, self._top = sheet.get_bbox()
        self._scale, whole = drawn(sheet, _DOTS_AN_INCH)
        remove_text(sheet)
        _, self._ground = drawn(sheet, _DOTS_AN_INCH)
        difference = ImageChops.difference(whole, self._ground)
        self._ink = difference.point([255 * (shade > _CONTRAST) for shade in range(256)])
        self._ink_rows = self._ink.tobytes()

    def hides(self, text: pdfium.PdfTextPage, character: Character) -> bool:
        """Whether it leaves the picture as it was, as white text does, and text under a box."""
        x, y, right, bottom = self._dots(character.box)
        start, third = (y + bottom) // 2 * self._ink.width, (right - x) // 3
        # Most letters have ink at their very middle, which is quick to see.
        if self._ink_rows.find(255, start + x + third - 1, start + right - third) >= 0:
            return False
        glyph = text.get_charbox(character.index)
        if glyph[3] - glyph[1] < character.style.size / 10:
            return False
        shades = self._ink.crop(self._dots(glyph)).histogram()
        return shades[255] < sum(shades) / 20

    def tick_in(self, square: Box) -> str:
        """☐ or ☒, if it is a frame around paper. A chart's key is filled, and a dot round."""
        picture = self._ground.crop(self._dots(square)).point(lambda shade: 255 * (shade < 190))
        picture = picture.crop(picture.getbbox()).resize((12, 12), Resampling.BOX)
        dots = picture.tobytes()
        rows, columns = [dots[n * 12 :][:12] for n in range(12)], [dots[n::12] for n in range(12)]
        # The ends of a cross may stick out of the frame.
        sides = [map(max, *pair) for lines in (rows, columns) for pair in (lines[:2], lines[-2:])]
        inside = sum(sum(row[3:9]) for row in rows[3:9]) / 36 / 255
        if inside > 0.9 or any(sorted(side)[2] < 100 for side in sides):
            return ""
        return "☒" if inside > 0.1 else "☐"

    def is_plain(self, box: Box) -> bool:
        """Whether nothing but text is drawn in this part."""
        shades = self._ground.crop(self._dots(box)).tobytes()
        return max(shades) - min(shades) <= _CONTRAST

    def is_paper(self, box: Box) -> bool:
        """Whether this part is dark marks on a light ground, as a scan is and a photo is not."""
        shades = self._ground.crop(self._dots(box)).histogram()
        paper = max(range(256), key=shades.__getitem__)
        light, dark = sum(shades[max(paper - 40, 0) :]), sum(shades[: max(paper - 80, 0)])
        return light > 0.6 * sum(shades) and dark > 0.001 * sum(shades)

    def _dots(self, box: Box) -> tuple[int, int, int, int]:
        left, right = (int((x - self._left) * self._scale) for x in box[::2])
        bottom, top = (int((self._top - y) * self._scale) for y in box[1::2])
        return left, top, right + 1, bottom + 1
