"""Verbs that list queues."""

import re
from collections import defaultdict
from collections.abc import Iterable

import click

from engine import Capability, Node, QueueInfo, QueueKind
from engine.model.typed_text import parse_value
from explorer.cli.common.output import Output
from explorer.cli.common.records import broker_record, queue_record
from explorer.cli.common.tables import table
from explorer.cli.common.verb import verb
from explorer.text.wording import size_text, stored_size

_CRITERION = re.compile(r"\s*([\w-]+)\s*(<>|<=|>=|[=<>]|\bcontains\b)\s*(.*)", re.DOTALL)


@verb("list")
@click.option(
    "--all", "everything", is_flag=True, help="Also topics, subscriptions, journals, dead letters."
)
def list_queues(node: Node, output: Output, everything: bool) -> None:
    """List the queues and their depths, and the outgoing queues in which messages wait."""
    infos = node.describe()
    is_all = everything or Capability.SETTINGS not in node.capabilities
    _write(node, output, infos if is_all else [*node.list_queues(), *filter(_is_backlog, infos)])


def _is_backlog(info: QueueInfo) -> bool:
    return info.kind is QueueKind.OUTGOING and bool(info.depth + info.locked + info.delayed)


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
    _write(node, output, node.find_queues(**tests))


def _write(node: Node, output: Output, infos: list[QueueInfo]) -> None:
    is_own = Capability.SETTINGS in node.capabilities
    if output.as_json:
        for info in infos:
            output.record(queue_record(info) if is_own else broker_record(info))
    elif is_own:
        headings = ("QUEUE", "KIND", "DEPTH", "LOCKED", "DELAYED", "SIZE", "LABEL")
        output.lines(*table(headings, map(_row, infos)))
    else:
        counts = {"DEPTH": "depth", "IN FLIGHT": "locked", "CONSUMERS": "consumers"}
        if any(info.delayed for info in infos):
            counts["DELAYED"] = "delayed"
        rows = (_broker_row(info, counts.values()) for info in infos)
        output.lines(*table(("QUEUE", *counts, "SIZE"), rows))


def _broker_row(info: QueueInfo, names: Iterable[str]) -> tuple[object, ...]:
    counts = map(info.known, names)
    return (info.address, *("?" if each is None else each for each in counts), stored_size(info))


def _row(info: QueueInfo) -> tuple[object, ...]:
    kind = info.kind if info.settings.target is None else f"alias of {info.settings.target}"
    counts = (info.depth, info.locked, info.delayed)
    return (info.address, kind, *counts, size_text(info.size), info.label)
