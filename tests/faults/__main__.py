"""The long runs of the proofs. Each stops at the first promise that it finds broken."""

import os
import random
from collections import Counter
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from unittest.mock import patch

import click

from tests.faults import cluster, disks, kills, power, soak, upgrades, writes
from tests.support import broker_process, rabbit_cluster


def _scratch():
    return TemporaryDirectory(prefix="queuescope-")


def _show(name, counts):
    click.echo(f"  {name:<26}{', '.join(f'{n:,} {what}' for what, n in sorted(counts.items()))}")


def _kills(options):
    with _scratch() as folder:
        for name, outcomes in kills.run(folder, options.kills, options.seed).items():
            _show(name, outcomes)


def _writes(options):
    for way in writes.WAYS:
        click.echo(f" {way}")
        with _scratch() as folder:
            with disks.small_disk(folder) if way == "full" else nullcontext(True) as is_there:
                if not is_there:
                    click.echo("  Skipped: it needs the right to mount a file system.")
                    continue
                total = Counter()
                for name, outcomes in writes.run(folder, way, options.seed):
                    _show(name, outcomes)
                    total += outcomes
            _show("in all", total)


def _upgrades(_options):
    for way in upgrades.WAYS:
        with _scratch() as folder:
            _show(way, upgrades.run(folder, way))


def _power(options):
    with _scratch() as folder:
        found = power.run(folder, rounds=50)
    for way, counts in found.items():
        _show(way, counts)
    assert [way for way in found if found[way]["lost"]] == ["express"]


def _window(options):
    minutes = []

    def watch(report):
        if report["at"] // 60 > len(minutes):
            minutes.append(report)
            counts = {name: report[name] for name in ("steps", "widgets", "threads", "blocks")}
            _show(f"minute {len(minutes)}", counts | {"MB": report["resident"] // 10**6})

    with _scratch() as folder:
        outcome = soak.run(Path(folder), options.minutes * 60, options.seed, watch=watch)
    last = outcome.reports[-1] if outcome.reports else {"connections": 0, "seen": ()}
    counts = {"connections": last["connections"], "kinds of command and window": len(last["seen"])}
    _show("in all", counts | {"outages": outcome.outages})
    assert (outcome.status, outcome.complaints) == (0, []), "\n".join(outcome.complaints)
    click.echo(f"  Median MB by quarter: {', '.join(f'{n:.0f}' for n in outcome.megabytes(4))}")
    assert not outcome.has_grown, "The window's memory has grown."


def _cluster(options):
    if "RabbitMQ" not in broker_process.installed():
        click.echo("  Skipped: it needs RabbitMQ.")
        return
    with (
        _scratch() as folder,
        patch.dict(os.environ, QUEUESCOPE_HOME=f"{folder}/home"),
        rabbit_cluster.Cluster(Path(folder)) as nodes,
    ):
        for name, counts in cluster.run(nodes, options.leaders, options.seed).items():
            _show(name, counts)


PROOFS = {
    "kills": _kills,
    "writes": _writes,
    "upgrades": _upgrades,
    "power": _power,
    "window": _window,
    "cluster": _cluster,
}


@click.command(context_settings={"show_default": True})
@click.argument("proofs", nargs=-1, type=click.Choice(list(PROOFS)))
@click.option("--seed", default=lambda: random.randrange(10**6), type=int, show_default="random")
@click.option("--kills", default=1000, type=click.IntRange(min=1))
@click.option("--minutes", default=20, type=click.IntRange(min=1), help="In the window.")
@click.option("--leaders", default=6, type=click.IntRange(min=1), help="To kill in the cluster.")
def main(proofs, **options):
    """Try to break the promises in docs/promises.md."""
    click.echo(f"Seed {options['seed']}")
    for name in proofs or PROOFS:
        click.echo(name)
        PROOFS[name](SimpleNamespace(**options))
    click.echo("No promise was broken.")


if __name__ == "__main__":
    main(prog_name="scripts/prove")
