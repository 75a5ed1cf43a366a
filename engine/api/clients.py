"""The clients of a node's file: those of its server, and the programs that have it open.

A server lists its connections in the node, so that any process can see and close them.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from engine.model.activity import HeldState, Opener
from engine.model.clients import Client, Clients, Subscription
from engine.model.errors import QueueNotFound, Unsupported
from engine.model.queues import QueueInfo, QueueKind

if TYPE_CHECKING:
    from engine.api.node import Node

SERVER_CLAIM = "server"
LISTING = "clients"  # the kind and the name of the definition with the server's connections
DISMISSALS = "dismissal"  # the kind of definition whose names are ids of connections to end
_MOST_COUNTED = 20_000  # locked messages in one queue, each of which is read to count it


def listed(node: Node, address: str | None) -> Clients:
    """The clients of the node, or of one queue or topic. Raises `QueueNotFound`."""
    clients = {_who(each): each for each in _without_aliases(node, _served(node))}
    uses: dict[str, list[Subscription]] = {who: [] for who in clients}
    for info in node.describe() if address is None else _narrowed(node, address):
        if info.settings.target is not None:
            continue
        with suppress(QueueNotFound), node.open(info.address) as queue:
            openers = queue.openers()
            locked = None
            if openers and info.locked <= _MOST_COUNTED:
                held = queue.held(_MOST_COUNTED) if info.locked else []
                locked = Counter(each.who for each in held if each.state is HeldState.LOCKED)
            for who in dict.fromkeys(each.who for each in openers):
                own = [each for each in openers if each.who == who]
                client = clients.setdefault(who, _program(own[0]))
                count = None if locked is None else locked[who]
                uses.setdefault(who, []).extend(_uses(client, info.address, own, count))
    return Clients(
        tuple(
            replace(each, subscriptions=tuple(uses[who]), unacknowledged=_total(uses[who]))
            for who, each in clients.items()
            if uses[who] or address is None
        )
    )


def close(node: Node, client: Client) -> bool:
    """Asks the node's server to end a connection, which it does within a moment."""
    node.check_writable()
    if not client.can_close:
        raise Unsupported(f"{client.name} uses the node's file, so it has no connection to close.")
    found = next((each for each in _served(node) if each.id == client.id), None)
    if found:
        node.define(DISMISSALS, found.id, "{}", logged=False)
        node.define("client", found.title, None)  # which only logs its removal
    return found is not None


def _served(node: Node) -> list[Client]:
    text = node.definitions(LISTING).get(LISTING) if node.claimant(SERVER_CLAIM) else None
    try:
        return msgspec.json.decode(text or "[]", type=list[Client])
    except msgspec.DecodeError:  # anyone may have written it
        return []


def _without_aliases(node: Node, served: list[Client]) -> Iterator[Client]:
    """The same, but a subscription to an alias names the queue that it reads."""
    named = node.describe({use.queue for each in served for use in each.subscriptions})
    targets = {info.address: info.settings.target for info in named}
    for each in served:
        uses = (replace(x, queue=targets.get(x.queue) or x.queue) for x in each.subscriptions)
        yield replace(each, subscriptions=tuple(uses))


def _who(connection: Client) -> str:
    """The name under which a served client opens queues and locks messages."""
    return f"{connection.user} ({connection.host})"


def _narrowed(node: Node, address: str) -> list[QueueInfo]:
    """The queue, or an alias's target, or a topic with its subscriptions."""
    found = node.describe([address])
    if found and (target := found[0].settings.target):
        found = node.describe([target])
    if not found:
        raise QueueNotFound(f"Node “{node.name}” has no queue “{address}”.")
    if found[0].kind is QueueKind.TOPIC:
        found += (each for each in node.describe() if each.parent == found[0].address)
    return found


def _program(opener: Opener) -> Client:
    return Client(opener.who, opener.who, protocol="File", since=opener.since, can_close=False)


def _uses(
    client: Client, address: str, openers: Iterable[Opener], locked: int | None
) -> list[Subscription]:
    """What a client does with a queue: its subscriptions, and the openings that are not those."""
    uses = [each for each in client.subscriptions if each.queue == address]
    told = {each.access for each in uses}
    uses += (
        Subscription(address, each.access, notes=("exclusive",) if each.exclusive else ())
        for each in openers
        if each.access not in told
    )
    receivers = sum(each.receives for each in uses)
    return [
        replace(each, unacknowledged=locked, shared_by=receivers) if each.receives else each
        for each in uses
    ]


def _total(uses: Iterable[Subscription]) -> int | None:
    counts = {each.queue: each.unacknowledged for each in uses if each.receives}.values()
    return None if None in counts else sum(filter(None, counts))
