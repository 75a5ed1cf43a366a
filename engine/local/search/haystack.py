"""Finds a word in many blobs at once. NumPy does the work, and lets other threads run meanwhile."""

import re
from collections.abc import Iterable
from functools import cached_property, lru_cache, reduce
from itertools import product, repeat
from operator import iand, or_
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.bodies.text.phrases import ACCENTS
from engine.query.spellings import Letter, Spelling

Marks = NDArray[np.bool_]
Places = NDArray[np.intp]

_ANCHOR_BYTES = 3
_STEP_BYTES = 2**18
_FIRST_ACCENT, _LAST_ACCENT = (int.from_bytes(chr(ACCENTS[at]).encode()) for at in (0, -1))


class Bits(NamedTuple):
    """What all the bytes that may stand in one place have in common."""

    mask: int
    value: int


class Haystack:
    """Many blobs, joined into one array of bytes. Most questions get an answer for each blob."""

    def __init__(self, data: bytes | None, lengths: Places) -> None:
        self.data = data or b""
        self.ends = np.cumsum(lengths, dtype=np.intp)
        self.starts = self.ends - lengths
        self.array = np.frombuffer(self.data, np.uint8)
        self._holders: dict[Spelling, Marks] = {}

    def holding(self, spellings: Iterable[Spelling]) -> Marks:
        """For each blob, whether one of the spellings is in it."""
        found = np.zeros(len(self.ends), np.bool_)
        for spelling in spellings:
            if spelling not in self._holders:
                self._holders[spelling] = self._holding(spelling)
            found |= self._holders[spelling]
        return found

    def has(self, part: bytes) -> bool:
        """Whether these few bytes stand anywhere in it. Quicker than `in`."""
        return bool(len(self._places(tuple(Bits(0xFF, byte) for byte in part))))

    def only(self, chosen: Marks) -> "Haystack":
        """The same number of blobs, of which all but the chosen are empty."""
        spans = map(slice, self.starts[chosen].tolist(), self.ends[chosen].tolist())
        lengths = np.where(chosen, self.ends - self.starts, 0)
        return Haystack(b"".join(map(self.data.__getitem__, spans)), lengths)

    def having(self, marked: Marks) -> Marks:
        """For each blob, whether one of its bytes is marked."""
        if not marked.any():
            return np.zeros(len(self.ends), np.bool_)
        found = self._filled.copy()
        found[found] = np.logical_or.reduceat(marked, self.starts[found])
        return found

    def counts(self, marked: Marks) -> Places:
        """For each blob, how many of its bytes are marked. None has 64 KiB."""
        counts = np.zeros(len(self.ends), np.intp)
        counts[self._filled] = np.add.reduceat(marked, self.starts[self._filled], dtype=np.uint16)
        return counts

    def places_of(self, byte: int) -> Places:
        """Where that byte stands."""
        return np.flatnonzero(self.array == byte) if byte in self.data else np.empty(0, np.intp)

    def byte_at(self, places: Places) -> NDArray[np.uint8]:
        """The bytes at these places. Beyond either end, the nearest."""
        return self.array.take(places, mode="clip")

    def having_first(self, first_bytes: bytes) -> Marks:
        """For each blob, whether it begins with one of these bytes."""
        is_first, found = np.zeros(256, np.bool_), self._filled.copy()
        is_first[np.frombuffer(first_bytes, np.uint8)] = True
        found[found] = is_first[self.array[self.starts[found]]]
        return found

    def beginning(self, pattern: re.Pattern[bytes], among: Marks) -> Marks:
        """For each blob, whether it is `among` those that may begin with the pattern, and does."""
        starts, ends, found = self.starts[among].tolist(), self.ends[among].tolist(), among.copy()
        found[among] = list(map(bool, map(pattern.match, repeat(self.data), starts, ends)))
        return found

    @cached_property
    def _filled(self) -> Marks:
        return self.starts < self.ends

    def _holding(self, spelling: Spelling) -> Marks:
        found = np.zeros(len(self.ends), np.bool_)
        if spelling.clues and not any(map(self.has, spelling.clues)):
            return found
        starts, ends = self._matches(spelling.letters)
        if not len(starts):
            return found
        blobs = np.searchsorted(self.ends, starts, "right")
        room = self.ends[blobs] - ends
        following = self.byte_at(ends).astype(np.intp) << 8 | self.byte_at(ends + 1)
        is_accent = (following >= _FIRST_ACCENT) & (following <= _LAST_ACCENT) & (room > 1)
        is_accent &= following & 0xC0 == 0x80
        found[blobs[(room >= 0) & ~(is_accent & spelling.is_utf8)]] = True
        return found

    def _matches(self, letters: tuple[Letter, ...]) -> tuple[Places, Places]:
        """The starts and ends of all matches. Each likely place grows a letter at a time."""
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
                fits &= self.byte_at(at + offset) == byte
            kept.append(fixed[fits])
            grown.append(at[fits] + len(case) if forward else at[fits])
        return np.concatenate(kept), np.concatenate(grown)

    def _places(self, anchor: tuple[Bits, ...]) -> Places:
        """Where the anchor stands. In steps, so that its passes stay in the processor's cache."""
        room, places = len(self.data) - len(anchor) + 1, [np.empty(0, np.intp)]
        if any(mask == 0xFF and byte not in self.data for mask, byte in anchor):
            return places[0]
        masks = {mask for mask, _ in anchor}
        for start in range(0, room, _STEP_BYTES):
            size = min(_STEP_BYTES, room - start)
            part = self.array[start : start + size + len(anchor) - 1]
            masked = {mask: part if mask == 0xFF else part & mask for mask in masks}
            fits = (masked[mask][at : at + size] == byte for at, (mask, byte) in enumerate(anchor))
            places.append(reduce(iand, fits).nonzero()[0] + start)
        return np.concatenate(places)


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
