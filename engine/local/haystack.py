"""Finds a word in many blobs at once. NumPy does the work, and lets other threads run meanwhile."""

import re
from collections.abc import Iterable
from functools import lru_cache, reduce
from itertools import product, repeat
from operator import or_
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.api.spellings import Letter, Spelling

Marks = NDArray[np.bool_]
Places = NDArray[np.intp]

_ANCHOR_BYTES = 3


class Bits(NamedTuple):
    """What all the bytes that may stand in one place have in common."""

    mask: int
    value: int


class Haystack:
    def __init__(self, data: bytes | None, lengths: Places) -> None:
        self.data = data or b""
        self.ends = np.cumsum(lengths, dtype=np.intp)
        self.starts = self.ends - lengths
        self._bytes = np.frombuffer(self.data, np.uint8)
        self._masked = {0xFF: self._bytes}
        self._fitting: dict[Bits, Marks] = {}
        self._anchored: dict[tuple[Bits, ...], Places] = {}

    def holding(self, spellings: Iterable[Spelling]) -> Marks:
        """For each blob, whether one of the spellings is in it."""
        found = np.zeros(len(self.ends), np.bool_)
        for spelling in spellings:
            starts, ends = self._matches(spelling.letters)
            blobs = np.searchsorted(self.ends, starts, "right")
            found[blobs[ends <= self.ends[blobs]]] = True
        return found

    def beginning(self, pattern: re.Pattern[bytes], first_bytes: bytes) -> Marks:
        """For each blob, whether it begins with the pattern. Only `first_bytes` can."""
        is_first, found = np.zeros(256, np.bool_), self.starts < self.ends
        is_first[list(first_bytes)] = True
        found[found] = is_first[self._bytes[self.starts[found]]]
        starts, ends = self.starts[found].tolist(), self.ends[found].tolist()
        found[found] = list(map(bool, map(pattern.match, repeat(self.data), starts, ends)))
        return found

    def _matches(self, letters: tuple[Letter, ...]) -> tuple[Places, Places]:
        """It grows each likely place to the right and to the left, a letter at a time."""
        first, anchor = _anchor(letters)
        starts = ends = self._places(anchor)
        for letter in letters[first:]:
            starts, ends = self._grow(starts, ends, letter, forward=True)
        for letter in reversed(letters[:first]):
            ends, starts = self._grow(ends, starts, letter, forward=False)
        return starts, ends

    def _grow(
        self, fixed: Places, moving: Places, letter: Letter, forward: bool
    ) -> tuple[Places, Places]:
        if not len(fixed):
            return fixed, moving
        kept, grown = [], []
        for case in letter:
            at = moving if forward else moving - len(case)
            fits = (at >= 0) & (at <= len(self.data) - len(case))
            for offset, byte in enumerate(case):
                fits &= self._bytes.take(at + offset, mode="clip") == byte
            kept.append(fixed[fits])
            grown.append(at[fits] + len(case) * forward)
        return np.concatenate(kept), np.concatenate(grown)

    def _places(self, anchor: tuple[Bits, ...]) -> Places:
        if anchor not in self._anchored:
            room = len(self.data) - len(anchor) + 1
            if room <= 0 or any(mask == 0xFF and byte not in self.data for mask, byte in anchor):
                return np.empty(0, np.intp)
            shifted = (self._fits(bits)[at : at + room] for at, bits in enumerate(anchor))
            self._anchored[anchor] = np.flatnonzero(reduce(np.logical_and, shifted))
        return self._anchored[anchor]

    def _fits(self, bits: Bits) -> Marks:
        if bits.mask not in self._masked:
            self._masked[bits.mask] = self._bytes & np.uint8(bits.mask)
        if bits not in self._fitting:
            self._fitting[bits] = self._masked[bits.mask] == bits.value
        return self._fitting[bits]


@lru_cache(maxsize=256)
def _anchor(letters: tuple[Letter, ...]) -> tuple[int, tuple[Bits, ...]]:
    """The letter to look for first, and the bytes from there on. It is the most telling one."""
    anchors = []
    for first in range(len(letters)):
        ways = [b"".join(way) for way in product(*letters[first : first + _ANCHOR_BYTES])]
        columns = list(zip(*ways, strict=False))[:_ANCHOR_BYTES]
        anchors.append((first, tuple(map(_common_bits, columns))))
    return max(anchors, key=lambda each: sum(bits.mask.bit_count() for bits in each[1]))


def _common_bits(column: tuple[int, ...]) -> Bits:
    mask = 0xFF & ~reduce(or_, (byte ^ column[0] for byte in column))
    return Bits(mask, column[0] & mask)
