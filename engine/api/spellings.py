"""The bytes that a word may be stored as, in any letter case and in the usual encodings."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import chain

Letter = frozenset[bytes]  # the ways to write one character

_WINDOW_BYTES = 2**20  # a search of more would keep other threads waiting
_UNITS = re.compile("[sS]{2}|i\u0307|.", re.DOTALL)
# The cases that Python's own mappings do not lead to.
_FAMILIES = (("ss", "sS", "Ss", "SS", "ß", "ẞ"), ("i", "I", "İ", "ı", "i\u0307"), ("σ", "ς", "Σ"))


class Spelling:
    def __init__(self, letters: tuple[Letter, ...]) -> None:
        self.letters = letters

    def is_in(self, data: bytes) -> bool:
        if len(data) <= _WINDOW_BYTES:
            return bool(self._pattern.search(data))
        reach = _WINDOW_BYTES + sum(max(map(len, letter)) for letter in self.letters)
        starts = range(0, len(data), _WINDOW_BYTES)
        return any(self._pattern.search(data, start, start + reach) for start in starts)

    @cached_property
    def _pattern(self) -> re.Pattern[bytes]:
        choices = (b"|".join(map(re.escape, sorted(letter))) for letter in self.letters)
        return re.compile(b"".join(b"(?:%b)" % each for each in choices))


class Word:
    def __init__(self, text: str) -> None:
        self.text = text
        self._cases = [_cases(unit) for unit in _UNITS.findall(text)]
        self.utf8 = Spelling(self._letters(lambda case: [case.encode(errors="surrogatepass")]))
        self.certain = [self.utf8, *self._others(_escaped)]
        # Text in UTF-8 may hold these bytes by chance: “中” in UTF-16 is “-N”.
        self.guessed = list(self._others(*map(_encoder, ("cp1252", "utf-16-le", "utf-16-be"))))

    def _others(self, *encoders: Callable[[str], list[bytes]]) -> Iterator[Spelling]:
        for letters in map(self._letters, encoders):
            if all(letters) and not all(map(frozenset.issubset, letters, self.utf8.letters)):
                yield Spelling(letters)

    def _letters(self, encode: Callable[[str], list[bytes]]) -> tuple[Letter, ...]:
        return tuple(frozenset(chain.from_iterable(map(encode, cases))) for cases in self._cases)


def _cases(unit: str) -> set[str]:
    for family in _FAMILIES:
        if unit in family:
            return set(family)
    return {unit, unit.lower(), unit.upper(), unit.title(), unit.casefold(), unit.upper().lower()}


def _encoder(encoding: str) -> Callable[[str], list[bytes]]:
    def encode(case: str) -> list[bytes]:
        with suppress(UnicodeError):
            return [case.encode(encoding)]
        return []

    return encode


def _escaped(case: str) -> list[bytes]:
    """As in a JSON string, where most writers escape all that is not ASCII."""
    escaped = json.dumps(case)[1:-1].encode()
    if case.isascii():
        return [escaped]
    return [escaped, escaped.upper().replace(b"\\U", b"\\u")]
