"""Verbs that read messages."""

import sys
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import click

from engine import Capability, Message, Node, Queue, QueueKind
from engine.files import read_body, read_stream
from engine.model.limits import MAX_PARSED_BYTES
from engine.operations.handover import Handover
from engine.query.fields import Field
from explorer.cli.common.looking import looking_at, warn_of_absent_fields, why_no_match
from explorer.cli.common.options import (
    COUNT,
    address_argument,
    columns_option,
    decoding_options,
    headers_option,
    sort_options,
    taking_options,
    where_options,
)
from explorer.cli.common.output import Output, complain
from explorer.cli.common.tables import table
from explorer.cli.common.verb import (
    json_option,
    node_option,
    plain_errors,
    spend_delivery_option,
    verb,
)
from explorer.cli.common.views import body_limit, preview, write_headers, write_message
from explorer.text.wording import size_text, time_text


@verb("peek")
@address_argument
@where_options
@taking_options
@headers_option
@click.option("--decode", is_flag=True, help="Print the body's readable view, not its bytes.")
@decoding_options
@spend_delivery_option
def peek(
    node: Node,
    output: Output,
    address: str,
    count: int,
    timeout: float,
    headers: bool,
    decode: bool,
    **where: Any,
) -> None:
    """Write the next message's body, and leave it in the queue."""
    how = {name: where.pop(name) for name in ("format", "encoding", "view", "invisible")}
    if any(how.values()) and not decode:
        raise click.UsageError("--format, --encoding, --view and --invisible go with --decode.")
    if decode and headers:
        raise click.UsageError("--headers leaves out the body, so there is nothing to --decode.")
    queue, is_empty = node.open(address), True
    write = write_headers if headers else write_message
    with looking_at(queue):
        for message in _peeks(queue, count, timeout, max_body=0 if headers else None, **where):
            if message.lacks:
                complain(f"This message is shown without {message.lacks}.")
            if decode:
                _write_decoded(output, message.body, message.body_type, **how)
            else:
                write(output, message)
            is_empty = False
    if is_empty:
        raise nothing_in(queue, **where)


def _peeks(queue: Queue, count: int, timeout: float, **options: Any) -> Iterator[Message]:
    if count > 1 and Capability.LIVE_LISTS not in queue.node.capabilities:
        if not timeout or queue.peek(timeout, **options):  # each peek would read it all anew
            yield from queue.browse(limit=count, **options)
        return
    after = None
    for _ in range(count):
        if (message := queue.peek(timeout, after=after, **options)) is None:
            return
        yield message
        after = message.key


@verb("receive")
@address_argument
@where_options
@taking_options
@click.option("--exclusive", is_flag=True, help="Be the queue's only receiver, or fail.")
@click.option("--reject", is_flag=True, help="Move the message to the dead letters.")
@click.option("--reason", help="Why it is rejected.")
@spend_delivery_option
def receive(
    node: Node,
    output: Output,
    address: str,
    count: int,
    timeout: float,
    exclusive: bool,
    reject: bool,
    reason: str | None,
    **where: Any,
) -> None:
    """Write the next message's body, and remove it once that has been read."""
    if reason is not None and not reject:
        raise click.UsageError("--reason goes with --reject.")
    if reason is not None and Capability.TRACING not in node.capabilities:
        raise click.UsageError("A broker records its own reason; leave out --reason.")
    queue = node.open(address, access="receive", exclusive=exclusive)
    with looking_at(queue), Handover(queue) as handover:
        for received in range(count):
            with node.transaction() as transaction:
                if (message := queue.receive(timeout, transaction=transaction, **where)) is None:
                    if received:
                        return
                    raise nothing_in(queue, **where)
                if not reject:
                    message.check_whole()
                write_message(output, message)
                is_read = output.sync()
                if reject:
                    transaction.reject(message, reason)
                elif not is_read:
                    handover.commit(transaction, message)


