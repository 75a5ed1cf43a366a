"""Which of many bodies may show a word that their bytes, read as UTF-8, do not hold."""

import re
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from engine.bodies.appearances import ENCODED, WRAPPED, WRAPPED_FIRST_BYTES, Declared
from engine.bodies.format import SAMPLE_BYTES
from engine.bodies.text.detection import TEXT_CONTROLS
from engine.local.search.haystack import Haystack, Marks
from engine.local.search.unescaping import Escapes
from engine.query.spellings import Spelling, Word


def _spelling(*letters: bytes) -> Spelling:
    return Spelling(tuple(frozenset(bytes([each]) for each in letter) for letter in letters))


_WIDE_ESCAPES = [
    _spelling(b"\\", b"\0", b'u"\\/bfnrt', b"\0"),
    _spelling(b"&", b"\0", b"#algq", b"\0"),
    _spelling(b"_", b"\0", b"x", b"\0"),
]
_WIDE_TEXT = re.compile(rb"\xff\xfe|\xfe\xff|\0|(?:[ -~]\0){4}")
_WCF_ENVELOPE = _spelling(b"V", b"\x02", b"\x0b", b"\x01")  # which may follow a table of strings


class Screen:
    """Picks out the bodies in a haystack that have to be decoded. It errs only towards doubting."""

    def __init__(self, bodies: Haystack, declared: NDArray[np.int8]) -> None:
        self._bodies = bodies
        self._declared = declared
        # Even a word that these do hold may be chance.
        self.wrapped = bodies.beginning(WRAPPED, bodies.having_first(WRAPPED_FIRST_BYTES))
        self.wrapped |= declared == Declared.ANYTHING
        self._has_controls = self._odd = np.zeros(len(declared), np.bool_)
        if (lowest := bodies.array.view(np.int8).min(initial=32)) < 32:  # beyond ASCII is negative
            self._has_controls = self._odd = _with_controls(bodies)
        if lowest < 0:
            self._odd = self._has_controls | _not_utf8(bodies)

    def doubts(self, word: Word) -> Marks:
        """For each body, whether only decoding it can tell."""
        bodies, odd = self._bodies, self._odd | (self._declared != Declared.NOTHING)
        if not odd.any():
            return self.wrapped
        in_fields = self._with_fields.copy()
        for part in word.parts_in_any_fields:
            in_fields &= bodies.holding(part.utf8)
        in_text, texts, escapes = self._texts
        for part in word.parts_in_any_charset if in_text.any() else ():
            holding = texts.holding([*part.utf8, *part.ebcdic, *part.guessed])
            if resolved := escapes.resolved(part.codes):
                holding |= resolved.holding(part.utf8)
            in_text = in_text & holding
        guessed = odd & bodies.holding(word.guessed)
        doubts: Marks = self.wrapped | self._encoded | guessed | in_fields | in_text
        return doubts

    @cached_property
    def _encoded(self) -> Marks:
        bodies = self._bodies
        begins = bodies.beginning(ENCODED, self._has_controls)
        return begins | bodies.holding([*_WIDE_ESCAPES, _WCF_ENVELOPE])

    @cached_property
    def _with_fields(self) -> Marks:
        """The bodies that may be in a binary format with fields.

        MessagePack and CBOR begin beyond ASCII, and Protocol Buffers are full of controls.
        """
        may_be_packed = self._odd & self._bodies.having_first(bytes(range(0x80, 0xE0)))
        is_wide = self._bodies.beginning(_WIDE_TEXT, self._has_controls)
        is_declared: Marks = self._declared == Declared.FIELDS
        return (self._has_controls & ~is_wide) | may_be_packed | is_declared

    @cached_property
    def _texts(self) -> tuple[Marks, Haystack, Escapes]:
        """Those that may be text in some code page. A NUL near the start must be their end."""
        bodies, chosen = self._bodies, self._odd.copy()
        if 0 in bodies.data:
            is_nul = bodies.array == 0
            is_inner = np.append(is_nul[:-1] & ~is_nul[1:], False)
            is_inner[bodies.ends - 1] = False
            for start, end in zip(bodies.starts.tolist(), bodies.ends.tolist(), strict=True):
                if end - start > SAMPLE_BYTES:
                    is_inner[start + SAMPLE_BYTES - 1 : end] = False
            chosen &= ~bodies.having(is_inner)
        texts = bodies.only(chosen)
        return chosen, texts, Escapes(texts)


def _with_controls(bodies: Haystack) -> Marks:
    """Those with a control character that ordinary text lacks."""
    is_control = bodies.array < 32
    for usual in TEXT_CONTROLS:
        if not is_control.any():
            return np.zeros(len(bodies.ends), np.bool_)
        is_control &= bodies.array != usual
    return bodies.having(is_control)


def _not_utf8(bodies: Haystack) -> Marks:
    """Those where a first byte is not followed by as many others as it announces."""
    data, broken = bodies.array, bodies.having_first(bytes(range(0x80, 0xC0)))
    announces = data >= 0xC0  # that the next byte is from 0x80 to 0xBF
    highest = data.max()
    for distance, lowest in enumerate((0xC0, 0xE0, 0xF0)):
        broken |= bodies.byte_at(bodies.ends - 1 - distance) >= lowest
        if distance and highest >= lowest:
            announces[distance:] |= data[:-distance] >= lowest
    announces[:-1] ^= data[1:].view(np.int8) < -0x40
    return broken | bodies.having(announces)
