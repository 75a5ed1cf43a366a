"""One open node as the window sees it: its queues, kept current, and the threads that serve it."""

import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self, TypeVar

from msgspec.structs import replace
from PySide6.QtCore import QObject, QTimer, Signal

from engine import (
    Action,
    Capability,
    ConnectionLost,
    MessagingError,
    Node,
    NodeSettings,
    Queue,
    QueueInfo,
    QueueNotFound,
    Transaction,
)
from engine.network.remote.errors import FINAL
from explorer.state.alarms import Alarms
from explorer.state.load import Load
from explorer.state.rates import PACE_SECONDS, WHOLE_NODE, Rates
from explorer.state.services import Services
from explorer.state.tasks import Failed, Task, Tasks, explained
from explorer.state.updates import PREVIEW_BYTES, Update, administered, updates
from explorer.text.troubles import NotAnswering
from explorer.text.wording import duration_text

T = TypeVar("T")

_FRAME_SECONDS = 0.04  # the least time between two updates
_RETRY_SECONDS = 2.0
_SILENCE_SECONDS = 5.0  # after which the counts are no longer given as current
_COUNTS = ("depth", "locked", "size", "consumers", "arrived", "departed")
_MOST_JOBS = 32
_PATIENCE_SECONDS = 0.5  # of closing, before it asks whether the node still answers


