"""Looks for words in the stored bytes of many messages. It must agree with `words.contains`."""

import re
from functools import cached_property
from itertools import chain
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine.bodies.appearances import declared
from engine.local.search import header_columns
from engine.local.search.field_columns import body_types
from engine.local.search.haystack import Haystack, Marks
from engine.local.search.screening import Screen
from engine.local.search.unescaping import Escapes
from engine.query.spellings import Word
from engine.query.words import SEARCHED_HEADERS, header_text, value_texts

# Numbers, bytes and these are not stored as the text that is shown for them.
_NUMERALS = re.compile(r"[-+. 0-9a-fﬀ]+", re.IGNORECASE)
_CONSTANTS = "true false null -inf nan"


class BlobBatch:
    """The stored headers and bodies of many messages, in which to look for words."""

    def __init__(self, headers: Haystack, bodies: Haystack) -> None:
        self._headers = headers
        self._bodies = bodies
        self._screen = Screen(bodies, self._declared())

    def look_for(self, word: Word, among: Marks) -> tuple[Marks, Marks]:
        """Tells which of the messages `among` hold the word, and which others may."""
        holds = self._bodies.holding(word.utf8)
        if (among & ~holds).any() and (resolved := self._escapes.resolved(word.codes)):
            holds |= resolved.holding(word.utf8)
        holds &= ~self._screen.wrapped
        suspects = among & ~holds
        if suspects.any() and not self._is_in_unwritten_values(word):
            suspects &= self._headers.holding(word.utf8)
        # The match may lie in a field's name, or in a header that is not searched.
        rows, is_in = np.flatnonzero(suspects).tolist(), word.is_written_in
        searched = map(self._searched.__getitem__, rows) if rows else ()
        # The label alone is much quicker to ask, and most often the answer.
        holds[rows] = [is_in(each.label) or is_in(header_text(each)) for each in searched]
        return holds, self._screen.doubts(word)

    def _declared(self) -> NDArray[np.int8]:
        types = body_types(self._headers.data, len(self._headers.ends))
        kinds = {each: declared(each) for each in set(types)}
        if not any(kinds.values()):
            return np.zeros(len(types), np.int8)
        return np.array([kinds[each] for each in types], np.int8)

    @cached_property
    def _escapes(self) -> Escapes:
        return Escapes(self._bodies)

    def _is_in_unwritten_values(self, word: Word) -> bool:
        if not (_NUMERALS.fullmatch(word.text) or word.is_written_in(_CONSTANTS)):
            return False
        values = chain.from_iterable(map(dict.values, self._column("properties")))
        texts = value_texts([each for each in values if type(each) is not str])
        return word.is_written_in("\n".join(texts))

    @cached_property
    def _searched(self) -> list[Any]:
        return self._decode(*SEARCHED_HEADERS)

    def _column(self, name: str) -> list[Any]:
        return list(map(attrgetter(name), self._decode(name)))

    def _decode(self, *names: str) -> list[Any]:
        return header_columns.decode(self._headers.data, len(self._headers.ends), frozenset(names))
