"""Counts a queue's messages by their fields, and prints the groups."""

from collections import deque
from collections.abc import Sequence
from itertools import islice
from typing import Any

import click

from engine import Capability, Queue
from engine.operations.filters import Filter
from engine.operations.grouping.fields import MOST_LEVELS
from engine.operations.grouping.groups import Group, Ranking
from engine.operations.grouping.tally import count_matches
from engine.query.fields import Field, parse_field
from explorer.cli.common.columns import json_value
from explorer.cli.common.looking import warn_of_absent_fields
from explorer.cli.common.output import Output
from explorer.cli.common.tables import table
from explorer.text.groups import group_text, share_text, time_titles
from explorer.text.wording import time_text

_LONGEST_VALUE = 200


def fields_of(names: Sequence[str]) -> tuple[Field, ...]:
    """The fields that --by names."""
    if len(names) > MOST_LEVELS:
        raise click.UsageError("Give --by once or twice.")
    return tuple(map(parse_field, names))


def write_groups(
    output: Output, queue: Queue, fields: tuple[Field, ...], selector: str, most: int | None
) -> None:
    """Prints the groups of the messages that match, the largest first."""
    [tally] = deque(count_matches(queue, fields, Filter(selector)), maxlen=1)
    groups, total = islice(Ranking(queue, tally, len(fields) - 1), most), len(tally.keys)
    if not total:
        warn_of_absent_fields(queue, selector)
    if output.as_json:
        for group in groups:
            output.record(_record(group, fields, total))
        return
    ends = time_titles(tally.grouping, Capability.LIVE_LISTS not in queue.node.capabilities)
    headings = ("COUNT", "SHARE", *map(str.upper, ends), *map(str, fields))
    for line in table(headings, (_row(group, fields, total) for group in groups)):
        output.lines(line)


def _record(group: Group, fields: Sequence[Field], total: int) -> dict[str, Any]:
    values = list(map(json_value, fields, group.values))
    return {
        "value": values if len(values) > 1 else values[0],
        "count": group.size,
        "share": group.size / total,
        "first": group.first,
        "last": group.last,
    }


def _row(group: Group, fields: Sequence[Field], total: int) -> tuple[object, ...]:
    ends = (time_text(each, False) if each else "unknown" for each in (group.first, group.last))
    texts = map(group_text, fields, group.values)
    cut = (f"{each[:_LONGEST_VALUE]}…" if len(each) > _LONGEST_VALUE else each for each in texts)
    return group.size, share_text(group.size, total).rjust(5), *ends, *cut
