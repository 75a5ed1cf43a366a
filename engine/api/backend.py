"""What describes a kind of node that has a URL. The table of them is `engine.backends`."""

from collections.abc import Callable, Mapping
from enum import Enum, auto
from typing import Any

from msgspec import Struct, field

from engine.api.node import Node
from engine.model.capabilities import Capability

SERVED_SCHEME = "queuescope"
DEFAULT_PORT = 61613  # of a served node

# Takes the parsed URL, the password, the timeout and the clock.
Opener = Callable[[Any, str | None, float | None, Callable[[], float]], Node]


class UrlField(Enum):
    """A part of a URL, and a field of the connection form, that not every back end has."""

    VIRTUAL_HOST = auto()
    WEB_URL = auto()
    AUTHORITY = auto()
    FINGERPRINT = auto()


class WebInterface(Struct, frozen=True):
    """Where a broker's HTTP interface usually is."""

    option: str  # of the broker's URL, to name another place
    ports: tuple[int, int]  # without TLS and with it
    path: str = ""


class Backend(Struct, frozen=True, eq=False):
    """One kind of node: how its URLs are spelt, what it asks for, and how it is opened."""

    title: str
    schemes: tuple[str, str]  # without TLS and with it, as are the ports
    ports: tuple[int, int]
    fields: set[UrlField]
    open: Opener
    is_broker: bool = True
    needs_user: bool = True
    web: WebInterface | None = None
    # Why it lacks a capability, where it can say more than the capability's own text.
    reasons: Mapping[Capability, str] = field(default_factory=dict)
