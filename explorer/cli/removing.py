"""Verbs that destroy messages, and so ask first."""

import sys

import click

from engine import Node, QueueInfo
from explorer.cli.options import address_argument
from explorer.cli.output import Output
from explorer.cli.verb import verb
from explorer.wording import counted, one_line

_yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask.")


@verb("delete")
@address_argument
@_yes_option
def delete(node: Node, output: Output, address: str, yes: bool) -> None:
    """Delete a queue, topic or subscription, with its messages."""
    queue = node.open(address)
    if not yes:
        info = queue.info()
        action = f"Delete “{info.address}” and its {counted(_stored(info))}"
        if others := _stored_below(info, node.describe()):
            action += f", and {others:,} more in its journal, dead letters or subscriptions"
        _confirm(action)
    queue.delete()
    output.report({"deleted": queue.address}, f"Deleted “{queue.address}”.")


@verb("purge")
@address_argument
@_yes_option
def purge(node: Node, output: Output, address: str, yes: bool) -> None:
    """Remove the ready and delayed messages of a queue."""
    queue = node.open(address)
    if not yes:
        info = queue.info()
        _confirm(f"Purge {counted(info.depth + info.delayed)} from “{info.address}”")
    count = queue.purge()
    output.report(
        {"queue": queue.address, "purged": count},
        f"Purged {counted(count)} from “{queue.address}”.",
    )


def _confirm(action: str) -> None:
    if sys.stdin is None or not sys.stdin.isatty():
        raise click.ClickException(f"{action}? There is no terminal to ask on, so add --yes.")
    if not click.confirm(one_line(f"{action}?"), default=False, err=True):
        raise click.ClickException("Nothing was removed.")


def _stored(info: QueueInfo) -> int:
    return info.depth + info.delayed + info.locked + info.staged


def _stored_below(parent: QueueInfo, infos: list[QueueInfo]) -> int:
    children = [info for info in infos if info.parent == parent.address]
    return sum(_stored(child) + _stored_below(child, infos) for child in children)
