"""The bytes that a word may be stored as, for a search that decodes nothing."""

import re
from contextlib import suppress
from functools import cached_property

from engine.bodies.text.phrases import Phrase

Letter = frozenset[bytes]  # the ways to write one character

_WINDOW_BYTES = 2**20  # a search of more would keep other threads waiting
# What MessagePack, CBOR and Protocol Buffers are shown with, though their bytes do not spell it.
_DECODERS_WORDS = """
    and array bigfloat bignum bytes cbor compressed date datetime days decimal encoded entry
    expression extension false fixed float fraction frames group grpc in infinity integer key list
    map messages mime nan nanoseconds null or regular seconds sequence set simple since snan string
    tag time timestamp trailers true undefined unsigned uri url uuid value varint z
"""
_HEX_DIGITS = re.compile("[a-fx]+")
# Between the digits and signs that numbers, times and outlines are written with.
_LETTER_RUNS = re.compile(r'\\.|([^][\s\d+.:,()"\\$→-]+)')
# ß and the Turkish i have no fixed place in code pages.
_ASCII_RUNS = re.compile("ss|((?:(?!ss)[0-9a-hj-z])+)")


class Spelling:
    """A word in one encoding. With `clues`, it matters only to bytes that hold one of them."""

    def __init__(
        self, letters: tuple[Letter, ...], is_utf8: bool = False, clues: Letter = frozenset()
    ) -> None:
        self.letters = letters
        self.is_utf8 = is_utf8
        self.clues = clues

    def is_in(self, data: bytes) -> bool:
        """Whether the bytes hold the word in this spelling."""
        if len(data) <= _WINDOW_BYTES:
            return bool(self._pattern.search(data))
        reach = _WINDOW_BYTES + sum(max(map(len, letter)) for letter in self.letters)
        starts = range(0, len(data), _WINDOW_BYTES)
        return any(self._pattern.search(data, start, start + reach) for start in starts)

    @cached_property
    def _pattern(self) -> re.Pattern[bytes]:
        choices = (b"|".join(map(re.escape, sorted(letter))) for letter in self.letters)
        return re.compile(b"".join(b"(?:%b)" % each for each in choices))


class Word(Phrase):
    """A phrase with its spellings in bytes."""

    @cached_property
    def utf8(self) -> list[Spelling]:
        """Its spellings in UTF-8. Separate accents, rare and slow to find, get one of their own."""
        usual = Spelling(_letters(self.cases, "utf-8"), True)
        rare = [forms - cases for forms, cases in zip(self.forms, self.cases, strict=True)]
        clues = frozenset(_clue(form) for forms in rare for form in forms)
        return [usual, Spelling(_letters(self.forms, "utf-8"), True, clues)] if clues else [usual]

    @cached_property
    def guessed(self) -> list[Spelling]:
        """Its spellings in the encodings that are tried on bytes that are not UTF-8.

        Such bytes may hold them by chance: “中” in UTF-16 is “-N”.
        """
        return self._spellings("cp1252", "utf-16-le", "utf-16-be")

    @cached_property
    def ebcdic(self) -> list[Spelling]:
        """Its spelling in EBCDIC, whose code pages all agree on digits and ASCII's letters."""
        return self._spellings("cp500")

    @cached_property
    def codes(self) -> list[int]:
        """The characters that it may be written with."""
        return sorted({ord(each) for forms in self.forms for each in "".join(forms)})

    @cached_property
    def parts_in_any_charset(self) -> list["Word"]:
        """What a text that shows the word must spell, in ASCII, EBCDIC or UTF-16."""
        return [Word(each) for each in _ASCII_RUNS.findall(self.text.lower()) if each]

    @cached_property
    def parts_in_any_fields(self) -> list["Word"]:
        """What a format without a schema must spell in UTF-8, if its fields show the word."""
        return [
            self if each == self.text else Word(each)
            for each in _LETTER_RUNS.findall(self.text)
            if not (each.lower() in _DECODERS_WORDS or _HEX_DIGITS.fullmatch(each.lower()))
        ]

    def _spellings(self, *encodings: str) -> list[Spelling]:
        known = _letters(self.cases, "utf-8")
        return [
            Spelling(letters)
            for letters in (_letters(self.forms, each) for each in encodings)
            if all(letters) and not all(map(frozenset.issubset, letters, known))
        ]


def _letters(forms: list[set[str]], encoding: str) -> tuple[Letter, ...]:
    letters = []
    for ways in forms:
        encoded = set()
        for way in ways:
            with suppress(UnicodeError):
                encoded.add(way.encode(encoding, "surrogatepass"))
        letters.append(frozenset(encoded))
    return tuple(letters)


def _clue(form: str) -> bytes:
    """Bytes that tell this way to write a letter from the usual ones."""
    return form.encode() if form.isascii() else form[-1].encode()
