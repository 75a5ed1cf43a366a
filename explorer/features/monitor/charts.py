"""Depth, and messages in and out per second, for the selected queue or node."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QTimer
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QFrame

from engine.model.wording import counted
from explorer.state.rates import SPAN_SECONDS, WHOLE_NODE, Rates
from explorer.state.workspace import Workspace
from explorer.text.wording import rate_text
from explorer.widgets.basics import ElidedLabel, column, delay, label, row
from explorer.widgets.qt_types import after_loading_qt
from explorer.widgets.theme import THEME

if TYPE_CHECKING:
    from explorer.shared.plot import Plot

_LOADING_MILLISECONDS = 250  # the queues and the first rows come before the charts
_LEVEL_SECONDS = 5
_SECONDS = np.arange(-SPAN_SECONDS, 1)


def import_plot() -> type[Plot]:
    """Imports the chart widget. That is slow, so call it on a worker, `after_loading_qt`."""
    from explorer.shared.plot import Plot

    return Plot


class Charts(QFrame):
    """The Activity pane: a chart of the depth, and one of the messages in and out."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.setProperty("role", "surface")
        self.plots: list[Plot] = []
        self._requested = False
        self._loading = delay(self, self._import_plots, _LOADING_MILLISECONDS)
        self._drawn = b""
        self.subject = ElidedLabel("muted")
        self.depth_now, self.arrived, self.departed = (label(role="strong") for _ in range(3))
        self.consumers = ElidedLabel("muted")
        margins = (12, 8, 14, 0)
        self._layout = column(
            row(label("Depth", "strong"), self.subject, self.depth_now, margins=margins),
            row(
                label("Per second", "strong"),
                self.consumers,
                self.arrived,
                self.departed,
                margins=margins,
            ),
            spacing=0,
        )
        self.setLayout(self._layout)
        self._clock = QTimer(self)
        self._clock.setInterval(500)
        self._clock.timeout.connect(self._draw)
        workspace.place_changed.connect(self._draw)
        workspace.updated.connect(self._load_plots)
        THEME.changed.connect(self._restyle)
        self._restyle()

    def showEvent(self, event: QShowEvent) -> None:
        self._clock.start()
        if self._workspace.open_nodes:
            self._load_plots()

    def hideEvent(self, event: QHideEvent) -> None:
        self._clock.stop()

    def _load_plots(self) -> None:
        """Has the charts imported once a node is on screen, on a worker since that is slow."""
        if self.isVisible() and not self._requested:
            self._requested = True
            self._loading.start()

    def _import_plots(self) -> None:
        after_loading_qt(self, lambda: self._workspace.tasks.run(import_plot, self._add_plots))

    def _add_plots(self, plot_class: type[Plot]) -> None:
        self.plots = [
            plot_class("Depth", ["accent"], least_top=4, filled=True),
            plot_class("Messages in and out per second", ["accent", "second_series"], least_top=2),
        ]
        for position, plot in zip((1, 3), self.plots, strict=True):
            plot.set_ticks([(-SPAN_SECONDS, "60 s"), (-SPAN_SECONDS / 2, "30 s"), (0, "now")])
            self._layout.insertWidget(position, plot, 1)
        self._drawn = b""
        self._draw()

    def _restyle(self) -> None:
        self.arrived.setStyleSheet(f"color: {THEME.colors.accent}")
        self.departed.setStyleSheet(f"color: {THEME.colors.second_series}")

    def _draw(self) -> None:
        open_node, info = self._workspace.open_node, self._workspace.info
        address = open_node.holder_of_messages(info).address if open_node and info else WHOLE_NODE
        series = (open_node.rates if open_node else Rates()).series(address, time.monotonic())
        subject = address or (f"all queues on {open_node.name}" if open_node else "")
        self.subject.setText(subject)
        consumers = (
            open_node.consumers(address) if open_node and not open_node.has_live_lists else None
        )
        self.consumers.setText("" if consumers is None else counted(consumers, "consumer"))
        drawn = b"".join(map(_likeness, (series.depth, series.arrived, series.departed)))
        if drawn == self._drawn:  # an idle window paints nothing
            return
        self._drawn = drawn
        self.depth_now.setText(_latest(series.depth))
        # A node's rates are counts of one second, but a broker's are means.
        text = rate_text if open_node and not open_node.has_live_lists else _whole
        self.arrived.setText(f"{_latest(series.arrived, text)} in")
        self.departed.setText(f"{_latest(series.departed, text)} out")
        if self.plots:
            self.plots[0].draw(_SECONDS, series.depth)
            self.plots[1].draw(_SECONDS, series.arrived, series.departed)


def _whole(count: float) -> str:
    return f"{count:,.0f}"


def _latest(line: NDArray[np.float64], text: Callable[[float], str] = _whole) -> str:
    return "?" if np.isnan(line[-1]) else text(line[-1])


def _likeness(line: NDArray[np.float64]) -> bytes:
    """What must change before a line is drawn again. A level one changes only now and then."""
    known = line[~np.isnan(line)]
    is_level = (known == known[:1]).all()
    return np.nan_to_num(line[::_LEVEL_SECONDS] if is_level else line, nan=-1).tobytes()
