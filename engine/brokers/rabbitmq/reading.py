"""Messages from the front of a queue onto a line, which then holds them."""

import time
from collections.abc import Container, Iterator, Mapping
from contextlib import suppress
from itertools import count
from typing import Any

from pika import spec
from pika.data import LongLong

from engine.api.deadline import Deadline
from engine.brokers import access
from engine.brokers.driver import RawMessage
from engine.brokers.rabbitmq import deaths, failures
from engine.brokers.rabbitmq.pika_connection import Delivery, method_frame
from engine.brokers.rabbitmq.pool import ConnectionPool
from engine.brokers.rabbitmq.shapes import Shape
from engine.model.errors import MessagingError, SharingViolation, TimedOut
from engine.protocols.amqp.head import DELIVERY_COUNTS, KEY_STAND_IN, STREAM_OFFSET, Head

# Of each round of a search over the last. A quorum queue keeps the order of what at most 32
# consumers put back, and each round is a consumer.
GROWTH = 4
_MOST_PREFETCH = 65_535
_RETURN_SECONDS = 2.0
_SLOWEST_RETURN = 10_000  # messages a second
_NO_CREDIT = {"x-credit": {"credit": LongLong(0), "drain": False}}
_SENT_BY_US = b"queuescope-sender"
_GETS = 100  # asked for at once
_LULL_SECONDS = 0.05
_STREAM_PREFETCH = 1000
_STREAM_SECONDS = 1.0  # the wait for a first message, after which a stream counts as empty

Pages = Iterator[list[Delivery]]


def parcel_of(delivery: Delivery, shape: Shape) -> RawMessage:
    data, deliveries, returned = delivery.head, int(delivery.redelivered), False
    if shape.type != "classic":
        head = Head.parse(data)
        data = head.settled()
        if deliveries:
            deliveries = max([1, *(n for n in map(head.header, DELIVERY_COUNTS) if type(n) is int)])
    if deaths.HEADER in data:
        returned = deaths.has_returned(Head.parse(data), shape.name)
    key: bytes | None = delivery.routing_key
    if KEY_STAND_IN in data:
        data, key = _with_true_key(data, key)
    elif key == shape.name.encode() and _SENT_BY_US in data:
        key = None  # its sender chose a queue, not a key
    return RawMessage(data, delivery.body, deliveries, returned=returned, routing_key=key)


def _with_true_key(data: bytes, key: bytes | None) -> tuple[bytes, bytes | None]:
    head = Head.parse(data)
    value = dict(head.headers).get(KEY_STAND_IN, b"")
    if not value.startswith(b"S") or len(value[5:]) > 255:  # any sender can write it
        return data, key
    kept = [each for each in head.headers if each[0] != KEY_STAND_IN]
    return bytes(Head(head.native, kept)), value[5:]


