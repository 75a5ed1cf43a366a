"""Channels and routes as people read them, in the window and on the command line alike."""

import time
from typing import NamedTuple

from engine.network.dialling import place
from engine.service.channels.model import Link
from engine.service.channels.survey import Channel, Listed, RouteStatus, Survey
from explorer.text.wording import duration_text, time_text

IN_USE = "in use"
NEW_LINK = (
    "Each node may send to any queue or topic of the other, private ones included, and onward to "
    "the nodes behind it. Neither can read, create or manage a queue there."
)


class RouteRow(NamedTuple):
    """One row of the table of routes."""

    to: str
    backlog: int
    path: str
    state: str


def address_text(link: Link | None) -> str:
    """Where a neighbour is called, or "" if only it can call."""
    return place(link.host, link.port) if link and link.port else ""


def retry_text(channel: Channel) -> str:
    """Says when the next call is due, or "" if none is."""
    if channel.retry_at is None:
        return ""
    left = round(channel.retry_at - time.time())
    return f"in {duration_text(left)}" if left > 0 else "now"


def trouble_text(channel: Channel) -> str:
    """A channel's last error and its time, or why its link is malformed."""
    if trouble := channel.trouble:
        return f"{trouble.error} ({time_text(trouble.at, milliseconds=False)})"
    return channel.entry.problem


def rights_text(link: Link) -> str:
    """Says where a neighbour may send."""
    return "any address" if link.may_send is None else ", ".join(link.may_send) or "nothing"


def particulars(link: Link) -> str:
    """Says what approving a link allows."""
    calls = f"This node calls {address_text(link)}, and hands" if link.port else "This node hands"
    return f"{calls} “{link.name}” the messages routed to it. It may send to {rights_text(link)}."


def route_rows(survey: Survey) -> list[RouteRow]:
    """A row for each node that has a route, or that messages wait for."""
    return [
        *(
            RouteRow(to, route.backlog, " → ".join(route.path), _change_text(route))
            for to, route in survey.routes.items()
        ),
        *(RouteRow(to, backlog, "", "no route") for to, backlog in survey.stranded.items()),
    ]


def _change_text(route: RouteStatus) -> str:
    if route.draining:
        return f"held until drained by {route.via}"
    if not route.is_changing:
        return IN_USE
    meanwhile = f"still by {route.via}" if route.via else "held"
    return f"{meanwhile} until the route is ready"


def kind_text(listed: Listed) -> str:
    """Says what kind of thing an entry of the directory is."""
    if listed.listing.topic:
        return "topic"
    return "transactional queue" if listed.listing.transactional else "queue"
