"""Reads a broker's messages when asked, and by itself only where looking is harmless."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QWidget

from engine import Capability, MessagingError, Progress, Queue, QueueInfo, Snapshot, UnsafeLook
from engine.operations.filters import Filter, search
from engine.operations.origins import failed_elsewhere
from engine.operations.reading import messages_at
from explorer.shared import costly_looks
from explorer.state.jobs import Job
from explorer.state.load import Load
from explorer.state.open_node import OpenNode
from explorer.state.tasks import Task, explained
from explorer.state.updates import Update
from explorer.state.workspace import Workspace
from explorer.widgets.basics import delay

_SETTLING_MILLISECONDS = 100  # so that passing over a queue in the tree asks nothing


class _Check(NamedTuple):
    now: QueueInfo
    unsafe: str | None
    snapshot: Snapshot | None
    present: int  # of the loaded messages


def load_selected(window: QWidget, workspace: Workspace, limit: int | None) -> None:
    """Loads up to `limit` messages of the selected queue. Where that has a cost, it asks first."""
    open_node, info, load = workspace.open_node, workspace.info, workspace.load
    if not (open_node and info and load) or load.running:
        return
    start = partial(load_queue, workspace, open_node, info, limit)
    if load.unsafe:
        question = f"Load the messages of “{info.address}”?"
        costly_looks.ask(window, question, load.unsafe, lambda: start(agreed=True))
    else:
        start()


def load_queue(
    workspace: Workspace,
    open_node: OpenNode,
    info: QueueInfo,
    limit: int | None,
    agreed: bool = False,
    ended: Callable[[Progress], object] = lambda _: None,
) -> None:
    """Starts a job that loads a broker's queue. `agreed` says that the user accepts the cost."""
    load = open_node.loads.setdefault(info.address, Load())
    job = Job(open_node, f"Loading “{info.address}”", only_looks=True)

    def work(progress: Progress) -> None:
        try:
            queue = open_node.open(info)
            before, cost = queue.info(), queue.why_unsafe_to_load()
            look = partial(queue.load, limit, progress)
            snapshot = costly_looks.agreeing(look) if agreed else look()
            open_node.jobs.post(None, take, queue, snapshot, before, cost)
        except Exception as error:
            open_node.jobs.post(None, fail, explained(error))

    def take(queue: Queue, snapshot: Snapshot, before: QueueInfo, cost: str) -> None:
        load.queue, load.snapshot, load.baseline, load.limit = queue, snapshot, before, limit
        load.removed, load.has_changed, load.unsafe = 0, False, cost
        open_node.queries.stream(lambda: _seek_dead_letters(queue), note_dead, None, lambda _: None)
        end()

    def note_dead(has_some: bool) -> None:
        if has_some:
            load.has_dead_letters = True
            workspace.load_changed.emit()

    def fail(error: MessagingError) -> None:
        load.failure = str(error)
        if isinstance(error, UnsafeLook) and error.agree:  # so that the next try asks
            load.unsafe = str(error)
        end()

    def end() -> None:
        load.running = None
        workspace.load_changed.emit()
        ended(job.progress)

    load.running, load.failure = job.progress, ""
    workspace.jobs.start(job, work, str)
    workspace.load_changed.emit()


def _seek_dead_letters(queue: Queue) -> Iterator[bool]:
    """Yields whether each page has a failed message, so that the search can be dropped between."""
    for keys in search(queue, Filter()):
        messages = messages_at(queue, keys, bodies=False)
        yield (has_one := any(failed_elsewhere(each, queue.address) for each in messages))
        if has_one:
            return


class Loader(QObject):
    """Follows the selected queue: whether it may be loaded, and whether its list is out of date."""

    def __init__(self, workspace: Workspace, parent: QObject) -> None:
        super().__init__(parent)
        self._workspace = workspace
        self._asking: Task | None = None
        self._automatic: Progress | None = None
        self._refreshes = False  # if the queue turns out to have changed
        self._settling = delay(self, self._ask, _SETTLING_MILLISECONDS)
        self._is_new = False
        workspace.place_changed.connect(self._arrive)
        workspace.updated.connect(self._take)
        workspace.jobs.ended.connect(self._follow_job)
        workspace.for_each_open_node(self._listen)
        self._arrive()

    def _listen(self, open_node: OpenNode) -> None:
        open_node.changes.drained.connect(self._follow_action)

    def _arrive(self) -> None:
        if self._automatic:
            self._automatic.cancel()
        self._abandon()
        self._is_new = True
        self._settling.start()

    def _take(self, open_node: OpenNode, update: Update) -> None:
        info, load = self._workspace.info, self._workspace.load
        if open_node is not self._workspace.open_node or not (info and load):
            return
        self._is_new |= update.complete and bool(load.failure)  # the broker is back
        if any(each is info for each in update.infos):
            self._workspace.load_changed.emit()
            self._ask_soon()

    def _follow_job(self, job: Job) -> None:
        if not job.only_looks:
            self._follow_action()
        elif self._is_new or self._refreshes:  # they came while it ran
            self._ask_soon()

    def _follow_action(self) -> None:
        self._abandon()  # its answer is from before
        self._refreshes = True
        self._ask_soon()

    def _abandon(self) -> None:
        if self._asking:
            self._asking.cancel()
        self._asking = None

    def _ask_soon(self) -> None:
        if not self._settling.isActive():
            self._settling.start()

    def _ask(self) -> None:
        workspace = self._workspace
        open_node, info, load = workspace.open_node, workspace.info, workspace.load
        if not (open_node and info and load) or load.running or workspace.jobs.busy(open_node):
            return
        if self._asking:
            self._ask_soon()
            return
        is_new, recounts = self._is_new, self._is_new or self._refreshes

        def check() -> _Check:
            queue = open_node.listed(info)
            unsafe = queue.why_unsafe_to_load() if is_new else load.unsafe
            present = sum(map(len, queue.keys())) if recounts else load.count
            return _Check(queue.info(), unsafe, queue.snapshot(), present)

        if is_new or load.snapshot:
            take = partial(self._answer, open_node, info, load, load.snapshot)
            self._asking = open_node.waits.run(check, take, partial(self._fail, load), self)

    def _answer(
        self,
        open_node: OpenNode,
        info: QueueInfo,
        load: Load,
        asked_of: Snapshot | None,
        check: _Check,
    ) -> None:
        self._asking = None
        if load.running or load.snapshot != asked_of:  # a load has overtaken it
            return
        # Without one of its own, it would get the list of a deleted queue of the same name.
        load.snapshot = check.snapshot if asked_of else None
        load.unsafe, load.failure = check.unsafe, ""
        if load.snapshot:
            load.removed = load.snapshot.count - check.present
            load.has_changed = load.differs_from(check.now)
        else:  # as after a purge
            load.has_dead_letters = False
        is_due = self._is_new or not load.snapshot or (self._refreshes and load.has_changed)
        self._is_new = self._refreshes = False
        if is_due and not load.unsafe and self._workspace.can(Capability.HARMLESS_LOOKS):
            load_queue(self._workspace, open_node, info, load.limit)
            self._automatic = load.running
        self._workspace.load_changed.emit()

    def _fail(self, load: Load, error: MessagingError) -> None:
        self._asking, load.failure = None, str(error)
        self._workspace.load_changed.emit()
