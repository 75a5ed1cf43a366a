"""The verb that times round trips to a node."""

import time

import click

from engine import Node, NodeError, PingReport
from explorer.cli.options import COUNT, SECONDS
from explorer.cli.output import Output
from explorer.cli.verb import verb
from explorer.wording import counted, duration_text


@verb("ping")
@click.option("--count", type=COUNT, default=4, show_default=True, metavar="N", help="Trips.")
@click.option("--interval", type=SECONDS, default="0.2", show_default=True, help="Between trips.")
@click.option("--timeout", type=SECONDS, default="2", show_default=True, help="For each trip.")
def ping(node: Node, output: Output, count: int, interval: float, timeout: float) -> None:
    """Time a few round trips to the node."""
    report, cause = PingReport(), None
    try:
        for trip in range(1, count + 1):
            time.sleep(interval if trip > 1 else 0)
            seconds, error = None, None
            try:
                seconds = node.ping(timeout)
            except NodeError as failure:
                cause = error = str(failure)
            report = report.plus(seconds)
            outcome = f"lost. {error}" if seconds is None else duration_text(seconds)
            output.report(
                {"trip": trip, "seconds": seconds, "error": error},
                f"Trip {trip} to “{node.name}”: {outcome}",
            )
    finally:  # Ctrl-C gets a summary too
        _summarise(output, node, report)
    if cause:
        raise click.ClickException(cause)


def _summarise(output: Output, node: Node, report: PingReport) -> None:
    times = {"min": report.minimum, "mean": report.mean, "max": report.maximum}
    figures = [f"{name} {duration_text(each)}" for name, each in times.items() if each is not None]
    trips = len(report.seconds)
    output.report(
        {"node": node.name, "trips": trips, **times, "loss": report.loss},
        f"{counted(trips, 'trip')}: {', '.join([*figures, f'loss {report.loss:.0%}'])}",
    )
