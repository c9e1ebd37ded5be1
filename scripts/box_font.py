"""Draw infra/readers/pdf/box.ttf, the font in which every character is the same box.

python scripts/box_font.py
"""

from pathlib import Path

from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from fontTools.ttLib.tables._c_m_a_p import CmapSubtable

TARGET = Path(__file__).parents[1] / "infra/readers/pdf/box.ttf"


def main() -> None:
    pen = TTGlyphPen(None)
    pen.moveTo((50, 0))
    for corner in ((50, 600), (450, 600), (450, 0)):
        pen.lineTo(corner)
    pen.closePath()
    builder = FontBuilder(1_000)
    builder.setupGlyphOrder([".notdef", "box"])
    builder.setupGlyf({".notdef": TTGlyphPen(None).glyph(), "box": pen.glyph()})
    builder.setupHorizontalMetrics({".notdef": (500, 0), "box": (500, 50)})
    builder.setupHorizontalHeader(ascent=800, descent=-200)
    builder.setupNameTable({"familyName": "Box", "styleName": "Regular"})
    builder.setupPost()
    # Format 13 gives one glyph to a whole range of characters.
    characters = CmapSubtable.newSubtable(13)
    characters.platformID, characters.platEncID, characters.language = 3, 10, 0
    characters.cmap = dict.fromkeys(range(0x21, 0x30000), "box")
    builder.setupCharacterMap({})
    builder.font["cmap"].tables = [characters]
    builder.save(TARGET)


if __name__ == "__main__":
    main()
