"""The verbs for a node's bridges."""

from __future__ import annotations

from contextlib import ExitStack
from typing import TYPE_CHECKING

import click
import msgspec

from engine import Capability, Node
from explorer.cli.common.approving import approve_entry, entry_named
from explorer.cli.common.options import selector_option
from explorer.cli.common.output import Output, complain
from explorer.cli.common.tables import table
from explorer.cli.common.verb import connect_to, verb
from explorer.cli.common.working import yes_option
from explorer.home import home

if TYPE_CHECKING:
    from engine.service.bridges.register import Bridges

_name_argument = click.argument("name")


@verb("add")
@_name_argument
@click.argument("source", metavar="FROM")
@click.argument("target", metavar="TO")
@click.option("--from-node", metavar="FILE_OR_URL", help="The node of FROM, if it is another.")
@click.option("--to-node", metavar="FILE_OR_URL", help="The node of TO, if it is another.")
@selector_option
def add(
    node: Node,
    output: Output,
    name: str,
    source: str,
    target: str,
    from_node: str | None,
    to_node: str | None,
    selector: str | None,
) -> None:
    """Add and approve a bridge that moves all that comes to FROM on to TO."""
    from engine.service.bridges.ends import check_ends
    from engine.service.bridges.model import Bridge, End

    bridges = _bridges(node)
    with ExitStack() as stack:

        def end(queue: str, location: str | None) -> End:
            far = node if location is None else stack.enter_context(connect_to(location))
            return End(queue, "" if far.location == node.location else far.location)

        bridge = Bridge(end(source, from_node), end(target, to_node), selector or None)
        caution = check_ends(node, bridge)
    bridges.save(name, bridge)
    if caution:
        complain(caution)
    output.report({"added": name}, f"Added “{name}”. A window or “queuescope serve” runs it.")


@verb("list")
def list_bridges(node: Node, output: Output) -> None:
    """List the bridges, how they fare, and who runs them."""
    from engine.service.definitions.supervisor import ServiceList
    from explorer.text.automation import runner_text
    from explorer.text.bridges import HEADINGS, cells, trouble_text

    bridges = _bridges(node)
    reports, runner = bridges.reports(), node.claimant(bridges.claim_name)
    if output.as_json:
        for each in reports:
            details = {"problem": each.problem or None, "runner": runner}
            definition = {"definition": msgspec.to_builtins(each.value)}
            output.record(
                {"name": each.name, **msgspec.structs.asdict(each.status), **details, **definition}
            )
        return
    troubles = [f"“{each.name}”: {text}" for each in reports if (text := trouble_text(each))]
    who = runner_text(ServiceList(reports, runner), bridges.claim_name)
    output.lines(*table(HEADINGS, list(map(cells, reports))), *troubles, *filter(None, [who]))


@verb("pause")
@_name_argument
def pause(node: Node, output: Output, name: str) -> None:
    """Stop a bridge. Its messages wait in the source."""
    bridges = _bridges(node)
    bridges.switch(entry_named(bridges, name), False)
    output.report({"paused": name}, f"Paused “{name}”.")


@verb("resume")
@_name_argument
def resume(node: Node, output: Output, name: str) -> None:
    """Let a paused bridge run, or a stuck one try again."""
    bridges = _bridges(node)
    bridges.switch(entry := entry_named(bridges, name), True)
    hint = "" if entry.approved else " It awaits approval."
    output.report({"resumed": name, "approved": entry.approved}, f"Resumed “{name}”.{hint}")


@verb("remove")
@_name_argument
def remove(node: Node, output: Output, name: str) -> None:
    """Remove a bridge. No message is touched."""
    bridges = _bridges(node)
    bridges.remove(entry_named(bridges, name, even_malformed=True).name)
    output.report({"removed": name}, f"Removed “{name}”.")


@verb("approve")
@_name_argument
@yes_option
def approve(node: Node, output: Output, name: str, yes: bool) -> None:
    """Show what someone else's bridge would do, and let it run."""
    from explorer.text.bridges import particulars

    approve_entry(_bridges(node), name, particulars, output, yes)


def _bridges(node: Node) -> Bridges:
    from engine.service.bridges.register import Bridges

    node.require(Capability.HOSTING)
    return Bridges(node, home())


bridge = click.Group(
    "bridge",
    [add, list_bridges, pause, resume, remove, approve],
    help="Manage standing flows between queues on any two nodes.",
    epilog="Each command takes --node, the file that keeps the bridges, and --json.",
)
