"""The kinds of node that a URL can name. A new back end is a driver and a row of `BACKENDS`.

Every program imports this module, so drivers and sockets are imported only on first use.
"""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, TypeAlias

from engine.api.backend import DEFAULT_PORT, SERVED_SCHEME, Backend, UrlField, WebInterface
from engine.api.node import Node
from engine.model.capabilities import Capability
from engine.model.errors import InvalidAddress

if TYPE_CHECKING:
    from engine.brokers.location import BrokerLocation
    from engine.network.remote.location import Location

Remote: TypeAlias = "Location | BrokerLocation"
_Clock = Callable[[], float]


def _open_served(
    location: "Location", password: str | None, timeout: float | None, clock: _Clock
) -> Node:
    from engine.network.remote.node import RemoteNode

    return RemoteNode(location, password, timeout)


def _open_rabbitmq(
    location: "BrokerLocation", password: str | None, timeout: float | None, clock: _Clock
) -> Node:
    from engine.brokers.connecting import connect_broker
    from engine.brokers.rabbitmq.driver import RabbitDriver

    return connect_broker(RabbitDriver, location, password, timeout, clock)


def _open_activemq(
    location: "BrokerLocation", password: str | None, timeout: float | None, clock: _Clock
) -> Node:
    from engine.brokers.activemq.driver import ActiveDriver
    from engine.brokers.connecting import connect_broker

    return connect_broker(ActiveDriver, location, password, timeout, clock)


SERVED = Backend(
    "QueueScope node",
    schemes=(SERVED_SCHEME, SERVED_SCHEME),
    ports=(DEFAULT_PORT, DEFAULT_PORT),
    fields={UrlField.FINGERPRINT},
    open=_open_served,
    is_broker=False,
)
RABBITMQ = Backend(
    "RabbitMQ",
    schemes=("amqp", "amqps"),
    ports=(5672, 5671),
    fields={UrlField.VIRTUAL_HOST, UrlField.WEB_URL, UrlField.AUTHORITY},
    open=_open_rabbitmq,
    web=WebInterface("management", (15672, 15671)),
    reasons={
        Capability.HARMLESS_LOOKS: "RabbitMQ marks each message that is looked at as redelivered.",
        Capability.TRANSACTIONS: (
            "RabbitMQ can commit a transaction in part, so no send takes part in one."
        ),
        Capability.DELAYS: "RabbitMQ cannot delay a message.",
        Capability.SCHEDULER: "RabbitMQ has no scheduler.",
        Capability.TOPICS: "RabbitMQ has no topics. Bind queues to a topic exchange instead.",
    },
)
ACTIVEMQ = Backend(
    "ActiveMQ",
    schemes=("activemq", "activemq+ssl"),
    ports=(61616, 61617),
    fields={UrlField.WEB_URL, UrlField.AUTHORITY},
    open=_open_activemq,
    needs_user=False,
    web=WebInterface("jolokia", (8161, 8162), "/api/jolokia"),
)
BACKENDS = (SERVED, RABBITMQ, ACTIVEMQ)

_COMMON_REASONS = {Capability.ROUTING: "Only RabbitMQ has virtual hosts and exchanges."}


def backend_of(location: str) -> Backend | None:
    """The back end that a URL names. None for a file's path, or an unknown scheme."""
    scheme, separator, _ = location.lower().partition("://")
    return next((each for each in BACKENDS if separator and scheme in each.schemes), None)


def is_remote(location: str) -> bool:
    """Whether it is the URL of a broker or of a served node."""
    return backend_of(location) is not None


def is_broker(location: str) -> bool:
    """Whether it is the URL of a broker."""
    backend = backend_of(location)
    return backend is not None and backend.is_broker


def parse_url(url: str) -> Remote:
    """Reads the URL of a served node or a broker. Raises `InvalidAddress`."""
    backend = backend_of(url)
    if backend is None:
        *others, last = (f"{each.schemes[0]}://" for each in BACKENDS)
        raise InvalidAddress(f"A URL begins with {', '.join(others)} or {last}.")
    if backend.is_broker:
        from engine.brokers.location import BrokerLocation

        return BrokerLocation.parse(url, backend)
    from engine.network.remote.location import Location

    return Location.parse(url)


def reasons_of(backend: Backend | None) -> Mapping[Capability, str]:
    """What a back end's nodes say of the capabilities that they lack. None stands for a file."""
    return {**_COMMON_REASONS, **(backend.reasons if backend else {})}
