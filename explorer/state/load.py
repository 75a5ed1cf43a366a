"""What the window knows of the list of one of a broker's queues."""

from dataclasses import dataclass

from engine import Progress, Queue, QueueInfo, Snapshot

FIRST_MESSAGES = 10_000


@dataclass
class Load:
    """The state of one list of a broker: its snapshot, and what has happened since."""

    queue: Queue | None = None
    snapshot: Snapshot | None = None
    limit: int | None = FIRST_MESSAGES  # which a refresh keeps to
    running: Progress | None = None
    unsafe: str | None = None  # what loading it costs; None until the broker has been asked
    failure: str = ""
    baseline: QueueInfo | None = None  # the queue when it was loaded
    removed: int = 0  # since then, by this window
    has_changed: bool = False  # in some other way
    has_dead_letters: bool = False

    @property
    def count(self) -> int:
        """How many of the loaded messages are left."""
        return max(0, self.snapshot.count - self.removed) if self.snapshot else 0

    @property
    def depth(self) -> int:
        """How many messages the queue had when loaded, less those removed since."""
        return max(0, self.snapshot.depth - self.removed) if self.snapshot else 0

    @property
    def is_partial(self) -> bool:
        """Whether the queue had more messages than were loaded."""
        return self.count < self.depth

    def differs_from(self, now: QueueInfo) -> bool:
        """Whether the queue has changed since it was loaded, other than by this window.

        The totals lag, so they only serve to tell of traffic that leaves the depth as it was.
        """
        then = self.baseline or now
        passed = min(now.arrived - then.arrived, now.departed - then.departed - self.removed)
        return now.depth != then.depth - self.removed or passed > 0
