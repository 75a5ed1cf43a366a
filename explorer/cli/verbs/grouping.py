"""The verb that counts messages by their fields."""

import click

from engine import Node
from explorer.cli.common.looking import looking_at
from explorer.cli.common.options import COUNT, address_argument, selector_option
from explorer.cli.common.output import Output
from explorer.cli.common.verb import spend_delivery_option, verb


@verb("group")
@address_argument
@click.option(
    "--by",
    multiple=True,
    required=True,
    metavar="FIELD",
    help="Such as region, @failure or $.total. Give it twice to count pairs.",
)
@selector_option
@click.option("--count", "--limit", type=COUNT, metavar="N", help="Only the largest groups.")
@spend_delivery_option
def group(
    node: Node,
    output: Output,
    address: str,
    by: tuple[str, ...],
    selector: str | None,
    count: int | None,
) -> None:
    """Count a queue's messages by the value of a field, largest group first. Removes nothing."""
    from explorer.cli.common import groups  # the other verbs start sooner without it

    fields = groups.fields_of(by)
    with looking_at(node.open(address)) as queue:
        groups.write_groups(output, queue, fields, selector or "", count)
