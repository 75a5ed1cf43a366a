"""Values as bytes that sort as the values should, and a compact store that orders them.

Python's own sort of a million values would hold the interpreter for a second.
"""

import math
import re
import struct
import unicodedata
from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine.model.typed_text import value_text

Spans = NDArray[np.int64]  # where each rank lies in the store: its start, above its length

_NUMBER, _TEXT = b"\1", b"\2"
_LONGEST_TEXT = 1000
_LENGTH_BITS = 16
_LENGTH_MASK = 2**_LENGTH_BITS - 1
_EXACT_IN_A_FLOAT = 2**53
_NUMERAL = re.compile(r"\s*[-+]?\d{1,100}(?:\.\d{1,100})?(?:[eE][-+]?\d{1,3})?\s*", re.ASCII)
_FIRST_BYTES = np.array([2**64 - 2 ** (64 - 8 * count) for count in range(9)], np.uint64)


def rank(value: Any) -> bytes:
    """The bytes by which a value sorts.

    Numbers, also those written as text, come before texts. A missing value has no bytes.
    """
    if type(value) is str:
        if _NUMERAL.fullmatch(value):
            return _number_rank(Decimal(value))
        return _text_rank(value)
    if isinstance(value, datetime):
        return _number_rank(value.timestamp())
    if isinstance(value, int | float | Decimal) and not _is_nan(value):
        return _number_rank(value)
    return b"" if value is None else _text_rank(value_text(value))


def ranks_of(values: Sequence[Any]) -> tuple[bytes, Spans]:
    """The ranks end to end, and their lengths."""
    if set(map(type, values)) <= {int, float}:
        numbers = np.array(values, np.float64)
        if (np.abs(numbers) < _EXACT_IN_A_FLOAT).all():
            records = np.empty(len(values), [("kind", "S1"), ("bits", ">u8")])
            records["kind"], records["bits"] = _NUMBER, _ordered((numbers + 0.0).view(np.uint64))
            return records.tobytes(), np.full(len(values), records.itemsize, np.int64)
    ranks = list(map(rank, values))
    return b"".join(ranks), np.fromiter(map(len, ranks), np.int64, len(ranks))


def _text_rank(text: str) -> bytes:
    composed = unicodedata.normalize("NFC", text[:_LONGEST_TEXT])
    return _TEXT + composed.casefold().encode(errors="replace") if text else b""


def _is_nan(number: float | Decimal) -> bool:
    return number.is_nan() if isinstance(number, Decimal) else math.isnan(number)


def _number_rank(number: float | Decimal) -> bytes:
    """The float at or below it, and then what that leaves over."""
    near = float(number) + 0.0
    if near == number or math.isinf(near):
        return _NUMBER + _float_bytes(near)
    below = near if near < number else math.nextafter(near, -math.inf)
    return _NUMBER + _float_bytes(below) + _float_bytes(float(Decimal(number) - Decimal(below)))


def _float_bytes(number: float) -> bytes:
    return int(_ordered(int.from_bytes(struct.pack(">d", number)))).to_bytes(8)


def _ordered(bits: Any) -> Any:
    """From the bits of floats, to whole numbers that are in the floats' order."""
    return bits ^ ((bits >> 63) * (2**63 - 1) | 2**63)


class RankStore:
    """Holds many ranks end to end, and orders them by their spans.

    It compares eight bytes at a time. Missing values come last in either direction.
    """

    def __init__(self, descending: bool) -> None:
        self._descending = descending
        self._data = bytearray(8)  # so that the last rank, too, can be read in eights

    def add(self, ranks: bytes, lengths: Spans) -> Spans:
        """Stores what `ranks_of` gave, and returns the span of each rank."""
        starts: Spans = np.cumsum(lengths) - lengths + len(self._data) - 8
        self._data[-8:-8] = ranks
        return starts << _LENGTH_BITS | lengths

    def keep_only(self, spans: Spans) -> Spans:
        """Frees the room of all other ranks, once that is worth it. Returns the spans to use."""
        if len(self._data) < 2**20 + 32 * len(spans):
            return spans
        lengths = spans & _LENGTH_MASK
        if len(self._data) < 2**20 + 2 * (size := int(lengths.sum())):
            return spans
        shifts = np.repeat((spans >> _LENGTH_BITS) - (np.cumsum(lengths) - lengths), lengths)
        kept = np.frombuffer(self._data, np.uint8)[shifts + np.arange(size)]
        self._data = bytearray(8)
        return self.add(kept.tobytes(), lengths)

    def order(self, spans: Spans) -> NDArray[np.intp]:
        """The indexes that sort these ranks. Equal ones stay in their order."""
        order, tied = np.arange(len(spans)), np.arange(len(spans))
        groups, depth = np.zeros(len(spans), np.int64), 0
        while len(tied):
            compared = order[tied]
            eights = self._eights(spans[compared], depth)
            by = np.lexsort((eights, groups)) if groups[-1] else np.argsort(eights, kind="stable")
            order[tied], eights, depth = compared[by], eights[by], depth + 8
            differs = (eights[1:] != eights[:-1]) | (groups[1:] != groups[:-1])
            groups = np.concatenate([[0], np.cumsum(differs)])
            has_more = np.bincount(groups, spans[order[tied]] & _LENGTH_MASK > depth) > 0
            is_open = (has_more & (np.bincount(groups) > 1))[groups]
            tied, groups = tied[is_open], groups[is_open]
        return order

    def precede(
        self, first: Spans, second: Spans, if_equal: NDArray[np.bool_]
    ) -> NDArray[np.bool_]:
        """For each pair, whether the first comes before the second."""
        result, tied, depth = if_equal.copy(), np.arange(len(first)), 0
        longest = np.maximum(first & _LENGTH_MASK, second & _LENGTH_MASK)
        while len(tied):
            ours, theirs = self._eights(first[tied], depth), self._eights(second[tied], depth)
            differs, depth = ours != theirs, depth + 8
            result[tied[differs]] = (ours < theirs)[differs]
            tied = tied[~differs & (longest[tied] > depth)]
        return result

    def _eights(self, spans: Spans, depth: int) -> NDArray[np.uint64]:
        everywhere = np.ndarray(len(self._data) - 7, ">u8", self._data, strides=(1,))
        lengths = spans & _LENGTH_MASK
        starts = (spans >> _LENGTH_BITS) + np.minimum(lengths, depth)
        eights: NDArray[np.uint64] = everywhere[starts] & _FIRST_BYTES[(lengths - depth).clip(0, 8)]
        if self._descending:
            return ~eights
        return np.where(lengths == 0, ~eights, eights)
