"""RabbitMQ's virtual hosts, exchanges and bindings."""

from abc import ABC, abstractmethod
from typing import Any

from msgspec import Struct, field

EXCHANGE_TYPES = ("direct", "fanout", "topic", "headers")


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


class Routing(ABC):
    """Lists and changes a broker's routing.

    Exchanges and bindings are those of the connection's own virtual host.
    """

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
