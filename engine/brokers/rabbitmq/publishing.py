"""Parcels into one queue, confirmed, and with none of its messages pushed out."""

import threading
import time
from collections import defaultdict, deque
from collections.abc import Sequence
from contextlib import suppress

from pika import spec

from engine.brokers.driver import Parcel
from engine.brokers.rabbitmq import connection, failures
from engine.brokers.rabbitmq.head import Head, harmless
from engine.brokers.rabbitmq.line import Line
from engine.brokers.rabbitmq.pool import Pool
from engine.brokers.rabbitmq.shapes import Shape, Shapes
from engine.model import errors

_BURST_BYTES = 2**18
_SURELY_TAKEN_BYTES = 4096
_UNCOUNTED_SECONDS = 15.0  # the longest that the broker's statistics lag
_UNCOUNTED_BYTES = 2**17  # the least that another's message is taken to have, until it is counted


class Publisher:
    def __init__(self, pool: Pool, shapes: Shapes, user: str) -> None:
        self.user = user.encode()
        self._pool, self._shapes = pool, shapes
        self._limited = threading.Lock()  # so that two threads do not count on the same room
        self._lately: dict[str, deque[tuple[float, int, int]]] = defaultdict(deque)

    def publish(self, name: str, parcels: Sequence[Parcel]) -> None:
        shape = self._shapes.recent(name)
        if shape.type == "stream":
            _check_flat(parcels)
        elif shape.values("max-length") or shape.values("max-length-bytes"):
            with self._limited:
                self._check_room(shape, parcels)
                return self._send(name, parcels)
        return self._send(name, parcels)

    def _send(self, name: str, parcels: Sequence[Parcel]) -> None:
        heads = [harmless(parcel.head, self.user) for parcel in parcels]
        with self._pool.lent(publishes=True) as line:
            size, limit = max(map(len, heads), default=0), connection.head_limit(line.frame_bytes)
            if size > limit:
                raise errors.MessageTooLarge(
                    f"The headers take {size:,} bytes; this broker's limit is {limit:,}."
                )
            _Batch(line, name).send(heads, [parcel.body for parcel in parcels])

    def _check_room(self, shape: Shape, parcels: Sequence[Parcel]) -> None:
        ready = shape.counted[0]
        with suppress(errors.SharingViolation):
            ready = self._pool.counts(shape.name)[0]
        most, most_bytes = shape.least("max-length"), shape.least("max-length-bytes")
        dropping = " without dropping its oldest messages" * shape.drops_head
        start = f"“{shape.name}” has no room for {len(parcels):,} more{dropping}: its limit is"
        if most is not None and ready + len(parcels) > most:
            raise errors.QueueFull(f"{start} {most:,}.")
        if most_bytes is not None and shape.drops_head:  # or else the broker refuses in time
            size = sum(len(parcel.body) for parcel in parcels)
            if self._bytes_in(shape, ready) + size > most_bytes:
                raise errors.QueueFull(f"{start} {most_bytes:,} bytes, and it may be that full.")
            self._lately[shape.name].append((time.monotonic(), len(parcels), size))

    def _bytes_in(self, shape: Shape, ready: int) -> int:
        """A high estimate, since the broker gives no current figure."""
        lately, (counted, size) = self._lately[shape.name], shape.counted
        while lately and (not ready or time.monotonic() - lately[0][0] > _UNCOUNTED_SECONDS):
            lately.popleft()
        uncounted = max(0, ready - counted - sum(count for _, count, _ in lately))
        each = max(size // max(counted, 1), _UNCOUNTED_BYTES)
        return size + sum(own for _, _, own in lately) + uncounted * each if ready else 0


class _Batch:
    def __init__(self, line: Line, name: str) -> None:
        self._line, self._name = line, name
        self._open: dict[int, None] = {}  # by their numbers on the channel, in order
        self._stored: list[int] = []
        self._is_missing = False

    def send(self, heads: list[bytes], bodies: list[bytes]) -> None:
        line = self._line
        line.wait(lambda: not line.blocked)
        if line.confirmed < line.published:  # an alarm cut the last batch short
            line.reset()
        if not line.published:
            line.call(spec.Confirm.Select())
        first, cause = line.published + 1, None
        try:
            self._write(heads, bodies)
        except errors.MessagingError as error:
            cause = error
        if isinstance(cause, failures.Blocked):
            cause = errors.TimedOut(f"{cause} Those under way may still arrive.")
        elif not cause and self._is_missing:
            self._stored, cause = [], failures.not_found(self._name)
        elif not cause and len(self._stored) < len(heads):
            cause = errors.QueueFull(f"“{self._name}” is full, or cannot store messages now.")
        if cause and self._stored:
            partly = errors.PartlyStored(
                f"RabbitMQ confirmed only {len(self._stored):,} of {len(heads):,} messages. {cause}"
            )
            partly.stored = sorted(number - first for number in self._stored)
            raise partly from cause
        if cause:
            raise cause

    def _write(self, heads: list[bytes], bodies: list[bytes]) -> None:
        line = self._line
        method = connection.method_frame(spec.Basic.Publish(0, "", self._name, mandatory=True))
        frames: list[bytes] = []
        size = 0
        for head, body in zip(heads, bodies, strict=True):
            # One that is too large ends the channel, with the confirmations still to come.
            is_a_record = len(body) > max(line.largest, _SURELY_TAKEN_BYTES)
            if is_a_record or size > _BURST_BYTES:
                line.write(b"".join(frames))
                frames, size = [], 0
                line.tend()
            if is_a_record:
                self._await_confirmations()
                line.largest = len(body)
            frames.append(method)
            frames += connection.content_frames(head, body, line.frame_bytes)
            size += len(head) + len(body)
            line.published += 1
            self._open[line.published] = None
        line.write(b"".join(frames))
        self._await_confirmations()

    def _await_confirmations(self) -> None:
        self._line.wait(self._is_confirmed)

    def _is_confirmed(self) -> bool:
        for notice in self._line.notices():
            if isinstance(notice, spec.Basic.Return):
                self._is_missing = True
                continue
            last = notice.delivery_tag
            first = next(iter(self._open), last) if notice.multiple else last
            numbers = [number for number in range(first, last + 1) if number in self._open]
            for number in numbers:
                del self._open[number]
            self._line.confirmed += len(numbers)
            if isinstance(notice, spec.Basic.Ack):
                self._stored += numbers
        return not self._open


def _check_flat(parcels: Sequence[Parcel]) -> None:
    for parcel in parcels:
        for name, value in Head.parse(parcel.head).headers:
            if value[:1] in b"AF":
                raise errors.InvalidMessage(
                    f"A stream would drop the property “{name.decode(errors='replace')}”, since it "
                    "keeps no lists or maps."
                )
