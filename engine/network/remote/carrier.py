"""What both ends do with the wire: long bodies go in parts, and a heart beats between frames."""

import threading
from collections.abc import Callable, Mapping
from contextlib import suppress

from engine.api.resource import Resource
from engine.model.errors import ConnectionLost, ProtocolError
from engine.model.limits import MAX_BODY_BYTES
from engine.network.remote.methods import PORTION_BYTES
from engine.network.wire import Wire
from engine.protocols.stomp.frames import Frame

_BEAT_SECONDS = 1.0
MOST_CALL_BYTES = MAX_BODY_BYTES + 2 * PORTION_BYTES
MOST_REPLY_BYTES = 2 * MOST_CALL_BYTES
_PART_BYTES = 2**20  # so that short calls can pass a long one


class Carrier(Resource):
    """Carries calls and replies of any length over a wire, and sends heart-beats."""

    def __init__(self, wire: Wire, most_bytes: int, on_beat: Callable[[], object] = bool) -> None:
        self._wire = wire
        self._most_bytes = most_bytes
        self._on_beat = on_beat
        self._parts: list[bytes] = []
        self._gathered = 0
        self._parting = threading.Lock()  # one long body at a time is on its way
        self._closed = threading.Event()
        if count := wire.on_growth:
            wire.on_growth = lambda held: count(held + self._gathered)
        self._heartbeat = threading.Thread(target=self._beat, name="queuescope-heart", daemon=True)
        self._heartbeat.start()

    def send(self, command: str, headers: Mapping[str, str], body: bytes = b"") -> None:
        """Writes a frame, in parts if its body is long."""
        if len(body) <= _PART_BYTES:
            self._wire.send(command, headers, body)
            return
        with self._parting:
            for start in range(0, len(body), _PART_BYTES):
                self._wire.send("PART", {}, body[start : start + _PART_BYTES])
            self._wire.send(command, {**headers, "parted": "true"})

    def read(self, silence: float) -> Frame:
        """Waits for the next frame, and joins its parts. Raises `TimedOut` after that silence."""
        self._wire.parser.most_body_bytes = _PART_BYTES
        while (frame := self._wire.read(silence)).command == "PART":
            self._parts.append(frame.body)
            self._gathered += _PART_BYTES
            if self._gathered > self._most_bytes:
                raise ProtocolError(f"The call is past the limit of {self._most_bytes:,} bytes.")
        if "parted" in frame.headers:
            frame.body, self._parts, self._gathered = b"".join(self._parts), [], 0
            if self._wire.on_growth:
                self._wire.on_growth(0)
        return frame

    def close(self) -> None:
        self._closed.set()
        self._heartbeat.join()

    def _beat(self) -> None:
        with suppress(ConnectionLost):  # the reader meets it too
            while not self._closed.wait(_BEAT_SECONDS):
                self._wire.write(b"\n")
                self._on_beat()
