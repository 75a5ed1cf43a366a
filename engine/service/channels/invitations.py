"""The word that lets one other node link to this one."""

import base64
import hashlib
import secrets
import socket
import time
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from engine.api.node import Node
from engine.model.errors import AccessDenied, InvalidSetting, NodeError
from engine.model.limits import MAX_SECONDS
from engine.service.channels.model import check_node_name
from engine.service.definitions.kinds import Kind
from engine.service.definitions.supervisor import Register, Runnable
from engine.service.serving_state import served_at

USUAL_SECONDS = 3600.0
_PREFIX = "qs1-"


class Invitation(Struct, frozen=True, array_like=True):
    """Where to call the inviting node, how to know it, and the secret that it expects."""

    host: Annotated[str, Meta(pattern=r"\A[\w.:%-]{1,255}\Z")]
    port: Annotated[int, Meta(ge=1, lt=2**16)]
    fingerprint: Annotated[bytes, Meta(min_length=32, max_length=32)]
    secret: Annotated[bytes, Meta(min_length=16, max_length=16)]

    @staticmethod
    def parse(word: str) -> "Invitation":
        """Reads an invitation's text, even if mail has broken it into lines."""
        letters = "".join(word.split()).removeprefix(_PREFIX)
        try:
            packed = base64.b32decode(letters + "=" * (-len(letters) % 8), casefold=True)
            return msgspec.msgpack.decode(packed, type=Invitation)
        except (ValueError, msgspec.DecodeError, RecursionError):
            problem = f"That is not a whole invitation. One is a long word that starts {_PREFIX}."
            raise InvalidSetting(problem) from None

    def __str__(self) -> str:
        return _PREFIX + base64.b32encode(msgspec.msgpack.encode(self)).decode().rstrip("=").lower()


class _Offer(Runnable, frozen=True):
    expires_at: float


_OFFERS = Kind("invitation", _Offer)


def link_id(secret: bytes) -> str:
    """The id of the link that an invitation's secret leads to."""
    return hashlib.sha256(secret).hexdigest()


def invite(
    node: Node,
    home: Path,
    host: str | None = None,
    port: int | None = None,
    seconds: float = USUAL_SECONDS,
) -> str:
    """Makes an invitation, which one other node can use within `seconds`.

    `host` and `port` say how the other node reaches this one, if not as it listens.
    """
    check_node_name(node.name)
    if not 0 < seconds <= MAX_SECONDS:
        raise InvalidSetting("An invitation must last longer than 0 seconds, and under 100 years.")
    if (endpoint := served_at(node)) is None:
        raise NodeError(f"Node “{node.name}” is not being served, so no other node can reach it.")
    host = host.strip("[]") if host else _reachable(endpoint.host)
    secret, pin = secrets.token_bytes(16), bytes.fromhex(endpoint.fingerprint)
    word = str(Invitation(host, port or endpoint.port, pin, secret))
    try:
        Invitation.parse(word)
    except InvalidSetting:
        raise InvalidSetting("Give a host's name or address, and a port up to 65,535.") from None
    register, now = Register(node, _OFFERS, home), time.time()
    for entry in register.entries():
        if entry.value is None or entry.value.expires_at <= now:
            register.remove(entry.name)
    register.save(link_id(secret), _Offer(now + seconds))
    return word


def check_offer(node: Node, home: Path, id: str) -> None:
    """Raises `AccessDenied` unless this user made that invitation, and it still holds."""
    entries = Register(node, _OFFERS, home).entries()
    offer = next((each.value for each in entries if each.name == id and each.approved), None)
    if offer is None:
        raise AccessDenied("The invitation has been used, or has expired. Ask for a new one.")
    if offer.expires_at <= time.time():
        raise AccessDenied("The invitation has expired. Ask for a new one.")


def withdraw(node: Node, home: Path, id: str) -> None:
    """Ends an invitation, so that nobody else can use it."""
    Register(node, _OFFERS, home).remove(id)


def _reachable(host: str) -> str:
    return socket.gethostname() if ip_address(host).is_unspecified else host
