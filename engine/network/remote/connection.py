"""One connection to a served node, shared by any number of threads. Once broken, it stays so."""

import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from copy import copy
from itertools import count
from queue import Empty, SimpleQueue

from engine.model import errors
from engine.network.dialling import error_of
from engine.network.remote.carrier import MOST_REPLY_BYTES, Carrier
from engine.network.wire import Wire
from engine.protocols.stomp.frames import Frame

SILENCE_SECONDS = 10.0
GOODBYE_SECONDS = 1.0
_FORGOTTEN_AT_A_TIME = 5000


class Reply:
    """The answer to one call, which the connection's thread delivers."""

    def __init__(self) -> None:
        self._box: SimpleQueue[Frame | errors.MessagingError] = SimpleQueue()
        self.put = self._box.put

    def take(self, timeout: float | None = None) -> bytes | None:
        """Waits for the body of the result, or raises the call's error. None if it has not come."""
        try:
            reply = self._box.get(timeout=timeout)
        except Empty:
            return None
        if isinstance(reply, errors.MessagingError):
            raise copy(reply)
        if reply.command == "RESULT":
            return reply.body
        if (position := reply.headers.get("position", "")).isdecimal():
            raise errors.InvalidSelector(reply.headers.get("message", ""), int(position))
        raise error_of(reply)


class RemoteConnection:
    """Sends calls, and hands each reply to its caller.

    Its own thread dials, so that nobody is stuck in a connection that is given up.
    """

    def __init__(self, place: str, log_in: Callable[[], Wire], forgotten: deque[int]) -> None:
        self.place = place
        self.failure: errors.MessagingError | None = None
        self._log_in = log_in
        self._forgotten = forgotten  # the numbers of handles that nothing refers to any more
        self._ends: tuple[Wire, Carrier] | None = None
        self._ids = count(1)
        self._awaited: dict[str, Reply] = {}
        self._changing = threading.RLock()
        self._settled = threading.Event()
        self._thread = threading.Thread(target=self._run, name="queuescope-connection", daemon=True)
        self._thread.start()

    @property
    def is_open(self) -> bool:
        """Whether it is logging in or has done so, and has not failed."""
        return self.failure is None and self._thread.is_alive()  # which it is not after a fork

    @property
    def heard_at(self) -> float:
        """When the server last sent anything, by `time.monotonic`."""
        return self._ends[0].heard_at if self._ends else 0.0

    def await_login(self, timeout: float) -> None:
        """Waits until it has logged in, or raises why it could not."""
        if not self._settled.wait(timeout):
            raise errors.TimedOut(f"{self.place} did not answer in time.")
        if self.failure:
            raise copy(self.failure)

    def ask(self, headers: dict[str, str], body: bytes) -> Reply:
        """Sends a call, and returns the reply to wait on."""
        id, reply = str(next(self._ids)), Reply()
        with self._changing:
            if self.failure:
                raise copy(self.failure)
            self._awaited[id] = reply
        self._send("CALL", headers | {"id": id}, body)
        return reply

    def report_forgotten(self) -> None:
        """Tells the server of the handles that have been dropped."""
        while self._forgotten and self._ends and self.is_open:
            self._send("FORGET", {})

    def cut(self, why: errors.MessagingError) -> None:
        """Breaks the connection at once. Calls that wait raise `why`."""
        self._fail(why)
        if self._ends and self._thread.is_alive():
            self._ends[0].interrupt()

    def close(self, why: errors.MessagingError) -> None:
        """Says goodbye, and waits until the server has released all that it held and hung up."""
        was_open = self.is_open
        self._fail(why)
        if was_open and self._ends:
            patience = threading.Timer(GOODBYE_SECONDS, self._ends[0].interrupt)
            patience.start()
            self._send("DISCONNECT", {})
            self._thread.join()
            patience.cancel()

    def _send(self, command: str, headers: dict[str, str], body: bytes = b"") -> None:
        numbers: list[int] = []
        with suppress(IndexError):  # another thread has taken the last
            while self._forgotten and len(numbers) < _FORGOTTEN_AT_A_TIME:
                numbers.append(self._forgotten.popleft())
        if numbers:
            headers["forgotten"] = " ".join(map(str, numbers))
        assert self._ends
        try:
            self._ends[1].send(command, headers, body)
        except errors.ConnectionLost as error:
            self.cut(error)

    def _fail(self, why: errors.MessagingError) -> None:
        with self._changing:
            self.failure = self.failure or copy(why)  # without its traceback, and what that holds
            while self._awaited:
                self._awaited.popitem()[1].put(self.failure)
        self._settled.set()

    def _run(self) -> None:
        try:
            with (
                self._log_in() as wire,
                Carrier(wire, MOST_REPLY_BYTES, self.report_forgotten) as carrier,
            ):
                self._listen(wire, carrier)
        except errors.MessagingError as error:
            self._fail(error)
        finally:
            self._fail(errors.ConnectionLost(f"The connection with {self.place} broke."))

    def _listen(self, wire: Wire, carrier: Carrier) -> None:
        with self._changing:
            if self.failure:
                return
            self._ends = wire, carrier
        self._settled.set()
        try:
            while (frame := carrier.read(SILENCE_SECONDS)).command != "ERROR":
                with self._changing:
                    if reply := self._awaited.pop(frame.headers.get("id", ""), None):
                        reply.put(frame)
            self.cut(errors.ConnectionLost(f"{self.place} hung up: {error_of(frame)}"))
        except errors.MessagingError as error:
            is_lost = isinstance(error, errors.ConnectionLost)
            self.cut(error if is_lost else errors.ConnectionLost(str(error)))
