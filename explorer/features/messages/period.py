"""Asks for the times between which messages arrived or failed."""

from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from engine import InvalidSetting
from explorer.state.query import Period
from explorer.text.times import ZONE, parse_period
from explorer.text.wording import time_text
from explorer.widgets.basics import label
from explorer.widgets.dialog import Dialog, form
from explorer.widgets.fields import Text

PRESETS = {
    300: "5 minutes",
    900: "15 minutes",
    3600: "hour",
    86400: "24 hours",
    7 * 86400: "7 days",
}


def period_text(period: Period) -> str:
    """A period in words, such as "Arrived in the last hour"."""
    if period.last in PRESETS:
        return f"Arrived in the last {PRESETS[period.last]}"
    since, until = _ends(period)
    start = f" from {since}" if since else ""
    end = f" up to {until}" if until else ""
    return f"{'Failed' if period.failed else 'Arrived'}{start}{end}"


def _ends(period: Period) -> tuple[str, str]:
    """The first and the last millisecond in a period, as text."""
    return (
        "" if period.since is None else time_text(period.since),
        "" if period.until is None else time_text(period.until - 0.0005),
    )


class PeriodDialog(Dialog):
    """Asks for the start and the end of a period, and passes it to `chosen`."""

    def __init__(self, parent: QWidget, period: Period, chosen: Callable[[Period], object]) -> None:
        super().__init__(
            parent, "Time of Failure" if period.failed else "Time of Arrival", "Filter"
        )
        self._failed = period.failed
        self._chosen = chosen
        since, until = _ends(period)
        self.since, self.until = Text(since, "The beginning"), Text(until, "No end")
        hint = (
            f"Type or paste times in {ZONE.name}, such as 2027-01-31, 14:30 or "
            "2027-01-31 14:30:05.250. Both ends are included."
        )
        self.lay_out(form(("&From", self.since), ("&To", self.until)), label(hint, "muted", True))
        self.setMinimumWidth(420)
        self.since.setFocus()

    def submit(self) -> None:
        first, last = self.since.text().strip(), self.until.text().strip()
        try:
            since = parse_period(first)[0] if first else None
            until = parse_period(last)[1] if last else None
            if since is not None and until is not None and since >= until:
                raise InvalidSetting("The range ends before it begins.")
        except InvalidSetting as error:
            self.fail(error)
            return
        self.accept()
        self._chosen(Period(since, until, failed=self._failed))
