"""Runs the named suites, and prints each as a table."""

import json
import subprocess
import sys
from types import SimpleNamespace

import click

from benchmarks import bound, command, depth, features, fsyncs, rates, report, threads, wake, wide
from benchmarks.adapters import ADAPTERS, QueueScope

SUITES = {
    "rates": rates,
    "threads": threads,
    "wake": wake,
    "depth": depth,
    "features": features,
    "command": command,
    "wide": wide,
    "bound": bound,
    "fsyncs": fsyncs,
}
USUAL = [name for name in SUITES if name != "fsyncs"]
PEERS = [name for name in ADAPTERS if name != QueueScope.name]
COUNT = click.IntRange(min=1)


@click.command(context_settings={"show_default": True})
@click.argument("suites", nargs=-1, type=click.Choice([*SUITES, "window"]))
@click.option("--peer", "peers", multiple=True, type=click.Choice(PEERS), help="Only these peers.")
@click.option("--rounds", type=COUNT, default=3, help="Figures are medians over the rounds.")
@click.option("--seconds", type=click.FloatRange(min=0.01), default=0.5, help="Of each timed run.")
@click.option("--deep", type=COUNT, default=1_000_000, help="Messages in the deep queue.")
@click.option("--behind", type=COUNT, default=100_000, help="Delayed or locked messages.")
@click.option("--json", "as_json", is_flag=True, help="Every figure, one row to a line.")
def main(suites, peers, as_json, **settings):
    """Compare QueueScope with other SQLite-backed queues, on bodies of 1 KiB.

    A ratio above 1 is in QueueScope's favour. With no suite named, all run except fsyncs, which
    needs strace, and window.
    """
    adapters = [QueueScope, *(ADAPTERS[name] for name in peers or PEERS)]
    options = SimpleNamespace(adapters=adapters, **settings)
    for suite in suites or USUAL:
        if suite == "window":
            subprocess.run([sys.executable, "-m", "benchmarks.window"], check=True)
        elif as_json:
            for row in SUITES[suite].run(options):
                click.echo(json.dumps({"suite": suite, **row._asdict()}))
        else:
            click.echo(report.heading(suite))
            for row in SUITES[suite].run(options):
                click.echo(report.line(row))
            click.echo()


if __name__ == "__main__":
    main(prog_name="scripts/benchmark")
