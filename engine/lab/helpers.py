"""Functions that stand in for the world outside the nodes.

A lesson's program shows their source, docstrings included.
"""

from itertools import permutations

from engine.api.node import Node
from engine.model.actions import Verb
from engine.model.errors import ConnectionRefused


def introduce(*nodes: Node) -> None:
    """Lets the nodes send to each other, as `queuescope link` would."""
    for node, other in permutations(nodes, 2):
        node.define("node", other.name, "{}")


def carry(source: Node, target: Node, destinations: list[str]) -> bool:
    """Takes one batch over a link, as a running channel would."""
    batch = source.channels.take(target.name, target.name, destinations)
    if batch:
        target.channels.accept(source.name, batch, may_send=lambda address: True)
        source.channels.settle(target.name, batch.number)
    return batch is not None


def lose_express(node: Node) -> None:
    """A power cut cannot be staged, so this removes all that one might lose."""
    for info in node.describe():
        if info.depth:
            queue = node.open(info.address)
            while keys := [m.key for m in queue.browse() if m.express]:
                node.actions.remove(node.actions.begin(Verb.DELETE, queue), queue, keys)


def call(text: str, server_is_up: bool) -> None:
    """A remote call works only if both sides are up at the same moment."""
    if not server_is_up:
        raise ConnectionRefused(f"The server is down, so the call with “{text}” fails.")


def worth(money: str, node: Node, address: str) -> int:
    """Adds up the money in a queue. Locked and delayed messages count, but not staged ones."""
    queue = node.open(address)
    kept = [held.message for held in queue.held() if held.state != "staged"]
    amounts = [m.properties.get(money) for m in [*queue.browse(), *kept]]
    return sum(amount for amount in amounts if isinstance(amount, int))


def total(money: str, *nodes: Node) -> int:
    """Adds up the money in all messages but the copies in journals."""
    return sum(
        worth(money, node, info.address)
        for node in nodes
        for info in node.describe()
        if info.depth + info.locked + info.delayed and info.kind != "journal"
    )
