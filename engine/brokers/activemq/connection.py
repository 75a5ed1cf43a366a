"""One OpenWire connection to the broker."""

import socket
import ssl
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain, count, islice
from uuid import uuid4

from engine.api.resource import Resource
from engine.brokers import access
from engine.brokers.access import Login, unreachable
from engine.brokers.activemq.names import if_it_exists
from engine.brokers.location import BrokerLocation
from engine.model import errors
from engine.protocols.openwire import commands as wire
from engine.protocols.openwire import frames, values

Listener = Callable[[wire.Message | None], None]  # None ends a browse

UNLIMITED = 2**31 - 1
_WINDOW = 500  # commands before their responses are read, so that neither end blocks on writing
_PIECE_BYTES = 2**16
_BULKY_BYTES = 2**16
_DOOMED = "marked rollback only"
_SESSION = 1
_ADD, _REMOVE = 0, 1  # a destination
_OPTIONS = {
    # An empty line has a STOMP or HTTP port answer at once, rather than wait for more.
    "PlatformDetails": "QueueScope\n\n",
    "TcpNoDelayEnabled": True,
}
_SILENCES = ("MaxInactivityDuration", "MaxInactivityDurationInitalDelay")  # as the broker spells it


class SpeaksStomp(errors.NotANode):
    """The port is one for STOMP."""


