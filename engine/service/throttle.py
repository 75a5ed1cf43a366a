"""Slows down wrong logins.

The wait comes before an attempt is judged, and attempts take turns. A wait after the verdict would
be dodged by trying in parallel, and by hanging up on any answer that is slow.
"""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from ipaddress import IPv6Address, ip_address
from typing import TypeVar

from engine.model.errors import NodeBusy
from engine.service.worker import Backoff

T = TypeVar("T")

FIRST_DELAY_SECONDS = 0.1
LONGEST_DELAY_SECONDS = 2.0
PATIENCE_SECONDS = 8.0
MOST_LANES = 10_000
_FORGOTTEN_SECONDS = 900


@dataclass
class _Lane:
    turn: threading.Lock = field(default_factory=threading.Lock)
    failures: int = 0  # in a row
    failed_at: float = 0.0


class Throttle:
    def __init__(
        self, sleep: Callable[[float], object], clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._sleep = sleep
        self._clock = clock
        self._backoff = Backoff(FIRST_DELAY_SECONDS, LONGEST_DELAY_SECONDS)
        self._changing = threading.Lock()
        self._lanes: OrderedDict[Hashable, _Lane] = OrderedDict()  # the least recently used first

    def attempt(self, peer: str, name: str, judge: Callable[[], T | None]) -> T | None:
        """`peer` is a host and a port. `judge` gives None for a wrong login.

        A name that has logged in from an address has a lane of its own there, so that guessing
        from elsewhere, or at other names, does not hold it up.
        """
        address, name = _network(peer), name[:200]
        own = (address, name)
        keys = [own] if own in self._lanes else [address, (name,)]
        with ExitStack() as turns:
            lanes = [turns.enter_context(self._turn(key)) for key in keys]
            if (verdict := judge()) is not None:
                self._lane(own)
                return verdict
            now = self._clock()
            for lane in lanes:
                if now - lane.failed_at >= _FORGOTTEN_SECONDS:
                    lane.failures = 0
                lane.failures += 1
                lane.failed_at = now
        return None

    @contextmanager
    def _turn(self, key: Hashable) -> Iterator[_Lane]:
        lane = self._lane(key)
        if not lane.turn.acquire(timeout=PATIENCE_SECONDS):
            raise NodeBusy("There have been too many wrong logins. Try again in a moment.")
        try:
            delay = self._backoff.after(lane.failures) if lane.failures else 0
            if (rest := lane.failed_at + delay - self._clock()) > 0:
                self._sleep(rest)
            yield lane
        finally:
            lane.turn.release()

    def _lane(self, key: Hashable) -> _Lane:
        with self._changing:
            lane = self._lanes.setdefault(key, _Lane())
            self._lanes.move_to_end(key)
            if len(self._lanes) > MOST_LANES:
                self._lanes.popitem(last=False)
            return lane


def _network(peer: str) -> str:
    """With IPv6, one machine may have all the addresses of a /64."""
    host = peer.rpartition(":")[0].strip("[]")
    try:
        address = ip_address(host)
    except ValueError:
        return host
    if isinstance(address, IPv6Address):
        return str(address.ipv4_mapped or address.packed[:8].hex())
    return host
