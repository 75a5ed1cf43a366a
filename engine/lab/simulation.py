"""One run of a lesson: does each action, lets the nodes and consumers react, and notes it."""

from msgspec.structs import replace

from engine.api.resource import Resource
from engine.lab import actions, helpers, members
from engine.lab.actions import Action
from engine.lab.auto_consumer import AutoConsumer
from engine.lab.client import Client
from engine.lab.lesson import Lesson
from engine.lab.scene import Flight, Motion, Piece, Transition
from engine.lab.scene_reader import SceneReader
from engine.lab.scratch_nodes import ScratchNodes
from engine.lab.tracker import Tracker
from engine.lab.transcript import literal
from engine.model.errors import ConnectionLost, InvalidSetting, MessageNotFound, MessagingError
from engine.model.message import Message

MOST_ROUNDS = 100  # of work in one wait; a failing consumer would never run out of it


class Simulation(Resource):
    """A lesson's nodes and clients at work. It knows actions, but not steps."""

    def __init__(self, lesson: Lesson) -> None:
        self.scratch = scratch = ScratchNodes(lesson)
        self.clients: dict[str, Client] = {}
        self.consumers: dict[str, AutoConsumer] = {}
        self.is_shown = True  # while False, no scene is read between actions
        self._tracker = Tracker(scratch)
        self._reader = SceneReader(scratch, self._tracker, self.clients, lesson.money)
        self._transitions: list[Transition] = []
        self._arrivals: set[int] = set()  # when delayed messages fall due
        expected = {id for step in lesson.steps for id in step.expect}
        for id, member in scratch.members.items():
            if isinstance(member, members.Consumer):
                self._add_consumer(id, member, is_checked=id in expected)
            elif isinstance(member, members.Producer):
                self.clients[id] = Client(id, scratch, self._tracker)
        if checked := {id: list[str]() for id in self.consumers if id in expected}:
            scratch.transcript.write(f"done = {literal(checked)}  # stands for the consumers' work")
        for consumer in self.consumers.values():
            consumer.take()
        self.scene = self._reader.scene()

    def close(self) -> None:
        self._tracker.close()
        self.scratch.close()

    def show(self) -> None:
        """Reads the scene, and goes back to doing so after each action."""
        self.is_shown, self.scene = True, self._reader.scene()

    def run(self, action: Action) -> list[Transition]:
        """Does an action, and returns the transitions that show it and its effects.

        A refusal by the engine is part of the lesson, and becomes a remark.
        """
        try:
            self._do(action)
        except MessagingError as refusal:
            self._tracker.remarks.append(str(refusal))
        self._add_transition()
        self._react()
        self._add_transition()
        transitions, self._transitions = self._transitions, []
        return transitions

    def _do(self, action: Action) -> None:
        match action:
            case actions.Send():
                self._show_publishing(action, self._running_client(action.who).send(action))
                self._arrivals.add(self.scratch.seconds + (action.delay or 0))
            case actions.Forward():
                self._show_publishing(action, self._running_client(action.who).forward(action))
            case actions.Peek() | actions.Receive():
                self._running_client(action.who).read(action, self.consumers[action.who].member)
            case actions.Call():
                self._call(
                    self._running_client(action.who), self.consumers[action.server], action.text
                )
            case actions.History():
                self._tracker.remarks.append(self._running_client(action.who).history(action.text))
            case actions.Commit():
                self.clients[action.who].commit()
            case actions.Rollback():
                self.clients[action.who].roll_back()
            case actions.Decide():
                self._decide(self.consumers[action.who], action.choice)
            case actions.Start():
                self.consumers[action.who].state = "running"
            case actions.Stop() | actions.Crash():
                self._stop(self.consumers[action.who], isinstance(action, actions.Crash))
            case actions.Make():
                consumer = self.consumers[action.who]
                consumer.is_slow = consumer.is_slow if action.slow is None else action.slow
                consumer.is_failing = (
                    consumer.is_failing if action.failing is None else action.failing
                )
            case actions.Add():
                self._add(action.like)
            case actions.Subscribe():
                self.scratch.subscribe(action.subscription)
            case actions.Cut():
                self._cut(action.what)
            case actions.Restore():
                self.scratch.cut.discard(action.what)
                self.scratch.transcript.write(f"# {action.what} is back")
            case actions.Wait():
                self._wait(self.scratch.seconds + action.seconds)

    def _react(self) -> None:
        """Does all that takes no time: links carry, and free consumers take."""
        while True:
            while source := self.scratch.carry():
                self._tracker.watch(first=source)
                self._add_transition(only_if_moving=True)
            for consumer in self.consumers.values():
                consumer.take()
            if not self._add_transition(only_if_moving=True):
                return

    def _wait(self, until: int) -> None:
        for _ in range(MOST_ROUNDS):
            coming = [each for each in self._arrivals if each > self.scratch.seconds]
            coming += [each.due for each in self.consumers.values() if each.due]
            if (due := min(coming, default=until + 1)) > until:
                break
            self.scratch.advance_to(due)
            for consumer in self.consumers.values():
                if consumer.due and consumer.due <= due:
                    consumer.work()
            self._add_transition(only_if_moving=True)
            self._react()
        else:
            self._tracker.remarks.append(f"The consumers rest after {MOST_ROUNDS} rounds of work.")
        self.scratch.advance_to(until)

    def _add_transition(self, only_if_moving: bool = False) -> bool:
        """Makes a transition of what has happened. Returns whether any message moved."""
        tracker = self._tracker
        tracker.watch()
        flights, remark = tuple(tracker.flights), " ".join(dict.fromkeys(tracker.remarks))
        tracker.flights, tracker.remarks = [], []
        if self.is_shown and (flights or remark or not only_if_moving):
            before, self.scene = self.scene, self._reader.scene()
            if flights or remark or self.scene != before:
                self._transitions.append(Transition(flights, self.scene, remark))
        return bool(flights)

    def _show_publishing(self, action: actions.Send | actions.Forward, ids: list[str]) -> None:
        """Adds the flights to a topic, which stores nothing that a watcher could see."""
        topic = self.scratch.members[action.to]
        if isinstance(topic, members.Topic) and topic.node == self.clients[action.who].node:
            self._tracker.watch()
            address = self.scratch.queues[action.to].address
            pieces = [Piece(topic.node, address, self._tracker.message(id)) for id in ids]
            flights = tuple(Flight(action.who, action.to, piece) for piece in pieces)
            self._transitions.append(Transition(flights, self.scene))
            copied = {flight.piece.message.id for flight in self._tracker.flights}
            for piece in pieces:
                if piece.message.id not in copied:
                    self._tracker.fly(action.to, None, piece, Motion.FAILS)

    def _running_client(self, id: str) -> Client:
        if id in self.consumers and self.consumers[id].state in ("stopped", "absent"):
            raise ConnectionLost(f"“{self.scratch.members[id].title}” is not running.")
        return self.clients[id]

    def _call(self, caller: Client, server: AutoConsumer, text: str) -> None:
        request, transcript = Message(text), self.scratch.transcript
        motion = Motion.TRAVELS if server.is_up else Motion.FAILS
        target = None if server.state == "absent" else server.id
        self._tracker.fly(caller.id, target, Piece(caller.node, "", request), motion)
        transcript.call(helpers.call, text, server_is_up=server.is_up)
        caller.sent += 1
        server.finish(transcript.spell(request, f"Message({literal(text)})"))
        self._add_transition()
        answer = Piece(server.node, "", Message(server.answer(text)))
        self._tracker.fly(server.id, caller.id, answer, Motion.TRAVELS)

    def _decide(self, consumer: AutoConsumer, choice: str) -> None:
        """Does all the actions of a choice, in one transaction."""
        if not consumer.has_message():
            raise MessageNotFound(f"“{consumer.member.title}” has nothing to decide.")
        try:
            for action in consumer.member.choices[choice]:
                self._do(
                    action
                    if isinstance(action, actions.Peek)
                    else replace(action, transaction=True)
                )
                self._add_transition()
        except MessagingError:
            consumer.roll_back()
            raise
        consumer.commit()

    def _stop(self, consumer: AutoConsumer, is_sudden: bool) -> None:
        consumer.leave(is_sudden)
        consumer.state = "stopped"
        reads = consumer.member.reads
        if not any(each.is_up for each in self.consumers.values() if each.member.reads == reads):
            self.scratch.end_if_transient(reads)

    def _add(self, like: str) -> None:
        model = self.consumers[like].member
        if (cell := members.free_cell(self.scratch.members, model)) is None:
            raise InvalidSetting("The stage has no room for another consumer there.")
        number = next(n for n in range(2, 99) if f"{like}_{n}" not in self.scratch.members)
        peers = sum(each.member.reads == model.reads for each in self.consumers.values())
        member = replace(model, title=f"Consumer {peers + 1}", at=cell, state="running")
        self._add_consumer(f"{like}_{number}", member, is_checked=False)

    def _add_consumer(self, id: str, member: members.Consumer, is_checked: bool) -> None:
        self.scratch.members[id] = member
        consumer = AutoConsumer(id, member, self.scratch, self._tracker, is_checked)
        self.clients[id] = self.consumers[id] = consumer

    def _cut(self, id: str) -> None:
        scratch = self.scratch
        scratch.cut.add(id)
        scratch.transcript.write(f"# {id} is down, so nothing is carried to or from it")
        if id not in scratch.nodes:
            return
        for client in self.clients.values():
            if client.node == id:
                client.leave(is_sudden=True)
        self._add_transition(only_if_moving=True)
        for queue in [each for each in scratch.queues if scratch.wiring.node_of(each) == id]:
            scratch.end_if_transient(queue)
        scratch.transcript.call(helpers.lose_express, scratch.nodes[id])
