"""Runs the named suites, and prints each as a table."""

import json
import subprocess
import sys
from types import SimpleNamespace

import click

from benchmarks import report
from benchmarks.adapters import ADAPTERS, QueueScope
from benchmarks.store import bound, command, depth, features, fsyncs, rates, threads, wake, wide

ENGINE = {
    "rates": rates,
    "threads": threads,
    "wake": wake,
    "depth": depth,
    "features": features,
    "command": command,
    "bound": bound,
    "wide": wide,
    "fsyncs": fsyncs,
}
# Each has a process to itself, and options of its own under `python -m MODULE`.
PROGRAMS = {
    "window": "benchmarks.gui.window",
    "bodies": "benchmarks.gui.bodies",
    "search": "benchmarks.gui.search",
    "groups": "benchmarks.gui.groups",
    "administration": "benchmarks.operations.administration",
    "exchange": "benchmarks.operations.exchange",
    "lab": "benchmarks.gui.lab",
    "remote": "benchmarks.network.remote",
    "channels": "benchmarks.network.channels",
    "stomp": "benchmarks.network.stomp",
    "stomp_wide": "benchmarks.network.stomp_wide",
    "rabbitmq": "benchmarks.network.rabbitmq",
    "activemq": "benchmarks.network.activemq",
    "broker_window": "benchmarks.gui.broker_window",
    "tap": "benchmarks.gui.tap",
}
PEERS = [name for name in ADAPTERS if name != QueueScope.name]
COUNT = click.IntRange(min=1)


@click.command(context_settings={"show_default": True})
@click.argument("suites", nargs=-1, type=click.Choice([*ENGINE, *PROGRAMS]))
@click.option("--peer", "peers", multiple=True, type=click.Choice(PEERS), help="Only these peers.")
@click.option("--rounds", type=COUNT, default=3, help="Figures are medians over the rounds.")
@click.option("--seconds", type=click.FloatRange(min=0.01), default=0.5, help="Of each timed run.")
@click.option("--deep", type=COUNT, default=1_000_000, help="Messages in the deep queue.")
@click.option("--behind", type=COUNT, default=100_000, help="Delayed or locked messages.")
@click.option("--json", "as_json", is_flag=True, help="Every figure, one row to a line.")
def main(suites, peers, as_json, **settings):
    """Time QueueScope beside its peers: the named suites, or all of them.

    A ratio above 1 is in QueueScope's favour. The options are for the suites from rates to fsyncs.
    """
    adapters = [QueueScope, *(ADAPTERS[name] for name in peers or PEERS)]
    options = SimpleNamespace(adapters=adapters, **settings)
    failed = []
    for suite in suites or (*ENGINE, *PROGRAMS):
        if suite in PROGRAMS:
            click.echo(f"# {suite}")
            if subprocess.run([sys.executable, "-m", PROGRAMS[suite]]).returncode:
                failed.append(suite)
        elif as_json:
            for row in ENGINE[suite].run(options):
                click.echo(json.dumps({"suite": suite, **row._asdict()}))
        else:
            click.echo(report.heading(suite))
            for row in ENGINE[suite].run(options):
                click.echo(report.line(row))
        if not as_json:
            click.echo()
    if failed:
        raise click.ClickException(f"These did not finish: {', '.join(failed)}.")


if __name__ == "__main__":
    main(prog_name="scripts/benchmark")