class Connection(Resource):
    """A connection for one thread at a time. After any error it is of no more use."""

    def __init__(self, opened: socket.socket, peer: str, silence: float = 0) -> None:
        """With `silence`, the broker hangs up once it has heard nothing for so many seconds.

        Without, there are no keep-alives: the pool pings an idle connection before lending it.
        """
        self._silence = silence
        self.peer = peer
        self.id = f"ID:queuescope-{uuid4().hex}"
        self.broker_id = ""
        self.patience = access.PATIENCE_SECONDS
        self.is_open = True
        self._socket, self._splitter = opened, frames.Splitter()
        self._largest_frame = frames.MAX_FRAME_BYTES
        self._producer = wire.ProducerId(self.id, 1, _SESSION)
        self._numbers, self._sequence = count(1), count(1)
        self._owed: set[int] = set()
        self._listeners: dict[int, Listener] = {}
        opened.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        opened.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)

    @property
    def is_reusable(self) -> bool:
        """Whether the pool may lend it again."""
        return self.is_open and not self._listeners

    def log_in(self, login: Login, where: BrokerLocation, timeout: float) -> None:
        """Starts TLS if the URL asks for it, checks that this is OpenWire, and logs in."""
        usual, self.patience = self.patience, timeout
        if where.tls:
            try:
                self._socket = login.tls.wrap_socket(
                    self._socket, server_hostname=where.host, do_handshake_on_connect=False
                )
                self._socket.do_handshake()
            except OSError as error:
                raise unreachable(self.peer, error) from None
        self._greet()
        hello = wire.ConnectionInfo(id=wire.ConnectionId(self.id), client_id=self.id)
        if where.user:
            hello.user, hello.password = where.user, login.password
        try:
            self.ask([hello])
        except errors.AccessDenied:
            who = f"does not know “{where.user}” with that password"
            raise errors.WrongLogin(
                f"{self.peer} {who if where.user else 'needs a login'}."
            ) from None
        session = wire.SessionInfo(id=wire.SessionId(self.id, _SESSION))
        self.ask([session, wire.ProducerInfo(id=self._producer)])
        while not self.broker_id:
            self.read(timeout)
        self.patience = usual

    def ask(self, commands: Iterable[wire.Command]) -> None:
        """Sends commands, and returns once the broker has confirmed each of them."""
        self._exchange(map(self._request, commands))

    def tell(self, command: wire.Command) -> None:
        """Sends a command, and waits for no response."""
        self._write(self._request(command, wants_response=False))

    def ping(self, timeout: float) -> None:
        """Makes a round trip that changes nothing."""
        usual, self.patience = self.patience, timeout
        self.ask([wire.Flush()])
        self.patience = usual

    def transact(self, sends: list[wire.Message], acks: list[wire.MessageAck]) -> wire.Command:
        """Stages sends and acknowledgements, and returns the command that commits them.

        The broker syncs its disk for each that wants a response, so most ask for none. If it
        refuses one of those, it refuses the commit too.
        """
        connection = wire.ConnectionId(self.id)
        id = wire.LocalTransactionId(next(self._sequence), connection)
        for send in sends:
            send.transaction = id
        for ack in acks:
            ack.transaction = id
        begin, commit = (
            wire.TransactionInfo(connection=connection, id=id, step=step)
            for step in (wire.TransactionStep.BEGIN, wire.TransactionStep.COMMIT)
        )
        # Amid flow control, a send that wants no response blocks the whole connection, even
        # once it is closed. So the first wants one, and so does each that takes much memory.
        self.ask([begin, *sends[:1]])
        requests = (self._request(each, _is_bulky(each)) for each in (*sends[1:], *acks))
        self._exchange(chain(requests, map(self._request, [wire.Flush()])))
        return commit

    def address(
        self, message: wire.Message, to: wire.Destination, shown_id: str | None
    ) -> wire.Message:
        """Makes the message one of this connection's, for that destination.

        It must have a new id, since a queue silently drops one that it has met before.
        """
        message.producer, message.destination = self._producer, to
        message.id = wire.MessageId(shown_id, self._producer, next(self._sequence))
        return message

    def consumer_id(self, number: int) -> wire.ConsumerId:
        """The id of the consumer that `subscribe` gave this number."""
        return wire.ConsumerId(self.id, _SESSION, number)

    @contextmanager
    def temporary_topic(self) -> Iterator[wire.TemporaryTopic]:
        """A topic of this connection's own, during the block."""
        topic = wire.TemporaryTopic(f"{self.id}:{next(self._sequence)}")
        change = partial(
            wire.DestinationInfo, connection=wire.ConnectionId(self.id), destination=topic
        )
        self.ask([change(operation=_ADD)])
        yield topic
        self.ask([change(operation=_REMOVE)])

    def subscribe(
        self, to: str | wire.Destination, terms: wire.ConsumerInfo, listener: Listener
    ) -> int:
        """Starts a consumer, and returns its number. A name is that of a queue, if it exists."""
        self._listeners[number := next(self._sequence)] = listener
        terms.id = self.consumer_id(number)
        terms.destination = wire.Queue(if_it_exists(to)) if isinstance(to, str) else to
        self.ask([terms])
        return number

    def unsubscribe(self, numbers: Iterable[int], delivered: bool = False) -> None:
        """Ends consumers. With `delivered`, what they held has had one more delivery."""
        last = wire.ALL_DELIVERED if delivered else wire.NONE_DELIVERED
        ended = [number for number in numbers if self._listeners.pop(number, None)]
        self.ask(wire.RemoveInfo(id=self.consumer_id(x), last_delivered=last) for x in ended)

    def browse(self, queue: str, selector: str | None = None) -> Iterator[wire.Message]:
        """A queue's messages, which stay there.

        A selector sees only what the broker has paged in. Each browse pages in some more.
        """
        come: deque[wire.Message | None] = deque()
        terms = wire.ConsumerInfo(is_browser=True, prefetch=UNLIMITED, selector=selector)
        number = self.subscribe(queue, terms, come.append)
        while True:
            while not come:
                self.read(self.patience)
            if (message := come.popleft()) is None:
                break
            yield message
        self.unsubscribe([number])

    def settle(self, queue: str) -> None:
        """Waits until the queue has sent all that it has for our consumers.

        A queue serves its consumers before its browsers, so what it had for them has come.
        """
        deque(self.browse(queue, "FALSE"), maxlen=0)

    def read(self, timeout: float) -> None:
        """Waits for one frame, and hands a message to its listener. Raises on a refusal."""
        data = self._next_frame(timeout)
        try:
            command = frames.decode(data)
        except errors.ProtocolError:
            if data[0] == wire.MessageDispatch.__struct_config__.tag:
                return  # it stays on the broker, and the rest of its queue can still be read
            raise
        match command:
            case wire.MessageDispatch(consumer=wire.ConsumerId(value=number), message=message):
                if listener := self._listeners.get(number):
                    listener(message)
            case wire.ExceptionResponse(error=wire.Throwable(message=str(said))) if _DOOMED in said:
                self.try_read(timeout)  # the true cause follows
                raise errors.TransactionAborted(f"{self.peer} has rolled the transaction back.")
            case wire.ExceptionResponse(error=error) | wire.ConnectionFailure(error=error):
                raise self._refusal(error or wire.Throwable())
            case wire.Response():
                self._owed.discard(command.answers)
            case wire.BrokerInfo(id=wire.BrokerId(value=str(id))):
                self.broker_id = id

    def try_read(self, seconds: float) -> bool:
        """As `read`, but says whether a frame came instead of timing out."""
        try:
            self.read(seconds)
        except errors.TimedOut:
            return False
        return True

    def say_goodbye(self) -> None:
        """Tells the broker that an idle connection ends, or it would log a failure."""
        self.patience = 0.1
        with suppress(errors.MessagingError):
            self._write(frames.frame(wire.ShutdownInfo()))

    def close(self) -> None:
        self.is_open = False
        with self._socket, suppress(OSError):  # only a shutdown wakes a thread that waits on it
            socket.socket.shutdown(self._socket, socket.SHUT_RDWR)

    def _greet(self) -> None:
        silences = dict.fromkeys(_SILENCES, round(self._silence * 1000))
        ours = values.write_map(_OPTIONS | silences, dict.fromkeys(_SILENCES, "long"))
        self._write(frames.frame(wire.WireFormatInfo(options=ours)))
        greeting = None
        try:
            greeting = frames.decode(self._next_frame(self.patience))
        except errors.TimedOut:
            if not self._splitter.held:
                raise
        except (errors.ProtocolError, errors.ConnectionLost):
            pass
        if self._splitter.held.startswith(b"ERROR"):
            raise SpeaksStomp(f"{self.peer} speaks STOMP.")
        if not (isinstance(greeting, wire.WireFormatInfo) and greeting.magic == wire.MAGIC):
            how = "with" if isinstance(self._socket, ssl.SSLSocket) else "without"
            raise errors.NotANode(
                f"{self.peer} does not speak OpenWire {how} TLS; name the broker's OpenWire port."
            )
        if greeting.version < wire.VERSION:
            raise errors.NotANode(
                f"{self.peer} speaks an OpenWire older than version {wire.VERSION}."
            )
        options, _ = values.read_map(greeting.options or bytes(4))
        if isinstance(largest := options.get("MaxFrameSize"), int) and largest > 0:
            self._largest_frame = min(largest, self._largest_frame)

    def _exchange(self, requests: Iterator[bytes]) -> None:
        while window := b"".join(islice(requests, _WINDOW)):
            self._write(window)
            while self._owed:
                self.read(self.patience)

    def _request(self, command: wire.Command, wants_response: bool = True) -> bytes:
        command.number, command.wants_response = next(self._numbers) % UNLIMITED, wants_response
        data = frames.frame(command)
        if len(data) > self._largest_frame:  # the broker would just hang up
            raise errors.MessageTooLarge(
                f"The message takes {len(data):,} bytes, and the maxFrameSize of {self.peer} "
                f"is {self._largest_frame:,}."
            )
        if wants_response:
            self._owed.add(command.number)
        return data

    def _write(self, data: bytes) -> None:
        rest = memoryview(data)
        try:
            self._socket.settimeout(self.patience)
            while rest:
                rest = rest[self._socket.send(rest[: 16 * _PIECE_BYTES]) :]
        except OSError as error:
            raise self._trouble(error) from None

    def _next_frame(self, timeout: float) -> bytes:
        while (data := self._splitter.next()) is None:
            try:
                self._socket.settimeout(timeout)
                piece = self._socket.recv(_PIECE_BYTES)
            except OSError as error:
                raise self._trouble(error) from None
            if not piece:
                raise errors.ConnectionLost(f"{self.peer} closed the connection.")
            self._splitter.feed(piece)
        return data

    def _trouble(self, error: OSError) -> errors.NodeError:
        if isinstance(error, TimeoutError) and not error.errno:
            return errors.TimedOut(f"{self.peer} did not answer in time.")
        cause = error.strerror or error
        return errors.ConnectionLost(f"The connection with {self.peer} broke: {cause}.")

    def _refusal(self, error: wire.Throwable) -> errors.MessagingError:
        java_class = error.java_class or "no reason"
        said = (error.message or java_class).partition("\n")[0].rstrip(". ")[:300]
        kind: type[errors.MessagingError] = errors.NodeError
        if "Security" in java_class:
            kind = errors.AccessDenied
        elif "ResourceAllocation" in java_class:
            kind = errors.QueueFull
        elif "BrokerStopped" in java_class:
            kind = errors.ConnectionLost
        return kind(f"{self.peer} refused: {said}.")


def _is_bulky(command: wire.Command) -> bool:
    """Whether it is a message that is large, or that the broker keeps only in memory."""
    if not isinstance(command, wire.Message):
        return False
    return not command.is_persistent or len(command.content or b"") > _BULKY_BYTES
