"""A small line chart in the theme's colours. Importing this takes a while, so import it late."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QWidget

from explorer.widgets.basics import column
from explorer.widgets.theme import THEME

os.environ.setdefault("PYQTGRAPH_QT_LIB", "PySide6")
import pyqtgraph

# Its clean-up serves only linked views, and can print a warning at exit.
pyqtgraph.setConfigOption("exitCleanup", False)


def _compact(values: Sequence[float], *_: object) -> list[str]:
    steps = ((1e9, "G"), (1e6, "M"), (1e3, "k"), (1, ""))
    units = [next((step for step in steps if value >= step[0]), steps[-1]) for value in values]
    return [f"{value / size:.3g}{unit}" for value, (size, unit) in zip(values, units, strict=True)]


class Plot(QWidget):
    """A chart of one or more lines. `colors` names a field of the theme's colours for each."""

    def __init__(
        self, name: str, colors: Sequence[str], least_top: float, filled: bool = False
    ) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self._colors = colors
        self._filled = filled
        self._least_top = least_top
        self._widget = pyqtgraph.PlotWidget(enableMenu=False)
        self._widget.setMouseEnabled(False, False)
        self._widget.hideButtons()
        self._widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._widget.setAntialiasing(True)
        self._widget.getPlotItem().setContentsMargins(0, 8, 16, 0)
        self._axes: list[Any] = [self._widget.getAxis(side) for side in ("left", "bottom")]
        self._axes[0].setWidth(40)
        self._axes[0].setGrid(255)
        self._axes[0].setZValue(-1)
        for axis in self._axes:
            axis.setStyle(tickLength=0, maxTickLevel=0, hideOverlappingLabels=False)
        self.curves = [pyqtgraph.PlotCurveItem(antialias=True, connect="finite") for _ in colors]
        for curve in self.curves:
            self._widget.addItem(curve)
        self.setLayout(column(self._widget))
        self.setMinimumHeight(70)
        THEME.changed.connect(self._restyle)
        self._restyle()

    def set_ticks(self, ticks: Sequence[tuple[float, str]]) -> None:
        """Labels the x axis, which runs from the first tick to the last."""
        self._axes[1].setTicks([list(ticks)])
        self._widget.setXRange(ticks[0][0], ticks[-1][0], padding=0.04)

    def draw(self, x: ArrayLike, *lines: ArrayLike) -> None:
        """Draws the lines, with gaps for NaN, and scales the y axis to a round number."""
        values = [np.asarray(line, float) for line in lines]
        for curve, line in zip(self.curves, values, strict=True):
            known = np.flatnonzero(np.isfinite(line))
            start = known[0] if len(known) else len(line)
            curve.setData(np.asarray(x, float)[start:], line[start:])
        highest = max(self._least_top, *(np.nan_to_num(line).max(initial=0) for line in values))
        decade = 10 ** np.floor(np.log10(highest))
        top = next(step * decade for step in (1, 2, 4, 6, 8, 10) if step * decade >= highest)
        marks = [0, top / 2, top]
        self._axes[0].setTicks([list(zip(marks, _compact(marks), strict=True))])
        self._widget.setYRange(0, top, padding=0.08)

    def _restyle(self) -> None:
        colors = THEME.colors
        self._widget.setBackground(colors.surface)
        for axis in self._axes:
            axis.setPen(colors.surface)
            axis.setTickPen(colors.border)
            axis.setTextPen(colors.muted)
        for curve, name in zip(self.curves, self._colors, strict=True):
            color = QColor(getattr(colors, name))
            curve.setPen(color, width=1.5)
            if self._filled:
                color.setAlpha(36)
                curve.setFillLevel(0)
                curve.setBrush(color)
