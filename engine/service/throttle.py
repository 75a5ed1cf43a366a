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
MOST_BUCKETS = 10_000
_FORGOTTEN_SECONDS = 900


@dataclass
class _Bucket:
    """The wrong logins from one address, for one name, or both."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    failures: int = 0  # in a row
    failed_at: float = 0.0


class Throttle:
    """Makes each login wait longer, the more wrong ones came before it."""

    def __init__(
        self, sleep: Callable[[float], object], clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._sleep = sleep
        self._clock = clock
        self._backoff = Backoff(FIRST_DELAY_SECONDS, LONGEST_DELAY_SECONDS)
        self._mutex = threading.Lock()
        self._buckets: OrderedDict[Hashable, _Bucket] = (
            OrderedDict()
        )  # the least recently used first

    def attempt(self, peer: str, name: str, check: Callable[[], T | None]) -> T | None:
        """Waits its turn, and returns what `check` does, which is None for a wrong login.

        `peer` is a host and a port. A name that has logged in from an address has a bucket of its
        own there, so that guessing from elsewhere, or at other names, does not hold it up.
        """
        address, name = _network(peer), name[:200]
        own = (address, name)
        keys = [own] if own in self._buckets else [address, (name,)]
        with ExitStack() as locks:
            buckets = [locks.enter_context(self._locked(key)) for key in keys]
            if (result := check()) is not None:
                self._bucket(own)
                return result
            now = self._clock()
            for bucket in buckets:
                if now - bucket.failed_at >= _FORGOTTEN_SECONDS:
                    bucket.failures = 0
                bucket.failures += 1
                bucket.failed_at = now
        return None

    @contextmanager
    def _locked(self, key: Hashable) -> Iterator[_Bucket]:
        bucket = self._bucket(key)
        if not bucket.lock.acquire(timeout=PATIENCE_SECONDS):
            raise NodeBusy("There have been too many wrong logins. Try again in a moment.")
        try:
            delay = self._backoff.after(bucket.failures) if bucket.failures else 0
            if (rest := bucket.failed_at + delay - self._clock()) > 0:
                self._sleep(rest)
            yield bucket
        finally:
            bucket.lock.release()

    def _bucket(self, key: Hashable) -> _Bucket:
        with self._mutex:
            bucket = self._buckets.setdefault(key, _Bucket())
            self._buckets.move_to_end(key)
            if len(self._buckets) > MOST_BUCKETS:
                self._buckets.popitem(last=False)
            return bucket


def _network(peer: str) -> str:
    """The peer's address, or with IPv6 its /64, since one machine may have all of that."""
    host = peer.rpartition(":")[0].strip("[]")
    try:
        address = ip_address(host)
    except ValueError:
        return host
    if isinstance(address, IPv6Address):
        return str(address.ipv4_mapped or address.packed[:8].hex())
    return host
