"""The verb that times round trips to a node."""

import time

import click

from engine import Node, NodeError, PingReport
from engine.api.resource import Resource
from engine.backends import is_remote, parse_url
from engine.model.wording import counted
from explorer.cli.common.options import COUNT, SECONDS
from explorer.cli.common.output import Output
from explorer.cli.common.verb import connect_to, connecting_verb
from explorer.text.troubles import cause, needs_the_user
from explorer.text.wording import duration_text


@connecting_verb("ping")
@click.option("--count", type=COUNT, default=4, show_default=True, metavar="N", help="Trips.")
@click.option("--interval", type=SECONDS, default="0.2", show_default=True, help="Between trips.")
@click.option("--timeout", type=SECONDS, default="2", show_default=True, help="For each trip.")
def ping(location: str | None, output: Output, count: int, interval: float, timeout: float) -> None:
    """Time a few round trips to the node."""
    report, failure = PingReport(), None
    with _Target(location, timeout) as target:
        try:
            for trip in range(1, count + 1):
                time.sleep(interval if trip > 1 else 0)
                seconds, error = None, None
                try:
                    seconds = target.ping()
                except NodeError as lost:
                    failure = error = lost
                report = report.plus(seconds)
                _tell(output, target.name, trip, seconds, error)
                if needs_the_user(error):
                    break
        finally:  # Ctrl-C gets a summary too
            _summarise(output, target.name, report)
    if failure:
        raise click.ClickException(str(failure))


class _Target(Resource):
    """The node to ping. For a remote one, a connection that fails is a lost trip like any other."""

    def __init__(self, location: str | None, timeout: float) -> None:
        self._location = location
        self._timeout = timeout
        self._node: Node | None = None
        if location and is_remote(location):
            self.name = parse_url(location).name
        else:
            self._connect()

    def ping(self) -> float:
        return (self._node or self._connect()).ping(self._timeout)

    def close(self) -> None:
        if self._node:
            self._node.close()

    def _connect(self) -> Node:
        self._node = connect_to(self._location, timeout=self._timeout)
        self.name = self._node.name
        return self._node


def _tell(
    output: Output, name: str, trip: int, seconds: float | None, error: NodeError | None
) -> None:
    why = cause(error) if error else None
    outcome = f"{why or 'lost'}. {error}" if seconds is None else duration_text(seconds)
    output.report(
        {"trip": trip, "seconds": seconds, "error": str(error) if error else None, "cause": why},
        f"Trip {trip} to “{name}”: {outcome}",
    )


def _summarise(output: Output, name: str, report: PingReport) -> None:
    times = {"min": report.minimum, "mean": report.mean, "max": report.maximum}
    figures = [f"{kind} {duration_text(each)}" for kind, each in times.items() if each is not None]
    trips = len(report.seconds)
    output.report(
        {"node": name, "trips": trips, **times, "loss": report.loss},
        f"{counted(trips, 'trip')}: {', '.join([*figures, f'loss {report.loss:.0%}'])}",
    )
