"""Least-cost paths, and when a route may change. Nothing here reads or writes anything."""

import heapq
from collections.abc import Mapping
from itertools import pairwise

from engine.service.channels.model import MOST_NODES, Advert, Route

Path = tuple[str, ...]


class Topology:
    """The network as node `here` sees it. All names are folded."""

    def __init__(self, here: str, adverts: Mapping[str, Advert]) -> None:
        self.here = here
        self._adverts = adverts
        self.paths = self._least_cost_paths()  # by destination, the nearest first

    def cost(self, one: str, other: str) -> int | None:
        """The higher of the two ends' costs, or None if an end is known to have no such link."""
        costs = [
            edge.cost if (edge := advert.edges.get(far)) else 0
            for near, far in ((one, other), (other, one))
            if (advert := self._adverts.get(near))
        ]
        return max(costs) if costs and all(costs) else None

    def next_route(self, destination: str, route: Route, answered: int, fresh: int) -> Route:
        """The route to use from now on: the best one, as soon as changing to it is safe.

        `answered` is the last marker that got through, and `fresh` the number for a new one.
        """
        path = self.paths[destination]
        wanted = Route(path[1])
        if route.via == wanted.via:
            return wanted
        is_linked = route.via is not None and self.cost(self.here, route.via) is not None
        # Nodes change over from the destination outwards, so that no message ever turns back.
        if any(self._via(near, destination) != far for near, far in pairwise(path[1:])):
            return Route(route.via if is_linked else None)
        if not self._leads_to(destination, route.via) or 0 < route.marker <= answered:
            return wanted
        return Route(route.via, route.marker or fresh)

    def _via(self, node: str, destination: str) -> str | None:
        advert = self._adverts.get(node)
        return advert.vias.get(destination) if advert else None

    def _leads_to(self, destination: str, via: str | None) -> bool:
        passed = [self.here]
        while via is not None and via not in passed and self.cost(passed[-1], via):
            if via == destination:
                return True
            passed.append(via)
            via = self._via(via, destination)
        return False

    def _least_cost_paths(self) -> dict[str, Path]:
        """Finds the cheapest path to each node.

        Of equal paths the first by name wins, so each node along it chooses its rest too.
        """
        paths: dict[str, Path] = {}
        frontier: list[tuple[int, Path]] = [(0, (self.here,))]
        while frontier and len(paths) < MOST_NODES:
            total, path = heapq.heappop(frontier)
            node = path[-1]
            if paths.setdefault(node, path) is path and node in self._adverts:
                for neighbour in self._adverts[node].edges.keys() - paths.keys():
                    if cost := self.cost(node, neighbour):
                        heapq.heappush(frontier, (total + cost, (*path, neighbour)))
        del paths[self.here]
        return paths
