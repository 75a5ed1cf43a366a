"""Verbs that move, copy, remove and replay messages."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

import click

from engine import AccessDenied, Node, Progress, Queue, QueueKind
from engine.model.wording import counted
from engine.operations import dead_letters, transfer
from explorer.cli.common.looking import looking_at, warn_if_final, warn_of_absent_fields
from explorer.cli.common.options import address_argument, filter_option, selector_option
from explorer.cli.common.output import Output
from explorer.cli.common.verb import connect_to, spend_delivery_option, together, verb
from explorer.cli.common.working import confirm, report, working, yes_option
from explorer.text.failures import targets_text

_route_options = together(
    click.argument("source", metavar="FROM"),
    click.argument("target", metavar="TO"),
    selector_option,
    click.option("--to-node", metavar="FILE_OR_URL", help="The node of TO, if it is another."),
    yes_option,
    spend_delivery_option,
)


@verb("move")
@_route_options
def move(
    node: Node,
    output: Output,
    source: str,
    target: str,
    selector: str | None,
    to_node: str | None,
    yes: bool,
) -> None:
    """Move messages to another queue. It can be undone."""
    queue = node.open(source)
    with _target(node, target, to_node) as (to, name):
        keys, left = _chosen(queue, selector, unseen=True)
        confirm(f"Move {counted(len(keys))} from “{queue.address}” to “{name}”", yes)
        with working(output, "Moving", left) as progress:
            transfer.move(queue, to, keys, progress)
    report(output, progress, lambda count: f"Moved {count} to “{name}”", moved=progress.done)


@verb("copy")
@_route_options
def copy(
    node: Node,
    output: Output,
    source: str,
    target: str,
    selector: str | None,
    to_node: str | None,
    yes: bool,
) -> None:
    """Copy messages to another queue, or to a topic."""
    with _target(node, target, to_node) as (to, name):
        queue = node.open(source)
        keys, left = _chosen(queue, selector)
        with working(output, "Copying", left) as progress:
            transfer.copy(queue, to, keys, progress)
    report(output, progress, lambda count: f"Copied {count} to “{name}”", copied=progress.done)


@verb("remove")
@address_argument
@filter_option("--selector", "The selector that the messages match.", required=True)
@yes_option
@spend_delivery_option
def remove(node: Node, output: Output, address: str, selector: str, yes: bool) -> None:
    """Put the messages that match a selector in the Trash."""
    queue = node.open(address)
    keys, left = _chosen(queue, selector)
    warn_if_final(queue, keys)
    confirm(f"Remove {counted(len(keys))} from “{queue.address}”", yes)
    with working(output, "Removing", left) as progress:
        transfer.delete(queue, keys, progress)
    report(output, progress, lambda count: f"Removed {count} from “{queue.address}”")


@verb("replay")
@address_argument
@selector_option
@click.option("--first", type=click.IntRange(1), metavar="N", help="Only the first N of them.")
@click.option(
    "--rate",
    type=click.FloatRange(dead_letters.SLOWEST),
    metavar="N",
    help="At most N messages a second.",
)
@click.option(
    "--to",
    multiple=True,
    metavar="QUEUE",
    help="The queue that is meant, where an exchange leads to several. It may be repeated.",
)
@yes_option
@spend_delivery_option
def replay(
    node: Node,
    output: Output,
    address: str,
    selector: str | None,
    first: int | None,
    rate: float | None,
    to: tuple[str, ...],
    yes: bool,
) -> None:
    """Return failed messages, dead letters or a journal's copies to where they came from."""
    queue = _replayed(node.open(address))
    keys, left = _chosen(queue, selector)
    targets = dead_letters.plan(queue, keys, left, to, first)
    going = {each.way.queue: len(each.keys) for each in targets if each.way.queue}
    if going or not targets:
        question = f"Replay {counted(sum(going.values()))} from “{queue.address}”"
        confirm(question, yes, targets_text(targets))
    with working(output, "Replaying", left) as progress, transfer.settling(queue, keys, progress):
        dead_letters.deliver(queue, targets, progress, rate)
    report(output, progress, lambda count: f"Replayed {count} from “{queue.address}”")


def _replayed(queue: Queue) -> Queue:
    """The queue's dead letters if it has some, and otherwise itself if it is an error queue."""
    if (kind := queue.info().kind).is_part or kind is QueueKind.BROKER:
        return queue
    dead = queue.node.open(f"{queue.address};deadletter")
    with suppress(AccessDenied):
        if not dead.depth() and dead_letters.holds_failures(queue):
            return queue
    return dead


def _chosen(
    queue: Queue, selector: str | None, unseen: bool = False
) -> tuple[Sequence[int], Progress]:
    """Chooses the keys before the question, so that the answer covers just what it counts."""
    with looking_at(queue):
        keys, left = transfer.choose(queue, selector, Progress(), unseen)
    if not keys:
        warn_of_absent_fields(queue, selector)
    return keys, left


@contextmanager
def _target(node: Node, address: str, location: str | None) -> Iterator[tuple[Queue, str]]:
    if location is None:
        queue = node.open(address)
        yield queue, queue.address
    else:
        with connect_to(location) as other:
            queue = other.open(address)
            yield queue, f"{other.name}\\{queue.address}"
