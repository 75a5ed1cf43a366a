"""Finds the escapes in many texts at once. It must agree with `engine.bodies.text.escapes`."""

from collections.abc import Iterator, Sequence

import numpy as np

from engine.bodies.text.escapes import JSON_ESCAPES, MOST_DIGITS, XML_ENTITIES
from engine.local.search.haystack import Haystack, Places

Found = tuple[Places, Places, Places]  # the starts, the lengths, and the characters' codes

_NO_DIGIT = -(2**24)  # leaves any number of four digits negative
_DIGITS = np.full(256, _NO_DIGIT, np.intp)
_DIGITS[list(b"0123456789abcdefABCDEF")] = [*range(16), *range(10, 16)]
_AFTER_BACKSLASH = np.full(256, -1, np.intp)
_AFTER_BACKSLASH[list(map(ord, JSON_ESCAPES))] = list(map(ord, JSON_ESCAPES.values()))
_NO_CHARACTER = 0xFF  # no word's UTF-8 holds it


class Escapes:
    """The escapes in the blobs of a haystack."""

    def __init__(self, texts: Haystack) -> None:
        self._texts = texts
        none = np.empty(0, np.intp)
        found = zip((none, none, none), *self._json(), *self._xml(), *self._names(), strict=True)
        self._starts, self._lengths, self._codes = map(np.concatenate, found)

    def resolved(self, wanted: Sequence[int]) -> Haystack | None:
        """The texts with the `wanted` characters in place of their escapes. None if there is none.

        Every other escape becomes a byte that matches nothing.
        """
        if not (len(self._codes) and (is_wanted := np.isin(self._codes, wanted)).any()):
            return None
        texts = self._texts
        blobs = np.searchsorted(texts.ends, self._starts, "right")
        whole = (self._starts + self._lengths <= texts.ends[blobs]) & (self._codes >= 0)
        starts, lengths, codes = self._starts[whole], self._lengths[whole], self._codes[whole]
        data, kept = texts.array.copy(), np.ones(len(texts.array), np.bool_)
        for offset in range(1, lengths.max(initial=0)):
            kept[starts[lengths > offset] + offset] = False
        data[starts] = _NO_CHARACTER
        starts, codes = starts[is_wanted[whole]], codes[is_wanted[whole]]
        for code in wanted:
            places = starts[codes == code]
            for offset, byte in enumerate(chr(code).encode(errors="surrogatepass")):
                data[places + offset], kept[places + offset] = byte, True
        return Haystack(data[kept].tobytes(), texts.counts(kept))

    def _json(self) -> Iterator[Found]:
        at = self._texts.places_of(ord("\\"))
        if not len(at):
            return
        is_second = (np.diff(at, prepend=-2) == 1) & ~np.isin(at, self._texts.starts)
        if is_second.any():  # of a run of backslashes, every other one is itself escaped
            run_starts = np.maximum.accumulate(np.where(is_second, 0, at))
            at = at[(at - run_starts) % 2 == 0]
        letters = self._texts.byte_at(at + 1)
        short, at = at[letters != ord("u")], at[letters == ord("u")]
        yield short, np.full(len(short), 2), _AFTER_BACKSLASH[self._texts.byte_at(short + 1)]
        codes, lengths = self._hex(at + 2), np.full(len(at), 6)
        highs = np.flatnonzero(codes[:-1] >> 10 == 0xD800 >> 10)
        highs = highs[(codes[highs + 1] >> 10 == 0xDC00 >> 10) & (at[highs + 1] == at[highs] + 6)]
        codes[highs] = 0x10000 + (codes[highs] % 1024 << 10) + codes[highs + 1] % 1024
        lengths[highs], codes[highs + 1] = 12, -1
        yield at, lengths, codes

    def _xml(self) -> Iterator[Found]:
        at = self._texts.places_of(ord("&"))
        if not len(at):
            return
        for name, character in XML_ENTITIES.items():
            named = self._beginning(at, f"&{name};")
            yield named, np.full(len(named), len(name) + 2), np.full(len(named), ord(character))
        for prefix, base in (("&#", 10), ("&#x", 16)):
            starts = self._beginning(at, prefix)
            codes = np.zeros(len(starts), np.intp)
            for offset in range(len(prefix), len(prefix) + MOST_DIGITS):
                digits = _DIGITS[self._texts.byte_at(starts + offset)]
                valid = (digits >= 0) & (digits < base)
                starts, codes = starts[valid], (codes * base + digits)[valid]
                ended = self._texts.byte_at(starts + offset + 1) == ord(";")
                yield starts[ended], np.full(ended.sum(), offset + 2), codes[ended]

    def _names(self) -> Iterator[Found]:
        at = self._texts.places_of(ord("_"))
        if not len(at):
            return
        at = self._beginning(at, "_x")
        at = at[self._texts.byte_at(at + 6) == ord("_")]
        yield at, np.full(len(at), 7), self._hex(at + 2)

    def _beginning(self, at: Places, text: str) -> Places:
        """Those of the places where `text` stands. Its first character is known to."""
        for offset, character in enumerate(text[1:], 1):
            at = at[self._texts.byte_at(at + offset) == ord(character)]
        return at

    def _hex(self, at: Places) -> Places:
        """The number that four hex digits make, or a negative one."""
        number = _DIGITS[self._texts.byte_at(at)]
        for offset in range(1, 4):
            number = number * 16 + _DIGITS[self._texts.byte_at(at + offset)]
        return number
