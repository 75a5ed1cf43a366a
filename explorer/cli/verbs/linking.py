"""The verbs that link nodes, and show and steer their channels."""

import time
from typing import TYPE_CHECKING

import click

from engine import Capability, Node
from engine.model.wording import counted
from explorer.cli.common.output import Output
from explorer.cli.common.tables import table
from explorer.cli.common.verb import verb
from explorer.cli.common.working import confirm, yes_option
from explorer.home import home
from explorer.text.wording import one_line

if TYPE_CHECKING:
    from engine.service.channels.links import Links


@verb("invite")
@click.option("--host", help="The name or address by which the other node reaches this one.")
@click.option("--port", type=click.IntRange(1, 65535), help="If not the port that is served.")
@click.option("--expires", type=float, default=3600, metavar="SECONDS", help="Default: an hour.")
def invite(node: Node, output: Output, host: str | None, port: int | None, expires: float) -> None:
    """Print an invitation with which one other node can link to this served one."""
    from engine.service.channels import invitations

    word = invitations.invite(_links(node).node, home(), host, port, expires)
    output.report({"invitation": word, "expires_at": time.time() + expires}, word)


@verb("link")
@click.argument("invitation")
@click.option(
    "--dial-only", is_flag=True, help="Never tell the other node where this one is served."
)
def link(node: Node, output: Output, invitation: str, dial_only: bool) -> None:
    """Link this node, in both directions, to the node that made the INVITATION."""
    from engine.service.channels.pairing import join
    from explorer.text.network import NEW_LINK

    links = _links(node)
    name = join(node, home(), invitation, tells_address=not dial_only).name
    output.report({"linked": name}, f"Linked “{node.name}” and “{name}”.")
    if not output.as_json:
        output.lines(NEW_LINK, "“channels allow” narrows where a neighbour may send.")
        if not node.claimant(links.claim_name):
            output.lines(
                "Messages move while this node is served, open in the window, or in “channels run”."
            )


def _reports(links: "Links", output: Output, *address: str) -> None:
    from engine.service.channels.links import set_report_queue

    if address:
        set_report_queue(links.node, address[0] or None)
    queue = links.node.settings().report_queue
    text = f"Reports on traced messages go to “{queue}”." if queue else "There is no report queue."
    output.report({"report_queue": queue}, text)


_OPERANDS = {  # the least and the most
    **dict.fromkeys(("list", "routes", "run"), (0, 0)),
    **dict.fromkeys(("pause", "resume", "retry", "approve", "remove"), (1, 1)),
    "cost": (2, 2),
    "address": (3, 3),
    "allow": (1, 1000),
    "reports": (0, 1),
}


@verb("channels")
@click.argument("task", type=click.Choice(list(_OPERANDS)), default="list", metavar="[TASK]")
@click.argument("operands", nargs=-1)
@yes_option
def channels(node: Node, output: Output, task: str, operands: tuple[str, ...], yes: bool) -> None:
    """List the node's channels, or do one of these tasks.

    \b
    routes                    the route to each node
    run                       run the channels until Ctrl-C, as "serve" also does
    pause, resume, retry NODE
    cost NODE NUMBER          routes take the least sum of costs
    address NODE HOST PORT    where to call a neighbour that has moved
    allow NODE [PATTERN]...   where it may send; "*" is anywhere, and no pattern nowhere
    approve, remove NODE
    reports [QUEUE]           show or set the report queue; "" is none
    """
    from explorer.cli.common.network_tables import list_channels, list_routes, run_channels

    views = {"list": list_channels, "routes": list_routes, "run": run_channels}
    least, most = _OPERANDS[task]
    if not least <= len(operands) <= most:
        raise click.UsageError(f"That is not what “{task}” takes. See “channels --help”.")
    if task == "reports":
        _reports(_links(node), output, *operands)
    elif task in views:
        views[task](_links(node), output)
    else:
        name, *values = operands
        text = _steer(_links(node), task, name, values, yes)
        output.report({"name": name, "done": task}, text)


def _steer(links: "Links", task: str, name: str, values: list[str], yes: bool) -> str:
    from explorer.text.network import particulars, rights_text

    entry, subject = links.named(name), f"the link to “{name}”"
    match task:
        case "remove":
            confirm(f"Remove {subject}", yes)
            count = links.unlink(name)
            doubt = f" Dead-lettered {counted(count)} in doubt." if count else ""
            return f"Removed {subject}.{doubt}"
        case "approve":
            if entry.value is None:
                raise click.ClickException(f"The link is malformed. {entry.problem}")
            if not yes:
                click.echo(one_line(particulars(entry.value)), err=True)
            confirm(f"Approve {subject}", yes)
            links.approve(entry)
            return f"Approved {subject}."
        case "retry":
            links.retry(name)
            return f"Asked for a new try of {subject}."
        case "pause" | "resume":
            links.change(name, enabled=task == "resume")
            return f"{task.capitalize()}d {subject}."
        case "cost":
            links.change(name, cost=click.INT(values[0]))
        case "address":
            links.change(name, host=values[0], port=click.INT(values[1]))
        case _:
            links.change(name, may_send=None if values == ["*"] else tuple(values))
            if link := links.named(name).value:
                others = "" if values == ["*"] else " Anything else from it becomes a dead letter."
                return f"“{name}” may now send to {rights_text(link)}.{others}"
    return f"Changed {subject}."


@verb("directory")
@click.argument("words", nargs=-1)
def directory(node: Node, output: Output, words: tuple[str, ...]) -> None:
    """List the public queues and topics of linked nodes, or those that have all the WORDS."""
    from engine.service.channels import survey
    from explorer.text.network import kind_text

    found = [each for each in survey.directory(node) if each.matches(" ".join(words))]
    if not output.as_json:
        rows = [(e.address, kind_text(e), e.listing.label, e.listing.type or "") for e in found]
        output.lines(*table(("Address", "Kind", "Label", "Type"), rows))
        return
    for each in found:
        listing = each.listing
        names = {"address": each.address, "node": each.node, "name": listing.name}
        kind = {"topic": listing.topic, "transactional": listing.transactional}
        type = str(listing.type) if listing.type else None
        output.record({**names, "label": listing.label, "type": type, **kind})


def _links(node: Node) -> "Links":
    from engine.service.channels.links import Links

    node.require(Capability.HOSTING)
    return Links(node, home())
