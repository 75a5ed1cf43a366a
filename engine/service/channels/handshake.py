"""How the two ends of a link prove who they are, and the frames in which they talk."""

import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, TypeVar
from uuid import UUID

import msgspec
from msgspec import Meta, Struct, msgpack

from engine.api.node import Node
from engine.model.errors import AccessDenied, CertificateChanged, MessagingError, ProtocolError
from engine.network.certificates import fingerprint
from engine.network.dialling import PROTOCOL_HEADER, dial, error_of, greet, place
from engine.network.wire import Wire
from engine.protocols.stomp.frames import Frame
from engine.service.channels.model import MOST_NODES, Digest, Name, Port, check_node_name
from engine.service.serving_state import node_credentials, served_at

T = TypeVar("T")

PROTOCOL = "link/1"
ANSWER_SECONDS = 15.0
_HELLO_BYTES = 2**16
_CHALLENGE = "challenge"


class Hello(Struct, frozen=True, omit_defaults=True):
    """What each end of a call says of itself."""

    name: Name
    guid: UUID
    certificate: bytes
    link: Digest = ""
    secret: bytes = b""  # of an invitation, in place of a link's id
    nodes: Annotated[dict[Name, UUID], Meta(max_length=MOST_NODES)] = {}  # all that it knows
    port: Port = 0  # where it can be dialled
    fingerprint: Digest = ""

    def __post_init__(self) -> None:
        check_node_name(self.name)

    @property
    def key(self) -> str:
        """The fingerprint of the node's own certificate, which identifies it."""
        return fingerprint(self.certificate)


def send_frame(wire: Wire, command: str, value: object) -> None:
    """Sends a frame whose body is the value in MessagePack."""
    wire.send(command, {}, msgpack.encode(value))


def decode_frame(frame: Frame, command: str, type: type[T]) -> T:
    """The value in a frame of that command. Raises for any other, or for its ERROR."""
    if frame.command == "ERROR":
        raise error_of(frame)
    if frame.command != command:
        raise ProtocolError(f"A link has no use for “{frame.command[:30]}” here.")
    try:
        return msgpack.decode(frame.body, type=type)
    except (msgspec.DecodeError, MessagingError, ValueError, RecursionError) as error:
        raise ProtocolError(f"The {command} frame cannot be read: {error}") from None


def open_wire(host: str, port: int, pin: str) -> Wire:
    """Connects with TLS to a neighbour, whose certificate must have the fingerprint `pin`."""

    def trust(certificate: bytes) -> None:
        if fingerprint(certificate) != pin:
            raise CertificateChanged(
                f"{place(host, port)} shows another certificate than the one it was linked with."
            )

    return dial(host, port, trust, ANSWER_SECONDS)


@contextmanager
def time_limited(wire: Wire) -> Iterator[None]:
    """Cuts the connection if the block takes too long, even while heart-beats come."""
    timer = threading.Timer(2 * ANSWER_SECONDS, wire.interrupt)
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()


class Handshake:
    """The exchange of hellos with which a call begins.

    Each end signs its hello together with both challenges and the TLS certificate. So a hello is of
    no use on another connection, nor to someone in the middle of this one.
    """

    def __init__(self, node: Node, home: Path, wire: Wire) -> None:
        self._node = node
        self._credentials = node_credentials(node, home)
        self._wire = wire
        self._challenge = secrets.token_hex(16)
        self._ours = self._theirs = b""
        wire.parser.most_body_bytes = _HELLO_BYTES

    def hello(self, **more: Any) -> Hello:
        """This node's hello. The keywords are further fields of `Hello`."""
        return Hello(self._node.name, self._node.guid, self._credentials.certificate, **more)

    def call(self, hello: Hello) -> Hello:
        """Does the caller's side, and returns the other node's hello."""
        reply = greet(self._wire, PROTOCOL, {_CHALLENGE: self._challenge}, ANSWER_SECONDS)
        self._bind(reply, fingerprint(self._wire.peer_certificate or b""), "caller", "called")
        self.introduce(hello)
        return self._read_hello()

    def answer(self, greeting: Frame) -> Hello:
        """Returns the caller's hello. Ours follows by `introduce`, if the caller is welcome."""
        if not self._wire.encrypted or (endpoint := served_at(self._node)) is None:
            raise AccessDenied("A link needs TLS, and a node that is being served.")
        self._bind(greeting, endpoint.fingerprint, "called", "caller")
        headers = {"version": "1.2", PROTOCOL_HEADER: PROTOCOL, _CHALLENGE: self._challenge}
        self._wire.send("CONNECTED", headers)
        return self._read_hello()

    def introduce(self, hello: Hello) -> None:
        """Signs and sends this node's hello."""
        from cryptography.hazmat.primitives.asymmetric import ec
        from cryptography.hazmat.primitives.hashes import SHA256
        from cryptography.hazmat.primitives.serialization import load_pem_private_key

        key = load_pem_private_key(self._credentials.certificate_file.read_bytes(), None)
        assert isinstance(key, ec.EllipticCurvePrivateKey)
        said = msgpack.encode(hello)
        send_frame(self._wire, "HELLO", (said, key.sign(self._ours + said, ec.ECDSA(SHA256()))))

    def _read_hello(self) -> Hello:
        from cryptography import x509
        from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
        from cryptography.hazmat.primitives.asymmetric import ec
        from cryptography.hazmat.primitives.hashes import SHA256

        said, signature = decode_frame(
            self._wire.read(ANSWER_SECONDS), "HELLO", tuple[bytes, bytes]
        )
        hello = decode_frame(Frame("HELLO", {}, said), "HELLO", Hello)
        try:
            key = x509.load_der_x509_certificate(hello.certificate).public_key()
            if not isinstance(key, ec.EllipticCurvePublicKey):
                raise InvalidSignature
            key.verify(signature, self._theirs + said, ec.ECDSA(SHA256()))
        except (InvalidSignature, UnsupportedAlgorithm, x509.InvalidVersion, ValueError):
            raise AccessDenied(f"“{hello.name}” did not prove that it has its key.") from None
        return hello

    def _bind(self, frame: Frame, certificate: str, our_role: str, their_role: str) -> None:
        challenges = sorted((self._challenge, frame.headers.get(_CHALLENGE, "")))
        self._ours, self._theirs = (
            msgpack.encode((PROTOCOL, role, challenges, certificate))
            for role in (our_role, their_role)
        )
