"""One STOMP connection to the broker."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import count, islice

from engine.api.resource import Resource
from engine.brokers import access
from engine.brokers.access import Login, unreachable
from engine.brokers.activemq.names import if_it_exists
from engine.model import errors
from engine.network.wire import Wire
from engine.protocols.stomp.frames import Frame, encode

_WINDOW = 500  # frames before their receipts are read, so that neither end blocks on writing
# The broker keeps each subscription and what it left unacknowledged until the connection ends.
_MOST_WEAR = 2**21
_WEAR_OF_A_FRAME = 2**11
# Unlike `selector`, this header does not have the broker compare text as if it were a number.
SELECTOR = "activemq.selector"


class StompConnection(Resource):
    """A connection for one thread at a time. After any error it is of no more use."""

    def __init__(self, wire: Wire) -> None:
        self.wire = wire
        self.session = ""
        self.patience = wire.write_patience = access.PATIENCE_SECONDS
        self.is_open = True
        self._wear = 0
        self._numbers = map(str, count())
        self._owed: set[str] = set()
        self._listeners: dict[str, Callable[[Frame], None]] = {}

    @property
    def is_reusable(self) -> bool:
        """Whether the pool may lend it again."""
        return self.is_open and not self._listeners and self._wear < _MOST_WEAR

    def log_in(self, login: Login, timeout: float) -> None:
        """Starts TLS if the URL asks for it, logs in, and checks that this is ActiveMQ Classic."""
        where, wire = login.location, self.wire
        if where.tls:
            try:
                wire.start_tls(login.tls, timeout, where.host)
            except errors.ConnectionLost as error:
                raise unreachable(where.place, error) if error.__cause__ else error from None
        secrets = {"login": where.user, "passcode": login.password} if where.user else {}
        if any(each in text for text in secrets.values() for each in "\r\n\0"):
            raise errors.WrongLogin("STOMP cannot carry a user or password with a line break.")
        # ActiveMQ reads escapes even here, where STOMP has none.
        secrets = {name: text.replace("\\", "\\\\") for name, text in secrets.items()}
        wire.send("CONNECT", {"accept-version": "1.2", "host": where.host, **secrets})
        try:
            reply = wire.read(timeout)
        except errors.TimedOut:
            if not wire.parser.held_bytes:
                raise
            raise self._not_stomp() from None
        except (errors.ProtocolError, errors.ConnectionLost):
            raise self._not_stomp() from None
        if reply.command == "ERROR":
            said = reply.headers.get("message", "")
            if "password" in said.lower() or "authenticat" in said.lower():
                who = f"does not know “{where.user}” with that password"
                raise errors.WrongLogin(f"{wire.peer} {who if where.user else 'needs a login'}.")
            raise self._refusal(reply)
        server = reply.headers.get("server", "")
        if reply.command != "CONNECTED" or not server.startswith("ActiveMQ/"):
            other = f" but {server[:60]}" if server else ""
            raise errors.NotANode(f"{wire.peer} is not ActiveMQ Classic{other}.")
        self.session = reply.headers.get("session", "")

    def ask(self, frames: Iterable[Frame]) -> None:
        """Sends frames, and returns once the broker has confirmed each of them."""
        rest = iter(frames)
        while window := list(islice(rest, _WINDOW)):
            for frame in window:
                self._owed.add(receipt := next(self._numbers))
                headers = {**frame.headers, "receipt": receipt}
                self.wire.write(encode(frame.command, headers, frame.body))
            while self._owed:
                self.read_frame(self.patience)

    def ping(self, timeout: float) -> None:
        """Makes a round trip that changes nothing."""
        usual, self.patience = self.patience, timeout
        self.ask(Frame(command, {"transaction": "ping"}) for command in ("BEGIN", "ABORT"))
        self.patience = usual

    def subscribe(
        self, queue: str, headers: Mapping[str, str], listener: Callable[[Frame], None]
    ) -> str:
        """Subscribes, and returns the id. It asks for no receipt, which would delay deliveries."""
        self._listeners[number := next(self._numbers)] = listener
        self._wear += _WEAR_OF_A_FRAME + len(headers.get(SELECTOR, ""))
        self.wire.send("SUBSCRIBE", {"id": number, "destination": if_it_exists(queue), **headers})
        return number

    def unsubscribe(self, numbers: Iterable[str]) -> None:
        """Ends the subscriptions with these ids."""
        ended = [number for number in numbers if self._listeners.pop(number, None)]
        self.ask(Frame("UNSUBSCRIBE", {"id": number}) for number in ended)

    def browse(self, queue: str, selector: str = "") -> Iterator[Frame]:
        """The frames of a queue's messages, which stay there.

        A selector sees only what the broker has paged in. Each browse pages in some more.
        """
        frames: deque[Frame] = deque()
        headers = {"browser": "true"} | ({SELECTOR: selector} if selector else {})
        number = self.subscribe(queue, headers, frames.append)
        while True:
            while not frames:
                self.read_frame(self.patience)
            frame = frames.popleft()
            if frame.headers.get("browser") == "end" and "timestamp" not in frame.headers:
                break
            yield frame
        self.unsubscribe([number])

    def settle(self, queue: str) -> None:
        """Waits until the queue has sent all that it has for our subscriptions.

        A queue serves its consumers before its browsers, so what it had for them has come.
        """
        deque(self.browse(queue, "FALSE"), maxlen=0)

    def read_frame(self, timeout: float) -> None:
        """Waits for one frame, and hands a message to its listener. Raises on an ERROR."""
        try:
            frame = self.wire.read(timeout)
        except errors.ProtocolError as error:
            raise errors.ProtocolError(
                f"{self.wire.peer} has a message that it cannot put in a STOMP frame. {error}"
            ) from None
        if frame.command == "ERROR":
            raise self._refusal(frame)
        if frame.command == "RECEIPT":
            self._owed.discard(frame.headers.get("receipt-id", ""))
        elif listener := self._listeners.get(frame.headers.get("subscription", "")):
            if "ack" in frame.headers:
                self._wear += _WEAR_OF_A_FRAME + len(frame.body)
            listener(frame)

    def try_read_frame(self, seconds: float) -> bool:
        """As `read_frame`, but says whether one came instead of timing out."""
        try:
            self.read_frame(seconds)
        except errors.TimedOut:
            return False
        return True

    def close(self) -> None:
        self.is_open = False
        self.wire.close()

    def _not_stomp(self) -> errors.NotANode:
        how = "with" if self.wire.encrypted else "without"
        return errors.NotANode(
            f"{self.wire.peer} does not speak STOMP {how} TLS; name the broker's STOMP port."
        )

    def _refusal(self, frame: Frame) -> errors.MessagingError:
        said = frame.headers.get("message", "no reason").partition("\n")[0].rstrip(". ")[:300]
        kind: type[errors.MessagingError] = errors.NodeError
        if "not authorized" in said:
            kind = errors.AccessDenied
        elif b"ResourceAllocationException" in frame.body:
            kind = errors.QueueFull
        return kind(f"{self.wire.peer} refused: {said}.")
