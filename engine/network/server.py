"""Listens on one port, and hands each connection to the protocol that its greeting names."""

import logging
import socket
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from ipaddress import ip_address

from engine.api.node import Node
from engine.api.resource import Resource
from engine.model.clients import Subscription
from engine.model.errors import (
    AccessDenied,
    InvalidSetting,
    MessagingError,
    NodeBusy,
    NodeError,
    ProtocolError,
)
from engine.network.certificates import Credentials
from engine.network.dialling import ERROR_HEADER, PROTOCOL_HEADER, place
from engine.network.error_names import wire_name
from engine.network.wire import Wire
from engine.protocols.stomp.frames import Frame, Parser

MOST_CONNECTIONS = 500
MOST_HELD_BYTES = 512 * 2**20  # in all the frames that are on their way in
GREETING_SECONDS = 10.0
STOMP = ""  # the protocol of a greeting that names none
_GREETING_BYTES = 16 * 2**10

_log = logging.getLogger(__name__)


@dataclass(eq=False)
class Caller:
    """One connection. Its protocol fills in what the window lists."""

    wire: Wire
    since: float = field(default_factory=time.time)
    protocol: str = ""
    user: str = ""  # empty until it has shown who it is
    name: str = ""  # which it gave itself
    subscriptions: dict[str, Subscription] = field(default_factory=dict)  # by their ids
    held_bytes: int = 0

    def welcome(self, user: str) -> None:
        """Records who has logged in, and lets frames be as large as the limits allow."""
        usual = Parser()
        self.wire.parser.most_head_bytes = usual.most_head_bytes
        self.wire.parser.most_body_bytes = usual.most_body_bytes
        self.user = user


# It checks a login and a password, and gives the node as that user may use it, to be closed.
Admit = Callable[[Caller, str, str], Node]
# It answers the greeting and talks until the end. What it raises goes out as an ERROR frame.
Protocol = Callable[[Caller, Frame], None]


class Server(Resource):
    """A listening port, with a thread for each connection. Off loopback it takes only TLS."""

    def __init__(
        self, host: str, port: int, credentials: Credentials, protocols: Mapping[str, Protocol]
    ) -> None:
        self._protocols = protocols
        self._context = credentials.server_context()
        self._callers: dict[Caller, threading.Thread] = {}
        self._changing = threading.Lock()
        self._closing = threading.Event()
        if not 0 <= port < 2**16:
            raise InvalidSetting("A port is a number from 0 to 65,535.")
        try:
            family = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0][0]
            self._listener = socket.create_server((host, port), family=family, backlog=128)
        except (OSError, ValueError) as error:
            cause = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
            raise NodeError(f"Cannot listen on {place(host, port)}: {cause}.") from None
        self._listener.settimeout(1.0)
        self.host, self.port = self._listener.getsockname()[:2]
        self.needs_tls = not ip_address(self.host).is_loopback
        self._thread = threading.Thread(target=self._listen, name="queuescope-listen", daemon=True)
        self._thread.start()

    @property
    def callers(self) -> list[Caller]:
        """The connections that are open now."""
        with self._changing:
            return list(self._callers)

    def close(self) -> None:
        self._closing.set()
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._thread.join()
        self._listener.close()
        with self._changing:
            callers = dict(self._callers)
        for caller in callers:
            caller.wire.interrupt()
        for thread in callers.values():
            thread.join()

    def _listen(self) -> None:
        while not self._closing.is_set():
            try:
                connection, address = self._listener.accept()
            except TimeoutError:
                continue
            except OSError:  # out of descriptors, or closing
                self._closing.wait(0.1)
                continue
            try:
                self._take(Caller(Wire(connection, place(*address[:2]))))
            except (OSError, RuntimeError):
                connection.close()

    def _take(self, caller: Caller) -> None:
        callers = self.callers
        if len(callers) >= MOST_CONNECTIONS:
            # Those who say nothing must not be able to keep everyone else out.
            silent = next((each for each in callers if not each.user), None)
            if silent is None or len(callers) >= 2 * MOST_CONNECTIONS:
                with caller.wire:
                    refuse(
                        caller.wire, NodeBusy(f"The node has {len(callers)} connections already.")
                    )
                return
            silent.wire.interrupt()
        thread = threading.Thread(
            target=self._serve, args=[caller], name="queuescope-caller", daemon=True
        )
        with self._changing:
            thread.start()
            self._callers[caller] = thread

    def _serve(self, caller: Caller) -> None:
        with caller.wire as wire:
            try:
                greeting = self._greeting(caller)
                caller.protocol = greeting.headers.get(PROTOCOL_HEADER, STOMP)
                if caller.protocol not in self._protocols:
                    raise ProtocolError("This node does not speak that protocol; is it older?")
                self._protocols[caller.protocol](caller, greeting)
            except Exception as error:
                refuse(wire, error)
            finally:
                wire.parser = Parser()
                caller.held_bytes = 0
                wire.linger()
                with self._changing:
                    del self._callers[caller]

    def _greeting(self, caller: Caller) -> Frame:
        wire = caller.wire
        wire.parser.most_head_bytes = wire.parser.most_body_bytes = _GREETING_BYTES
        wire.on_growth = lambda held: self._count(caller, held)
        # Heart-beats alone would put off the end of a silence for ever.
        patience = threading.Timer(GREETING_SECONDS, wire.interrupt)
        patience.start()
        try:
            if wire.starts_with_tls(GREETING_SECONDS):
                wire.start_tls(self._context, GREETING_SECONDS)
            elif self.needs_tls:
                raise AccessDenied("This address takes only TLS connections.")
            greeting = wire.read()
        finally:
            patience.cancel()
            patience.join()
        if greeting.command not in ("CONNECT", "STOMP"):
            raise ProtocolError("The first frame must be CONNECT or STOMP.")
        return greeting

    def _count(self, caller: Caller, held: int) -> None:
        caller.held_bytes = held
        if held > 2**20 and sum(each.held_bytes for each in self.callers) > MOST_HELD_BYTES:
            raise NodeBusy("Too many large frames are on their way in. Try again.")


def error_headers(error: MessagingError) -> dict[str, str]:
    """The headers by which a frame reports that error."""
    return {"message": str(error)[:1000].replace("\0", ""), ERROR_HEADER: wire_name(error)}


def refuse(wire: Wire, error: Exception, more: Mapping[str, str] | None = None) -> None:
    """Sends an ERROR frame, if that is still possible."""
    if not isinstance(error, MessagingError):
        _log.error("Unexpected error with %s", wire.peer, exc_info=error)
        error = NodeError("Something unexpected went wrong on the node.")
    with suppress(MessagingError):
        headers = error_headers(error) | {"content-type": "text/plain; charset=utf-8"}
        wire.send_last("ERROR", {**headers, **(more or {})}, headers["message"].encode())
