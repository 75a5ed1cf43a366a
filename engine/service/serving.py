"""Puts a node on the network: STOMP, remote administration and channels on one port."""

import sys
from contextlib import ExitStack, suppress
from pathlib import Path

from engine.api.clients import SERVER_CLAIM
from engine.api.node import Node
from engine.api.resource import Resource
from engine.model import identity
from engine.model.errors import NodeError
from engine.network.certificates import Credentials, fingerprint
from engine.network.dialling import place
from engine.network.remote import hosting
from engine.network.server import STOMP, Server
from engine.network.stomp import stomp_protocol
from engine.service.channels import handshake
from engine.service.channels.listener import ChannelListener
from engine.service.connections import ConnectionRegistry
from engine.service.logins import Logins
from engine.service.serving_state import (
    Endpoint,
    node_credentials,
    publish_endpoint,
    served_at,
)

_KINDS = {STOMP: "STOMP", hosting.PROTOCOL: "Remote", handshake.PROTOCOL: "Channel"}
_WANTED_DESCRIPTORS = 10_000


class Serving(Resource):
    """Serves a node on a port, from now until `close`.

    Without `credentials` it uses the node's own. It answers the calls of linked nodes; a
    `ServiceHost` makes the calls to them.
    """

    def __init__(
        self, node: Node, home: Path, host: str, port: int, credentials: Credentials | None = None
    ) -> None:
        node.check_writable()
        _allow_many_sockets()
        with ExitStack() as parts:
            # An owner of its own, so that the claim bars a second server on this connection too.
            claimant = parts.enter_context(node.visit(identity.user(), identity.who()))
            _claim(claimant)
            credentials = credentials or node_credentials(node, home)
            certificate = fingerprint(credentials.certificate)
            self.logins = parts.enter_context(Logins(node, home))
            channels = parts.enter_context(ChannelListener(node, home))
            protocols = {
                STOMP: stomp_protocol(node, self.logins.admit),
                hosting.PROTOCOL: hosting.remote_protocol(self.logins.admit),
                handshake.PROTOCOL: channels.protocol,
            }
            self.server = parts.enter_context(Server(host, port, credentials, protocols))
            parts.callback(self.logins.close)  # or the server would wait for slowed logins
            parts.enter_context(ConnectionRegistry(claimant, self.server, _KINDS))
            self.endpoint = Endpoint(self.server.host, self.server.port, certificate)
            publish_endpoint(claimant, self.endpoint)
            self._parts = parts.pop_all()

    def close(self) -> None:
        self._parts.close()


def _claim(node: Node) -> None:
    if not node.claim(SERVER_CLAIM):
        endpoint = served_at(node)
        where = f" on {place(endpoint.host, endpoint.port)}" if endpoint else ""
        who = node.claimant(SERVER_CLAIM) or "another program"
        raise NodeError(f"Node “{node.name}” is already served{where} by {who}.")
    node.define(SERVER_CLAIM, SERVER_CLAIM, None, logged=False)  # where it was served before


def _allow_many_sockets() -> None:
    """Raises the soft limit on open files, which is far below the server's own limits."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = _WANTED_DESCRIPTORS if hard < 0 else min(hard, _WANTED_DESCRIPTORS)
        if 0 <= soft < wanted:
            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
