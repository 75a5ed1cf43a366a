"""Real round trips to a node, with their figures and the cause of a failure."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QWidget

from engine import Capability, MessagingError, PingReport
from explorer.features.monitor.charts import import_plot
from explorer.state.open_node import OpenNode
from explorer.text.troubles import cause
from explorer.text.wording import duration_text
from explorer.widgets.basics import ElidedLabel, column, label, panel, row
from explorer.widgets.dialog import Dialog
from explorer.widgets.qt_types import after_loading_qt

if TYPE_CHECKING:
    from explorer.shared.plot import Plot

PINGS = 20
_PAUSE_MILLISECONDS = 100


class PingDialog(Dialog):
    """Pings a node several times, and shows the times in figures and in a chart."""

    def __init__(self, parent: QWidget, open_node: OpenNode) -> None:
        super().__init__(parent, f"Ping {open_node.name}", "Ping Again")
        self._open_node = open_node
        self.report = PingReport()
        self.plot: Plot | None = None
        self.cancel.setText("Close")
        self.status = ElidedLabel("strong")
        self.figures = {name: label("–", "title") for name in ("Min", "Mean", "Max", "Loss")}
        tiles = (
            column(label(name, "muted"), figure, spacing=0) for name, figure in self.figures.items()
        )
        self._frame = column(
            row(label("Milliseconds for each ping", "muted"), margins=(10, 8, 0, 0))
        )
        chart = panel(self._frame, "surface")
        chart.setMinimumHeight(170)
        way = "is" if open_node.can(Capability.HOSTING) else "goes over the network to"
        words = f"Each ping {way} a synced write that is then read back."
        how = label(
            words if open_node.has_live_lists else "Each ping is a round trip to the broker.",
            "muted",
        )
        self.lay_out(column(self.status, how, spacing=2), row(*tiles), chart)
        self.prefer_size(520, 380)
        self._pause = QTimer(self)
        self._pause.setSingleShot(True)
        self._pause.setInterval(_PAUSE_MILLISECONDS)
        self._pause.timeout.connect(self._ping)
        open_node.closing.connect(self.close)
        after_loading_qt(self, lambda: open_node.waits.run(import_plot, self._add_plot, owner=self))
        self.submit()

    def submit(self) -> None:
        self.report = PingReport()
        self.set_busy(True)
        self.status.setText(f"Pinging {self._open_node.name}…")
        self._ping()

    def _add_plot(self, plot_class: type[Plot]) -> None:
        self.plot = plot_class("Round-trip times", ["accent"], least_top=0.1)
        self.plot.set_ticks([(number, str(number)) for number in (1, *range(5, PINGS + 1, 5))])
        self._frame.addWidget(self.plot, 1)
        self._draw()

    def _ping(self) -> None:
        self._open_node.waits.run(self._open_node.node.ping, self._record, self._lose, self)

    def _lose(self, error: MessagingError) -> None:
        why = cause(error)
        self.problem.say(f"{why.capitalize()}. {error}" if why else error)
        self._record(None)

    def _record(self, seconds: float | None) -> None:
        report = self.report = self.report.plus(seconds)
        for name, value in (
            ("Min", report.minimum),
            ("Mean", report.mean),
            ("Max", report.maximum),
        ):
            self.figures[name].setText("–" if value is None else duration_text(value))
        self.figures["Loss"].setText(f"{report.loss:.0%}")
        count = len(report.seconds)
        self.status.setText(
            f"{self._open_node.name} answered {len(report.answered)} of {count} pings"
        )
        self._draw()
        if count < PINGS:
            self._pause.start()
        else:
            self.set_busy(False)

    def _draw(self) -> None:
        times = [float("nan") if each is None else each * 1000 for each in self.report.seconds]
        if self.plot:
            self.plot.draw(range(1, len(times) + 1), times)
