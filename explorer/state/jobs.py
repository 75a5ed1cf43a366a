"""Long work on a node, which shows its progress and can be cancelled."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from PySide6.QtCore import QObject, Signal

from engine import MessagingError, Progress
from explorer.state.open_node import OpenNode
from explorer.text.wording import Outcome, progress_text

_STEP_SECONDS = 10.0  # after which a node is taken to be frozen


@dataclass(eq=False)
class Job:
    """One piece of long work, as the window shows it."""

    open_node: OpenNode
    title: str  # such as: Moving to “archive”
    endless: bool = False  # it is meant to be stopped, as a traffic generator is
    only_looks: bool = False  # it may be dropped at any time, and tells of its own outcome
    progress: Progress = field(default_factory=Progress)
    has_stopped: threading.Event = field(default_factory=threading.Event)


class Jobs(QObject):
    """Starts jobs, and keeps those that are running."""

    started = Signal(object)
    ended = Signal(object, str, bool)  # the Job, what came of it, and whether all went as asked

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.running: list[Job] = []

    def start(
        self,
        job: Job,
        work: Callable[[Progress], object],
        outcome: Outcome,
        done: Callable[[], object] | None = None,
    ) -> Job:
        """Starts a job, and calls `done` if it ends without an error.

        `work` runs on a thread. `outcome` words the count, as in: Moved 3 messages.
        """
        progress = job.progress

        def end(error: MessagingError | None) -> None:
            job.open_node.closing.disconnect(abandon)
            self.running.remove(job)
            stopped = progress.cancelled and not job.endless
            words = progress_text(outcome, progress, stopped)
            if error:
                has_news = progress.done or progress.doubtful
                words = f"{error} {words}" if has_news else f"{job.title} failed. {error}"
            remarks = progress.skipped or progress.unlisted or progress.left_out
            is_short = error or stopped or remarks or progress.doubtful
            self.ended.emit(job, words, not is_short)
            if done and not error:
                done()

        def perform() -> None:
            try:
                work(progress)
            finally:
                job.has_stopped.set()

        def abandon() -> None:
            progress.cancel()
            self.running.remove(job)
            self.ended.emit(job, "", True)

        self.running.append(job)
        job.open_node.closing.connect(abandon)
        job.open_node.jobs.run(perform, lambda _: end(None), end)
        self.started.emit(job)
        return job

    def finish_steps(self) -> None:
        """Cancels the jobs and waits for them, since a step may need more nodes than its own."""
        jobs, deadline = self.unfinished(), time.monotonic() + _STEP_SECONDS
        for job in jobs:
            job.progress.cancel()
        for job in jobs:
            job.has_stopped.wait(max(0.0, deadline - time.monotonic()))

    def unfinished(self, open_node: OpenNode | None = None) -> list[Job]:
        """The jobs that closing would cut short, on that node or on any."""
        changing = (job for job in self.running if not (job.endless or job.only_looks))
        return [job for job in changing if open_node in (None, job.open_node)]

    def busy(self, open_node: OpenNode) -> bool:
        """Whether the node has an unfinished job."""
        return bool(self.unfinished(open_node))
