"""Looks for words in the stored bytes of many messages. It must agree with `words.contains`."""

import re
from functools import cached_property
from itertools import chain
from operator import attrgetter
from typing import Any

import numpy as np

from engine.api.spellings import Word
from engine.api.words import (
    SEARCHED_HEADERS,
    WRAPPED,
    WRAPPED_FIRST_BYTES,
    header_text,
    hides_the_text,
    value_texts,
)
from engine.local import heads
from engine.local.haystack import Haystack, Marks

# Numbers, bytes and these are not stored as the text that is shown for them.
_NUMERALS = re.compile(r"[-+. 0-9a-fﬀ]+", re.IGNORECASE)
_CONSTANTS = b"true false null -inf nan"


class Batch:
    def __init__(self, headers: Haystack, bodies: Haystack) -> None:
        self._headers = headers
        self._bodies = bodies
        # The bodies whose bytes are not their text.
        self._opaque = bodies.beginning(WRAPPED, WRAPPED_FIRST_BYTES)
        content_types = self._column("content_type")
        if hiding := set(filter(hides_the_text, set(content_types))):
            self._opaque |= [each in hiding for each in content_types]

    def look_for(self, word: Word, among: Marks) -> tuple[Marks, Marks]:
        """Of the messages `among`: which hold the word, and which others may."""
        holds = self._bodies.holding(word.certain) & ~self._opaque
        suspects = among & ~holds
        if suspects.any() and not self._is_in_unwritten_values(word):
            suspects &= self._headers.holding([word.utf8])
        # The match may lie in a field's name, or in a header that is not searched.
        rows, is_in = np.flatnonzero(suspects).tolist(), word.utf8.is_in
        searched = map(self._searched.__getitem__, rows) if rows else ()
        # The label alone is much quicker to ask, and most often the answer.
        holds[rows] = [is_in(each.label.encode()) or is_in(header_text(each)) for each in searched]
        return holds, self._opaque | self._bodies.holding(word.guessed)

    def _is_in_unwritten_values(self, word: Word) -> bool:
        if not (_NUMERALS.fullmatch(word.text) or word.utf8.is_in(_CONSTANTS)):
            return False
        values = chain.from_iterable(map(dict.values, self._column("properties")))
        texts = value_texts([each for each in values if type(each) is not str])
        return word.utf8.is_in("\n".join(texts).encode())

    @cached_property
    def _searched(self) -> list[Any]:
        return self._decode(*SEARCHED_HEADERS)

    def _column(self, name: str) -> list[Any]:
        return list(map(attrgetter(name), self._decode(name)))

    def _decode(self, *names: str) -> list[Any]:
        return heads.decode(self._headers.data, len(self._headers.ends), frozenset(names))
