"""How far long work has come, and the way to stop it."""

import threading
from typing import NamedTuple


class LeftOut(NamedTuple):
    """Something that an import or export passed over: all that has the name, or lines of it."""

    name: str
    reason: str
    first_line: int | None = None
    last_line: int | None = None

    def __str__(self) -> str:
        if self.first_line is None:
            return f"“{self.name}” ({self.reason})"
        if self.first_line == self.last_line:
            return f"line {self.first_line:,} ({self.reason})"
        return f"lines {self.first_line:,} to {self.last_line:,} ({self.reason})"


class Progress:
    """The counts of a long job, and the way to cancel it.

    The job counts, and any thread may read or cancel. The counts stay true if the job is cancelled
    or fails.
    """

    def __init__(self) -> None:
        self.total: int | None = None  # None while it is not known
        self.done = 0
        self.skipped = 0  # held by a consumer, delayed, or gone already
        self.ambiguous = 0  # of the skipped: on a broker, alike in all to one that was not chosen
        self.unlisted = 0  # beyond the end of a broker's list, so the job did not cover them
        self.doubtful: list[str] = []  # the messages that a broken move may have left twice
        self.share: float | None = None  # from 0 to 1, for work that knows it better than `total`
        self.left_out: list[LeftOut] = []
        self.columns: dict[str, str] = {}  # what each column of an imported CSV file became
        self._cancelled = threading.Event()

    def __repr__(self) -> str:
        return f"<Progress done={self.done} skipped={self.skipped} total={self.total}>"

    @property
    def cancelled(self) -> bool:
        """Whether `cancel` has been called."""
        return self._cancelled.is_set()

    @property
    def fraction(self) -> float | None:
        """How much is done, from 0 to 1, or None while that is not known."""
        if self.share is None and self.total:
            return min(1.0, (self.done + self.skipped) / self.total)
        return self.share

    def cancel(self) -> None:
        """Asks the job to stop at its next step."""
        self._cancelled.set()

    def wait(self, seconds: float) -> bool:
        """Sleeps for that long or until it is cancelled, and returns whether it is."""
        return self._cancelled.wait(seconds)
