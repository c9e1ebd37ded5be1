"""A matplotlib back end for which showing a figure means saving it in the working folder."""

import itertools
import os
import weakref
from typing import Any

from matplotlib.backend_bases import FigureManagerBase
from matplotlib.backends.backend_agg import FigureCanvasAgg

_WORK = os.getcwd()
_saved: "weakref.WeakSet[object]" = weakref.WeakSet()


class FigureManager(FigureManagerBase):
    def show(self) -> None:
        # A program that saves a figure and then shows it means one chart, not two.
        if self.canvas.figure not in _saved:
            paths = (f"{_WORK}/figure-{number}.png" for number in itertools.count(1))
            unused = next(path for path in paths if not os.path.lexists(path))
            self.canvas.figure.savefig(unused, bbox_inches="tight")

    @classmethod
    def pyplot_show(cls, *, block: object = None) -> None:
        from matplotlib import pyplot

        for number in pyplot.get_fignums():
            pyplot.figure(number).show()
        pyplot.close("all")


class FigureCanvas(FigureCanvasAgg):
    manager_class = FigureManager

    def print_figure(self, filename: Any, *args: Any, **options: Any) -> Any:
        if isinstance(filename, (str, os.PathLike)):
            _saved.add(self.figure)
        return super().print_figure(filename, *args, **options)
