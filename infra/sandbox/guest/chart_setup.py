"""A program that saves matplotlib's font list, and settings that draw Hangul where a font can."""

import shutil

import matplotlib
from matplotlib.font_manager import fontManager

HANGUL_FONTS = ("Noto Sans CJK KR", "Noto Sans CJK JP", "Noto Sans KR", "NanumGothic")

if __name__ == "__main__":
    shutil.copytree(matplotlib.get_cachedir(), ".", dirs_exist_ok=True)
    installed = {font.name for font in fontManager.ttflist}
    families = ["DejaVu Sans", *(name for name in HANGUL_FONTS if name in installed)]
    with open("matplotlibrc", "w") as settings:
        settings.write(f"font.family: {', '.join(families)}\n")