@verb("browse")
@address_argument
@where_options
@click.option("--words", metavar="TEXT", help='Only messages with all these words or "phrases".')
@click.option("--since", metavar="TIME", help="Only arrivals from then on: 2027-01-31 14:30.")
@click.option("--until", metavar="TIME", help="Only arrivals up to and including then.")
@click.option("--count", "--limit", type=COUNT, metavar="N", help="Up to this many messages.")
@click.option("--offset", type=click.IntRange(min=0), default=0, metavar="N", help="Skip some.")
@columns_option
@sort_options
@headers_option
@spend_delivery_option
def browse(
    node: Node,
    output: Output,
    address: str,
    count: int | None,
    offset: int,
    headers: bool,
    words: str | None,
    since: str | None,
    until: str | None,
    columns: list[Field] | None,
    sort: Field | None,
    descending: bool,
    **where: Any,
) -> None:
    """List the messages in a queue. Removes nothing."""
    if descending and not sort:
        raise click.UsageError("--descending goes with --sort.")
    if columns and headers:
        raise click.UsageError("--columns says what is shown; leave out --headers.")
    max_body = body_limit(output, headers)
    if columns:
        max_body = MAX_PARSED_BYTES if any(field.reads_body for field in columns) else 0
    queue = node.open(address)
    if queue.info().kind is QueueKind.OUTGOING:
        complain(_outgoing_note(queue))
    with looking_at(queue):
        if (words, since, until, sort) == (None, None, None, None):
            messages = queue.browse(offset=offset, limit=count, max_body=max_body, **where)
        else:
            from explorer.cli.common.finding import find  # the other verbs start sooner without it

            found = find(queue, words, since, until, sort, descending, max_body=max_body, **where)
            messages = islice(found, offset, offset + count if count else None)
    if (first := next(messages, None)) is None:
        warn_of_absent_fields(queue, where["selector"])
        return
    messages = chain([first], messages)
    if columns:
        from explorer.cli.common.columns import write_columns

        write_columns(output, messages, columns)
        return
    if output.as_json:
        for message in messages:
            (write_headers if headers else write_message)(output, message)
        return
    headings = ("ID", "ARRIVED", "PRIORITY", "SIZE", "LABEL", "" if headers else "BODY", "")
    for line in table(headings, (_row(message, headers) for message in messages)):
        output.lines(line)


@click.command("decode")
@click.argument("file", type=click.Path(path_type=Path, allow_dash=True))
@click.option("--content-type", metavar="TYPE", help="What the sender declared.")
@decoding_options
@node_option()
@json_option
def decode_file(
    file: Path, content_type: str | None, location: str | None, as_json: bool, **how: Any
) -> None:
    """Print the readable view of a body in a file, or - for standard input."""
    with plain_errors():
        body = read_stream(sys.stdin.buffer) if str(file) == "-" else read_body(file)
        _write_decoded(Output(as_json), body, content_type, **how)


def _write_decoded(*what: Any, **how: Any) -> None:
    from explorer.cli.common import decoding  # the other verbs start sooner without it

    decoding.write_decoded(*what, **how)


def nothing_in(queue: Queue, **filters: str | None) -> click.ClickException:
    """The error for a queue that has no message, or none that passes the filters."""
    which = "matching message" if any(each is not None for each in filters.values()) else "message"
    note = f" {_outgoing_note(queue)}" if queue.info().kind is QueueKind.OUTGOING else ""
    reason = why_no_match(queue, filters.get("selector"))
    return click.ClickException(f"There is no {which} in “{queue.address}”.{note} {reason}".strip())


def _outgoing_note(queue: Queue) -> str:
    return (
        f"This is the outgoing queue on “{queue.node.name}”, which holds only what has yet to "
        "leave. Use --node to read the other node."
    )


def _row(message: Message, headers: bool) -> tuple[object, ...]:
    notes = (message.reason, f"without {message.lacks}" if message.lacks else "")
    return (
        message.id,
        time_text(message.arrived_at) if message.arrived_at else "",
        message.priority,
        "?" if message.lacks_body else size_text(message.size),
        message.label,
        "" if headers else preview(message),
        " ".join(f"({note})" for note in notes if note),
    )
