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
    """The worker counts; any thread may read the counts, or cancel.

    They stay true if the work is cancelled or fails.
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
        return self._cancelled.is_set()

    @property
    def fraction(self) -> float | None:
        if self.share is None and self.total:
            return min(1.0, (self.done + self.skipped) / self.total)
        return self.share

    def cancel(self) -> None:
        self._cancelled.set()

    def wait(self, seconds: float) -> bool:
        """Sleeps, unless it is cancelled. Says whether it is."""
        return self._cancelled.wait(seconds)
