"""Reads the scene from the engine."""

from collections.abc import Mapping

from engine.lab import helpers, members
from engine.lab.auto_consumer import AutoConsumer
from engine.lab.client import Client
from engine.lab.scene import Figure, Piece, Role, Scene
from engine.lab.scratch_nodes import ScratchNodes
from engine.lab.tracker import Tracker

MOST_PIECES = 200  # of one queue
_TO_COME = ("staged", "delayed")  # these have no place in the order yet


class SceneReader:
    """Makes a figure of each member, from the state of its queue or client."""

    def __init__(
        self,
        scratch: ScratchNodes,
        tracker: Tracker,
        clients: Mapping[str, Client],
        money: str | None,
    ) -> None:
        self._scratch = scratch
        self._tracker = tracker
        self._clients = clients
        self._money = money

    def scene(self) -> Scene:
        """The scene as it is now."""
        figures = tuple(filter(None, map(self._figure, self._scratch.members)))
        shown = {figure.id for figure in figures}
        wires = tuple(wire for wire in self._scratch.wiring.wires() if shown.issuperset(wire))
        return Scene(float(self._scratch.seconds), figures, wires)

    def _figure(self, id: str) -> Figure | None:
        member, cut = self._scratch.members[id], self._scratch.cut
        match member:
            case members.Node():
                caption = "no power" if id in cut else self._share_of_money(id)
                return Figure(id, Role.NODE, member.title, None, is_down=id in cut, caption=caption)
            case members.Link(between=ends):
                has_choice = any(len(path) > 2 for path in self._scratch.wiring.routes.values())
                caption = f"cost {member.cost}" if has_choice else ""
                return Figure(
                    id, Role.LINK, member.title, None, ends=ends, is_down=id in cut, caption=caption
                )
            case members.Topic(node=node):
                return Figure(id, Role.TOPIC, member.title, member.at, node, is_down=node in cut)
            case members.Producer():
                count = self._clients[id].sent
                return Figure(id, Role.PRODUCER, member.title, member.at, count=count)
            case members.Consumer():
                consumer = self._clients[id]
                assert isinstance(consumer, AutoConsumer)
                return None if consumer.state == "absent" else self._consumer(consumer)
        return self._store(id, member)

    def _consumer(self, consumer: AutoConsumer) -> Figure:
        member = consumer.member
        notes = {
            "stopped": consumer.state == "stopped",
            "slow": consumer.is_slow,
            "failing": consumer.is_failing,
            member.selector: True,
        }
        return Figure(
            consumer.id,
            Role.CONSUMER,
            member.title,
            member.at,
            is_down=not consumer.is_up,
            caption=", ".join(note for note, holds in notes.items() if note and holds),
            pieces=tuple(piece for piece in consumer.held() if piece.state != "staged"),
            count=len(consumer.done),
        )

    def _store(self, id: str, member: members.Store) -> Figure:
        node, kind = member.node, members.kind_of(member)
        look = (id, Role.QUEUE, member.title, member.at, node, {"outgoing": "send"}.get(kind, kind))
        if (queue := self._scratch.queues.get(id)) is None:
            return Figure(*look, is_down=True, caption="not subscribed")
        info = queue.info()
        pieces = [Piece(node, queue.address, each) for each in queue.browse(limit=MOST_PIECES)]
        if info.locked or info.staged or info.delayed:
            pieces += [self._tracker.piece(node, held) for held in queue.held(MOST_PIECES)]
            pieces.sort(key=lambda piece: (piece.state in _TO_COME, piece.message.key))
        return Figure(
            *look,
            is_down=node in self._scratch.cut,
            caption=self._caption(member, queue.address),
            pieces=tuple(pieces[:MOST_PIECES]),
            count=info.depth + info.locked + info.staged + info.delayed,
        )

    def _caption(self, member: members.Store, address: str) -> str:
        node = self._scratch.nodes[member.node]
        if self._money and (worth := helpers.worth(self._money, node, address)):
            return f"worth {worth:,}"
        match member:
            case members.Subscription():
                return member.selector or ("durable" if member.durable else "transient")
            case members.Queue(max_deliveries=int(limit)):
                return f"at most {limit} deliveries"
            case members.Queue(max_messages=int(limit)):
                return f"at most {limit} messages"
        return ""

    def _share_of_money(self, node: str) -> str:
        if not self._money:
            return ""
        sums = {id: helpers.total(self._money, each) for id, each in self._scratch.nodes.items()}
        return f"{sums[node]:,} of {sum(sums.values()):,}"
