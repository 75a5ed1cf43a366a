"""What the channels verb prints."""

import signal
import time
from typing import Any

from engine.model.wording import counted
from engine.service.channels.links import Links
from engine.service.channels.survey import Channel, ChannelState, survey
from engine.service.host import ServiceHost
from explorer.cli.common.output import Output, complain
from explorer.cli.common.tables import table
from explorer.text.network import address_text, retry_text, rights_text, route_rows, trouble_text

_POLL_SECONDS = 1.0
_HEADINGS = (
    "Node",
    "State",
    "Backlog",
    "Cost",
    "May send to",
    "Address",
    "Next retry",
    "Last error",
)


def list_channels(links: Links, output: Output) -> None:
    """Prints the node's channels, and warns of messages that have no route."""
    found = survey(links)
    if output.as_json:
        for each in found.channels:
            output.record(_record(each))
    else:
        output.lines(*table(_HEADINGS, map(_row, found.channels)))
    for to, backlog in found.stranded.items():
        complain(f"No route leads to “{to}”, whose outgoing queues hold {counted(backlog)}.")


def _row(channel: Channel) -> tuple[object, ...]:
    link = channel.entry.value
    terms = (link.cost, rights_text(link)) if link else (0, "")
    texts = (address_text(link), retry_text(channel), trouble_text(channel))
    return channel.name, channel.state, channel.backlog, *terms, *texts


def _record(channel: Channel) -> dict[str, Any]:
    link, trouble = channel.entry.value, channel.trouble
    return {
        "name": channel.name,
        "state": channel.state,
        "backlog": channel.backlog,
        "cost": link.cost if link else None,
        "address": address_text(link) or None,
        "may_send": link.may_send if link else None,
        "last_error": trouble.error if trouble else channel.entry.problem or None,
        "last_error_at": trouble.at if trouble else None,
        "retry_at": channel.retry_at,
    }


def list_routes(links: Links, output: Output) -> None:
    """Prints the route to each node."""
    found = survey(links)
    if not output.as_json:
        output.lines(*table(("Node", "Backlog", "Route", "State"), route_rows(found)))
        return
    for to, route in found.routes.items():
        output.record({"name": to, **vars(route)})
    for to, backlog in found.stranded.items():
        output.record({"name": to, "path": [], "via": None, "draining": False, "backlog": backlog})


def run_channels(links: Links, output: Output) -> None:
    """Runs the node's channels until Ctrl-C, and prints each change of state."""
    states: dict[str, tuple[ChannelState, str]] = {}
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with ServiceHost(links.node, ["channels"], home=links.home):
            while True:
                with links.node.watch(max_body=0) as watcher:
                    for each in survey(links).channels:
                        why = each.trouble.error if each.trouble and each.retry_at else ""
                        if states.get(each.name) != (each.state, why):
                            states[each.name] = (each.state, why)
                            output.report(
                                _record(each), f"{each.name}: {each.state}. {why}".strip()
                            )
                    time.sleep(_POLL_SECONDS)
                    while not watcher.poll(_POLL_SECONDS):  # Windows cannot interrupt a wait
                        pass
    finally:
        signal.signal(signal.SIGTERM, before)
