"""A node's channels, routes, map and directory at one moment, as any process can see them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum

from engine.api.node import Node
from engine.model.address import TOPIC, fold
from engine.service.channels.links import Links
from engine.service.channels.model import (
    ADVERTS,
    TROUBLES,
    Advert,
    Edge,
    Link,
    Listing,
    Route,
    Trouble,
)
from engine.service.channels.network_state import NetworkState, own_advert, waiting
from engine.service.channels.topology import Path, Topology
from engine.service.definitions.bookkeeping import read
from engine.service.definitions.supervisor import Entry, ServiceState


class ChannelState(StrEnum):
    """How a channel fares."""

    RUNNING = "running"
    RETRYING = "retrying"
    LISTENING = "awaits a call"
    STOPPED = "not running"
    PAUSED = "paused"
    UNAPPROVED = "awaits approval"
    MALFORMED = "malformed"


@dataclass(frozen=True)
class Channel:
    """One of this node's links, and how it fares."""

    name: str
    entry: Entry[Link]
    state: ChannelState
    backlog: int
    trouble: Trouble | None

    @property
    def retry_at(self) -> float | None:
        """When the next call is due, if it is being retried."""
        return (
            self.trouble.retry_at if self.trouble and self.state is ChannelState.RETRYING else None
        )


@dataclass(frozen=True)
class RouteStatus:
    """The route to one node.

    While it changes, `via` is the old neighbour and `path` the new route.
    """

    path: Path
    via: str | None
    draining: bool
    backlog: int

    @property
    def is_changing(self) -> bool:
        """Whether messages do not take `path` yet."""
        return self.via != self.path[1]


@dataclass(frozen=True)
class LinkStatus:
    """A link anywhere in the network."""

    ends: tuple[str, str]
    cost: int
    up: bool | None  # None if no word can come from either end
    backlogs: tuple[int, int]  # waiting at each end
    paused: bool = False  # at either end


@dataclass(frozen=True)
class Listed:
    """A public queue or a topic of another node."""

    node: str
    listing: Listing

    @property
    def address(self) -> str:
        """The address by which this node sends to it."""
        path = f"{TOPIC}\\{self.listing.name}" if self.listing.topic else self.listing.name
        return f"{self.node}\\{path}"

    def matches(self, words: str) -> bool:
        """Whether all the words occur in its address, label or type."""
        text = fold(f"{self.address} {self.listing.label} {self.listing.type or ''}")
        return all(word in text for word in fold(words).split())


@dataclass(frozen=True)
class Survey:
    """All that the window and the command line show of a node's network."""

    here: str = ""
    channels: tuple[Channel, ...] = ()
    routes: dict[str, RouteStatus] = field(default_factory=dict)
    spans: tuple[LinkStatus, ...] = ()
    online: frozenset[str] = frozenset()  # the nodes to which running links lead
    stranded: dict[str, int] = field(default_factory=dict)  # backlogs for which no route is left
    directory: tuple[Listed, ...] = ()
    runner: str | None = None  # who dials


def directory(node: Node) -> tuple[Listed, ...]:
    """The public queues and topics of the other nodes."""
    return tuple(
        Listed(advert.name, listing)
        for name, advert in read(node, ADVERTS).items()
        if name != fold(node.name)
        for listing in advert.listings
    )


def survey(links: Links) -> Survey:
    """Reads the present state of the node's network."""
    node, entries = links.node, links.entries()
    here, known, infos = fold(node.name), NetworkState.of(node), node.describe()
    backlogs = +waiting(infos)  # without the zeros
    if not entries:
        return Survey(node.name, stranded=dict(backlogs))
    own = own_advert(node, known.routes, infos)
    adverts = known.adverts | {here: own}
    topology = Topology(here, adverts)
    names = {name: name for name in topology.paths}
    names |= {each.name: each.value.name for each in entries if each.value}
    names |= {name: advert.name for name, advert in adverts.items()}
    runner = node.claimant(links.claim_name)
    troubles = read(node, TROUBLES)
    online = _online(here, adverts)
    channels = []
    for entry in entries:
        edge = own.edges.get(entry.name, Edge())
        name, state = names.get(entry.name, entry.name), _state(entry, edge, runner)
        channels.append(Channel(name, entry, state, edge.backlog, troubles.get(entry.name)))
    routes = {}
    for name, path in topology.paths.items():
        route = known.routes.get(name, Route())
        via = names.get(route.via, route.via) if route.via else None
        spelt = tuple(names[each] for each in path)
        routes[names[name]] = RouteStatus(spelt, via, bool(route.marker), backlogs.pop(name, 0))
    return Survey(
        node.name,
        tuple(channels),
        routes,
        tuple(_spans(topology, adverts, online, names)),
        frozenset(names.get(each, each) for each in online),
        dict(backlogs),
        directory(node),
        runner,
    )


def _state(entry: Entry[Link], edge: Edge, runner: str | None) -> ChannelState:
    if entry.value is None:
        return ChannelState.MALFORMED
    if not entry.approved:
        return ChannelState.UNAPPROVED
    if entry.state is ServiceState.OFF:
        return ChannelState.PAUSED
    if edge.up:
        return ChannelState.RUNNING
    if runner is None:
        return ChannelState.STOPPED
    return ChannelState.RETRYING if entry.value.port else ChannelState.LISTENING


def _online(here: str, adverts: dict[str, Advert]) -> list[str]:
    online = [here]
    for name in online:
        edges = adverts[name].edges if name in adverts else {}
        online += [far for far, edge in edges.items() if edge.up and far not in online]
    return online


def _spans(
    topology: Topology, adverts: dict[str, Advert], online: list[str], names: dict[str, str]
) -> Iterator[LinkStatus]:
    def end(near: str, far: str) -> Edge:
        return adverts[near].edges[far] if near in adverts else Edge()

    nodes = [topology.here, *topology.paths]
    for index, one in enumerate(nodes):
        for other in nodes[index + 1 :]:
            if cost := topology.cost(one, other):
                ends = {one: end(one, other), other: end(other, one)}
                witness = next((each for each in online if each in ends), None)
                up = ends[witness].up if witness else None
                backlogs = (ends[one].backlog, ends[other].backlog)
                paused = any(edge.paused for name, edge in ends.items() if name in online)
                yield LinkStatus((names[one], names[other]), cost, up, backlogs, paused)
