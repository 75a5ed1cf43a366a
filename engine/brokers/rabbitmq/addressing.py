"""Ways to publish into one queue, and no other, under a routing key that is not its name.

A dead-letter exchange routes by that key, so a message that lost it could vanish when it fails.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from typing import NamedTuple

from pika import spec

from engine.api.routes import route
from engine.api.routing import Topology
from engine.brokers.rabbitmq import names, pika_connection, routing
from engine.brokers.rabbitmq.pool import AmqpPool
from engine.brokers.rabbitmq.profiles import QueueProfile
from engine.model import errors
from engine.protocols.amqp import fields
from engine.protocols.amqp.head import KEY_STAND_IN, Head

# The properties of a publish that is rolled back, and that the firehose reports all the same.
TRIAL = bytes(Head({"type": b"queuescope.trial"}))

_DIRECT_REPLY = b"amq.rabbitmq.reply-to"  # the default exchange takes these for queues too

Address = tuple[bytes | None, bytes]  # a message's exchange, if that is known, and its routing key


class Way(NamedTuple):
    """Where a message is published, and the header that it needs for that, if any."""

    exchange: str | bytes
    key: bytes
    header: tuple[bytes, bytes] | None = None

    def with_header(self, data: bytes) -> bytes:
        """A message's properties with the header added."""
        if not self.header:
            return data
        head = Head.parse(data)
        return bytes(Head(head.native, [*head.headers, self.header]))


class Addresser:
    """Finds the best way into a queue that the user's rights allow."""

    def __init__(self, pool: AmqpPool, topology: routing.RabbitRouting) -> None:
        self._pool, self._topology = pool, topology
        self.may_write = False  # to a temporary exchange, once that has been tried

    @contextmanager
    def ways(
        self, profile: QueueProfile, addresses: set[Address], is_reused: bool = False
    ) -> Iterator[dict[Address, Way]]:
        """The way into the queue for each address, good until the block ends.

        `is_reused` says that the consumer publishes its retries to the exchange and key that it
        sees. A temporary exchange would be gone by then.
        """
        own = profile.name.encode()
        ways: dict[Address, Way] = {(None, own): Way("", own), (b"", own): Way("", own)}
        target = _Target(profile, self._pool, self._topology)
        temporaries: dict[bytes | None, bytes | None] = {}
        with ExitStack() as stack:
            for original, key in addresses - ways.keys():
                if is_reused and (lasting := target.lasting(original, key)):
                    ways[original, key] = lasting
                    continue
                if original not in temporaries:
                    temporaries[original] = self._temporary_exchange(profile.name, original, stack)
                    if (new := temporaries[original]) and not self.may_write:
                        self.may_write = target.may_write(new, own)
                if (exchange := temporaries[original]) and self.may_write:
                    ways[original, key] = target.through(exchange, key)
                else:
                    ways[original, key] = target.with_what_exists(key)
            yield ways

    def may_send(self, profile: QueueProfile) -> bool:
        """Whether the user may publish to the queue under its own name."""
        return _Target(profile, self._pool, self._topology).may_write("", profile.name.encode())

    def _temporary_exchange(
        self, queue: str, original: bytes | None, stack: ExitStack
    ) -> bytes | None:
        """A fanout exchange that feeds only the queue. None if the broker will not allow it."""
        name = names.temporary_exchange(original)
        with suppress(errors.AccessDenied, errors.SharingViolation):
            self._pool.call(spec.Exchange.Declare(exchange=name, type="fanout", auto_delete=True))
            stack.callback(self._delete, name)
            self._pool.call(spec.Queue.Bind(queue=queue, exchange=name, routing_key=queue))
            return name
        return None

    def _delete(self, exchange: bytes) -> None:
        with suppress(errors.MessagingError):  # it goes when the broker restarts
            self._pool.call(spec.Exchange.Delete(exchange=exchange))


