"""Changes parts of an encoded text, and leaves every other byte as it was."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from engine.bodies.difference import common_start
from engine.bodies.text import charsets
from engine.model.errors import InvalidMessage

_INVALID_RUN = re.compile(f"({charsets.INVALID.pattern}+)")
_UNITS = (re.compile(r".*\n|.+"), re.compile(r"\w+|\W"), re.compile(".", re.DOTALL))
_MOST_EXACT_PAIRS = 10**6  # beyond it, units that are very common do not serve as anchors


class Edit(NamedTuple):
    """The replacement of the characters from `start` up to `end` by `text`."""

    start: int
    end: int
    text: str


class Unencodable(InvalidMessage):
    """The text has a character that its encoding lacks."""

    def __init__(self, character: str, encoding: str) -> None:
        name = charsets.title(encoding)
        super().__init__(f"{name} has no character “{character}” (U+{ord(character):04X}).")
        self.character = character


class EncodedText:
    """A text with the bytes that it came from, so that an edit changes only its own."""

    def __init__(self, data: bytes, encoding: str) -> None:
        self.text = charsets.decoder(encoding).decode(data, True)  # with its byte-order mark
        self._data = data
        self._encoding = encoding

    @cached_property
    def is_canonical(self) -> bool:
        """Whether encoding the text gives the same bytes again.

        It does not where the encoding can spell a character in two ways, and this has the other.
        """
        try:
            return self._encode(self.text) == self._data
        except Unencodable:
            return False

    def spliced(self, edits: Sequence[Edit]) -> bytes:
        """The bytes after these edits, which must be in order and must not overlap."""
        if not edits:
            return self._data
        starts = [0, *(edit.end for edit in edits)]
        ends = [*(edit.start for edit in edits), len(self.text)]
        parts = list(zip(starts, ends, [*(edit.text for edit in edits), ""], strict=True))
        wanted = "".join(self.text[start:end] + new for start, end, new in parts)
        if not self.is_canonical:
            at = self._offsets()
            data = b"".join(self._data[at[a] : at[b]] + self._encode(new) for a, b, new in parts)
            # An encoding with shift states, such as ISO-2022-JP, cannot be cut just anywhere.
            if EncodedText(data, self._encoding).text == wanted:
                return data
        return self._encode(wanted)

    def _encode(self, text: str) -> bytes:
        try:
            return b"".join(
                bytes(ord(each) & 0xFF for each in run) if odd % 2 else run.encode(self._encoding)
                for odd, run in enumerate(_INVALID_RUN.split(text))
            )
        except UnicodeEncodeError as error:
            raise Unencodable(error.object[error.start], self._encoding) from None

    def _offsets(self) -> list[int]:
        """The byte at which each character starts, and then the end."""
        decoder, offsets = charsets.decoder(self._encoding), [0]
        for end in range(1, len(self._data) + 1):
            if text := decoder.decode(self._data[end - 1 : end], end == len(self._data)):
                taken = end - len(decoder.getstate()[0])
                # Several come at once after invalid bytes, which are one character each.
                offsets += [*range(offsets[-1] + 1, offsets[-1] + len(text)), taken]
        return offsets


def single_edit(old: str, new: str) -> Edit:
    """The one edit that turns `old` into `new`, from the first difference to the last."""
    start = common_start(old, new)
    tail = common_start(old[start:][::-1], new[start:][::-1])
    return Edit(start, len(old) - tail, new[start : len(new) - tail])


def small_edits(old: str, new: str, at: int = 0, level: int = 0) -> Iterator[Edit]:
    """Edits that turn `old` into `new` and cover little: by line, word and then character."""
    if old == new:
        return
    start, end, text = single_edit(old, new)
    if level == len(_UNITS) or start == end or not text:
        yield Edit(at + start, at + end, text)
        return
    if level == 0:  # whole lines, so that each is compared together with its own end
        start, end = old.rfind("\n", 0, start) + 1, old.find("\n", end) + 1 or len(old)
        text = new[start : len(new) - len(old) + end]
    olds, news = _UNITS[level].findall(old[start:end]), _UNITS[level].findall(text)
    places = list(accumulate(map(len, olds), initial=at + start))
    matcher = SequenceMatcher(None, olds, news, len(olds) * len(news) > _MOST_EXACT_PAIRS)
    for _, first, last, other_first, other_last in matcher.get_opcodes():
        ours, theirs = olds[first:last], news[other_first:other_last]
        if len(ours) != len(theirs):
            ours, theirs = ["".join(ours)], ["".join(theirs)]
        for number, (was, now) in enumerate(zip(ours, theirs, strict=True), first):
            yield from small_edits(was, now, places[number], level + 1)
