"""Turns what the nodes' watchers report into flights."""

from msgspec.structs import replace

from engine.lab.members import Subscription
from engine.lab.scene import Flight, Motion, Piece
from engine.lab.scratch_nodes import ScratchNodes
from engine.model.activity import Held
from engine.model.events import Arrived, Departed, Departure, Returned
from engine.model.message import Message


class Tracker:
    """Gathers flights and remarks.

    An event says where a message arrived but not from where, so this remembers where each was.
    """

    def __init__(self, scratch: ScratchNodes) -> None:
        self.flights: list[Flight] = []
        self.remarks: list[str] = []
        self._scratch = scratch
        self._watchers = {id: node.watch(max_body=None) for id, node in scratch.nodes.items()}
        self._places: dict[str | None, str] = {}  # the figure where it was last, by message id
        self._messages: dict[str, Message] = {}  # by id
        self._copies: dict[tuple[str, int], Message] = {}  # by node and key
        self._holders: dict[tuple[str, int], str] = {}
        self._staged: set[tuple[str, str, str]] = set()
        for id, queue in scratch.queues.items():
            if getattr(scratch.members[id], "holds", ()):
                for message in queue.browse():
                    self._copies[queue.node.name, message.key] = message
                    self._messages[message.id] = message

    def close(self) -> None:
        """Closes its watchers."""
        for watcher in self._watchers.values():
            watcher.close()

    def fly(self, source: str, target: str | None, piece: Piece, motion: Motion) -> None:
        """Adds a flight to the coming transition."""
        self.flights.append(Flight(source, target, piece, motion))

    def sent(self, client: str, id: str, draft: Message) -> None:
        """Notes that a message sets out from that client."""
        self._places[id] = client
        self._messages[id] = replace(draft, id=id)

    def message(self, id: str) -> Message:
        """A message that has been sent or has arrived, with its body."""
        return self._messages[id]

    def staged(self, node: str, held: Held) -> None:
        """Shows a staged or delayed message reach its queue, which no watcher reports."""
        if (mark := (node, held.queue, held.message.id)) not in self._staged:
            self._staged.add(mark)
            if here := self._scratch.figure_at(node, held.queue):
                source = self._source(here, held.message)
                self.fly(source, here, self.piece(node, held), Motion.TRAVELS)

    def locked(self, client: str, piece: Piece) -> None:
        """Notes which client holds a message, from where it may return."""
        self._holders[piece.node, piece.message.key] = client
        self._copies[piece.node, piece.message.key] = piece.message

    def piece(self, node: str, held: Held) -> Piece:
        """A held message as a piece, with the body that the engine's list leaves out."""
        body = self._messages[held.message.id].body
        whole = replace(held.message, body=body, headers_only=False)
        return Piece(node, held.queue, whole, held.state.value)

    def watch(self, first: str | None = None) -> None:
        """Turns the events since the last call into flights.

        After a batch has crossed a link, the node that it left comes `first`.
        """
        for node in sorted(self._watchers, key=lambda node: node != first):
            while events := self._watchers[node].poll():
                for event in events:
                    if isinstance(event, Arrived):
                        self._arrived(node, event.queue, event.message)
                    elif isinstance(event, Departed | Returned):
                        for key in event.keys:
                            self._moved(node, key, event)

    def _arrived(self, node: str, address: str, message: Message) -> None:
        self._copies[node, message.key] = self._messages[message.id] = message
        here, piece = self._scratch.figure_at(node, address), Piece(node, address, message)
        source = self._source(here, message)
        if address.endswith(";deadletter"):
            self.fly(source, here, piece, Motion.DIES)
            self.remarks.append(message.reason or "")
            return
        if here and (node, address, message.id) not in self._staged:
            self.fly(source, here, piece, Motion.TRAVELS)
        if not address.endswith(";journal"):
            self._places[message.id] = here or source

    def _moved(self, node: str, key: int, event: Departed | Returned) -> None:
        if not (here := self._scratch.figure_at(node, event.queue)):
            return
        piece = Piece(node, event.queue, self._copies[node, key])
        self._places[piece.message.id] = here
        if isinstance(event, Returned):
            self.fly(self._holders.pop((node, key)), here, piece, Motion.RETURNS)
        elif event.cause is Departure.DIED:
            self._places[piece.message.id] = self._holders.pop((node, key), here)
        elif event.cause is Departure.REMOVED:
            self.fly(here, None, piece, Motion.FAILS)

    def _source(self, here: str | None, message: Message) -> str:
        """The figure from which a message sets out.

        An acknowledgement or a report sets out from the message that it is about.
        """
        if here and isinstance(member := self._scratch.members[here], Subscription):
            return member.topic
        return self._places.get(message.id) or self._places[message.correlation_id]
