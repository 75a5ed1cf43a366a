"""The verbs that show arrivals as they happen, and that switch RabbitMQ's firehose."""

import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack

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
    Unrouted,
    Watcher,
)
from engine.api.deadline import Deadline
from engine.model.wording import counted
from engine.operations.recording import Recording
from explorer.cli.common.options import COUNT, headers_option, timeout_option
from explorer.cli.common.output import Output, complain
from explorer.cli.common.records import header_record, message_record
from explorer.cli.common.verb import connect_to, connecting_verb, verb
from explorer.cli.common.views import body_limit, preview
from explorer.cli.common.working import on_stop_signals
from explorer.text.watching import recorded_text, way_text
from explorer.text.wording import one_line, size_text, time_text


@verb("watch")
@click.argument("address", metavar="[QUEUE]", required=False)
@click.option("--count", type=COUNT, metavar="N", help="Stop after this many arrivals.")
@timeout_option("forever", "Stop after this long.")
@headers_option
@click.option(
    "--firehose",
    is_flag=True,
    help="On RabbitMQ, turn the firehose on meanwhile, to see direct sends and unroutable ones.",
)
@click.option("--record", metavar="QUEUE", help="Keep a copy of each in this local queue.")
@click.option("--to-node", metavar="FILE", help="The node of --record. Default: your own node.")
def watch(
    node: Node,
    output: Output,
    address: str | None,
    count: int | None,
    timeout: float,
    headers: bool,
    firehose: bool,
    record: str | None,
    to_node: str | None,
) -> None:
    """Show messages as they arrive. Consumes nothing.

    Without QUEUE, watches the whole node; on a broker, that takes --firehose. QUEUE may also be
    an exchange, written as for send.
    """
    if to_node is not None and record is None:
        raise click.UsageError("--to-node goes with --record.")
    if address is None and not firehose and Capability.LIVE_LISTS not in node.capabilities:
        raise click.ClickException(
            f"{node.why_not(Capability.LIVE_LISTS)} {_firehose_hint(node)}".rstrip()
        )
    # However it is told to stop, it must put the firehose back.
    with on_stop_signals(signal.default_int_handler), ExitStack() as stack:
        queue = None if address is None else stack.enter_context(node.open(address))
        max_body = body_limit(output, headers) if record is None else None
        if firehose:
            watcher = stack.enter_context(node.watch_firehose(address, max_body=max_body))
        else:
            watcher = stack.enter_context((queue or node).watch(max_body=max_body))
        recording = None if record is None else _recording(stack, node, to_node, record)
        if sys.stderr and sys.stderr.isatty():
            name = one_line(queue.address if queue else node.name)
            click.echo(f"Watching “{name}”. Ctrl-C stops.", err=True)
        hint = "" if firehose else _firehose_hint(node)
        seen = 0
        for events in _batches(watcher, Deadline(timeout), count):
            if recording:
                recording.add(events)
            for event in events:
                if queue and event == QueueChanged(queue.address, Change.DELETED):
                    raise click.ClickException(f"“{queue.address}” was deleted.")
                _write(output, event, headers, hint)
                if isinstance(event, BlindSpots):
                    hint = ""  # once is enough
            seen += sum(isinstance(each, Arrived) for each in events)
    if count and seen < count:
        raise click.ClickException(f"The time ran out after {seen:,} of {counted(count)}.")


@connecting_verb("firehose")
@click.argument("switch", metavar="[off]", type=click.Choice(["off"]), required=False)
def show_firehose(location: str | None, output: Output, switch: str | None) -> None:
    """Tell whether RabbitMQ's firehose is on, or turn it off.

    With --firehose, the verb watch turns it on, and off again unless it is killed.
    """
    with connect_to(location, minds_firehose=not switch) as node:
        if switch:
            node.firehose.turn_off()
        is_on = node.firehose.is_on()
    output.report({"on": is_on}, f"The firehose is {'on' if is_on else 'off'}.")


def _recording(stack: ExitStack, node: Node, location: str | None, address: str) -> Recording:
    """A recording that says what it has kept and missed, however the verb ends."""
    local = stack.enter_context(connect_to(location))
    recording = stack.enter_context(Recording(node, local, address))
    stack.callback(lambda: complain(recorded_text(recording)))
    return recording


def _firehose_hint(node: Node) -> str:
    can_use = Capability.FIREHOSE in node.capabilities and not node.firehose.why_not()
    return "To see more, add --firehose." if can_use else ""


def _batches(watcher: Watcher, deadline: Deadline, count: int | None) -> Iterator[list[Event]]:
    """The watcher's events, until the time is up or `count` arrivals have come."""
    while events := watcher.poll(deadline.remaining):
        arrivals = [at for at, each in enumerate(events) if isinstance(each, Arrived)]
        if count is not None:
            if len(arrivals) >= count:
                yield events[: arrivals[count - 1] + 1]
                return
            count -= len(arrivals)
        yield events
        if not deadline.remaining:
            return


def _write(output: Output, event: Event, headers: bool, hint: str) -> None:
    match event:
        case Arrived():
            _write_arrival(output, event, headers)
        case Missed(missed):
            lost = counted(missed, "arrival") if missed else "an unknown number of arrivals"
            output.report({"event": "missed", "count": missed or None}, f"Missed {lost}.")
        case BlindSpots(_, reasons) if reasons:
            complain(" ".join(filter(None, (*reasons, hint))))


def _write_arrival(output: Output, event: Arrived, headers: bool) -> None:
    message, is_unrouted = event.message, isinstance(event, Unrouted)
    if output.as_json:
        record = header_record(message) if headers else message_record(message)
        kind = "unrouted" if is_unrouted else "arrived"
        output.record({"event": kind, "queue": event.queue, **record})
        return
    place = "NO QUEUE" if is_unrouted else event.queue
    cells = (time_text(message.arrived_at), place, way_text(event), message.id)
    body = "" if headers else preview(message)
    size = "(body withheld)" if message.lacks_body else size_text(message.size)
    output.lines("  ".join(filter(None, (*cells, size, message.label, body))))
