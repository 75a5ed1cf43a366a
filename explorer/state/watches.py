"""The taps that the user has opened on brokers. Each is read on a thread of its own."""

import threading
from collections.abc import Iterator
from contextlib import suppress

from PySide6.QtCore import QObject, Signal

from engine import (
    Arrived,
    BlindSpots,
    Capability,
    Change,
    Event,
    MessagingError,
    Missed,
    QueueChanged,
    QueueNotFound,
    Watcher,
)
from engine.api.deadline import Deadline
from engine.operations.recording import Misses, Recording
from explorer.state.open_node import OpenNode
from explorer.state.tasks import Tasks
from explorer.text.watching import recorded_text, watched_text

MOST_WATCHES = 8
_FRAME_SECONDS = 0.05  # the least time between two batches


class Watch:
    """One tap, as the window's thread knows it. No `address` stands for a whole virtual host."""

    def __init__(self, open_node: OpenNode, address: str, uses_firehose: bool) -> None:
        self.open_node, self.address, self.uses_firehose = open_node, address, uses_firehose
        self.has_begun = False
        self.may_use_firehose = False  # in place of this tap
        self.blind_spots: tuple[str, ...] = ()
        self.seen = 0
        self.misses = Misses()
        self.recording: Recording | None = None
        self._stopping = threading.Event()
        self._taken = threading.Event()

    def batches(self) -> Iterator[list[Event]]:
        """Opens the tap and yields its events, first none, until `stop`. Call it on a worker."""
        with self._open() as watcher:
            yield []
            while not self._stopping.is_set():
                events, frame = list[Event](), Deadline(_FRAME_SECONDS)
                while frame.remaining and (more := watcher.poll(frame.remaining)):
                    events += more
                    if QueueChanged(self.address, Change.DELETED) in more:
                        yield events
                        raise QueueNotFound("It was deleted.")
                if events:
                    self._taken.wait()  # so that a busy window is not sent ever more
                    self._taken.clear()
                    yield events

    def take(self, events: list[Event]) -> list[Arrived]:
        """Counts a batch, and returns its arrivals."""
        self._taken.set()
        self.has_begun = True
        self.misses += Misses.among(events)
        for event in events:
            if isinstance(event, BlindSpots):
                self.blind_spots = event.reasons
        arrivals = [each for each in events if isinstance(each, Arrived)]
        self.seen += len(arrivals)
        return arrivals

    def stop(self) -> None:
        """Has the worker close the tap."""
        self._stopping.set()
        self._taken.set()

    def _open(self) -> Watcher:
        node = self.open_node.node
        if self.uses_firehose:
            return node.watch_firehose(self.address or None, max_body=None)
        if self.open_node.can(Capability.FIREHOSE):
            with suppress(MessagingError):
                self.may_use_firehose = not node.firehose.why_not()
        with node.open(self.address) as queue:
            return queue.watch(max_body=None)


class Watches(QObject):
    """The window's watches, in the order in which they were asked for."""

    started = Signal()
    changed = Signal()
    arrived = Signal(object, object, object)  # an OpenNode, its Arrived events, and their Misses
    said = Signal(str)
    failed = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.all: list[Watch] = []
        self._tasks = Tasks(None, self)
        self._tasks.failed.connect(self.failed)

    def find(self, open_node: OpenNode | None, address: str | None) -> Watch | None:
        """The latest watch of that address, if there is one."""
        found = (w for w in reversed(self.all) if (w.open_node, w.address) == (open_node, address))
        return next(found, None)

    def recorded_into(self, open_node: OpenNode) -> set[str]:
        """The addresses on that node of the queues that recordings are filling."""
        queues = (watch.recording.queue for watch in self.all if watch.recording)
        return {queue.address for queue in queues if queue.node is open_node.node}

    def start(self, open_node: OpenNode, address: str, firehose: bool = False) -> Watch:
        """Watches an address, unless that is done already. The firehose replaces a plain tap."""
        watch = self.find(open_node, address)
        if watch is None or (firehose and not watch.uses_firehose):
            self.all.append(watch := Watch(open_node, address, firehose))
            self._tasks.stream(
                lambda: self._recorded(watch),
                lambda events: self._take(watch, events),
                failed=lambda error: self._fail(watch, error),
            )
        self.started.emit()
        self.changed.emit()
        return watch

    def stop(self, watch: Watch) -> None:
        """Ends a watch, and its recording."""
        if watch in self.all:
            self.all.remove(watch)
            watch.stop()
            self.record(watch, None)

    def stop_on(self, open_node: OpenNode) -> None:
        """Ends all watches of a node."""
        for watch in [each for each in self.all if each.open_node is open_node]:
            self.stop(watch)

    def record(self, watch: Watch, recording: Recording | None) -> None:
        """Has a watch feed that recording, or with None no longer feed any."""
        former, watch.recording = watch.recording, recording
        if former:
            self._tasks.run(former.close, lambda _: self.said.emit(recorded_text(former)))
        self.changed.emit()

    def shut_down(self) -> None:
        """Ends all watches, and tells no one. Closing their nodes waits for the taps."""
        self._tasks.stop()
        for watch in self.all:
            watch.stop()

    def _recorded(self, watch: Watch) -> Iterator[list[Event]]:
        for events in watch.batches():
            if recording := watch.recording:
                try:
                    recording.add(events)
                except MessagingError as error:
                    recording.close()
                    self._tasks.post(None, self._fail_to_record, watch, recording, error)
            yield events

    def _take(self, watch: Watch, events: list[Event]) -> None:
        if watch not in self.all:
            return
        if not watch.has_begun:
            self._take_over(watch)
        self.arrived.emit(watch.open_node, watch.take(events), Misses.among(events))
        self.changed.emit()

    def _take_over(self, watch: Watch) -> None:
        """Ends the plain tap that this one replaces, and goes on with its recording."""
        for former in self.all[: self.all.index(watch)]:
            if (former.open_node, former.address) == (watch.open_node, watch.address):
                if recording := former.recording:
                    watch.recording, former.recording = recording, None
                    self._tasks.run(lambda: recording.add([Missed(0)]))
                self.stop(former)
                return

    def _fail(self, watch: Watch, error: MessagingError) -> None:
        if watch in self.all:
            recording, watch.recording = watch.recording, None
            self.stop(watch)
            start = "Stopped watching" if watch.has_begun else "Cannot watch"
            text = f"{start} {watched_text(watch.address)}. {error}"
            if recording:
                self._tasks.run(recording.close)
                text += f" {recorded_text(recording)}"
            self.failed.emit(MessagingError(text))

    def _fail_to_record(self, watch: Watch, recording: Recording, error: MessagingError) -> None:
        if watch.recording is recording:
            watch.recording = None
            self.changed.emit()
            self.failed.emit(
                MessagingError(f"Stopped recording. {error} {recorded_text(recording)}")
            )
