"""A node's own key, and where the node is being served just now."""

from pathlib import Path

from engine.api.clients import SERVER_CLAIM
from engine.api.node import Node
from engine.network.certificates import Credentials, own_credentials
from engine.service.definitions import bookkeeping
from engine.service.definitions.kinds import Definition, Kind


class Endpoint(Definition, frozen=True):
    """Where a node is served, and the fingerprint of the certificate that it shows."""

    host: str
    port: int
    fingerprint: str


_ENDPOINT = Kind(SERVER_CLAIM, Endpoint)


def node_credentials(node: Node, home: Path) -> Credentials:
    """The node's own key and certificate, which are made on first use.

    They stay outside the node's file, so that a copy of it cannot pass for the node.
    """
    return own_credentials(home / "keys" / f"{node.guid}.pem", node.name)


def publish_endpoint(node: Node, endpoint: Endpoint) -> None:
    """Notes where the node is served. The connection must have `SERVER_CLAIM`."""
    bookkeeping.write(node, _ENDPOINT, SERVER_CLAIM, endpoint)


def served_at(node: Node) -> Endpoint | None:
    """Where any process is serving the node just now, or None."""
    stored = _ENDPOINT.read(node) if node.claimant(SERVER_CLAIM) else []
    return stored[0].value if stored else None
