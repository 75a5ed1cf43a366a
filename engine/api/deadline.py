"""Time-outs, on the monotonic clock."""

import math
import time

from engine.model.errors import InvalidSetting


def check_timeout(timeout: float | None) -> None:
    """Raises `InvalidSetting` unless this is 0 or more seconds, or None."""
    if timeout is not None and not (isinstance(timeout, int | float) and timeout >= 0):
        raise InvalidSetting("A time-out is 0 or more seconds, or None to wait for ever.")


class Deadline:
    """The moment at which a time-out ends. A time-out of None never does."""

    def __init__(self, timeout: float | None) -> None:
        check_timeout(timeout)
        self._end = math.inf if timeout is None else time.monotonic() + timeout

    @property
    def remaining(self) -> float:
        """The seconds that are left: 0 once it has passed, and infinity if it never will."""
        return max(0.0, self._end - time.monotonic())
