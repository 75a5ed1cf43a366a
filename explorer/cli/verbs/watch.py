"""The verb that shows arrivals as they happen."""

import sys
from collections.abc import Iterator

import click

from engine import (
    Arrived,
    BlindSpots,
    Capability,
    Change,
    Event,
    Missed,
    Node,
    QueueChanged,
    Watcher,
)
from engine.api.deadline import Deadline
from engine.model.wording import counted
from explorer.cli.common.options import COUNT, headers_option, timeout_option
from explorer.cli.common.output import Output, complain
from explorer.cli.common.records import header_record, message_record
from explorer.cli.common.verb import verb
from explorer.cli.common.views import body_limit, preview
from explorer.text.wording import one_line, size_text, time_text


@verb("watch")
@click.argument("address", metavar="[QUEUE]", required=False)
@click.option("--count", type=COUNT, metavar="N", help="Stop after this many arrivals.")
@timeout_option("forever", "Stop after this long.")
@headers_option
def watch(
    node: Node,
    output: Output,
    address: str | None,
    count: int | None,
    timeout: float,
    headers: bool,
) -> None:
    """Show messages as they arrive. Consumes nothing.

    Without QUEUE, watches the whole node.
    """
    if address is None:
        node.require(Capability.LIVE_LISTS)
    queue = None if address is None else node.open(address)
    max_body = body_limit(output, headers)
    seen = 0
    with (queue or node).watch(max_body=max_body) as watcher:
        if sys.stderr and sys.stderr.isatty():
            name = one_line(queue.address if queue else node.name)
            click.echo(f"Watching “{name}”. Ctrl-C stops.", err=True)
        for event in _events(watcher, Deadline(timeout)):
            match event:
                case Arrived():
                    _write_arrival(output, event, headers)
                    seen += 1
                    if seen == count:
                        return
                case Missed(missed):
                    lost = counted(missed, "arrival") if missed else "an unknown number of arrivals"
                    output.report({"event": "missed", "count": missed or None}, f"Missed {lost}.")
                case BlindSpots(_, reasons):
                    for reason in reasons:
                        complain(reason)
                case QueueChanged(deleted, Change.DELETED) if queue and deleted == queue.address:
                    raise click.ClickException(f"“{deleted}” was deleted.")
    if count:
        raise click.ClickException(f"The time ran out after {seen:,} of {counted(count)}.")


def _events(watcher: Watcher, deadline: Deadline) -> Iterator[Event]:
    while events := watcher.poll(deadline.remaining):
        yield from events
        if not deadline.remaining:
            return


def _write_arrival(output: Output, event: Arrived, headers: bool) -> None:
    message = event.message
    if output.as_json:
        record = header_record(message) if headers else message_record(message)
        output.record({"event": "arrived", "queue": event.queue, **record})
        return
    cells = (time_text(message.arrived_at), event.queue, message.id, size_text(message.size))
    body = "" if headers else preview(message)
    output.lines("  ".join(filter(None, (*cells, message.label, body))))
