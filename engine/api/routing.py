"""RabbitMQ's virtual hosts, exchanges and bindings."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from msgspec import Struct, field

from engine.model.address import EXCHANGE_PREFIX as EXCHANGE_PREFIX
from engine.model.errors import AccessDenied, QueueNotFound

if TYPE_CHECKING:
    from engine.api.host_definitions import HostDefinitions
    from engine.api.routes import Properties, Route

EXCHANGE_TYPES = ("direct", "fanout", "topic", "headers")

_RATE_NOISE = 0.02  # the share by which two rates of the same traffic can differ


class Binding(Struct, frozen=True):
    """A rule by which an exchange passes messages to a queue or to another exchange."""

    exchange: str
    destination: str
    key: str = ""
    to_exchange: bool = False  # or else to a queue
    arguments: dict[str, Any] = field(default_factory=dict)


class Exchange(Struct, frozen=True):
    """One of RabbitMQ's exchanges, with the bindings that lead from it."""

    name: str  # empty for the default exchange
    type: str
    durable: bool
    bindings: tuple[Binding, ...]
    internal: bool = False  # only other exchanges can pass it messages
    auto_delete: bool = False
    alternate: str | None = None  # the exchange that gets what no binding matches
    unread_policy: str = ""  # one that this user may not read, and that may name an alternate
    rate_in: float | None = None  # messages a second, or None if the broker does not tell
    rate_out: float | None = None

    @property
    def is_built_in(self) -> bool:
        """Whether every virtual host has it."""
        return not self.name or self.name.startswith("amq.")


class Topology(Struct, frozen=True):
    """A virtual host's routing at one moment."""

    exchanges: dict[str, Exchange]  # by name

    def check_publishable(self, name: str) -> None:
        """Raises unless that exchange exists, and takes messages from programs."""
        if name not in self.exchanges:
            raise QueueNotFound(f"There is no exchange “{name}”.")
        if self.exchanges[name].internal:
            raise AccessDenied(f"“{name}” is internal: only other exchanges can pass it messages.")


class QueueRules(Struct, frozen=True):
    """How fast a queue moves, and what its arguments and policies do with messages that die."""

    name: str
    type: str = "classic"
    dead_letter_exchange: str | None = None
    dead_letter_key: str | None = None  # with None, each dead letter keeps its own
    limits: tuple[str, ...] = ()  # by which it drops messages, in words
    is_certain: bool = True  # that no policy says more
    rate_in: float | None = None  # messages a second, or None if the broker does not tell
    rate_out: float | None = None


class Unrouted(Struct, frozen=True):
    """The messages that programs published and no queue took, since the broker started."""

    dropped: int
    returned: int  # to a publisher that asked for that
    rate: float  # of both, a second
    publishers: dict[str, Unrouted] = {}  # those that are still connected, if they were asked for

    @property
    def count(self) -> int:
        """How many there were."""
        return self.dropped + self.returned

    def leaks(self, exchanges: Iterable[Exchange]) -> dict[str, float]:
        """The exchanges that now take in more than they pass on, each with that rate.

        The broker counts unroutable messages for no exchange. Its copies to several queues can hide
        a leak, and RabbitMQ 3.10 counts all as passed on by the default exchange.
        """
        return {
            each.name: min(each.rate_in - each.rate_out, self.rate)
            for each in (exchanges if self.rate else ())
            if each.rate_in and each.rate_out is not None
            if each.rate_out < each.rate_in * (1 - _RATE_NOISE)
        }


def exchange_in(address: str) -> str | None:
    """The name of the exchange that an address stands for, or None if it is a queue's."""
    return address.removeprefix(EXCHANGE_PREFIX) if address.startswith(EXCHANGE_PREFIX) else None


class Routing(ABC):
    """Lists and changes a broker's routing.

    Exchanges and bindings are those of the connection's own virtual host.
    """

    host: str  # its name

    @abstractmethod
    def virtual_hosts(self) -> dict[str, str]:
        """The virtual hosts that this user can see, each with the URL that opens it."""

    @abstractmethod
    def create_virtual_host(self, name: str) -> None:
        """Creates a virtual host, in which this user gets all rights."""

    @abstractmethod
    def delete_virtual_host(self, name: str) -> None:
        """Deletes a virtual host. Refuses one that has queues, which would go with no copy."""

    @abstractmethod
    def exchanges(self) -> list[Exchange]:
        """All the exchanges, with their bindings."""

    def topology(self) -> Topology:
        """The routing as it is now, for `engine.api.routes.route`."""
        return Topology({each.name: each for each in self.exchanges()})

    @abstractmethod
    def queue_rules(self) -> list[QueueRules]:
        """The rules of all the queues."""

    @abstractmethod
    def unrouted(self, by_publisher: bool = False) -> Unrouted | None:
        """The virtual host's unroutable traffic, or None if the broker does not count it."""

    @abstractmethod
    def definitions(self) -> HostDefinitions:
        """The lasting queues, exchanges, bindings and policies that this user may read."""

    @abstractmethod
    def route(self, exchange: str, key: str = "", properties: Properties | None = None) -> Route:
        """Where a message with that key and those properties would go. It sends nothing."""

    @abstractmethod
    def create_exchange(self, name: str, type: str = "direct") -> None:
        """Creates an exchange of one of the `EXCHANGE_TYPES`."""

    @abstractmethod
    def delete_exchange(self, name: str) -> None:
        """Deletes an exchange, with its bindings."""

    @abstractmethod
    def bind(self, binding: Binding) -> None:
        """Adds a binding."""

    @abstractmethod
    def unbind(self, binding: Binding) -> None:
        """Removes a binding."""
