"""Wakes waiters in any process the moment a queue changes.

A small shared file has a lane for each group of queues, and one for watchers of the whole node.
A waiter leaves its socket's number in a lane and raises the lane's flag. A writer reads the flags,
which costs no system call, and sends a datagram only if one is up. Nothing here is locked: a lost
race only means that the waiter sleeps until its periodic check.
"""

import mmap
import os
import secrets
import socket
import sys
import weakref
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from engine.api.resource import Resource

_LANES = 32
_LANE_SLOTS = 64  # the first is the flag
_FILE_BYTES = _LANES * _LANE_SLOTS * 8
_WATCHERS = 0
_SHORTEST_WAIT = 0.001

# Linux has socket names that need neither a file nor a port. Elsewhere, loopback UDP does the job.
ABSTRACT_SOCKETS = sys.platform == "linux"


def _new_socket() -> socket.socket:
    return socket.socket(socket.AF_UNIX if ABSTRACT_SOCKETS else socket.AF_INET, socket.SOCK_DGRAM)


def _address(number: int) -> str | tuple[str, int]:
    return f"\0queuescope-{number}" if ABSTRACT_SOCKETS else ("127.0.0.1", number & 0xFFFF)


def _lane(queue_id: int | None) -> int:
    return _WATCHERS if queue_id is None else (1 + queue_id % (_LANES - 1)) * _LANE_SLOTS


class Doorbell:
    """One connection's view of the shared lanes, and the socket with which it wakes waiters."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.slots = memoryview(bytearray(_FILE_BYTES)).cast("Q")
        self._socket = _new_socket()
        self._socket.setblocking(False)
        self._waiters: weakref.WeakValueDictionary[int, Waiter] = weakref.WeakValueDictionary()

    def share(self) -> None:
        """Joins the other processes through the shared file, which it makes if need be."""
        with suppress(OSError, ValueError):  # on a full disk, waiters only look again in time
            self.slots = memoryview(_map(self._path)).cast("Q")

    def waiter(self) -> "Waiter":
        """A new waiter, which closing this doorbell wakes."""
        waiter = Waiter(self)
        self._waiters[waiter.number] = waiter
        return waiter

    def ring(self, queue_ids: Iterable[int | None]) -> None:
        """Wakes those who wait for these queues, and all watchers."""
        slots = self.slots
        for queue_id in queue_ids:
            if slots[lane := _lane(queue_id)]:
                self._ring_lane(lane)
        if slots[_WATCHERS]:
            self._ring_lane(_WATCHERS)

    def call(self, number: int) -> None:
        """Wakes one waiter."""
        with suppress(OSError):  # the waiter has gone
            self._socket.sendto(b"!", _address(number))

    def close(self, remove: bool) -> None:
        """Wakes its own waiters and unmaps the shared file, which it may also `remove`."""
        for reference in self._waiters.valuerefs():  # a copy, while other threads may add
            self.call(reference.key)
        self._socket.close()
        self.slots = memoryview(bytearray(_FILE_BYTES)).cast("Q")  # which unmaps the file
        if remove:
            with suppress(OSError):
                self._path.unlink()

    def _ring_lane(self, lane: int) -> None:
        self.slots[lane] = 0
        waiting = self.slots[lane + 1 : lane + _LANE_SLOTS]
        numbers = waiting.tolist()
        for number in filter(None, numbers):
            waiting[numbers.index(number)] = 0
            self.call(number)


class Waiter(Resource):
    """A socket on which one thread sleeps until it is woken. Any thread may `cancel` it."""

    def __init__(self, doorbell: Doorbell) -> None:
        self.cancelled = False
        self._doorbell = doorbell
        self._slot: int | None = None
        self._socket = _new_socket()
        self._release = weakref.finalize(self, self._socket.close)
        token = secrets.randbits(62) + 1 if ABSTRACT_SOCKETS else 0
        self._socket.bind(_address(token))
        self.number: int = token or self._socket.getsockname()[1]

    def arm(self, queue_id: int | None) -> None:
        """Asks to be woken by the next change of a queue, or with None of any."""
        slots = self._doorbell.slots
        lane = _lane(queue_id)
        if self._slot is None or slots[self._slot] != self.number:
            # Starting at a place of its own makes it rare that two waiters pick the same slot.
            order = (lane + 1 + (self.number + n) % (_LANE_SLOTS - 1) for n in range(_LANE_SLOTS))
            self._slot = next((slot for slot in order if not slots[slot]), None)
            if self._slot is not None:
                slots[self._slot] = self.number
        slots[lane] = 1

    def wait(self, seconds: float) -> None:
        """Sleeps until it is woken, or for that long."""
        with suppress(OSError):  # the time ran out
            self._socket.settimeout(max(seconds, _SHORTEST_WAIT))
            self._socket.recv(1)

    def cancel(self) -> None:
        """Sets `cancelled`, and wakes the thread."""
        self.cancelled = True
        self._doorbell.call(self.number)

    def close(self) -> None:
        if self._slot is not None and self._doorbell.slots[self._slot] == self.number:
            self._doorbell.slots[self._slot] = 0
        self._release()


def _map(path: Path) -> mmap.mmap:
    def private(name: str, flags: int) -> int:
        return os.open(name, flags | getattr(os, "O_NOFOLLOW", 0), 0o600)

    with open(path, "a+b", buffering=0, opener=private) as file:
        # Real zeros: touching a sparse page on a full disk would kill the process.
        file.write(bytes(max(0, _FILE_BYTES - file.tell())))
        return mmap.mmap(file.fileno(), _FILE_BYTES)