class Reader:
    """No consumer outlives a call, so the broker sends nothing that was not asked for."""

    def __init__(self, pool: ConnectionPool) -> None:
        self.line = pool.borrow()
        self._pool = pool
        self._numbers = count()
        self._is_transacted = False
        self._quorums: dict[str, tuple[Shape, bool]] = {}  # and whether the last was redelivered

    def pages(self, shape: Shape, limit: int | None) -> Pages:
        """Of those that are ready now."""
        ready, consumers = self._pool.counts(shape.name)
        left = ready if limit is None else min(ready, limit)
        # An auto-delete queue goes with its last consumer, and one that is there may shut out ours.
        singly = shape.type == "classic" and (shape.auto_delete or consumers or left == 1)
        if left and not singly and shape.name not in self._quorums:  # or the consumer is ours
            _check_free(shape, consumers)
        while left:
            asked = due = min(left, _GETS if singly else _MOST_PREFETCH)
            for page in [self.line.get(shape.name, due)] if singly else self._consume(shape, due):
                due -= len(page)
                yield self._noted(shape, page)
            left = 0 if due else left - asked

    def await_one(self, shape: Shape, deadline: Deadline) -> list[Delivery]:
        """May give up early."""
        if shape.auto_delete or self._pool.counts(shape.name)[1]:
            self.line.wait(lambda: False, min(deadline.remaining, _LULL_SECONDS))
            return []
        consumer = self._subscribe(shape, 1)
        page = self._next(shape, consumer, min(deadline.remaining, access.PATIENCE_SECONDS))
        return self._noted(shape, page + self._cancel(consumer))

    def settle(self, frames: bytes, queues: Container[str]) -> None:
        """Sends acknowledgements, which have no answer of their own, and waits for their effect."""
        quorums = [shape for shape, _ in self._quorums.values() if shape.name in queues]
        # The channel holds them back from a busy quorum queue, and forgets them if it closes.
        # A transaction merges them into one command, so that the queue does not become busy.
        if not self._is_transacted and any(shape.major_version >= 4 for shape in quorums):
            self.line.call(spec.Tx.Select())  # type: ignore[no-untyped-call]
            self._is_transacted = True
        self.line.write(frames)
        self.line.call((spec.Tx.Commit if self._is_transacted else spec.Basic.Qos)())
        for shape in quorums:
            # A consumer with no credit gets nothing, but comes and goes through the queue's log.
            if shape.major_version < 4:
                self._cancel(self._subscribe(shape, 1, _NO_CREDIT), is_owed=False)

    def close(self, held: Mapping[str, int], keeps_order: bool) -> None:
        """Puts back what it holds, which `held` counts by queue, and waits until it is back."""
        before = {}
        try:
            with suppress(MessagingError):
                for name in filter(held.get, held):
                    self.line.write(b"")  # after a break there is nothing to wait for
                    if keeps_order and name in self._quorums:
                        self._sweep(name, held[name])
                    before[name] = self._pool.counts(name)
        finally:
            self._pool.give_back(self.line)
        # Any queue, a classic one too, may count them again only after the channel has closed.
        deadline = Deadline(_RETURN_SECONDS + sum(held.values()) / _SLOWEST_RETURN)
        with suppress(MessagingError):
            for name, counts in before.items():
                while deadline.remaining and self._are_due(name, held[name], *counts):
                    time.sleep(0.002)

    def stream(self, shape: Shape, limit: int | None) -> Pages:
        end, left = self._last_offset(shape), float("inf") if limit is None else limit
        if end is None:
            return
        consumer = self._subscribe(shape, _STREAM_PREFETCH, {STREAM_OFFSET: "first"})
        while left > 0:
            if not (page := self._next(shape, consumer, access.PATIENCE_SECONDS)):
                raise TimedOut(f"RabbitMQ has stopped delivering from “{shape.name}”.")
            yield page[: int(min(left, len(page)))]
            left = 0 if _offset(page[-1]) >= end else left - len(page)
            # On a stream this only asks for more.
            self.line.write(method_frame(spec.Basic.Ack(page[-1].tag, multiple=True)))
        self._cancel(consumer)  # or the broker goes on listing it for minutes

    def _are_due(self, name: str, held: int, ready: int, consumers: int) -> bool:
        """Arrivals must not pass for their return. Once others take messages, no count tells."""
        now = self._pool.counts(name)
        is_still = now == (ready, consumers)
        return is_still or (not now[1] and ready <= now[0] < ready + held)

    def _sweep(self, name: str, held: int) -> None:
        """A quorum queue puts messages back behind those put back earlier, so those come too."""
        shape, is_amid_them = self._quorums[name]
        step = max(0, self._pool.last_put_back.get(name, 0) - held) + 1
        while is_amid_them and not shape.why_unsafe:
            taken = sum(map(len, self.pages(shape, step)))
            is_amid_them = taken == step and self._quorums[name][1]
            held, step = held + taken, step * GROWTH
        self._pool.last_put_back[name] = held

    def _noted(self, shape: Shape, page: list[Delivery]) -> list[Delivery]:
        if page and shape.type == "quorum":
            self._quorums[shape.name] = shape, page[-1].redelivered
        return page

    def _last_offset(self, shape: Shape) -> int | None:
        """A stream's count comes seconds late, so its last chunk is read."""
        consumer, deadline = (
            self._subscribe(shape, _MOST_PREFETCH, {STREAM_OFFSET: "last"}),
            Deadline(_STREAM_SECONDS),
        )
        has_some = self._pool.counts(shape.name)[0]
        page = self._next(shape, consumer, access.PATIENCE_SECONDS if has_some else _STREAM_SECONDS)
        while page and deadline.remaining and (more := self._next(shape, consumer, _LULL_SECONDS)):
            page = more
        self._cancel(consumer)
        self.line.reset()
        return _offset(page[-1]) if page else None

    def _consume(self, shape: Shape, due: int) -> Pages:
        consumer, heard_at = self._subscribe(shape, due), time.monotonic()
        while due:
            if page := self._next(shape, consumer, _LULL_SECONDS):
                due -= len(page)
                yield page
                heard_at = time.monotonic()
            elif not self._pool.counts(shape.name)[0]:
                break  # the rest are on their way, have expired, or went to others
            elif time.monotonic() - heard_at > access.PATIENCE_SECONDS:
                raise TimedOut(f"RabbitMQ has stopped delivering from “{shape.name}”.")
        yield self._cancel(consumer, is_owed=due > 0)

    def _subscribe(self, shape: Shape, prefetch: int, arguments: Any = None) -> bytes:
        consumer = b"queuescope-%010d" % next(self._numbers)
        self.line.call(spec.Basic.Qos(prefetch_count=prefetch))
        self.line.call(spec.Basic.Consume(0, shape.name, consumer, arguments=arguments))
        return consumer

    def _next(self, shape: Shape, consumer: bytes, seconds: float) -> list[Delivery]:
        line = self.line
        line.wait(lambda: line.has_deliveries or line.has_notices, seconds)
        if line.notices():  # the broker has cancelled the consumer
            raise failures.not_found(shape.name)
        return self._delivered(consumer)

    def _cancel(self, consumer: bytes, is_owed: bool = True) -> list[Delivery]:
        self.line.call(spec.Basic.Cancel(consumer))
        if is_owed:  # a quorum queue's last deliveries follow the answer
            self.line.call(spec.Basic.Qos())
        return self._delivered(consumer)

    def _delivered(self, consumer: bytes) -> list[Delivery]:
        return [each for each in self.line.deliveries() if each.consumer == consumer]


def _check_free(shape: Shape, consumers: int) -> None:
    if consumers and shape.has_single_consumer:
        raise SharingViolation(f"“{shape.name}” serves a single consumer, and it has one.")


def _offset(delivery: Delivery) -> int:
    offset = Head.parse(delivery.head).header(STREAM_OFFSET)
    return offset if isinstance(offset, int) else 0
