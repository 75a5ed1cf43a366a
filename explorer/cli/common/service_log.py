"""What `serve` says on standard error about the node and its services."""

from contextlib import suppress

from engine import MessagingError, Node
from engine.service.alerts import Breach
from engine.service.bridges.model import BridgeState
from engine.service.bridges.register import Report
from engine.service.host import AlertsChanged, BridgesChanged, ServiceEvent
from engine.service.triggers.model import Firing, Outcome
from explorer.cli.common.output import complain
from explorer.text.automation import breach_text


class ServiceLog:
    """Prints triggers' notices and failures, bridges' troubles, and alerts that begin or end."""

    def __init__(self) -> None:
        self._troubles: dict[str, str] = {}  # by the bridge's name
        self._node_trouble = ""
        self._breaches: tuple[Breach, ...] = ()

    def write(self, event: ServiceEvent) -> None:
        """Prints what is new in an event, if anything is."""
        match event:
            case Firing(outcome=Outcome.FAILED | Outcome.NOTICE):
                _say(f"Trigger “{event.trigger}”: {event.text}")
            case BridgesChanged():
                for report in event.reports:
                    self._write_bridge(report)
            case AlertsChanged():
                self._write_alerts(event.situation.breaches)

    def check(self, node: Node) -> None:
        """Prints why the node cannot be read, such as that its file has gone, and when it can."""
        try:
            node.settings()
            trouble = ""
        except MessagingError as error:
            trouble = str(error)
        if trouble != self._node_trouble:
            _say(trouble or f"Node “{node.name}” works again.")
        self._node_trouble = trouble

    def _write_bridge(self, report: Report) -> None:
        """Prints each trouble once, however often the bridge tries again."""
        if report.status.state.is_failing:
            trouble = report.status.error
        elif report.status.state is BridgeState.UNAPPROVED:
            trouble = "It awaits approval."
        else:
            trouble = report.problem
        if trouble and trouble != self._troubles.get(report.name):
            _say(f"Bridge “{report.name}”: {trouble}")
        self._troubles[report.name] = trouble

    def _write_alerts(self, breaches: tuple[Breach, ...]) -> None:
        """Prints even a quick return, or the last line would say that all is well."""
        before, now = set(self._breaches), set(breaches)
        for breach in self._breaches:
            if breach not in now:
                _say(f"Alert “{breach.name}”: It has ended for “{breach.queue}”.")
        for breach in breaches:
            if breach not in before:
                _say(f"Alert “{breach.name}”: {breach_text(breach)}")
        self._breaches = breaches


def _say(text: str) -> None:
    with suppress(OSError):  # serving matters more than being heard
        complain(text)
