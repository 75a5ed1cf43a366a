"""pika's connection, with the frames of messages left undecoded.

pika logs in, encrypts and beats the heart. It would also decode each message's properties, which
is slow and changes their types, so all that is not for channel 0 is read here.
"""

from struct import Struct
from typing import Any, NamedTuple

import pika
from pika import frame, spec
from pika.exceptions import InvalidFrameError

CHANNEL = 1
FRAMING_BYTES = 8
_START = Struct(">BHI")
_CONTENT = Struct(">HxxQ")
_TAG = Struct(">Q?B")  # with the redelivered flag, and the length of the exchange's name
_END = bytes([spec.FRAME_END])
_DELIVER = spec.Basic.Deliver.INDEX.to_bytes(4)
_PIECE_BYTES = 2**18  # pika copies the rest of a piece whenever the socket takes only a part


class Delivery(NamedTuple):
    """A message as it came from the broker, with its properties undecoded in `head`."""

    consumer: bytes  # empty if it was fetched singly
    tag: int
    redelivered: bool
    exchange: bytes
    routing_key: bytes
    head: bytes
    body: bytes


def framed(kind: int, payload: bytes) -> bytes:
    """One frame of that kind, on our channel."""
    return _START.pack(kind, CHANNEL, len(payload)) + payload + _END


def method_frame(method: Any) -> bytes:
    """The frame for one of pika's methods, on our channel."""
    return frame.Method(CHANNEL, method).marshal()


def content_frames(head: bytes, body: bytes, frame_bytes: int) -> list[bytes]:
    """The frames with a message's properties and its body."""
    frames = [
        framed(spec.FRAME_HEADER, _CONTENT.pack(spec.BasicProperties.INDEX, len(body)) + head)
    ]
    step = frame_bytes - FRAMING_BYTES
    for start in range(0, len(body), step):
        frames.append(framed(spec.FRAME_BODY, body[start : start + step]))
    return frames


def head_limit(frame_bytes: int) -> int:
    """How many bytes of properties fit in a frame of that size."""
    return frame_bytes - FRAMING_BYTES - _CONTENT.size


class RawConnection(pika.SelectConnection):
    """A pika connection that gathers the channel's frames in `methods` and `deliveries`."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        self.methods: list[Any] = []
        self.deliveries: list[Delivery] = []
        self.frames_heard = 0  # heart-beats aside
        self._unread = bytearray()
        self._envelope: tuple[bytes, int, bool, bytes, bytes] | None = None
        self._head, self._missing = b"", 0
        self._pieces: list[bytes] = []
        super().__init__(*arguments, **options)

    @property
    def unsent_bytes(self) -> int:
        """How much is waiting to go out."""
        return self._get_write_buffer_size() if self.is_open else 0

    def write(self, data: bytes) -> None:
        """Queues frames that are encoded already."""
        self.bytes_sent += len(data)  # by which pika decides whether to beat
        for start in range(0, len(data), _PIECE_BYTES):
            self._adapter_emit_data(data[start : start + _PIECE_BYTES])

    def abort(self) -> None:
        """Ends the connection without waiting for the broker."""
        if self.is_open or self.is_closing:
            self._terminate_stream(ConnectionAbortedError())
        else:
            self.close()

    def _on_data_available(self, data_in: bytes) -> None:
        unread = self._unread
        unread += data_in
        start, length = 0, len(unread)
        while length - start >= FRAMING_BYTES:
            kind, channel, size = _START.unpack_from(unread, start)
            if channel > CHANNEL or not 0 < kind <= spec.FRAME_HEARTBEAT:
                raise InvalidFrameError("not AMQP")
            end = start + size + FRAMING_BYTES
            if end > length:
                break
            if channel:
                self.frames_heard += 1
                self.bytes_received += end - start
                self._on_frame(kind, bytes(unread[start + _START.size : end - 1]))
            else:
                super()._on_data_available(bytes(unread[start:end]))
            start = end
        del unread[:start]

    def _on_frame(self, kind: int, payload: bytes) -> None:
        if kind == spec.FRAME_METHOD:
            self._on_method(payload)
            return
        if kind == spec.FRAME_HEADER:
            self._head, self._missing = payload[_CONTENT.size :], _CONTENT.unpack_from(payload)[1]
        else:
            self._pieces.append(payload)
            self._missing -= len(payload)
        if not self._missing:
            if self._envelope:
                body = b"".join(self._pieces)
                self.deliveries.append(Delivery(*self._envelope, self._head, body))
            self._pieces.clear()

    def _on_method(self, payload: bytes) -> None:
        if payload.startswith(_DELIVER):
            at = 5 + payload[4]
            self._envelope = payload[5:at], *_delivered(payload[at:])
            return
        index = int.from_bytes(payload[:4])
        if index == spec.Basic.GetOk.INDEX:
            self._envelope = b"", *_delivered(payload[4:-4])
        else:
            self._envelope = None  # the content of a returned message is of no use
            self.methods.append(spec.methods[index]().decode(payload, 4))


def _delivered(data: bytes) -> tuple[int, bool, bytes, bytes]:
    """The tag, the redelivered flag, the exchange and the routing key of a delivery."""
    tag, again, length = _TAG.unpack_from(data)
    end = _TAG.size + length
    return tag, again, data[_TAG.size : end], data[end + 1 :]
