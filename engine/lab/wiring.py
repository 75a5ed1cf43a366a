"""The ways that messages take: routes between nodes, and wires between figures."""

from collections.abc import Iterator
from itertools import pairwise
from uuid import UUID

from engine.lab import members
from engine.lab.actions import Action, Call, Forward, Read, Send
from engine.lab.members import Members

Routes = dict[tuple[str, str], tuple[str, ...]]  # the nodes on the way, by the first and last


def routes(members_by_id: Members) -> Routes:
    """The route between each two nodes, by least cost, as real channels choose it."""
    links = [each for each in members_by_id.values() if isinstance(each, members.Link)]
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
    """Works out from a lesson's members and actions where messages may travel."""

    def __init__(self, members_by_id: Members, actions: list[Action]) -> None:
        self._members = members_by_id
        self._actions = actions
        self.routes = routes(members_by_id)

    def wires(self) -> list[tuple[str, str]]:
        """The pairs of figures that messages pass between, each from source to target."""
        ways = [way for id in self._members for way in self._of_member(id)]
        ways += [way for action in self._actions for way in self._of_action(action)]
        return list(dict.fromkeys(ways))

    def node_of(self, id: str) -> str:
        """The id of the node that a member is on. A node is on itself."""
        member = self._members[id]
        return member.node if isinstance(member, members.Placed) else id

    def outgoing(self, node: str, queue: str) -> str | None:
        """The figure in which messages for that queue wait on that node."""
        for id, member in self._members.items():
            if isinstance(member, members.Outgoing) and (member.node, member.to) == (node, queue):
                return id
        return None

    def _of_member(self, id: str) -> Iterator[tuple[str, str]]:
        match member := self._members[id]:
            case members.Subscription():
                yield member.topic, id
            case members.Journal() | members.DeadLetters() if member.of != member.node:
                yield member.of, id
            case members.Consumer():
                yield member.reads, id
                for actions in member.choices.values():
                    yield from (way for action in actions for way in self._of_action(action))

    def _of_action(self, action: Action) -> Iterator[tuple[str, str]]:
        match action:
            case Call():
                yield action.who, action.server
            case Read(reads=str(queue)):
                yield queue, action.who
            case Forward() | Send():
                yield from self._between(action.who, action.to)
        if isinstance(action, Send):
            yield from self._in_return(action)

    def _in_return(self, action: Send) -> Iterator[tuple[str, str]]:
        """The ways of the acknowledgements, replies, copies and reports that it asks for."""
        home = self.node_of(action.who)
        stops = [stop for _, stop in self._between(action.who, action.to)]
        if action.admin_queue:
            yield from self._between(action.to, action.admin_queue)
        for id, member in self._members.items():
            match member:
                case members.Consumer() if action.reply_to and member.reads == action.to:
                    yield from self._between(id, action.reply_to)
                case members.Journal() if action.journal and member.of == home:
                    yield stops[0], id
                case members.Node(reports=str(queue)) if action.trace and id == home:
                    yield from ((stop, queue) for stop in stops)

    def _between(self, source: str, queue: str) -> Iterator[tuple[str, str]]:
        route = self.routes.get((self.node_of(source), self.node_of(queue)), ())
        stops = filter(None, (self.outgoing(node, queue) for node in route))
        return pairwise([source, *stops, queue])
