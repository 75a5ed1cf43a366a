"""The one call in which an invitation becomes a link, at both of its ends."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any
from uuid import UUID

from msgspec import Meta, Raw, json

from engine.api.node import Node
from engine.model.address import fold
from engine.model.errors import AccessDenied, ConnectionLost, ProtocolError
from engine.network.dialling import is_loopback
from engine.network.wire import Wire
from engine.protocols.stomp.frames import Frame
from engine.service.channels import invitations, network_state
from engine.service.channels.claims import locked
from engine.service.channels.handshake import (
    ANSWER_SECONDS,
    Handshake,
    Hello,
    decode_frame,
    open_wire,
    send_frame,
    time_limited,
)
from engine.service.channels.invitations import Invitation, link_id
from engine.service.channels.links import Links
from engine.service.channels.model import (
    ADVERTS,
    LINKS,
    MOST_ADVERT_BYTES,
    MOST_NODES,
    Advert,
    Link,
)
from engine.service.definitions.bookkeeping import read
from engine.service.serving_state import served_at

_Adverts = Annotated[list[Raw], Meta(max_length=MOST_NODES)]


def join(node: Node, home: Path, word: str, tells_address: bool = True) -> Link:
    """Links the node to the one that made the invitation. Safe to repeat if it broke off."""
    invitation, links = Invitation.parse(word), Links(node, home)
    host, port, pin = invitation.host, invitation.port, invitation.fingerprint.hex()
    id = link_id(invitation.secret)
    if node.channels.numbers(id) is None or links.find(lambda link: link.id == id):
        raise AccessDenied("The invitation has been used. Ask for a new one.")
    with open_wire(host, port, pin) as wire, time_limited(wire):
        handshake = Handshake(node, home, wire)
        address = own_address(node, host) if tells_address else {}
        other = handshake.call(
            handshake.hello(secret=invitation.secret, nodes=_known(node), **address)
        )
        _check_names(node, other)
        link = Link(id, other.name, other.guid, other.key, host, port, pin, tells_address)
        links.add(link)
        with suppress(ConnectionLost):  # the link stands, and its first call makes up for this
            _send_adverts(node, wire)
            _read_adverts(node, wire)
    return link


def admit(links: Links, wire: Wire, handshake: Handshake, other: Hello) -> None:
    """Answers a `join`: uses up the invitation, and stores the link."""
    node, id = links.node, link_id(other.secret)
    with locked(node, "invitations"):
        # The very node that used it may have missed the answer.
        if not links.find(lambda link: (link.id, link.key) == (id, other.key)):
            invitations.check_offer(node, links.home, id)
            _check_names(node, other)
            invitations.withdraw(node, links.home, id)
            links.add(Link(id, other.name, other.guid, other.key, **address_of(other, wire)))
    handshake.introduce(handshake.hello())
    _read_adverts(node, wire)
    _send_adverts(node, wire)


def own_address(node: Node, neighbour_host: str) -> dict[str, Any]:
    """The fields of a hello that say where to call this node, if that neighbour could."""
    endpoint = served_at(node)
    if endpoint is None or (is_loopback(endpoint.host) and not is_loopback(neighbour_host)):
        return {}
    return {"port": endpoint.port, "fingerprint": endpoint.fingerprint}


def address_of(other: Hello, wire: Wire) -> dict[str, Any]:
    """The fields of a link that say where to call the neighbour, if it has told.

    The host is where the call came from, so nobody can aim us at a third party.
    """
    host = wire.peer.rpartition(":")[0].strip("[]")
    if not other.port:
        return {}
    return {"host": host, "port": other.port, "fingerprint": other.fingerprint}


def adverts_in(frame: Frame) -> list[Advert]:
    """Reads an ADVERTS frame. Raises `ProtocolError` for one past the limits."""
    parts: list[Raw] = decode_frame(frame, "ADVERTS", _Adverts)
    adverts = [decode_frame(Frame("ADVERTS", {}, bytes(part)), "ADVERTS", Advert) for part in parts]
    if any(len(json.encode(each)) > MOST_ADVERT_BYTES for each in adverts):
        raise ProtocolError(f"An advert is past the limit of {MOST_ADVERT_BYTES:,} bytes.")
    return adverts


def _send_adverts(node: Node, wire: Wire) -> None:
    send_frame(wire, "ADVERTS", list(read(node, ADVERTS).values()))


def _read_adverts(node: Node, wire: Wire) -> None:
    wire.parser.most_body_bytes = MOST_NODES * MOST_ADVERT_BYTES
    network_state.update(node, adverts_in(wire.read(ANSWER_SECONDS)))


def _known(node: Node) -> dict[str, UUID]:
    others: dict[str, Advert | Link] = {**read(node, ADVERTS), **read(node, LINKS)}
    return {name: each.guid for name, each in others.items()} | {fold(node.name): node.guid}


def _check_names(node: Node, other: Hello) -> None:
    if other.guid == node.guid:
        raise AccessDenied(f"Node “{node.name}” cannot be linked to itself.")
    if fold(other.name) == fold(node.name):
        raise AccessDenied(
            f"Both nodes are called “{node.name}”; linked nodes need their own names."
        )
    ours, theirs = _known(node), other.nodes | {fold(other.name): other.guid}
    for name in ours.keys() & theirs.keys():
        if ours[name] != theirs[name]:
            raise AccessDenied(
                f"There would be two nodes called “{name}”. If one has taken the other's place, "
                "as a restored node does, first remove the links to the old one."
            )
    if len(ours | theirs) > MOST_NODES:
        raise AccessDenied(f"A network has at most {MOST_NODES} nodes.")
