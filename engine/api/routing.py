"""RabbitMQ's virtual hosts, exchanges and bindings."""

from abc import ABC, abstractmethod
from typing import Any

from msgspec import Struct, field

EXCHANGE_TYPES = ("direct", "fanout", "topic", "headers")


class Binding(Struct, frozen=True):
    exchange: str
    destination: str
    key: str = ""
    to_exchange: bool = False  # or else to a queue
    arguments: dict[str, Any] = field(default_factory=dict)


class Exchange(Struct, frozen=True):
    name: str  # empty for the default exchange
    type: str
    durable: bool
    bindings: tuple[Binding, ...]


class Routing(ABC):
    """Exchanges and bindings are those of the connection's own virtual host."""

    @abstractmethod
    def virtual_hosts(self) -> dict[str, str]:
        """Those that this user can see, each with the URL that opens it."""

    @abstractmethod
    def create_virtual_host(self, name: str) -> None:
        """This user gets all rights in it."""

    @abstractmethod
    def delete_virtual_host(self, name: str) -> None:
        """Refuses one that has queues, since they would go with no copy."""

    @abstractmethod
    def exchanges(self) -> list[Exchange]: ...

    @abstractmethod
    def create_exchange(self, name: str, type: str = "direct") -> None: ...

    @abstractmethod
    def delete_exchange(self, name: str) -> None:
        """Its bindings go with it."""

    @abstractmethod
    def bind(self, binding: Binding) -> None: ...

    @abstractmethod
    def unbind(self, binding: Binding) -> None: ...
