"""What CONNECT settles: the version, and the heart-beats."""

import math
import re
import threading
import time
from contextlib import suppress

from engine.api.resource import Resource
from engine.model.errors import ConnectionLost, ProtocolError
from engine.network.frames import Frame
from engine.network.server import refuse
from engine.network.wire import STALL_SECONDS, Wire

VERSIONS = ("1.0", "1.1", "1.2")
_SHORTEST_BEAT_MILLISECONDS = 100
_GRACE_SECONDS = 0.5
_TERMS = re.compile(r"\s*([0-9]{1,10})\s*,\s*([0-9]{1,10})\s*")


def agree_on_version(wire: Wire, greeting: Frame) -> bool:
    """Tells the client if there is none in common."""
    offered = {each.strip() for each in greeting.headers.get("accept-version", "1.0").split(",")}
    if common := offered.intersection(VERSIONS):
        wire.parser.version = max(common)
        trim_if_old(wire, greeting)
    else:
        error = ProtocolError("This node speaks STOMP 1.0, 1.1 and 1.2.")
        refuse(wire, error, {"version": ",".join(VERSIONS)})
    return bool(common)


def trim_if_old(wire: Wire, frame: Frame) -> None:
    """Clients of STOMP 1.0 may pad their headers with spaces."""
    if wire.parser.version == "1.0":
        frame.headers = {name.strip(): value.strip() for name, value in frame.headers.items()}


class Heart(Resource):
    """Beats as often as the client wants, and knows how long the client may be silent."""

    def __init__(self, wire: Wire, offer: str) -> None:
        if not (terms := _TERMS.fullmatch(offer)):
            raise ProtocolError("The heart-beat header is two numbers of milliseconds, as in 0,0.")
        theirs, ours = (
            int(each) and max(int(each), _SHORTEST_BEAT_MILLISECONDS) for each in terms.groups()
        )
        self.terms = f"{ours},{theirs}"
        self.longest_silence = 2 * theirs / 1000 + _GRACE_SECONDS if theirs else None
        self._wire = wire
        self._rest_seconds = ours / 1000 / 2  # so that a late beat is still in time
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._beat, name="queuescope-heart", daemon=True)

    def start(self) -> None:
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
