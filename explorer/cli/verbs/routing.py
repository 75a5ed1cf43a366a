"""Verbs for RabbitMQ's exchanges, bindings and virtual hosts."""

import click
from msgspec import to_builtins

from engine import Node
from engine.api import flows
from engine.api.routing import EXCHANGE_PREFIX, EXCHANGE_TYPES, Binding, Exchange
from explorer.cli.common.composing import parse_properties, properties_option
from explorer.cli.common.output import Output
from explorer.cli.common.tables import table
from explorer.cli.common.verb import Decorator, together, verb
from explorer.cli.common.working import confirm, yes_option
from explorer.text.brokers import (
    arguments_text,
    destination_text,
    exchange_name,
    route_text,
    step_cells,
    target_text,
)
from explorer.text.flows import hop_lines, stop_label, stop_text, unrouted_text, warnings_of

_binding_options = together(
    click.argument("exchange"),
    click.argument("destination", metavar="QUEUE"),
    click.option("--key", default="", help="The routing key or pattern."),
    click.option("--to-exchange", is_flag=True, help="QUEUE names an exchange."),
)


def _changing_options(noun: str) -> Decorator:
    return together(
        click.option("--create", metavar="NAME", help=f"Make this {noun}."),
        click.option("--delete", metavar="NAME", help=f"Delete this {noun}. That is final."),
        yes_option,
    )


@verb("exchanges")
@_changing_options("exchange")
@click.option("--type", type=click.Choice(EXCHANGE_TYPES), default="direct", help="With --create.")
def exchanges(
    node: Node, output: Output, create: str | None, delete: str | None, type: str, yes: bool
) -> None:
    """List RabbitMQ's exchanges and bindings, or make or delete an exchange."""
    _check_one(create, delete)
    if create is not None:
        node.routing.create_exchange(create, type)
        output.report({"created": create}, f"Created the exchange “{create}”.")
    elif delete is not None:
        routing = node.routing
        confirm(f"Delete the exchange “{delete}” and its bindings for good", yes)
        routing.delete_exchange(delete)
        output.report({"deleted": delete}, f"Deleted the exchange “{delete}”.")
    elif output.as_json:
        for each in node.routing.exchanges():
            output.record(to_builtins(each))
    else:
        rows = [row for each in node.routing.exchanges() for row in _rows(each)]
        output.lines(*table(("EXCHANGE", "TYPE", "TO", "KEY", "ARGUMENTS"), rows))


@verb("route")
@click.argument("exchange")
@click.argument("key", default="")
@properties_option
def route(node: Node, output: Output, exchange: str, key: str, properties: tuple[str, ...]) -> None:
    """Show which queues a message would reach from an exchange, and why. It sends nothing.

    The status is 1 if part of the route is unknown.
    """
    name = exchange.removeprefix(EXCHANGE_PREFIX)
    found = node.routing.route(name, key, parse_properties(properties))
    if output.as_json:
        for queue in found.queues:
            output.record({"queue": queue})
    else:
        rows = map(step_cells, found.steps)
        output.lines(
            route_text(found), "", *table(("EXCHANGE", "TO", "BY", "MATCHES", "WHY"), rows)
        )
    for step in found.steps:
        if step.matches is None:
            raise click.ClickException(
                f"The route past “{step.exchange}” is unknown. {step.reason}"
            )


@verb("flow")
@click.argument("address", metavar="QUEUE")
def flow(node: Node, output: Output, address: str) -> None:
    r"""Show what feeds a RabbitMQ queue or an exchange$\NAME, where it leads, and what is lost."""
    found = flows.flow(node, address)
    host = found.host
    if output.as_json:
        hops = [
            {
                "from": hop.source._asdict(),
                "to": hop.target._asdict(),
                "way": hop.way,
                "key": hop.key,
                "arguments": hop.binding.arguments if hop.binding else {},
            }
            for hop in found.hops
        ]
        unrouted = to_builtins(host.unrouted)
        output.record({"hops": hops, "warnings": warnings_of(found), "unroutable": unrouted})
        return
    rows = [
        (
            stop_label(found, hop.source),
            stop_label(found, hop.target),
            " ".join(hop_lines(found, hop)),
        )
        for hop in found.hops
    ]
    notes = [f"Warning: {each}" for each in warnings_of(found)]
    notes += filter(None, [unrouted_text(host.unrouted, host.topology.exchanges.values())])
    output.lines(stop_text(found, found.focus))
    for lines in ([*table(("FROM", "TO", "BY"), rows)], notes):
        output.lines(*(["", *lines] if lines else []))


@verb("bind")
@_binding_options
def bind(
    node: Node, output: Output, exchange: str, destination: str, key: str, to_exchange: bool
) -> None:
    """Bind a queue to an exchange of RabbitMQ."""
    node.routing.bind(binding := Binding(exchange, destination, key, to_exchange))
    output.report(to_builtins(binding), f"Bound {target_text(binding)} to “{exchange}”.")


@verb("unbind")
@_binding_options
@yes_option
def unbind(
    node: Node,
    output: Output,
    exchange: str,
    destination: str,
    key: str,
    to_exchange: bool,
    yes: bool,
) -> None:
    """Remove the binding of a queue to an exchange of RabbitMQ."""
    routing, binding = node.routing, Binding(exchange, destination, key, to_exchange)
    what = f"{target_text(binding)} from “{exchange}”"
    confirm(f"Unbind {what}", yes)
    routing.unbind(binding)
    output.report(to_builtins(binding), f"Unbound {what}.")


@verb("virtual-hosts")
@_changing_options("virtual host")
def virtual_hosts(
    node: Node, output: Output, create: str | None, delete: str | None, yes: bool
) -> None:
    """List RabbitMQ's virtual hosts with their URLs, or make or delete one."""
    _check_one(create, delete)
    routing = node.routing
    if create is not None:
        routing.create_virtual_host(create)
        output.report({"created": create}, f"Created the virtual host “{create}”.")
    elif delete is not None:
        confirm(f"Delete the virtual host “{delete}” and its exchanges for good", yes)
        routing.delete_virtual_host(delete)
        output.report({"deleted": delete}, f"Deleted the virtual host “{delete}”.")
    elif output.as_json:
        for name, url in routing.virtual_hosts().items():
            output.record({"name": name, "url": url})
    else:
        output.lines(*table(("VIRTUAL HOST", "URL"), routing.virtual_hosts().items()))


def _check_one(create: str | None, delete: str | None) -> None:
    if None not in (create, delete):
        raise click.UsageError("Give --create or --delete, not both.")


def _rows(exchange: Exchange) -> list[tuple[str, ...]]:
    name, rows = exchange_name(exchange.name), list[tuple[str, ...]]()
    for each in exchange.bindings:
        rows.append((name, exchange.type, destination_text(each), each.key, arguments_text(each)))
    return rows or [(name, exchange.type, "", "", "")]
