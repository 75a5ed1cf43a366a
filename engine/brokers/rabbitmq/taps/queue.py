"""The broker's side of a tap: a queue of our own, which goes with its connection."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from pika import spec

from engine.api.resource import Resource
from engine.api.routing import Binding
from engine.brokers.rabbitmq.management import TAP_MARK
from engine.brokers.rabbitmq.pika_connection import Delivery
from engine.brokers.rabbitmq.pool import AmqpPool
from engine.model import errors

MOST_MESSAGES, MOST_BYTES = 100_000, 64 * 2**20

# They beat any policy by which a full tap would refuse publishers or fill a dead-letter queue.
_HARMLESS = {
    TAP_MARK: True,
    "x-queue-type": "classic",
    "x-overflow": "drop-head",
    "x-dead-letter-exchange": "amq.gen-nowhere",  # no one may create an exchange of this name
}


class TapQueue(Resource):
    """An exclusive, bounded queue with a consumer, on a connection of its own.

    The broker does not tell what it drops. So it dead-letters that to a second queue, which keeps
    one message as a sign.
    """

    def __init__(self, pool: AmqpPool) -> None:
        self._pool = pool
        self._connection = pool.borrow()
        self._typical_bytes = 0
        self._overflow: str | None = None
        try:
            self.name = self._declare_both()
            self._consume()
        except BaseException:
            self.close()
            raise

    @property
    def notices_drops(self) -> bool:
        """Whether `has_dropped` can tell. That takes the write right on the default exchange."""
        return self._overflow is not None

    def bind(self, binding: Binding) -> None:
        """Binds the queue as that binding does its own. A refusal loses what was on its way."""
        self._change(spec.Queue.Bind, binding)

    def unbind(self, binding: Binding) -> None:
        """Undoes `bind`."""
        self._change(spec.Queue.Unbind, binding)

    def receive(self, timeout: float) -> list[Delivery]:
        """The copies that have come, after a wait for the first."""
        connection = self._connection
        connection.wait(lambda: connection.has_deliveries or connection.has_notices, timeout)
        if connection.notices():
            raise errors.ConnectionLost("The tap's queue was deleted.")
        if found := connection.deliveries():
            self._typical_bytes = sum(len(each.body) for each in found) // len(found)
        return found

    def shed(self) -> int:
        """Purges the queue if it is half full, and returns how many went.

        Left to fill up, it would drop messages uncounted.
        """
        reply = self._connection.call(spec.Queue.Declare(queue=self.name, passive=True))
        waiting = reply.message_count
        if waiting < MOST_MESSAGES / 2 and waiting * self._typical_bytes < MOST_BYTES / 2:
            return 0
        return self._purge(self.name)

    def has_dropped(self) -> bool:
        """Whether the broker has dropped any copy since the last call."""
        return bool(self._overflow and self._purge(self._overflow))

    def close(self) -> None:
        self._connection.close()
        self._pool.give_back(self._connection)

    def _declare_both(self) -> str:
        limits = {"x-max-length": MOST_MESSAGES, "x-max-length-bytes": MOST_BYTES}
        overflow = self._declare({"x-max-length": 1})
        way = {"x-dead-letter-exchange": "", "x-dead-letter-routing-key": overflow}
        with suppress(errors.AccessDenied):
            name, self._overflow = self._declare(limits | way), overflow
            return name
        self._connection.reset()
        return self._declare(limits)

    def _declare(self, arguments: Mapping[str, Any]) -> str:
        method = spec.Queue.Declare(exclusive=True, arguments={**_HARMLESS, **arguments})
        try:
            return str(self._connection.call(method).queue)
        except errors.AccessDenied:
            raise errors.AccessDenied(
                "To watch, you need the configure, write and read rights on names that begin "
                "with “amq.gen”."
            ) from None

    def _consume(self) -> None:
        self._connection.call(spec.Basic.Consume(queue=self.name, no_ack=True))

    def _purge(self, queue: str) -> int:
        return int(self._connection.call(spec.Queue.Purge(queue=queue)).message_count)

    def _change(self, kind: Any, binding: Binding) -> None:
        try:
            self._connection.call(
                kind(0, self.name, binding.exchange, binding.key, arguments=binding.arguments)
            )
        except (errors.AccessDenied, errors.QueueNotFound):  # which have closed the channel
            self._connection.reset()
            self._consume()
            raise
