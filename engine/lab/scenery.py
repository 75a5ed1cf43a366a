"""Reads the scene from the engine."""

from collections.abc import Mapping

from engine.lab import cast as roles
from engine.lab import props
from engine.lab.actor import Actor
from engine.lab.auto_consumer import AutoConsumer
from engine.lab.scene import Figure, Piece, Role, Scene
from engine.lab.scratch_nodes import ScratchNodes
from engine.lab.tracker import Tracker

MOST_PIECES = 200  # of one queue
_TO_COME = ("staged", "delayed")  # these have no place in the order yet


class Scenery:
    def __init__(
        self, stage: ScratchNodes, tracker: Tracker, actors: Mapping[str, Actor], money: str | None
    ) -> None:
        self._stage = stage
        self._tracker = tracker
        self._actors = actors
        self._money = money

    def scene(self) -> Scene:
        figures = tuple(filter(None, map(self._figure, self._stage.cast)))
        shown = {figure.id for figure in figures}
        wires = tuple(wire for wire in self._stage.wiring.wires() if shown.issuperset(wire))
        return Scene(float(self._stage.seconds), figures, wires)

    def _figure(self, id: str) -> Figure | None:
        member, cut = self._stage.cast[id], self._stage.cut
        match member:
            case roles.Site():
                caption = "no power" if id in cut else self._share(id)
                return Figure(id, Role.NODE, member.title, None, is_down=id in cut, caption=caption)
            case roles.Link(between=ends):
                has_choice = any(len(path) > 2 for path in self._stage.wiring.routes.values())
                caption = f"cost {member.cost}" if has_choice else ""
                return Figure(id, Role.LINK, member.title, None, "", "", ends, id in cut, caption)
            case roles.Topic(node=node):
                return Figure(id, Role.TOPIC, member.title, member.at, node, is_down=node in cut)
            case roles.Producer():
                count = self._actors[id].sent
                return Figure(id, Role.PRODUCER, member.title, member.at, count=count)
            case roles.Consumer():
                worker = self._actors[id]
                assert isinstance(worker, AutoConsumer)
                return None if worker.state == "absent" else self._consumer(worker)
        return self._store(id, member)

    def _consumer(self, worker: AutoConsumer) -> Figure:
        member = worker.member
        notes = {
            "stopped": worker.state == "stopped",
            "slow": worker.is_slow,
            "failing": worker.is_failing,
            member.selector: True,
        }
        return Figure(
            *(worker.id, Role.CONSUMER, member.title, member.at),
            is_down=not worker.is_up,
            caption=", ".join(note for note, holds in notes.items() if note and holds),
            pieces=tuple(piece for piece in worker.held() if piece.state != "staged"),
            count=len(worker.done),
        )

    def _store(self, id: str, member: roles.Store) -> Figure:
        node, kind = member.node, roles.kind_of(member)
        look = (id, Role.QUEUE, member.title, member.at, node, {"outgoing": "send"}.get(kind, kind))
        if (queue := self._stage.queues.get(id)) is None:
            return Figure(*look, is_down=True, caption="not subscribed")
        info = queue.info()
        pieces = [Piece(node, queue.address, each) for each in queue.browse(limit=MOST_PIECES)]
        if info.locked or info.staged or info.delayed:
            pieces += [self._tracker.piece(node, held) for held in queue.held(MOST_PIECES)]
            pieces.sort(key=lambda piece: (piece.state in _TO_COME, piece.message.key))
        return Figure(
            *look,
            is_down=node in self._stage.cut,
            caption=self._caption(member, queue.address),
            pieces=tuple(pieces[:MOST_PIECES]),
            count=info.depth + info.locked + info.staged + info.delayed,
        )

    def _caption(self, member: roles.Store, address: str) -> str:
        node = self._stage.nodes[member.node]
        if self._money and (worth := props.worth(self._money, node, address)):
            return f"worth {worth:,}"
        match member:
            case roles.Subscription():
                return member.selector or ("durable" if member.durable else "transient")
            case roles.Queue(max_deliveries=int(limit)):
                return f"at most {limit} deliveries"
            case roles.Queue(max_messages=int(limit)):
                return f"at most {limit} messages"
        return ""

    def _share(self, node: str) -> str:
        if not self._money:
            return ""
        sums = {id: props.total(self._money, each) for id, each in self._stage.nodes.items()}
        return f"{sums[node]:,} of {sum(sums.values()):,}"
