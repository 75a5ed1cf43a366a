"""What CONNECT settles: the version, the client's id and the heart-beats."""

import math
import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from engine.api.resource import Resource
from engine.model.errors import ConnectionLost, ProtocolError
from engine.network.server import refuse
from engine.network.wire import STALL_SECONDS, Wire
from engine.protocols.stomp.frames import Frame

VERSIONS = ("1.0", "1.1", "1.2")
_SHORTEST_BEAT_MILLISECONDS = 100
_GRACE_SECONDS = 0.5
_LEAVING_SECONDS = 1.0  # a client may be back before the end of its last connection is noticed
_INTERVALS = re.compile(r"\s*([0-9]{1,10})\s*,\s*([0-9]{1,10})\s*")


def agree_on_version(wire: Wire, greeting: Frame) -> bool:
    """Picks the highest version in common. If there is none, refuses and returns False."""
    offered = {each.strip() for each in greeting.headers.get("accept-version", "1.0").split(",")}
    if common := offered.intersection(VERSIONS):
        wire.parser.version = max(common)
        trim_if_old(wire, greeting)
    else:
        error = ProtocolError("This node speaks STOMP 1.0, 1.1 and 1.2.")
        refuse(wire, error, {"version": ",".join(VERSIONS)})
    return bool(common)


def trim_if_old(wire: Wire, frame: Frame) -> None:
    """Strips the spaces with which clients of STOMP 1.0 may pad their headers."""
    if wire.parser.version == "1.0":
        frame.headers = {name.strip(): value.strip() for name, value in frame.headers.items()}


class ClientIds:
    """The client ids in use. Users have their own, so none can lock another out."""

    def __init__(self) -> None:
        self._taken: set[tuple[str, str]] = set()
        self._changed = threading.Condition()

    @contextmanager
    def hold(self, user: str, id: str | None) -> Iterator[None]:
        """Reserves the id during the block. Raises if another connection has it."""
        if not id:
            yield
            return
        with self._changed:
            if not self._changed.wait_for(lambda: (user, id) not in self._taken, _LEAVING_SECONDS):
                raise ProtocolError(f"The client-id “{id[:100]}” is connected already.")
            self._taken.add((user, id))
        try:
            yield
        finally:
            with self._changed:
                self._taken.remove((user, id))
                self._changed.notify_all()


class Heartbeat(Resource):
    """Sends heart-beats as often as the client wants, and knows how long it may be silent."""

    def __init__(self, wire: Wire, offer: str) -> None:
        if not (intervals := _INTERVALS.fullmatch(offer)):
            raise ProtocolError("The heart-beat header is two numbers of milliseconds, as in 0,0.")
        theirs, ours = (
            max(each, _SHORTEST_BEAT_MILLISECONDS) if each else 0
            for each in map(int, intervals.groups())
        )
        self.intervals = f"{ours},{theirs}"
        self.longest_silence = 2 * theirs / 1000 + _GRACE_SECONDS if theirs else None
        self._wire = wire
        self._rest_seconds = ours / 1000 / 2  # so that a late beat is still in time
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._beat, name="queuescope-heart", daemon=True)

    def start(self) -> None:
        """Starts beating, if the client wants that."""
        # A slow consumer leaves no room for minutes, and costs no more memory meanwhile.
        self._wire.write_patience = max(STALL_SECONDS, self.longest_silence or math.inf)
        if self._rest_seconds:
            self._thread.start()

    def close(self) -> None:
        self._stopping.set()
        if self._thread.is_alive():
            self._thread.join()

    def _beat(self) -> None:
        wire, rest = self._wire, self._rest_seconds
        with suppress(ConnectionLost):  # the reader meets it too
            while not self._stopping.wait(wire.wrote_at + rest - time.monotonic()):
                if time.monotonic() - wire.wrote_at >= rest:
                    wire.write(b"\n")
