"""The client's side of connecting: the socket, TLS with a pinned certificate, and the greeting."""

import socket
import ssl
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from ipaddress import ip_address

from engine.model import errors
from engine.network.error_names import ERRORS
from engine.network.wire import Wire
from engine.protocols.stomp.frames import Frame

PROTOCOL_HEADER = "queuescope-protocol"
ERROR_HEADER = "queuescope-error"  # one of the names in `ERRORS`

# It sees the server's certificate before anything is said, and raises unless it is the right one.
Trust = Callable[[bytes], None]


def is_loopback(host: str) -> bool:
    """Whether the host is this machine, by its spelling alone: a name may lead elsewhere later."""
    try:
        return host.lower() == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def place(host: str, port: int) -> str:
    """The host and the port as one text, with an IPv6 address in brackets."""
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def dial(host: str, port: int, trust: Trust | None, timeout: float) -> Wire:
    """Connects to a node. Without `trust` there is no TLS, which only loopback allows."""
    name = place(host, port)
    if trust is None and not is_loopback(host):
        raise errors.AccessDenied(f"{name} is not on this machine, so it needs TLS.")
    try:
        connection = socket.create_connection((host, port), timeout)
    except TimeoutError:
        raise errors.TimedOut(f"{name} did not answer in time.") from None
    except ConnectionRefusedError:
        raise errors.ConnectionRefused(
            f"{name} refused the connection; nothing serves it."
        ) from None
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise errors.ConnectionLost(f"{name} cannot be reached: {cause}.") from None
    with ExitStack() as undo:
        wire = undo.enter_context(Wire(connection, name))
        if trust:
            wire.start_tls(_pinning_context(), timeout, host)
            trust(wire.peer_certificate or b"")
        undo.pop_all()
    return wire


def greet(wire: Wire, protocol: str, headers: Mapping[str, str], timeout: float) -> Frame:
    """Asks for one of QueueScope's own protocols, and returns the CONNECTED frame."""
    wire.send("CONNECT", {"accept-version": "1.2", PROTOCOL_HEADER: protocol, **headers})
    reply = wire.read(timeout)
    if reply.command == "ERROR":
        raise error_of(reply)
    if reply.command != "CONNECTED" or reply.headers.get(PROTOCOL_HEADER) != protocol:
        raise errors.NotANode(f"{wire.peer} is not a QueueScope node.")
    return reply


def error_of(frame: Frame) -> errors.MessagingError:
    """The error that a frame from the other end reports."""
    kind = ERRORS.get(frame.headers.get(ERROR_HEADER, ""), errors.NodeError)
    text = frame.headers.get("message", "The other end gave no reason.")
    if kind is errors.InvalidSelector:  # it cannot be made without a position
        return errors.NodeError(text)
    return kind(text)


def _pinning_context() -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE  # the pin takes the place of an authority
    return context
