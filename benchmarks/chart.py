"""Draw the comparison table of the page on performance: python -m benchmarks.chart"""

import re
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

PAGE = Path(__file__).parents[1] / "docs" / "developers" / "performance.md"
CHART = Path(__file__).parents[1] / "assets" / "performance.svg"
_AMOUNT = r"([\d.]+) ?([a-zA-Z]*)"
_ROW = re.compile(rf"^\| ([^|]+) \| {_AMOUNT} \| {_AMOUNT} \| [\d.]+ \|", re.MULTILINE)


def draw() -> None:
    _, speed = PAGE.read_text(encoding="utf-8").split("## Speed")
    rows = _ROW.findall(speed)
    figure = Figure(figsize=(7, 0.95 * len(rows)), layout="constrained")
    for axes, row in zip(figure.subplots(len(rows)), rows, strict=True):
        measure, ours, unit, theirs, _ = row
        values = [float(theirs), float(ours)]
        bars = axes.barh(["Plain bot", "Vouch"], values, color=["#b5b5b5", "#1f6f5c"])
        axes.bar_label(bars, [f"{theirs} {unit}", f"{ours} {unit}"], padding=4)
        axes.set_title(measure, loc="left", fontsize=10, fontweight="bold")
        axes.set(xticks=[], xlim=(0, 1.15 * max(values)), frame_on=False)
        axes.tick_params(length=0)
    # The same figures then give the same file.
    with rc_context({"svg.hashsalt": "vouch", "svg.fonttype": "none"}):
        figure.savefig(CHART, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    draw()
