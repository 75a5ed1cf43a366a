"""Finds the queue that a failed message, a dead letter or a journal copy is to return to."""

from collections.abc import Collection
from functools import cached_property
from typing import NamedTuple

from engine.api.node import Node
from engine.api.routes import Route, route
from engine.api.routing import Topology, exchange_in
from engine.failures.reading import Reading
from engine.failures.revival import is_a_copy
from engine.model.capabilities import Capability
from engine.model.classes import MessageClass
from engine.model.errors import InvalidAddress, MessagingError, QueueNotFound
from engine.model.message import Message
from engine.model.queues import QueueKind

_NAMED_CHOICES = 10
_KINDS_WITH_CONSUMERS = (QueueKind.PUBLIC, QueueKind.PRIVATE, QueueKind.BROKER)


class Way(NamedTuple):
    """The way back for some messages: a queue, a choice of queues, or neither."""

    queue: str = ""
    choices: tuple[str, ...] = ()
    why_not: str = ""  # why it has no queue

    def chosen(self, wanted: Collection[str]) -> "Way":
        """The way to the first of the wanted queues that is among its choices, or else itself."""
        return next((Way(each) for each in wanted if each in self.choices), self)

    def refusal(self) -> MessagingError:
        """The error for messages that stay because this way has no queue."""
        if not self.choices:
            return QueueNotFound(self.why_not)
        named = ", ".join(f"“{each}”" for each in self.choices[:_NAMED_CHOICES])
        more = " and others" if len(self.choices) > _NAMED_CHOICES else ""
        return InvalidAddress(f"{self.why_not} Choose one of {named}{more}.")


NO_ORIGIN = Way(
    why_not="Only dead letters, journal copies and failed messages that name their origin have a "
    "queue to return to."
)


class Origins:
    """Tells the ways back from one queue. It reads the node's routing once, if it is needed."""

    def __init__(self, node: Node, address: str) -> None:
        self._node = node
        self._address = address
        self._routes: dict[tuple[str, str], Route] = {}

    def way_back(self, message: Message) -> Way:
        """Where one of the queue's messages came from."""
        reading = Reading(message)
        origin = message.destination if is_a_copy(message) else reading.origin()
        origin = origin or message.destination or reading.origin_by_name(self._address)
        if not origin or origin == self._address:
            return NO_ORIGIN
        if (exchange := exchange_in(origin)) is None:
            return Way(origin)
        if Capability.ROUTING not in self._node.capabilities:
            why = f"They came by the exchange “{exchange}”, and this node has no exchanges."
            return Way("", self._all_queues, why)
        return self._routed(exchange, reading.text("routing_key") or "", message)

    def way_or_choice(self, message: Message) -> Way:
        """`way_back`, or a choice of all queues for a failure that names no origin."""
        way = self.way_back(message)
        if way is NO_ORIGIN and message.message_class is MessageClass.NORMAL:
            reading = Reading(message)
            if reading.conventions and not reading.origin() and self._all_queues:
                return Way("", self._all_queues, "They do not say where they failed.")
        return way

    def _routed(self, exchange: str, key: str, message: Message) -> Way:
        if exchange not in self._topology.exchanges:
            return Way(why_not=f"There is no exchange “{exchange}”.")
        if (found := self._routes.get((exchange, key))) is None:
            found = self._routes[exchange, key] = route(self._topology, exchange, key, None)
        if not found.is_certain:
            found = route(self._topology, exchange, key, message.properties)
        if not found.is_certain:
            why = f"Where the exchange “{exchange}” routes them cannot be foreseen."
            return Way("", self._all_queues, why)
        queues = tuple(each for each in found.queues if each in self._candidates)
        if len(queues) == 1:
            return Way(queues[0])
        if queues:
            return Way("", queues, f"The exchange “{exchange}” routes them to several queues.")
        return Way(why_not=f"The exchange “{exchange}” routes the key “{key}” to no queue.")

    @cached_property
    def _topology(self) -> Topology:
        return self._node.routing.topology()

    @cached_property
    def _candidates(self) -> set[str]:
        """The node's other queues. An error queue may well be bound to the same exchange."""
        infos = self._node.describe()
        listed = {each.address for each in infos if each.kind in _KINDS_WITH_CONSUMERS}
        return listed - {self._address}

    @cached_property
    def _all_queues(self) -> tuple[str, ...]:
        return tuple(sorted(self._candidates))


def failed_elsewhere(message: Message, address: str) -> bool:
    """Whether a message in the queue at that address has failed, and not in that queue."""
    reading = Reading(message)
    if origin := reading.origin():
        return origin != address
    return bool(reading.conventions) and message.message_class is MessageClass.NORMAL
