"""Any number of raw messages in little memory."""

import threading
import weakref
from array import array
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from pathlib import Path
from tempfile import SpooledTemporaryFile, gettempdir
from typing import overload

from msgspec import msgpack

from engine.api.actions import STEP_BYTES, STEP_MESSAGES
from engine.brokers.driver import RawMessage
from engine.files import writing_errors

_IN_MEMORY_BYTES = 16 * 2**20
_encode = msgpack.Encoder().encode
_decode = msgpack.Decoder(RawMessage).decode


class Spool:
    """A list of raw messages, which overflows into a temporary file that goes with it."""

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
        self._ends = array("q", [0])
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def __len__(self) -> int:
        return len(self._ends) - 1

    def __getitem__(self, position: int) -> RawMessage:
        start, end = self._ends[position], self._ends[position + 1]
        with self._lock:
            self._file.seek(start)
            return _decode(self._file.read(end - start))

    def extend(self, raw_messages: Iterable[RawMessage]) -> None:
        """Adds raw messages at the end."""
        records = list(map(_encode, raw_messages))
        with self._lock, writing_errors(Path(gettempdir())):
            end = self._file.seek(self._ends[-1])
            self._file.write(b"".join(records))
            self._ends.extend(list(accumulate(map(len, records), initial=end))[1:])

    def steps(self) -> Iterator[list[RawMessage]]:
        """All of them, in lists of the size that one step of an action should handle."""
        start = 0
        while start < len(self):
            some = one_step(map(self.__getitem__, range(start, len(self))))
            start += len(some)
            yield some


class Excerpt(Sequence[RawMessage]):
    """Some of a spool's raw messages, each read only when it is asked for."""

    def __init__(self, spool: Spool, positions: Sequence[int]) -> None:
        self._spool = spool
        self._positions = positions

    def __len__(self) -> int:
        return len(self._positions)

    @overload
    def __getitem__(self, index: int) -> RawMessage: ...
    @overload
    def __getitem__(self, index: slice) -> "Excerpt": ...
    def __getitem__(self, index: int | slice) -> "RawMessage | Excerpt":
        if isinstance(index, slice):
            return Excerpt(self._spool, self._positions[index])
        return self._spool[self._positions[index]]


def one_step(raw_messages: Iterable[RawMessage]) -> list[RawMessage]:
    """The first of these, as many as one step of an action should handle."""
    some, size = [], 0
    for raw in raw_messages:
        some.append(raw)
        size += len(raw.body)
        if size >= STEP_BYTES or len(some) >= STEP_MESSAGES:
            break
    return some


def pick(raw_messages: list[RawMessage], positions: list[int]) -> list[RawMessage]:
    """Those at these positions."""
    return [raw_messages[at] for at in positions]