class _Target:
    """A queue, and what surrounds it. That is read from the broker only if it matters."""

    def __init__(
        self, profile: QueueProfile, pool: AmqpPool, topology: routing.RabbitRouting
    ) -> None:
        self._profile, self._pool, self._topology = profile, pool, topology
        self._name = profile.name.encode()
        self._writable: dict[bytes, bool] = {}
        # The broker routes by this header too, also on a death, and never delivers it.
        self._blind_copy = b"BCC", fields.encode([profile.name])[0]

    def through(self, exchange: str | bytes, key: bytes) -> Way:
        """The way by an exchange that leads only here."""
        needs_name = self._would_vanish(key, rather_than=self._name)
        return Way(exchange, key, self._blind_copy if needs_name else None)

    def lasting(self, exchange: bytes | None, key: bytes) -> Way | None:
        """A way whose exchange and key lead here again later: the message's own, if it can be.

        None if the only such way would lose a key that the queue's dead letters depend on.
        """
        if exchange and self._leads_only_here(fields.readable(exchange), key):
            if exchange not in self._writable:
                self._writable[exchange] = self.may_write(exchange, key)
            if self._writable[exchange]:
                return self.through(exchange, key)
        if key != self._name and self._would_vanish(self._name, rather_than=key):
            return None
        return self._by_name(key)

    def with_what_exists(self, key: bytes) -> Way:
        """The way for a user who may not declare an exchange."""
        if key == self._name:
            return Way("", key)
        if key not in self._queues and not key.startswith(_DIRECT_REPLY):
            return Way("", key, self._blind_copy)
        for name in self._snapshot.exchanges:
            if name and self._leads_only_here(name, key) and self.may_write(name, key):
                return self.through(name, key)
        if self._would_vanish(self._name, rather_than=key):
            raise errors.AccessDenied(
                f"“{self._profile.name}” dead-letters by the routing key “{fields.readable(key)}”, "
                "which is also the name of another queue. To keep that key, you need the "
                "configure, write and read rights on exchanges whose names begin with "
                "“queuescope.”."
            )
        return self._by_name(key)

    def may_write(self, exchange: str | bytes, key: bytes) -> bool:
        """Whether the user may publish so. It is tried in a transaction that is rolled back."""
        method = pika_connection.method_frame(spec.Basic.Publish(0, exchange, key))
        with suppress(errors.AccessDenied), self._pool.lent(publishes=True) as connection:
            connection.wait(lambda: not connection.blocked)
            connection.reset()
            connection.call(spec.Tx.Select())  # type: ignore[no-untyped-call]
            connection.write(
                b"".join(
                    [method, *pika_connection.content_frames(TRIAL, b"", connection.frame_bytes)]
                )
            )
            connection.call(spec.Tx.Rollback())  # type: ignore[no-untyped-call]
            connection.reset()
            return True
        return False

    @cached_property
    def _queues(self) -> set[bytes]:
        return {name.encode() for name in self._topology.queue_names()}

    @cached_property
    def _snapshot(self) -> Topology:
        return self._topology.topology()

    def _by_name(self, key: bytes) -> Way:
        """The way under the queue's name, with any other key waiting in a header."""
        header = None if key == self._name else (KEY_STAND_IN, fields.long(b"S", key))
        return Way("", self._name, header)

    def _would_vanish(self, key: bytes, rather_than: bytes) -> bool:
        """Whether a death here reaches a queue under the other key, but not under this one."""
        profile = self._profile
        if not profile.values("dead-letter-exchange") or profile.values("dead-letter-routing-key"):
            return False
        is_kept, is_other_kept = (
            routing.keeps_dead_letters(self._snapshot, profile, each) for each in (key, rather_than)
        )
        return is_other_kept and not is_kept

    def _leads_only_here(self, name: str, key: bytes) -> bool:
        found = route(self._snapshot, name, fields.readable(key), None)
        return found.is_certain and found.queues == (self._profile.name,)
