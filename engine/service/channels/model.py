"""What a node keeps about its links and its network. Each is stored under a folded node name."""

from typing import Annotated
from uuid import UUID

from msgspec import Meta, field

from engine.api.channels import KNOWN_NODES
from engine.model.address import ITSELF, check_name, fold
from engine.model.errors import InvalidSetting
from engine.model.queues import QueueLabel
from engine.service.definitions.kinds import Definition, Kind
from engine.service.definitions.supervisor import Runnable

MOST_NODES = 100
MOST_COST = 1_000_000
MOST_LISTINGS = 2000  # of one node, in the directory
MOST_ADVERT_BYTES = 2**19

Name = Annotated[str, Meta(max_length=124)]
Count = Annotated[int, Meta(ge=0, le=2**62)]
Port = Annotated[int, Meta(ge=0, lt=2**16)]
Digest = Annotated[str, Meta(max_length=64)]
_PER_NODE = Meta(max_length=MOST_NODES)


class Link(Runnable, frozen=True):
    """This node's end of a link: who the neighbour is, where to call it, and what it may do."""

    id: str  # the hash of the invitation's secret, so each linking starts its own numbers
    name: str
    guid: UUID
    key: str  # the fingerprint of the neighbour's own certificate
    host: str = ""
    port: Port = 0  # 0 if only the neighbour can dial
    fingerprint: str = ""  # of the certificate that it serves with
    tells_address: bool = False  # so that the neighbour can dial too
    cost: int = 1
    may_send: tuple[str, ...] | None = None  # address patterns; None allows all

    def __post_init__(self) -> None:
        check_node_name(self.name)
        check_cost(self.cost)
        if not 0 <= self.port < 2**16:
            raise InvalidSetting("A port is a whole number up to 65,535.")


class Trouble(Definition, frozen=True):
    """A channel's last failure, until it works again."""

    error: str
    at: float
    retry_at: float | None = None  # clearing it asks for a try now
    paused: bool = False  # by the neighbour


class Edge(Definition, frozen=True):
    """One of a node's links, as its advert describes it."""

    cost: int = 1
    up: bool = False
    backlog: Count = 0
    paused: bool = False

    def __post_init__(self) -> None:
        check_cost(self.cost)


class Listing(Definition, frozen=True):
    """A public queue or a topic."""

    name: Name
    label: QueueLabel = ""
    type: UUID | None = None
    transactional: bool = False
    topic: bool = False


class Advert(Definition, frozen=True):
    """What a node tells all others about itself."""

    name: Name
    guid: UUID
    version: Count  # microseconds since 1970, so that it rises even after a node is made anew
    edges: Annotated[dict[Name, Edge], _PER_NODE] = field(default_factory=dict)
    # The routes in force, by destination, and the last markers to arrive, by origin.
    vias: Annotated[dict[Name, Name], _PER_NODE] = field(default_factory=dict)
    markers: Annotated[dict[Name, Count], _PER_NODE] = field(default_factory=dict)
    listings: Annotated[tuple[Listing, ...], Meta(max_length=MOST_LISTINGS)] = ()

    def __post_init__(self) -> None:
        check_node_name(self.name)
        for name in (*self.edges, *(each.name for each in self.listings)):
            check_name(name)
        if any(name != fold(name) for name in self.edges):
            raise InvalidSetting("An advert names its neighbours in folded form.")


class Route(Definition, frozen=True):
    """Where this node sends the messages for one destination."""

    via: str | None = None  # the neighbour; None while there is none to use
    marker: int = 0  # while it drains: the number of the marker that is awaited


class Marker(Definition, frozen=True):
    """A number that travels a route behind all that is under way, to show that it has drained."""

    origin: Name
    destination: Name
    number: Count
    behind: Count = 0  # the place in this node's arrivals where it came


def check_cost(cost: int) -> None:
    """Raises `InvalidSetting` unless a link may have that cost."""
    if not 1 <= cost <= MOST_COST:
        raise InvalidSetting(f"A cost is a whole number from 1 to {MOST_COST:,}.")


def check_node_name(name: str) -> None:
    """Raises unless a node of that name can be linked."""
    if check_name(fold(check_name(name))) in ITSELF:
        raise InvalidSetting(f"In an address “{name}” means any node itself, so it cannot link.")


LINKS = Kind("link", Link)
TROUBLES = Kind("link trouble", Trouble)
ADVERTS = Kind("advert", Advert)
ROUTES = Kind(KNOWN_NODES, Route)
MARKERS = Kind("marker", Marker)
