"""Reads messages from the front of a queue on a connection, which then holds them."""

import time
from collections.abc import Callable, Collection, Container, Iterator, Mapping
from contextlib import suppress
from itertools import count
from typing import Any

from pika import spec
from pika.data import LongLong

from engine.api.deadline import Deadline
from engine.brokers import access
from engine.brokers.driver import RawMessage
from engine.brokers.rabbitmq import deaths, failures, names
from engine.brokers.rabbitmq.pika_connection import Delivery, method_frame
from engine.brokers.rabbitmq.pool import AmqpPool
from engine.brokers.rabbitmq.profiles import QueueProfile
from engine.model.errors import MessagingError, SharingViolation, TimedOut
from engine.protocols.amqp.head import DELIVERY_COUNTS, KEY_STAND_IN, STREAM_OFFSET, Head

# Of each round of a search over the last. A quorum queue keeps the order of what at most 32
# consumers put back, and each round is a consumer.
GROWTH = 4
_MOST_PREFETCH = 65_535
_RETURN_SECONDS = 2.0
_SLOWEST_RETURN = 10_000  # messages a second
_NO_CREDIT = {"x-credit": {"credit": LongLong(0), "drain": False}}
_NACK_ALL = method_frame(spec.Basic.Nack(0, multiple=True, requeue=True))
_SENT_BY_US = b"queuescope-sender"
_GETS = 100  # asked for at once
_LULL_SECONDS = 0.05
_STREAM_PREFETCH = 1000
_STREAM_SECONDS = 1.0  # the wait for a first message, after which a stream counts as empty

Pages = Iterator[list[Delivery]]


def raw_message_of(delivery: Delivery, profile: QueueProfile) -> RawMessage:
    """A delivery as a raw message, without what the queue added in delivering it."""
    deliveries = int(delivery.redelivered)
    if profile.type != "classic":
        head = Head.parse(delivery.head)
        delivery = delivery._replace(head=head.settled())
        if deliveries:
            deliveries = max([1, *(n for n in map(head.header, DELIVERY_COUNTS) if type(n) is int)])
    return raw_message_in(profile.name, delivery, deliveries)


def raw_message_in(queue: str, delivery: Delivery, deliveries: int = 0) -> RawMessage:
    """A delivery to which nothing was added, as a raw message of that queue."""
    data = delivery.head
    returned = deaths.HEADER in data and deaths.has_returned(Head.parse(data), queue)
    key: bytes | None = delivery.routing_key
    exchange = names.original_exchange(delivery.exchange)
    if KEY_STAND_IN in data:
        data, key = _with_true_key(data, key)
    elif key == queue.encode() and not exchange and _SENT_BY_US in data:
        exchange = key = None  # its sender chose a queue, not a key
    return RawMessage(
        data, delivery.body, deliveries, returned=returned, routing_key=key, exchange=exchange
    )


def _with_true_key(data: bytes, key: bytes | None) -> tuple[bytes, bytes | None]:
    head = Head.parse(data)
    value = dict(head.headers).get(KEY_STAND_IN, b"")
    if not value.startswith(b"S") or len(value[5:]) > 255:  # any sender can write it
        return data, key
    kept = [each for each in head.headers if each[0] != KEY_STAND_IN]
    return bytes(Head(head.native, kept)), value[5:]


