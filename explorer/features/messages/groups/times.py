"""The histogram above the list, which shows when the matches arrived or failed."""

from PySide6.QtCore import Signal

from engine.model.wording import counted
from engine.operations.grouping.fields import FAILED_AT
from engine.operations.grouping.timeline import Timeline
from explorer.features.messages.groups.summary import Summary
from explorer.state.query import ANY_TIME, Period
from explorer.text.groups import clock_word
from explorer.text.times import ZONE
from explorer.text.wording import duration_text
from explorer.widgets.basics import delay
from explorer.widgets.histogram import Histogram

_LEAST_MESSAGES = 20  # fewer are taken in at a glance from the list itself
_LINGERING_MILLISECONDS = 5000
_COUNTED = {"failed": "Failures", "sent": "Sent", "arrived": "Arrivals"}


class TimeHistogram(Histogram):
    """Shows a `Summary`'s times, and emits the period that the user drags over.

    It is hidden while it has nothing to show. On a busy queue it lingers, so that the list below
    does not jump up and down.
    """

    period_chosen = Signal(object)  # a Period

    def __init__(self) -> None:
        super().__init__("Messages over time", self._describe_bars)
        self._summary = Summary()
        self._was_whole = self._has_had_enough = False
        self._hiding = delay(self, self._give_way, _LINGERING_MILLISECONDS)
        self.setStatusTip("Drag to filter by time, and right-click to go back")
        self.chosen.connect(self._choose_period)
        self.dismissed.connect(lambda: self.period_chosen.emit(ANY_TIME))
        self.hide()

    def start_over(self) -> None:
        """Notes that the next summary is of another queue."""
        self._was_whole = self._has_had_enough = False

    def take(self, summary: Summary) -> None:
        """Shows a summary, unless the user is dragging over the last one."""
        is_live, self._was_whole = self._was_whole, summary.is_whole
        if self.is_choosing:
            return
        self._summary, timeline = summary, summary.timeline
        self.present(summary.bars, summary.member_bars, self._captions())
        least = 1 if self._has_had_enough else _LEAST_MESSAGES
        if timeline and timeline.bars > 1 and sum(summary.bars) >= least:
            self._has_had_enough = True
            self._hiding.stop()
            self.show()
        elif summary.is_whole and not is_live:
            self.hide()
        elif summary.is_whole and not self._hiding.isActive():
            self._hiding.start()

    @property
    def _is_of_failures(self) -> bool:
        return self._summary.grouping.clock == FAILED_AT

    def _give_way(self) -> None:
        self._has_had_enough = False
        self.hide()

    def _captions(self) -> tuple[str, str, str]:
        if not (timeline := self._summary.timeline):
            return "", "", ""
        what = _COUNTED[clock_word(self._summary.grouping, self._summary.is_on_broker)]
        words = f"{what} per {duration_text(timeline.step_ms / 1000)}"
        if undated := self._summary.total - sum(self._summary.bars):
            words += f", and {undated:,} at an unknown time"
        return _edge_text(timeline, 0), words, _edge_text(timeline, timeline.bars)

    def _describe_bars(self, start: int, stop: int) -> str:
        if not (timeline := self._summary.timeline):
            return ""
        count = counted(sum(self.counts[start:stop]))
        if self.marked is not None:
            count = f"{sum(self.marked[start:stop]):,} of {count}"
        return f"{count} from {_edge_text(timeline, start)} to {_edge_text(timeline, stop)}"

    def _choose_period(self, start: int, stop: int) -> None:
        if timeline := self._summary.timeline:
            ends = timeline.edge(start), timeline.edge(stop)
            self.period_chosen.emit(Period(*ends, failed=self._is_of_failures))


def _edge_text(timeline: Timeline, bar: int) -> str:
    """The time at which a bar begins, no finer than the bars are, and without today's date."""
    moment = ZONE.moment(timeline.edge(bar))
    precision = "seconds" if timeline.step_ms < 60_000 else "minutes"
    text = moment.isoformat(" ", "milliseconds" if timeline.step_ms < 1000 else precision)
    return text.removeprefix(f"{ZONE.today()} ") + ZONE.mark
