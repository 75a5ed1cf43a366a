"""Verbs about who is connected to a node, and what blocks them."""

from typing import Any

import click
from msgspec.structs import asdict

from engine import Client, Clients, Node, Subscription
from explorer.cli.common.output import Output, complain
from explorer.cli.common.records import access_text
from explorer.cli.common.tables import table
from explorer.cli.common.verb import verb
from explorer.cli.common.working import confirm, yes_option
from explorer.text import clients as text


@verb("clients")
@click.argument("queue", required=False)
@click.option(
    "--close",
    "closed",
    metavar="CLIENT",
    help="End the connection of the client with this name, or this host and port.",
)
@yes_option
def clients(node: Node, output: Output, queue: str | None, closed: str | None, yes: bool) -> None:
    """List who is connected, or who uses a queue."""
    found = node.clients(queue)
    if closed is not None:
        client = _named(found, closed)
        held = None if queue else client.unacknowledged  # it may use other queues too
        confirm(f"Close the connection of {client.title}", yes, text.closing_text(node, held))
        if not node.close_client(client):
            raise click.ClickException(text.closed_text(client, was_there=False))
        output.report(_record(client), text.closed_text(client, was_there=True))
        return
    if output.as_json:
        for client in text.in_order(found):
            output.record(_record(client))
    else:
        rows = [cells for client in text.in_order(found) for cells in text.client_cells(client)]
        used = text.used_columns(rows, queue)
        headings = [text.HEADINGS[position].upper() for position in used]
        output.lines(*table(headings, ([row[position] for position in used] for row in rows)))
    if found.caveat:
        complain(found.caveat)


@verb("alarms")
def alarms(node: Node, output: Output) -> None:
    """List what a broker has run short of, so that it blocks publishers."""
    for alarm in node.alarms():
        output.report(asdict(alarm) | {"text": str(alarm)}, f"{alarm}.")


def _named(found: Clients, wanted: str) -> Client:
    meant = [each for each in found if wanted in (each.name, each.host, each.id)]
    if not meant:
        raise click.ClickException(f"No client “{wanted}” is listed. {found.caveat}".rstrip())
    if len(meant) > 1:
        raise click.ClickException(
            f"{len(meant):,} clients are called “{wanted}”. Give the host and port of one, such "
            f"as {meant[0].host}."
        )
    return meant[0]


def _record(client: Client) -> dict[str, Any]:
    return asdict(client) | {"subscriptions": list(map(_use_record, client.subscriptions))}


def _use_record(subscription: Subscription) -> dict[str, Any]:
    return asdict(subscription) | {"access": access_text(subscription.access)}
