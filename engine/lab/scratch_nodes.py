"""A lesson's scratch nodes, their queues and links, and the clock that they share."""

from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from engine.api.node import Node
from engine.api.queue import Queue
from engine.api.resource import Resource
from engine.lab import helpers, members
from engine.lab.lesson import Lesson
from engine.lab.transcript import Transcript
from engine.lab.wiring import Wiring
from engine.model.errors import ConnectionLost, QueueNotFound
from engine.urls import connect

START = 1_800_000_000  # any fixed moment makes runs repeatable


class ScratchNodes(Resource):
    """The real nodes on which a lesson runs, in a folder that closing deletes."""

    def __init__(self, lesson: Lesson) -> None:
        self.members = dict(lesson.members)  # consumers may join it
        self.wiring = Wiring(self.members, lesson.actions())
        self.transcript = Transcript(self.members)
        self.seconds = 0
        self.nodes: dict[str, Node] = {}
        self.queues: dict[str, Queue] = {}  # by id; only the subscriptions that exist
        self.cut: set[str] = set()  # links, and nodes without power
        self._figures: dict[tuple[str, str], str] = {}
        self._far_queues: dict[tuple[str, str], Queue] = {}
        with ExitStack() as stack:
            self._connect(stack)
            self._create_queues()
            self._opened = stack.pop_all()

    def close(self) -> None:
        self._opened.close()

    def advance_to(self, seconds: int) -> None:
        """Moves the clock on, and lets all that falls due happen. It never goes back."""
        if seconds <= self.seconds:
            return
        self.transcript.write(f"now += {seconds - self.seconds}")
        self.seconds = seconds
        for node in self.nodes.values():
            node.ping()  # a write, so that all that is due has happened when it returns

    def figure_at(self, node: str, address: str) -> str | None:
        """The id of the member that shows that queue, if any does."""
        return self._figures.get((node, address))

    def check_power(self, node: str) -> None:
        """Raises `ConnectionLost` if the node's power is cut."""
        if node in self.cut:
            raise ConnectionLost(f"“{self.members[node].title}” has no power.")

    def address(self, node: str, id: str) -> str:
        """The address of a queue or topic, as that node spells it."""
        home = self.wiring.node_of(id)
        return id if home == node else f"{home}\\{id}"

    def queue(self, node: str, id: str) -> Queue:
        """Member `id` as `node` reaches it: if it is elsewhere, by an outgoing queue."""
        self.check_power(node)
        if self.wiring.node_of(id) != node:
            return self._far_queue(node, id)
        if id not in self.queues:
            raise QueueNotFound(f"“{self.members[id].title}” is not subscribed.")
        return self.queues[id]

    def subscribe(self, id: str) -> None:
        """Makes the subscription, if `id` is one that does not exist yet."""
        member = self.members[id]
        if isinstance(member, members.Subscription) and id not in self.queues:
            topic, name = self.queue(member.node, member.topic), [id] if member.durable else []
            self._place(id, self.transcript.call(topic.subscribe, *name, selector=member.selector))

    def end_if_transient(self, id: str) -> None:
        """Ends the subscription, if `id` is one that is not durable."""
        member = self.members[id]
        if isinstance(member, members.Subscription) and not member.durable and id in self.queues:
            self.transcript.call(self.queues.pop(id).close)

    def carry(self) -> str | None:
        """Takes one batch over the first working link that has one. Returns the node it left."""
        for id, link in self.members.items():
            if isinstance(link, members.Link) and self.cut.isdisjoint([id, *link.between]):
                for near, far in (link.between, link.between[::-1]):
                    paths = self.wiring.routes.values()
                    beyond = [path[-1] for path in paths if path[:2] == (near, far)]
                    if self.transcript.call(
                        helpers.carry, self.nodes[near], self.nodes[far], beyond
                    ):
                        return near
                    self.transcript.retract()
        return None

    def _connect(self, stack: ExitStack) -> None:
        transcript = self.transcript
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="queuescope-lesson-")))
        transcript.write("folder = TemporaryDirectory()")
        transcript.write(f"now = {START:_}  # a clock that moves only when told to")
        for id, member in self.members.items():
            if isinstance(member, members.Node):
                # Not `id` alone, which may be a name that Windows keeps for a device.
                node = connect(folder / f"node-{id}.mq", name=id, clock=self._now)
                transcript.write(f'connect(f"{{folder.name}}/{id}.mq", clock=lambda: now)')
                self.nodes[id] = stack.enter_context(node)
                transcript.keep(node, transcript.variable(id, is_id=True))
        if len(self.nodes) > 1:
            transcript.call(helpers.introduce, *self.nodes.values())

    def _create_queues(self) -> None:
        call = self.transcript.call
        for id, member in self.members.items():
            if isinstance(member, members.Queue):
                keys = ("journal", "transactional", "max_messages", "max_deliveries")
                settings = {key: value for key in keys if (value := getattr(member, key))}
                self._place(id, call(self.nodes[member.node].create_queue, id, **settings))
                for initial in member.holds:
                    call(self.queues[id].send, initial.text, properties=initial.properties)
            elif isinstance(member, members.Topic):
                self._place(id, call(self.nodes[member.node].create_topic, id))
        for id, member in self.members.items():  # these depend on those
            match member:
                case members.Subscription(later=False):
                    self.subscribe(id)
                case members.Journal() | members.DeadLetters():
                    owner = "system$" if member.of == member.node else member.of
                    address = f"{owner};{members.kind_of(member)}"
                    self._place(id, call(self.nodes[member.node].open, address))
                case members.Outgoing():
                    address = self.address(member.node, member.to)
                    self._place(id, call(self.nodes[member.node].open, address))
                    self._far_queues[member.node, member.to] = self.queues[id]
                case members.Node(reports=str(queue)):
                    call(self.nodes[id].configure, report_queue=queue)

    def _far_queue(self, node: str, id: str) -> Queue:
        if (node, id) not in self._far_queues:
            queue = self.transcript.call(self.nodes[node].open, self.address(node, id))
            name = self.transcript.variable(f"{node}_to_{id}")
            self._far_queues[node, id] = self.transcript.keep(queue, name)
        return self._far_queues[node, id]

    def _place(self, id: str, queue: Queue) -> None:
        self.queues[id] = self.transcript.keep(queue, self.transcript.variable(id, is_id=True))
        self._figures[queue.node.name, queue.address] = id

    def _now(self) -> float:
        return float(START + self.seconds)
