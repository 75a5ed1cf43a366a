"""The one path by which the window gets work done: a worker thread, then a result or an error."""

import logging
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Qt, Signal
from shiboken6 import isValid

from engine import MessagingError

T = TypeVar("T")
Failed = Callable[[MessagingError], object]

_log = logging.getLogger(__name__)


class Task:
    """A piece of work that has been given to `Tasks`.

    After `cancel`, nothing more is delivered, and a stream stops at its next item.
    """

    def __init__(self, owner: QObject, *keep: object) -> None:
        self.cancelled = False
        self._owner = owner
        self._keep = keep  # so that whatever the callbacks hold dies on the window's thread

    def cancel(self) -> None:
        """Drops its results. Work that has not begun is skipped."""
        self.cancelled = True

    @property
    def wanted(self) -> bool:
        """Whether it is not cancelled, and its owner still exists."""
        return not self.cancelled and isValid(self._owner)


class _Dispatcher(QObject):
    """Carries callbacks to the window's thread.

    It lives for good, since to emit on an object that another thread is deleting crashes.
    """

    posted = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.posted.connect(self._call, Qt.ConnectionType.QueuedConnection)

    def _call(self, delivery: Callable[[], object]) -> None:
        delivery()


_DISPATCHER = _Dispatcher()


class Tasks(QObject):
    """Runs work on worker threads, and passes the results to callbacks.

    Callbacks run on the window's thread, and only while their owner exists.

    With `threads=None`, each task gets a thread of its own, for work that may wait a long time.
    """

    failed = Signal(object)  # errors that the caller did not ask to handle
    drained = Signal()  # all that was asked for has ended

    def __init__(self, threads: int | None, parent: QObject) -> None:
        super().__init__(parent)
        self._pool = ThreadPoolExecutor(threads, "queuescope-worker") if threads else None
        self._running: set[Task] = set()
        self._stopped = False

    @property
    def idle(self) -> bool:
        """Whether all work has ended."""
        return not self._running

    def run(
        self,
        work: Callable[[], T],
        done: Callable[[T], object] | None = None,
        failed: Failed | None = None,
        owner: QObject | None = None,
    ) -> Task:
        """Runs `work` on a worker, and passes its result to `done` or its error to `failed`."""
        return self.stream(lambda: [work()], done or (lambda _: None), None, failed, owner)

    def stream(
        self,
        work: Callable[[], Iterable[T]],
        each: Callable[[T], object],
        finished: Callable[[], object] | None = None,
        failed: Failed | None = None,
        owner: QObject | None = None,
    ) -> Task:
        """Like `run`, for work that yields: `each` gets every item, and `finished` follows."""
        task = Task(owner or self, work, each, finished, failed)

        def perform() -> None:
            try:
                for item in () if task.cancelled else work():
                    self.post(task, each, item)
                    if task.cancelled or self._stopped:
                        break
                if finished:
                    self.post(task, finished)
            except Exception as error:
                self.post(task, failed or self.failed.emit, explained(error))
            finally:
                self.post(None, self._retire, task)

        if not self._stopped:
            self._running.add(task)
            if self._pool:
                self._pool.submit(perform)
            else:
                threading.Thread(target=perform, name="queuescope-task", daemon=True).start()
        return task

    def post(self, task: Task | None, callback: Callable[..., object], *args: object) -> None:
        """Calls back on the window's thread, from any thread, if the task is still wanted."""
        with suppress(RuntimeError):  # the application has gone
            _DISPATCHER.posted.emit(partial(self._deliver, task, callback, args))

    def stop(self) -> None:
        """Takes no more work and delivers no more results. What was submitted still runs."""
        self._stopped = True
        if self._pool:
            self._pool.shutdown(wait=False)

    def join(self) -> None:
        """Waits for the pool's work to end. Tasks with threads of their own are not awaited."""
        if self._pool:
            self._pool.shutdown()

    def _retire(self, task: Task) -> None:
        self._running.discard(task)
        if self.idle and not self._stopped:
            self.drained.emit()

    def _deliver(self, task: Task | None, callback: Callable[..., object], args: Any) -> None:
        if isValid(self) and (task is None or (task.wanted and not self._stopped)):
            callback(*args)


class Latest:
    """Runs work of which only the newest matters. It may yield None, as a chance to be stopped."""

    def __init__(self, tasks: Tasks, owner: QObject) -> None:
        self._tasks = tasks
        self._owner = owner
        self._task: Task | None = None

    def run(
        self,
        work: Callable[[], Iterable[T | None]],
        each: Callable[[T], object],
        finished: Callable[[], object] | None = None,
        failed: Failed | None = None,
    ) -> None:
        """Cancels the earlier work, and starts this as `Tasks.stream` does."""

        def take(item: T | None) -> None:
            if item is not None:
                each(item)

        self.cancel()
        self._task = self._tasks.stream(work, take, finished, failed, self._owner)

    def cancel(self) -> None:
        """Cancels the work that is under way, if any."""
        if self._task:
            self._task.cancel()
        self._task = None


def explained(error: Exception) -> MessagingError:
    """The error as a `MessagingError`, to show to the user. An unexpected one is logged."""
    if isinstance(error, MessagingError):
        return error
    _log.error("Unexpected error", exc_info=error)
    return MessagingError(f"Something unexpected went wrong: {error!r}")