class OpenNode(QObject):
    """A node, with the latest news of its queues.

    The window's thread reads `infos` and the like, and never waits on `node`. It gives such work to
    `changes` (one at a time, in order), `queries` (reads), `waits` (what may block for long) or
    `jobs`.
    """

    updated = Signal(object)  # an Update, after `infos` has taken it in
    failed = Signal(object)
    transaction_changed = Signal()
    trouble_changed = Signal()
    closing = Signal()

    def __init__(
        self, node: Node, resources: ExitStack, scratch: bool, parent: QObject | None
    ) -> None:
        super().__init__(parent)
        self.node = node
        self.name = node.name
        self.scratch = scratch  # thrown away on closing
        self.infos: dict[str, QueueInfo] = {}
        self.temporaries: set[str] = set()  # the addresses of the queues that end when it closes
        self.loaded = False
        self.loads: dict[str, Load] = {}  # on a broker, by address
        self.trouble: MessagingError | None = None  # why it is out of reach, and its counts unknown
        self.rates = Rates(1 if self.has_live_lists else PACE_SECONDS)
        self.settings = NodeSettings()
        self.reversible: list[Action] = []
        self.transaction: Transaction | None = None
        self.changes = Tasks(1, self)  # in the order in which they were asked for
        self.queries = Tasks(3, self)
        self.waits = Tasks(None, self)
        self.jobs = Tasks(_MOST_JOBS, self)
        for tasks in (self.changes, self.queries, self.waits, self.jobs):
            tasks.failed.connect(self.failed)
        self.alarms = Alarms(node, self.waits, self)
        self._resources = resources
        self._closing = threading.Event()
        self._taken = threading.Event()
        self._heard_at = time.monotonic()
        self._follower = threading.Thread(target=self._follow, name="queuescope-watch", daemon=True)

    def start(self) -> Self:
        """Starts to watch the node and run its services. Until then it can only be asked."""
        self.services = Services(self.node, self.changes, self)
        self._follower.start()
        if not self.has_live_lists:  # only a broker has any
            self.alarms.start()
        clock = QTimer(self)
        clock.timeout.connect(self._check_silence)
        clock.start(1000)
        return self

    def can(self, capability: Capability) -> bool:
        """Whether the node has this capability."""
        return capability in self.node.capabilities

    @property
    def user(self) -> str:
        """Who the user is on the node; "" before the first update, as telling may open a file."""
        return self.node.actions.user if self.loaded else ""

    @property
    def has_live_lists(self) -> bool:
        """Whether its lists are always current, rather than loaded as a broker's are."""
        return self.can(Capability.LIVE_LISTS)

    def open(self, info: QueueInfo) -> Queue:
        """Opens that very queue, never a later one of the same name. Call it on a worker."""
        queue = self.node.open(info.address)
        if self.has_live_lists and queue.info().guid != info.guid:  # a broker's goes by the name
            raise QueueNotFound(f"“{info.address}” has been deleted.")
        return queue

    def listed(self, info: QueueInfo) -> Queue:
        """Like `open`, but to read the list, which may be a loaded one. Do not close it."""
        load = self.loads.get(info.address)
        return load.queue if load and load.queue else self.open(info)

    def change(
        self,
        info: QueueInfo,
        work: Callable[[Queue], T],
        done: Callable[[T], object] | None = None,
        failed: Failed | None = None,
        owner: QObject | None = None,
    ) -> Task:
        """Opens a queue and runs `work` on it, in turn with the node's other changes."""

        def opened() -> T:
            with self.open(info) as queue:
                return work(queue)

        return self.changes.run(opened, done, failed, owner)

    def scratch_folder(self) -> Path:
        """Makes a private folder that lasts until the node is closed. Call it on a worker."""
        return Path(self._resources.enter_context(TemporaryDirectory(prefix="queuescope-")))

    def holder_of_messages(self, info: QueueInfo) -> QueueInfo:
        """The queue itself, or an alias's target."""
        return self.infos.get(info.settings.target or "", info)

    def whole_queue(self, address: str) -> QueueInfo | None:
        """The queue itself, or the one whose journal or dead letters these are."""
        info = self.infos.get(address)
        return self.infos.get(info.parent or "", info) if info and info.kind.is_part else info

    def consumers(self, address: str) -> int | None:
        """How many consumers a broker's queue has, or all its queues. None if unknown."""
        infos = (info for info in self.infos.values() if address in (WHOLE_NODE, info.address))
        counts = [info.known("consumers") for info in infos]
        return None if self.trouble or None in counts else sum(filter(None, counts))

    def destinations(self) -> list[str]:
        """The addresses that can be sent to."""
        return [
            info.address for info in self.infos.values() if not (info.parent or info.kind.is_part)
        ]

    @property
    def undo_promise(self) -> str:
        """A sentence that says for how long an action here can be undone."""
        period = duration_text(self.settings.trash_seconds)
        means = "" if self.has_live_lists else ", from a copy on this computer"
        return f"You can undo this for {period}{means}."

    @property
    def is_closing(self) -> bool:
        """Whether `detach` has been called. Any thread may ask."""
        return self._closing.is_set()

    def set_transaction(self, transaction: Transaction | None) -> None:
        """Sets or clears the transaction that the window's sends and receives join."""
        self.transaction = transaction
        self.transaction_changed.emit()

    def detach(self) -> None:
        """Begins to close: emits `closing`, and then takes no more work."""
        self._closing.set()
        self._taken.set()
        self.closing.emit()
        for tasks in (self.changes, self.queries, self.waits, self.jobs):
            tasks.stop()

    def close(self) -> None:
        """Finishes the changes asked for, and closes the node.

        Call it on a worker, after `detach`.
        """
        finishing = threading.Thread(target=self._finish, name="queuescope-close")
        finishing.start()
        finishing.join(_PATIENCE_SECONDS)
        while finishing.is_alive():
            with suppress(MessagingError):
                try:
                    self.node.ping(2 * _PATIENCE_SECONDS)
                except ConnectionLost:
                    self.node.close()  # which fails all that waits for it
            finishing.join(_PATIENCE_SECONDS)

    def _finish(self) -> None:
        self.changes.join()
        self.jobs.join()
        self.services.close()
        self._resources.close()
        self.queries.join()
        self._follower.join()

    def _follow(self) -> None:
        reported = ""
        while not self._closing.is_set():
            try:
                with self.node.watch(max_body=PREVIEW_BYTES) as watcher:
                    for update in updates(self.node, watcher):
                        reported, self._heard_at = "", time.monotonic()
                        if self._closing.is_set():
                            return
                        if self.trouble and not (update and update.complete):
                            break  # it answers again, and a new watcher tells all anew
                        if update is None:
                            continue
                        if self.scratch:  # no event tells of a move in, which closing asks about
                            update.administered = administered(self.node)
                        self._taken.clear()
                        if self._closing.is_set():  # since `detach` may just have set `_taken`
                            return
                        self.waits.post(None, self._apply, update)
                        self._closing.wait(_FRAME_SECONDS)
                        self._taken.wait()  # so that a busy window gets fewer, larger updates
                continue
            except Exception as error:
                if str(error) != reported and not self._closing.is_set():
                    reported = str(error)
                    self.waits.post(None, self._report, explained(error))
            self._closing.wait(_RETRY_SECONDS)

    def _report(self, error: MessagingError) -> None:
        if self._closing.is_set():
            return
        if not isinstance(error, (ConnectionLost, *FINAL)):
            self.failed.emit(error)
        self._mark_unreachable(error)

    def _check_silence(self) -> None:
        """Marks a silent node as out of reach, long before a call to it would fail."""
        is_silent = time.monotonic() - self._heard_at > _SILENCE_SECONDS
        if is_silent and self._taken.is_set() and not (self.trouble or self.is_closing):
            self._mark_unreachable(NotAnswering(f"{self.name} has stopped answering."))

    def _mark_unreachable(self, trouble: MessagingError) -> None:
        if not self.trouble:
            self.rates.lose(self._heard_at)
            for address, info in self.infos.items():
                self.infos[address] = replace(info, unknown=_COUNTS)
        self.trouble = trouble
        self.trouble_changed.emit()

    def _apply(self, update: Update) -> None:
        self._taken.set()
        if self._closing.is_set():
            return
        now = self._heard_at = time.monotonic()
        is_back = bool(self.trouble) and update.complete
        if update.complete:
            same = {info.guid for info in update.infos}
            update.deleted |= {each for each, info in self.infos.items() if info.guid not in same}
        for address in update.deleted:
            self.rates.note(now, self.infos.pop(address, None), None)
            self.loads.pop(address, None)
        for info in update.infos:
            self.rates.note(now, self.infos.get(info.address), info)
            self.infos[info.address] = info
        if update.administered:
            self.settings, self.reversible = update.administered
        if not self.loaded:
            self.rates.start(now)
            self.loaded = True
        if is_back:
            self.rates.regain(now)
            self.trouble = None
            self.trouble_changed.emit()
        self.updated.emit(update)
