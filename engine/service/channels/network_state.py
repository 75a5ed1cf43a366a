"""What a node knows of its network, and the step that brings it up to date."""

import hashlib
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

import msgspec
from msgspec.structs import replace

from engine.api.node import Node
from engine.model.address import fold
from engine.model.queues import NO_GUID, QueueInfo, QueueKind
from engine.service.channels.claims import locked
from engine.service.channels.model import (
    ADVERTS,
    LINKS,
    MARKERS,
    MOST_ADVERT_BYTES,
    MOST_LISTINGS,
    ROUTES,
    TROUBLES,
    Advert,
    Edge,
    Link,
    Listing,
    Marker,
    Route,
)
from engine.service.channels.topology import Topology
from engine.service.definitions.bookkeeping import read, write_changes

BACKLOG_SECONDS = 3.0  # the least time between two adverts that differ only in backlogs


@dataclass(frozen=True)
class NetworkState:
    """The adverts, routes and markers that a node has stored."""

    adverts: dict[str, Advert]  # the node's own among them
    routes: dict[str, Route]
    markers: dict[str, Marker]

    @staticmethod
    def of(node: Node) -> "NetworkState":
        """Reads them from the node."""
        return NetworkState(read(node, ADVERTS), read(node, ROUTES), read(node, MARKERS))

    @property
    def versions(self) -> dict[str, int]:
        """The version of each advert, by its node's folded name."""
        return {name: advert.version for name, advert in self.adverts.items()}

    def answered(self, origin: str, destination: str) -> int:
        """The number of the last marker from `origin` that `destination` says it has got."""
        advert = self.adverts.get(destination)
        return advert.markers.get(origin, 0) if advert else 0


def connection_claim(link: Link) -> str:
    """The name of the claim that is held by whoever has the link's one connection."""
    return f"link {link.id}"


def waiting(infos: Iterable[QueueInfo]) -> Counter[str]:
    """How many messages are on their way to each node, by folded name."""
    counts = Counter[str]()
    for info in infos:
        if info.kind is QueueKind.OUTGOING:
            counts[fold(info.address.partition("\\")[0])] += info.depth + info.locked
    return counts


def own_advert(node: Node, routes: dict[str, Route], infos: list[QueueInfo]) -> Advert:
    """An advert of the node's links and queues as they are now, with no version yet."""
    backlogs = Counter[str | None]()
    for destination, count in waiting(infos).items():
        backlogs[routes.get(destination, Route()).via] += count
    paused_there = {name for name, trouble in read(node, TROUBLES).items() if trouble.paused}
    edges = {
        fold(link.name): Edge(
            link.cost,
            up=bool(node.claimant(connection_claim(link))),
            backlog=backlogs[name],
            paused=not link.enabled or name in paused_there,
        )
        for name, link in read(node, LINKS).items()
    }
    listings = tuple(islice(_listings(infos), MOST_LISTINGS))
    return Advert(node.name, node.guid, 0, edges, listings=listings)


def update(node: Node, news: Iterable[Advert] = (), marker: Marker | None = None) -> NetworkState:
    """Takes in what a neighbour has told, moves the routes on, and renews the node's advert."""
    news, before = list(news), NetworkState.of(node)
    if _next(node, before, news, marker) == before:  # a claim would wake all watchers
        return before
    with locked(node, "routing"):
        before = NetworkState.of(node)
        after = _next(node, before, news, marker)
        write_changes(node, MARKERS, before.markers, after.markers)
        write_changes(
            node, ROUTES, before.routes, after.routes
        )  # in force before they are advertised
        write_changes(node, ADVERTS, before.adverts, after.adverts)
    return after


def _next(
    node: Node, before: NetworkState, news: list[Advert], marker: Marker | None
) -> NetworkState:
    here, now = fold(node.name), time.time_ns() // 1000
    own = own_advert(node, before.routes, node.describe())
    adverts = dict(before.adverts)
    for advert in news:
        known = adverts.get(name := fold(advert.name))
        if known is None or known.version < advert.version:
            adverts[name] = advert
    topology = Topology(here, adverts | {here: own})
    heard = NetworkState(
        {name: adverts[name] for name in topology.paths if name in adverts}, {}, {}
    )
    markers = _markers(node, before.markers, marker, heard, {here, *topology.paths})
    last = before.adverts.get(here)
    version = max(now, last.version + 1 if last else 0)
    routes = {
        name: topology.next_route(
            name, before.routes.get(name, Route()), heard.answered(here, name), version
        )
        for name in topology.paths
    }
    own = replace(
        own,
        version=version,
        vias={name: route.via for name, route in routes.items() if route.via},
        markers={each.origin: each.number for each in markers.values() if each.destination == here},
    )
    if last and _says_no_more(own, last, abs(now - last.version) < BACKLOG_SECONDS * 1e6):
        own = last
    return NetworkState(heard.adverts | {here: own}, routes, markers)


def _markers(
    node: Node, before: dict[str, Marker], new: Marker | None, heard: NetworkState, nodes: set[str]
) -> dict[str, Marker]:
    """The markers to keep: the latest of each origin and destination, until it is answered."""
    markers = dict(before)
    if new:
        name = hashlib.sha256(ascii((new.origin, new.destination)).encode()).hexdigest()
        if name not in markers or markers[name].number < new.number:
            markers[name] = replace(new, behind=node.channels.mark())
    return {
        name: each
        for name, each in markers.items()
        if {each.origin, each.destination} <= nodes
        and each.number > heard.answered(each.origin, each.destination)
    }


def _says_no_more(advert: Advert, last: Advert, ignoring_backlogs: bool) -> bool:
    def gist(of: Advert) -> Advert:
        idle = {name: replace(edge, backlog=0) for name, edge in of.edges.items()}
        return replace(of, version=0, edges=idle if ignoring_backlogs else of.edges)

    return gist(advert) == gist(last)


def _listings(infos: list[QueueInfo]) -> Iterator[Listing]:
    room = MOST_ADVERT_BYTES // 2  # the rest is enough for the longest names of nodes
    for info in infos:
        if info.kind in (QueueKind.PUBLIC, QueueKind.TOPIC) and not info.temporary:
            settings = info.settings
            type = None if settings.type_guid == NO_GUID else settings.type_guid
            is_topic = info.kind is QueueKind.TOPIC
            listing = Listing(info.name, info.label, type, settings.transactional, is_topic)
            if (room := room - len(msgspec.json.encode(listing))) < 0:
                return
            yield listing
