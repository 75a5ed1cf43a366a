"""What every service's thread does: work, catch what goes wrong, try again, and stop."""

import logging
import threading
from abc import abstractmethod
from typing import ClassVar

from engine.api.resource import Resource
from engine.model.errors import MessagingError

RETRY_SECONDS = 2.0
_GRACE_SECONDS = 2.0
_MOST_DOUBLINGS = 30

_log = logging.getLogger(__name__)


class Backoff:
    """A delay in seconds that doubles with each failure in a row, from `first` up to `longest`."""

    def __init__(self, first: float, longest: float) -> None:
        self._first = first
        self._longest = longest
        self._failures = 0

    def after(self, failures: int) -> float:
        """The delay after that many failures, for a caller who counts them itself."""
        return min(self._first * 2.0 ** min(failures - 1, _MOST_DOUBLINGS), self._longest)

    def next(self) -> float:
        """Counts a failure, and returns how long to wait now."""
        self._failures += 1
        return self.after(self._failures)

    def reset(self) -> None:
        """Forgets the failures so far."""
        self._failures = 0


class Worker(Resource):
    """A thread that calls `work` again and again, from `start` until `close`.

    No error of the work ends it: each goes to `recover`, and an unexpected one to the log as well.
    """

    expected: ClassVar[tuple[type[Exception], ...]] = (MessagingError,)

    def __init__(self, noun: str) -> None:
        self.stopping = threading.Event()
        self._noun = noun  # for the thread's name and the log
        self._thread: threading.Thread | None = None

    @abstractmethod
    def work(self) -> None:
        """Does one round of the work. It must return soon once `stopping` is set."""

    @abstractmethod
    def recover(self, error: Exception) -> None:
        """Reports a round's failure, whose text is fit for users, and puts off the next round."""

    def interrupt(self) -> None:
        """Cuts short what `work` is waiting for. `close` calls it, perhaps more than once."""

    def start(self) -> None:
        """Starts a thread that calls `run`."""
        self._thread = threading.Thread(
            target=self.run, name=f"queuescope-{self._noun}", daemon=True
        )
        self._thread.start()

    def run(self) -> None:
        """Makes one attempt after another, until the worker is stopped."""
        while not self.stopping.is_set():
            self.attempt()

    def attempt(self) -> None:
        """Does one round of the work, and recovers if that fails."""
        try:
            self.work()
        except self.expected as error:
            self.recover(error)
        except Exception as error:
            _log.exception("Unexpected error in a %s", self._noun)
            self.recover(MessagingError(f"Something unexpected went wrong: {error!r}"))

    def join(self, timeout: float = _GRACE_SECONDS) -> bool:
        """Waits a while for the thread to end, and says whether it has."""
        if self._thread is None:
            return True
        self._thread.join(timeout)
        return not self._thread.is_alive()

    def close(self) -> None:
        """Stops the work, and waits until the thread has ended."""
        self.stopping.set()
        self.interrupt()
        while not self.join():
            self.interrupt()
