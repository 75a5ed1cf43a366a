"""A virtual host's queues, exchanges, bindings and policies, spelt as RabbitMQ's own export is."""

from typing import Any, Literal

from msgspec import Struct, field

Table = dict[str, Any]


class Definition(Struct, kw_only=True):
    """What a queue, an exchange, a binding and a policy share."""

    vhost: str | None = None


class QueueDefinition(Definition):
    """A queue."""

    name: str
    durable: bool = True
    auto_delete: bool = False
    arguments: Table = {}


class ExchangeDefinition(Definition):
    """An exchange."""

    name: str
    type: str
    durable: bool = True
    auto_delete: bool = False
    internal: bool = False
    arguments: Table = {}


class BindingDefinition(Definition):
    """A binding."""

    source: str
    destination: str
    destination_type: Literal["queue", "exchange"]
    routing_key: str = ""
    arguments: Table = {}

    @property
    def is_lasting(self) -> bool:
        """Whether it is neither the default exchange's, nor to a queue that the broker named."""
        return bool(self.source) and (
            self.destination_type == "exchange" or _is_chosen(self.destination)
        )


class PolicyDefinition(Definition):
    """A policy."""

    name: str
    pattern: str
    definition: Table
    apply_to: str = field(default="all", name="apply-to")
    priority: int = 0


class HostDefinitions(Struct, omit_defaults=True):
    """The lasting parts of a virtual host. A part that could not be read is None."""

    queues: list[QueueDefinition] | None = None
    exchanges: list[ExchangeDefinition] | None = None
    bindings: list[BindingDefinition] | None = None
    policies: list[PolicyDefinition] | None = None

    def lasting(self) -> "HostDefinitions":
        """These without what the broker names or makes by itself, and without bindings to that."""
        return HostDefinitions(
            self.queues and [each for each in self.queues if _is_chosen(each.name)],
            self.exchanges and [each for each in self.exchanges if _is_chosen(each.name)],
            self.bindings and [each for each in self.bindings if each.is_lasting],
            self.policies,
        )


def _is_chosen(name: str) -> bool:
    """Whether a user may give a queue or an exchange that name."""
    return bool(name) and not name.startswith("amq.")