class AmqpReader:
    """Reads queues on one borrowed connection, and holds what it has read until it is closed.

    No consumer has credit beyond a call, so the broker sends nothing that was not asked for.

    If our node of a cluster dies, a quorum queue takes back only what subscribed consumers held.
    The rest is stranded until its next election. So there, consumers that hold messages are
    *parked*: subscribed, with their prefetch used up.
    """

    def __init__(self, pool: AmqpPool) -> None:
        self.connection = pool.borrow()
        self._pool = pool
        self._numbers = count()
        self._is_transacted = False
        self._consumer: bytes | None = None  # of a quorum queue, while it is subscribed
        self._parked: dict[bytes, tuple[QueueProfile, set[int]]] = {}  # with the tags they hold
        # Each with whether its last message was redelivered.
        self._quorums: dict[str, tuple[QueueProfile, bool]] = {}

    def pages(self, profile: QueueProfile, limit: int | None) -> Pages:
        """Up to `limit` of the messages that are ready now, a page at a time."""
        ready, consumers = self._pool.sure_counts(profile.name, profile.type)
        left = ready if limit is None else min(ready, limit)
        # An auto-delete queue goes with its last consumer, and one that is there may shut out ours.
        singly = profile.type == "classic" and (profile.auto_delete or consumers or left == 1)
        if left and not singly and profile.name not in self._quorums:  # or the consumer is ours
            _check_free(profile, consumers)
        while left:
            asked = due = min(left, _GETS if singly else _MOST_PREFETCH)
            for page in (
                [self.connection.get(profile.name, due)] if singly else self._consume(profile, due)
            ):
                due -= len(page)
                yield self._noted(profile, page)
            left = 0 if due else left - asked

    def await_one(self, profile: QueueProfile, deadline: Deadline) -> list[Delivery]:
        """Waits for a message to arrive. It may give up before the deadline."""
        if profile.auto_delete or self._pool.counts(profile.name)[1]:
            self.connection.wait(lambda: False, min(deadline.remaining, _LULL_SECONDS))
            return []
        consumer = self._subscribe(profile, 1)
        page = self._next(profile, consumer, min(deadline.remaining, access.PATIENCE_SECONDS))
        page += self._cancel(consumer)
        self._park(profile, consumer, {each.tag for each in page})
        return self._noted(profile, page)

    def stop(self) -> list[Delivery]:
        """Ends a read of a quorum queue that was abandoned, and gives what it had yet to hand out.

        Its consumer would otherwise get another message for each that is settled.
        """
        return self._cancel(self._consumer) if self._consumer else []

    def settle(self, frames: bytes, queues: Container[str], tags: Collection[int]) -> None:
        """Sends the acknowledgements for these tags, which get no answer, and awaits the effect."""
        quorums = [profile for profile, _ in self._quorums.values() if profile.name in queues]
        # The channel holds them back from a busy quorum queue, and forgets them if it closes.
        # A transaction merges them into one command, so that the queue does not become busy.
        if not self._is_transacted and any(profile.version >= (4, 0) for profile in quorums):
            self.connection.call(spec.Tx.Select())  # type: ignore[no-untyped-call]
            self._is_transacted = True
        # Each acknowledgement would give a parked consumer credit for another message.
        paused = [name for name, (_, held) in self._parked.items() if not held.isdisjoint(tags)]
        cancels = (method_frame(spec.Basic.Cancel(name, nowait=True)) for name in paused)
        self.connection.write(b"".join([*cancels, frames]))
        self.connection.call((spec.Tx.Commit if self._is_transacted else spec.Basic.Qos)())
        for profile in quorums:
            # A consumer with no credit gets nothing, but comes and goes through the queue's log.
            if profile.version < (4, 0):
                self._cancel(self._subscribe(profile, 1, _NO_CREDIT), is_owed=False)
        for name in paused:
            profile, held = self._parked.pop(name)
            self._park(profile, name, held.difference(tags))

    def close(self, held: Mapping[str, int], is_a_look: bool) -> None:
        """Puts back what it holds, which `held` counts by queue, and waits until it is back.

        After a look, the order is kept, and no delivery is counted where that can be avoided.
        """
        before, quorums = {}, []
        try:
            with suppress(MessagingError):
                self.stop()
                for name in filter(held.get, held):
                    self.connection.write(b"")  # after a break there is nothing to wait for
                    if is_a_look and name in self._quorums:
                        quorums.append(profile := self._quorums[name][0])
                        if not profile.counts_looks:  # or else its hold has swept it
                            self.sweep(profile, held[name], self._take)
                    before[name] = self._pool.counts(name)
                if any(profile.has_free_nacks for profile in quorums):
                    parked = {tag for _, tags in self._parked.values() for tag in tags}
                    self.settle(_NACK_ALL, (), parked)
                    self._await_return(held, before)  # or the close could overtake the nack
                    before = {}
        finally:
            self._pool.give_back(self.connection)
        # Any queue, a classic one too, may count them again only after the channel has closed.
        with suppress(MessagingError):
            self._await_return(held, before)

    def sweep(
        self, profile: QueueProfile, held: int, take: Callable[[QueueProfile, int], int]
    ) -> None:
        """Has `take` get the rest of the messages that were put back earlier, to keep their order.

        A quorum queue puts messages back behind those put back earlier, so those come too.
        """
        name = profile.name
        is_amid_them = self._quorums[name][1]
        step = max(0, self._pool.last_put_back.get(name, 0) - held) + 1
        while is_amid_them:
            taken = take(profile, step)
            is_amid_them = taken == step and self._quorums[name][1]
            held, step = held + taken, step * GROWTH
        self._pool.last_put_back[name] = held

    def stream(self, profile: QueueProfile, limit: int | None) -> Pages:
        """Up to `limit` messages of a stream from its first offset, a page at a time."""
        end, left = self._last_offset(profile), float("inf") if limit is None else limit
        if end is None:
            return
        consumer = self._subscribe(profile, _STREAM_PREFETCH, {STREAM_OFFSET: "first"})
        while left > 0:
            if not (page := self._next(profile, consumer, access.PATIENCE_SECONDS)):
                raise TimedOut(f"RabbitMQ has stopped delivering from “{profile.name}”.")
            yield page[: int(min(left, len(page)))]
            left = 0 if _offset(page[-1]) >= end else left - len(page)
            # On a stream this only asks for more.
            self.connection.write(method_frame(spec.Basic.Ack(page[-1].tag, multiple=True)))
        self._cancel(consumer)  # or the broker goes on listing it for minutes

    def _are_due(self, name: str, held: int, ready: int, consumers: int) -> bool:
        """Whether messages that were put back are still to be counted.

        Arrivals must not pass for their return. Once others take messages, no count tells.
        """
        now = self._pool.counts(name)
        is_still = now == (ready, consumers)
        return is_still or (not now[1] and ready <= now[0] < ready + held)

    def _await_return(self, held: Mapping[str, int], before: Mapping[str, tuple[int, int]]) -> None:
        deadline = Deadline(_RETURN_SECONDS + sum(held.values()) / _SLOWEST_RETURN)
        for name, counts in before.items():
            while deadline.remaining and self._are_due(name, held[name], *counts):
                time.sleep(0.002)

    def _take(self, profile: QueueProfile, count: int) -> int:
        return sum(map(len, self.pages(profile, count)))

    def _noted(self, profile: QueueProfile, page: list[Delivery]) -> list[Delivery]:
        if page and profile.type == "quorum":
            self._quorums[profile.name] = profile, page[-1].redelivered
        return page

    def _last_offset(self, profile: QueueProfile) -> int | None:
        """The offset of a stream's last message. Its count is late, so its last chunk is read."""
        consumer = self._subscribe(profile, _MOST_PREFETCH, {STREAM_OFFSET: "last"})
        deadline = Deadline(_STREAM_SECONDS)
        has_some = self._pool.counts(profile.name)[0]
        page = self._next(
            profile, consumer, access.PATIENCE_SECONDS if has_some else _STREAM_SECONDS
        )
        while (
            page and deadline.remaining and (more := self._next(profile, consumer, _LULL_SECONDS))
        ):
            page = more
        self._cancel(consumer)
        self.connection.reset()
        return _offset(page[-1]) if page else None

    def _consume(self, profile: QueueProfile, due: int) -> Pages:
        consumer, heard_at = self._subscribe(profile, due), time.monotonic()
        tags: set[int] = set()
        while due:
            if page := self._next(profile, consumer, _LULL_SECONDS):
                due -= len(page)
                tags.update(each.tag for each in page)
                yield page
                heard_at = time.monotonic()
            elif not self._pool.sure_counts(profile.name, profile.type)[0]:
                break  # the rest are on their way, have expired, or went to others
            elif time.monotonic() - heard_at > access.PATIENCE_SECONDS:
                raise TimedOut(f"RabbitMQ has stopped delivering from “{profile.name}”.")
        if not due and self._parks(profile):
            self._consumer, self._parked[consumer] = None, (profile, tags)
            return
        page = self._cancel(consumer, is_owed=due > 0)
        self._park(profile, consumer, tags.union(each.tag for each in page))
        yield page

    def _parks(self, profile: QueueProfile) -> bool:
        # A single active consumer that stayed would shut out our next one.
        return (
            self._pool.is_clustered and profile.type == "quorum" and not profile.has_single_consumer
        )

    def _park(self, profile: QueueProfile, consumer: bytes, tags: set[int]) -> None:
        """Subscribes a cancelled consumer again. What it holds counts against its prefetch."""
        if tags and self._parks(profile):
            self.connection.call(spec.Basic.Qos(prefetch_count=1))
            self.connection.call(spec.Basic.Consume(0, profile.name, consumer))
            self._parked[consumer] = profile, tags

    def _subscribe(self, profile: QueueProfile, prefetch: int, arguments: Any = None) -> bytes:
        consumer = b"queuescope-%010d" % next(self._numbers)
        self.connection.call(spec.Basic.Qos(prefetch_count=prefetch))
        self.connection.call(spec.Basic.Consume(0, profile.name, consumer, arguments=arguments))
        self._consumer = consumer if profile.type == "quorum" else None
        return consumer

    def _next(self, profile: QueueProfile, consumer: bytes, seconds: float) -> list[Delivery]:
        connection = self.connection
        connection.wait(lambda: connection.has_deliveries or connection.has_notices, seconds)
        if connection.notices():  # the broker has cancelled the consumer
            raise failures.not_found(profile.name)
        return self._delivered(consumer)

    def _cancel(self, consumer: bytes, is_owed: bool = True) -> list[Delivery]:
        self._consumer = None
        self.connection.call(spec.Basic.Cancel(consumer))
        if is_owed:  # a quorum queue's last deliveries follow the answer
            self.connection.call(spec.Basic.Qos())
        return self._delivered(consumer)

    def _delivered(self, consumer: bytes) -> list[Delivery]:
        return [each for each in self.connection.deliveries() if each.consumer == consumer]


def _check_free(profile: QueueProfile, consumers: int) -> None:
    if consumers and profile.has_single_consumer:
        raise SharingViolation(f"“{profile.name}” serves a single consumer, and it has one.")


def _offset(delivery: Delivery) -> int:
    offset = Head.parse(delivery.head).header(STREAM_OFFSET)
    return offset if isinstance(offset, int) else 0
