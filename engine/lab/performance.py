"""One run of a lesson: does each deed, lets the nodes and consumers react, and gathers beats."""

from msgspec.structs import replace

from engine.api.resource import Resource
from engine.lab import cast as roles
from engine.lab import deeds, props
from engine.lab.actor import Actor
from engine.lab.auto_consumer import AutoConsumer
from engine.lab.deeds import Deed
from engine.lab.lesson import Lesson
from engine.lab.scene import Beat, Flight, Motion, Piece
from engine.lab.scenery import Scenery
from engine.lab.scratch_nodes import ScratchNodes
from engine.lab.tracker import Tracker
from engine.lab.transcript import literal
from engine.model.errors import ConnectionLost, InvalidSetting, MessageNotFound, MessagingError
from engine.model.message import Message

MOST_ROUNDS = 100  # of work in one wait; a failing consumer would never run out of it


class Performance(Resource):
    def __init__(self, lesson: Lesson) -> None:
        self.stage = stage = ScratchNodes(lesson)
        self.actors: dict[str, Actor] = {}
        self.workers: dict[str, AutoConsumer] = {}
        self.is_shown = True  # without an audience, no scene is read between deeds
        self._tracker = Tracker(stage)
        self._scenery = Scenery(stage, self._tracker, self.actors, lesson.money)
        self._beats: list[Beat] = []
        self._arrivals: set[int] = set()  # when delayed messages fall due
        expected = {id for step in lesson.steps for id in step.expect}
        for id, member in stage.cast.items():
            if isinstance(member, roles.Consumer):
                self._hire(id, member, is_audited=id in expected)
            elif isinstance(member, roles.Producer):
                self.actors[id] = Actor(id, stage, self._tracker)
        if audited := {id: list[str]() for id in self.workers if id in expected}:
            stage.transcript.write(f"done = {literal(audited)}  # stands for the consumers' work")
        for worker in self.workers.values():
            worker.take()
        self.scene = self._scenery.scene()

    def close(self) -> None:
        self._tracker.close()
        self.stage.close()

    def show(self) -> None:
        self.is_shown, self.scene = True, self._scenery.scene()

    def perform(self, deed: Deed) -> list[Beat]:
        """A refusal is part of the show, and becomes a remark."""
        try:
            self._do(deed)
        except MessagingError as refusal:
            self._tracker.remarks.append(str(refusal))
        self._beat()
        self._react()
        self._beat()
        beats, self._beats = self._beats, []
        return beats

    def _do(self, deed: Deed) -> None:
        match deed:
            case deeds.Send():
                self._show_publishing(deed, self._able(deed.who).send(deed))
                self._arrivals.add(self.stage.seconds + (deed.delay or 0))
            case deeds.Forward():
                self._show_publishing(deed, self._able(deed.who).forward(deed))
            case deeds.Peek() | deeds.Receive():
                self._able(deed.who).read(deed, self.workers[deed.who].member)
            case deeds.Call():
                self._call(self._able(deed.who), self.workers[deed.server], deed.text)
            case deeds.History():
                self._tracker.remarks.append(self._able(deed.who).history(deed.text))
            case deeds.Commit():
                self.actors[deed.who].commit()
            case deeds.Rollback():
                self.actors[deed.who].roll_back()
            case deeds.Decide():
                self._decide(self.workers[deed.who], deed.choice)
            case deeds.Start():
                self.workers[deed.who].state = "running"
            case deeds.Stop() | deeds.Crash():
                self._stop(self.workers[deed.who], isinstance(deed, deeds.Crash))
            case deeds.Make():
                worker = self.workers[deed.who]
                worker.is_slow = worker.is_slow if deed.slow is None else deed.slow
                worker.is_failing = worker.is_failing if deed.failing is None else deed.failing
            case deeds.Add():
                self._add(deed.like)
            case deeds.Subscribe():
                self.stage.subscribe(deed.subscription)
            case deeds.Cut():
                self._cut(deed.what)
            case deeds.Restore():
                self.stage.cut.discard(deed.what)
                self.stage.transcript.write(f"# {deed.what} is back")
            case deeds.Wait():
                self._wait(self.stage.seconds + deed.seconds)

    def _react(self) -> None:
        """All that takes no time: links carry, and free consumers take."""
        while True:
            while source := self.stage.carry():
                self._tracker.watch(first=source)
                self._beat(only_if_moving=True)
            for worker in self.workers.values():
                worker.take()
            if not self._beat(only_if_moving=True):
                return

    def _wait(self, until: int) -> None:
        for _ in range(MOST_ROUNDS):
            coming = [each for each in self._arrivals if each > self.stage.seconds]
            coming += [each.due for each in self.workers.values() if each.due]
            if (due := min(coming, default=until + 1)) > until:
                break
            self.stage.advance_to(due)
            for worker in self.workers.values():
                if worker.due and worker.due <= due:
                    worker.work()
            self._beat(only_if_moving=True)
            self._react()
        else:
            self._tracker.remarks.append(f"The consumers rest after {MOST_ROUNDS} rounds of work.")
        self.stage.advance_to(until)

    def _beat(self, only_if_moving: bool = False) -> bool:
        """Whether any message moved."""
        tracker = self._tracker
        tracker.watch()
        flights, remark = tuple(tracker.flights), " ".join(dict.fromkeys(tracker.remarks))
        tracker.flights, tracker.remarks = [], []
        if self.is_shown and (flights or remark or not only_if_moving):
            before, self.scene = self.scene, self._scenery.scene()
            if flights or remark or self.scene != before:
                self._beats.append(Beat(flights, self.scene, remark))
        return bool(flights)

    def _show_publishing(self, deed: deeds.Send | deeds.Forward, ids: list[str]) -> None:
        """A topic stores nothing, so no watcher sees a message reach it."""
        topic = self.stage.cast[deed.to]
        if isinstance(topic, roles.Topic) and topic.node == self.actors[deed.who].node:
            self._tracker.watch()
            address = self.stage.queues[deed.to].address
            pieces = [Piece(topic.node, address, self._tracker.message(id)) for id in ids]
            flights = tuple(Flight(deed.who, deed.to, piece) for piece in pieces)
            self._beats.append(Beat(flights, self.scene))
            copied = {flight.piece.message.id for flight in self._tracker.flights}
            for piece in pieces:
                if piece.message.id not in copied:
                    self._tracker.fly(deed.to, None, piece, Motion.FAILS)

    def _able(self, id: str) -> Actor:
        if id in self.workers and self.workers[id].state in ("stopped", "absent"):
            raise ConnectionLost(f"“{self.stage.cast[id].title}” is not running.")
        return self.actors[id]

    def _call(self, caller: Actor, server: AutoConsumer, text: str) -> None:
        request, transcript = Message(text), self.stage.transcript
        motion = Motion.TRAVELS if server.is_up else Motion.FAILS
        target = None if server.state == "absent" else server.id
        self._tracker.fly(caller.id, target, Piece(caller.node, "", request), motion)
        transcript.call(props.call, text, server_is_up=server.is_up)
        caller.sent += 1
        server.finish(transcript.spell(request, f"Message({literal(text)})"))
        self._beat()
        answer = Piece(server.node, "", Message(server.answer(text)))
        self._tracker.fly(server.id, caller.id, answer, Motion.TRAVELS)

    def _decide(self, worker: AutoConsumer, choice: str) -> None:
        """All of the choice's deeds, in one transaction."""
        if not worker.has_case():
            raise MessageNotFound(f"“{worker.member.title}” has nothing to decide.")
        try:
            for deed in worker.member.choices[choice]:
                self._do(deed if isinstance(deed, deeds.Peek) else replace(deed, transaction=True))
                self._beat()
        except MessagingError:
            worker.roll_back()
            raise
        worker.commit()

    def _stop(self, worker: AutoConsumer, is_sudden: bool) -> None:
        worker.leave(is_sudden)
        worker.state = "stopped"
        reads = worker.member.reads
        if not any(each.is_up for each in self.workers.values() if each.member.reads == reads):
            self.stage.end_if_transient(reads)

    def _add(self, like: str) -> None:
        model = self.workers[like].member
        if (cell := roles.free_cell(self.stage.cast, model)) is None:
            raise InvalidSetting("The stage has no room for another consumer there.")
        number = next(n for n in range(2, 99) if f"{like}_{n}" not in self.stage.cast)
        peers = sum(each.member.reads == model.reads for each in self.workers.values())
        member = replace(model, title=f"Consumer {peers + 1}", at=cell, state="running")
        self._hire(f"{like}_{number}", member, is_audited=False)

    def _hire(self, id: str, member: roles.Consumer, is_audited: bool) -> None:
        self.stage.cast[id] = member
        worker = AutoConsumer(id, member, self.stage, self._tracker, is_audited)
        self.actors[id] = self.workers[id] = worker

    def _cut(self, id: str) -> None:
        stage = self.stage
        stage.cut.add(id)
        stage.transcript.write(f"# {id} is down, so nothing is carried to or from it")
        if id not in stage.nodes:
            return
        for actor in self.actors.values():
            if actor.node == id:
                actor.leave(is_sudden=True)
        self._beat(only_if_moving=True)
        for queue in [each for each in stage.queues if stage.wiring.node_of(each) == id]:
            stage.end_if_transient(queue)
        stage.transcript.call(props.lose_express, stage.nodes[id])
