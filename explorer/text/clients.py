"""What is said of a node's clients and alarms, in the window and on the command line alike."""

import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from engine import Access, Alarm, Capability, Client, Clients, Node, Subscription
from engine.model.clients import NO_LIMIT
from engine.model.wording import counted
from explorer.text.wording import duration_text, one_line

_ACCESS_NAMES = {Access.SEND: "send", Access.PEEK: "peek", Access.ALL: "send and receive"}


class ClientCells(NamedTuple):
    """One row of a list of clients: a client, with one of its subscriptions if it has any."""

    client: str = ""
    queue: str = ""
    prefetch: str = ""
    unacknowledged: str = ""
    selector: str = ""
    user: str = ""
    host: str = ""
    notes: str = ""
    age: str = ""
    by: str = ""


HEADINGS = ClientCells(
    "Client", "Queue", "Prefetch", "Unacked", "Selector", "User", "Host", "Notes", "For", "By"
)


def in_order(clients: Clients) -> list[Client]:
    """The clients by name, with QueueScope's own last."""
    return sorted(clients, key=lambda each: (each.is_ours, each.name.casefold(), each.id))


def client_cells(client: Client) -> Iterator[ClientCells]:
    """A row for each of the client's subscriptions, or one if it has none."""
    by = f"{client.protocol}, TLS" if client.encrypted else client.protocol
    age = "" if client.since is None else duration_text(max(0, round(time.time() - client.since)))
    about = ClientCells(
        client="QueueScope (ours)" if client.is_ours else one_line(client.name),
        user=one_line(client.user),
        host=one_line(client.host),
        age=age,
        by=one_line(by),
    )
    notes = ["blocked"] if client.blocked else []
    for each in client.subscriptions:
        access = [] if each.access is Access.RECEIVE else [_ACCESS_NAMES.get(each.access, "")]
        yield about._replace(
            queue=one_line(each.queue),
            prefetch=_prefetch(each),
            unacknowledged=_unacknowledged(each),
            selector=one_line(each.selector or ""),
            notes=one_line(", ".join([*notes, *access, *each.notes])),
        )
    if not client.subscriptions:
        held = f"{client.unacknowledged:,}" if client.unacknowledged else ""
        yield about._replace(unacknowledged=held, notes=", ".join(notes))


def used_columns(rows: Sequence[ClientCells], queue: str | None) -> list[int]:
    """The positions of the columns that say something, in the list of that queue or of the node."""
    unused = {"queue": {"", queue}}
    return [
        position
        for position, name in enumerate(ClientCells._fields)
        if not {row[position] for row in rows} <= unused.get(name, {""})
    ]


def closing_text(node: Node, unacknowledged: int | None) -> str:
    """What follows from closing a client's connection."""
    held = f" ({counted(unacknowledged)} at the last count)" if unacknowledged else ""
    if Capability.ROUTING in node.capabilities:
        limit = "A quorum queue counts that as a delivery, and dead-letters or drops"
        passing = "exclusive queues, and auto-delete queues that it alone consumes,"
    else:
        limit = "That counts as a delivery, so a queue may dead-letter"
        passing = "temporary queues"
    return (
        f"What it has not acknowledged{held} goes back, to be delivered again. {limit} a message "
        f"at its limit. Its {passing} are deleted with their messages. This cannot be undone, but "
        "most clients connect again by themselves."
    )


def closed_text(client: Client, was_there: bool) -> str:
    """Says what closing a client's connection came to."""
    name = one_line(client.title)
    return f"Closed {name}." if was_there else f"{name} is no longer connected."


def alarms_text(alarms: Sequence[Alarm]) -> str:
    """A sentence for each alarm, on a line of its own."""
    return "\n".join(one_line(f"{each}.") for each in alarms)


def _prefetch(subscription: Subscription) -> str:
    if subscription.prefetch is None:
        return ""
    return "no limit" if subscription.prefetch == NO_LIMIT else f"{subscription.prefetch:,}"


def _unacknowledged(subscription: Subscription) -> str:
    count, sharers = subscription.unacknowledged, subscription.shared_by
    if count is None:
        return "?" if subscription.receives else ""
    return f"{count:,} among {sharers:,}" if count and sharers > 1 else f"{count:,}"
