"""The ways that messages take: routes between nodes, and wires between figures."""

from collections.abc import Iterator
from itertools import pairwise
from uuid import UUID

from engine.lab import cast as roles
from engine.lab.cast import Cast
from engine.lab.deeds import Call, Deed, Forward, Read, Send

Routes = dict[tuple[str, str], tuple[str, ...]]  # the nodes on the way, by the first and last


def routes(cast: Cast) -> Routes:
    """By least cost, as real channels choose them."""
    links = [each for each in cast.values() if isinstance(each, roles.Link)]
    if not links:
        return {}
    # Most lessons open sooner without these.
    from engine.service.channels.model import Advert, Edge
    from engine.service.channels.topology import Topology

    edges: dict[str, dict[str, Edge]] = {}
    for link in links:
        for near, far in (link.between, link.between[::-1]):
            edges.setdefault(near, {})[far] = Edge(link.cost)
    adverts = {node: Advert(node, UUID(int=0), 0, own) for node, own in edges.items()}
    return {
        (node, destination): path
        for node in adverts
        for destination, path in Topology(node, adverts).paths.items()
    }


class Wiring:
    def __init__(self, cast: Cast, deeds: list[Deed]) -> None:
        self._cast = cast
        self._deeds = deeds
        self.routes = routes(cast)

    def wires(self) -> list[tuple[str, str]]:
        ways = [way for id in self._cast for way in self._of_member(id)]
        ways += [way for deed in self._deeds for way in self._of_deed(deed)]
        return list(dict.fromkeys(ways))

    def node_of(self, id: str) -> str:
        member = self._cast[id]
        return member.node if isinstance(member, roles.Placed) else id

    def outgoing(self, node: str, queue: str) -> str | None:
        """The figure in which messages for that queue wait on that node."""
        for id, member in self._cast.items():
            if isinstance(member, roles.Outgoing) and (member.node, member.to) == (node, queue):
                return id
        return None

    def _of_member(self, id: str) -> Iterator[tuple[str, str]]:
        match member := self._cast[id]:
            case roles.Subscription():
                yield member.topic, id
            case roles.Journal() | roles.DeadLetters() if member.of != member.node:
                yield member.of, id
            case roles.Consumer():
                yield member.reads, id
                for deeds in member.choices.values():
                    yield from (way for deed in deeds for way in self._of_deed(deed))

    def _of_deed(self, deed: Deed) -> Iterator[tuple[str, str]]:
        match deed:
            case Call():
                yield deed.who, deed.server
            case Read(reads=str(queue)):
                yield queue, deed.who
            case Forward() | Send():
                yield from self._between(deed.who, deed.to)
        if isinstance(deed, Send):
            yield from self._in_return(deed)

    def _in_return(self, deed: Send) -> Iterator[tuple[str, str]]:
        """The ways of the acknowledgements, replies, copies and reports that it asks for."""
        home = self.node_of(deed.who)
        stops = [stop for _, stop in self._between(deed.who, deed.to)]
        if deed.admin_queue:
            yield from self._between(deed.to, deed.admin_queue)
        for id, member in self._cast.items():
            match member:
                case roles.Consumer() if deed.reply_to and member.reads == deed.to:
                    yield from self._between(id, deed.reply_to)
                case roles.Journal() if deed.journal and member.of == home:
                    yield stops[0], id
                case roles.Site(reports=str(queue)) if deed.trace and id == home:
                    yield from ((stop, queue) for stop in stops)

    def _between(self, source: str, queue: str) -> Iterator[tuple[str, str]]:
        route = self.routes.get((self.node_of(source), self.node_of(queue)), ())
        stops = filter(None, (self.outgoing(node, queue) for node in route))
        return pairwise([source, *stops, queue])
