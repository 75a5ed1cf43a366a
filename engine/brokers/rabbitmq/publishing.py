"""Parcels into one queue, confirmed, and with none of its messages pushed out."""

import threading
import time
from collections import defaultdict, deque
from collections.abc import Sequence

from pika import spec

from engine.api.deadline import Deadline
from engine.brokers.driver import RawMessage
from engine.brokers.rabbitmq import deaths, failures, pika_connection
from engine.brokers.rabbitmq.addressing import Addresser, Way
from engine.brokers.rabbitmq.connection import AmqpConnection
from engine.brokers.rabbitmq.pool import ConnectionPool
from engine.brokers.rabbitmq.shapes import Shape, Shapes
from engine.model import errors
from engine.protocols.amqp.head import Head, harmless

_BURST_BYTES = 2**18
_SURELY_TAKEN_BYTES = 4096
_UNCOUNTED_SECONDS = 15.0  # the longest that the broker's statistics lag
_LARGEST_BYTES = 2**27  # what another's message is taken to have, until it is counted
_RECOUNT_SECONDS = 0.5


class Publisher:
    def __init__(
        self, pool: ConnectionPool, shapes: Shapes, addresser: Addresser, user: str
    ) -> None:
        self.user = user.encode()
        self._pool, self._shapes, self._addresser = pool, shapes, addresser
        self._limited = threading.Lock()  # so that two threads do not count on the same room
        self._lately: dict[str, deque[tuple[float, int, int]]] = defaultdict(deque)

    def publish(self, name: str, parcels: Sequence[RawMessage]) -> None:
        shape = self._shapes.recent(name)
        if shape.type == "stream":
            _check_flat(parcels)
        elif shape.values("max-length") or shape.values("max-length-bytes"):
            with self._limited:
                self._check_room(shape, parcels)
                return self._send(shape, parcels)
        return self._send(shape, parcels)

    def _send(self, shape: Shape, parcels: Sequence[RawMessage]) -> None:
        keys = [deaths.key_in(shape.name, parcel) for parcel in parcels]
        with (
            self._addresser.ways(shape, set(keys)) as by_key,
            self._pool.lent(publishes=True) as line,
        ):
            ways = [by_key[key] for key in keys]
            heads = [
                way.dressed(harmless(parcel.head, self.user))
                for way, parcel in zip(ways, parcels, strict=True)
            ]
            size, limit = (
                max(map(len, heads), default=0),
                pika_connection.head_limit(line.frame_bytes),
            )
            if size > limit:
                raise errors.MessageTooLarge(
                    f"The headers take {size:,} bytes; this broker's limit is {limit:,}."
                )
            _Batch(line, shape.name).send(ways, heads, [parcel.body for parcel in parcels])

    def _check_room(self, shape: Shape, parcels: Sequence[RawMessage]) -> None:
        ready = self._ready(shape)
        most, most_bytes = shape.least("max-length"), shape.least("max-length-bytes")
        dropping = " without dropping its oldest messages" * shape.drops_head
        start = f"“{shape.name}” has no room for {len(parcels):,} more{dropping}: its limit is"
        if most is not None and ready + len(parcels) > most:
            raise errors.QueueFull(f"{start} {most:,}.")
        if most_bytes is not None and shape.drops_head:  # or else the broker refuses in time
            if ready and not shape.has_statistics:
                raise errors.QueueFull(
                    f"“{shape.name}” drops its oldest messages past {most_bytes:,} bytes. The "
                    "broker's statistics are off, so QueueScope cannot tell whether it has room."
                )
            size = sum(len(parcel.body) for parcel in parcels)
            if not self._fits(shape, ready, most_bytes - size):
                raise errors.QueueFull(f"{start} {most_bytes:,} bytes, and it may be that full.")
            self._lately[shape.name].append((time.monotonic(), len(parcels), size))

    def _ready(self, shape: Shape) -> int:
        try:
            return self._pool.counts(shape.name)[0]
        except errors.SharingViolation:  # of an exclusive queue, only the statistics tell
            if shape.ready is None:
                raise errors.QueueFull(
                    f"“{shape.name}” has a length limit, and the broker does not tell how many "
                    "messages it holds."
                ) from None
            return shape.ready

    def _fits(self, shape: Shape, ready: int, most_bytes: int) -> bool:
        """Whether the queue holds no more than that. In doubt, it awaits the broker's figures."""
        lately, deadline = self._lately[shape.name], Deadline(_UNCOUNTED_SECONDS)
        while lately and (not ready or time.monotonic() - lately[0][0] > _UNCOUNTED_SECONDS):
            lately.popleft()
        own_count = sum(count for _, count, _ in lately)
        own_bytes = sum(size for _, _, size in lately)
        while ready:
            known = (shape.ready_bytes or 0) + own_bytes  # a new queue has no figures yet
            uncounted = max(0, ready - (shape.ready or 0) - own_count)
            if known > most_bytes or known + uncounted * _LARGEST_BYTES <= most_bytes:
                return known <= most_bytes
            if not deadline.remaining:
                raise errors.TimedOut(
                    f"The broker has not counted the bytes in “{shape.name}”, so a send could "
                    "make it drop its oldest messages."
                )
            self._pool.closing.wait(_RECOUNT_SECONDS)
            shape = self._shapes.read(shape.name)
            ready = min(ready, self._ready(shape))
        return most_bytes >= 0


class _Batch:
    def __init__(self, line: AmqpConnection, name: str) -> None:
        self._line, self._name = line, name
        self._open: dict[int, None] = {}  # by their numbers on the channel, in order
        self._stored: list[int] = []
        self._is_missing = False

    def send(self, ways: list[Way], heads: list[bytes], bodies: list[bytes]) -> None:
        line = self._line
        line.wait(lambda: not line.blocked)
        if line.confirmed < line.published:  # an alarm cut the last batch short
            line.reset()
        if not line.published:
            line.call(spec.Confirm.Select())
        first, cause = line.published + 1, None
        try:
            self._write(ways, heads, bodies)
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

    def _write(self, ways: list[Way], heads: list[bytes], bodies: list[bytes]) -> None:
        line = self._line
        methods = {
            way: pika_connection.method_frame(
                spec.Basic.Publish(0, way.exchange, way.key, mandatory=True)
            )
            for way in set(ways)
        }
        frames: list[bytes] = []
        size = 0
        for way, head, body in zip(ways, heads, bodies, strict=True):
            # One that is too large ends the channel, with the confirmations still to come.
            is_a_record = len(body) > max(line.largest, _SURELY_TAKEN_BYTES)
            if is_a_record or size > _BURST_BYTES:
                line.write(b"".join(frames))
                frames, size = [], 0
                line.tend()
            if is_a_record:
                self._await_confirmations()
                line.largest = len(body)
            frames.append(methods[way])
            frames += pika_connection.content_frames(head, body, line.frame_bytes)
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


def _check_flat(parcels: Sequence[RawMessage]) -> None:
    for parcel in parcels:
        for name, value in Head.parse(parcel.head).headers:
            if value[:1] in b"AF":
                raise errors.InvalidMessage(
                    f"A stream would drop the property “{name.decode(errors='replace')}”, since it "
                    "keeps no lists or maps."
                )
