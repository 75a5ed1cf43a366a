"""Verbs that list queues."""

import re
from collections import defaultdict

import click

from engine import Node, QueueInfo
from engine.model.typed_text import parse_value
from explorer.cli.output import Output
from explorer.cli.records import queue_record
from explorer.cli.tables import table
from explorer.cli.verb import verb
from explorer.wording import size_text

_CRITERION = re.compile(r"\s*([\w-]+)\s*(<>|<=|>=|[=<>]|\bcontains\b)\s*(.*)", re.DOTALL)


@verb("list")
@click.option(
    "--all", "everything", is_flag=True, help="Also topics, subscriptions, journals, dead letters."
)
def list_queues(node: Node, output: Output, everything: bool) -> None:
    """List the queues and their depths."""
    _write(output, node.describe() if everything else node.list_queues())


@verb("find")
@click.argument("criteria", nargs=-1, required=True)
def find(node: Node, output: Output, criteria: tuple[str, ...]) -> None:
    """List the queues that meet all the criteria.

    \b
    Example:    queuescope find 'label contains bill' 'created_at >= 2027-01-31 14:30'
    Fields:     name, label, guid, type_guid, created_at, modified_at
    Relations:  =  <>  <  <=  >  >=  contains
    """
    tests = defaultdict(list)
    for criterion in criteria:
        if not (parts := _CRITERION.fullmatch(criterion)):
            raise click.UsageError(f"“{criterion}” is not a criterion such as label=billing.")
        field, relation, value = parts[1].replace("-", "_"), parts[2], parts[3]
        if field.endswith("_at"):
            value = parse_value("datetime", value, f"“{value}”")
        tests[field].append((relation, value))
    _write(output, node.find_queues(**tests))


def _write(output: Output, infos: list[QueueInfo]) -> None:
    if output.as_json:
        for info in infos:
            output.record(queue_record(info))
        return
    headings = ("QUEUE", "KIND", "DEPTH", "LOCKED", "DELAYED", "SIZE", "LABEL")
    output.lines(*table(headings, map(_row, infos)))


def _row(info: QueueInfo) -> tuple[object, ...]:
    kind = info.kind if info.settings.target is None else f"alias of {info.settings.target}"
    counts = (info.depth, info.locked, info.delayed)
    return (info.address, kind, *counts, size_text(info.size), info.label)
