"""A body's text in pages, of which only those in view are ever made."""

import math
import re
import threading
from collections.abc import Iterator
from typing import NamedTuple

from engine.bodies.format import Source
from engine.bodies.indenting import Nesting, indent
from engine.bodies.text import charsets
from engine.bodies.text.phrases import Phrase

PAGE_SIZE = 16 * 2**10
_CACHED_PIECES = 8
_PIECES_AT_A_TIME = 256


class Position(NamedTuple):
    """A place in a paged text: a page's number, and a character's offset in that page."""

    page: int
    offset: int


Span = tuple[Position, Position]


class Pages:
    """A long text in pages that are made on demand. It is safe to share between threads.

    A subclass supplies pieces of a fixed size. A page is a piece, shifted so that it ends with a
    line where it can. Joined, the pages are the text.
    """

    def __init__(self, size: int) -> None:
        self.count = max(1, math.ceil(size / PAGE_SIZE))
        self._cache: dict[int, str] = {}

    def __iter__(self) -> Iterator[str]:
        return map(self.page, range(self.count))

    @property
    def ready(self) -> int:
        """How many pages can be had without delay. The later ones wait for `prepare`."""
        return self.count

    def prepare(self) -> Iterator[None]:
        """Makes all pages ready, in steps."""
        return iter(())

    def page(self, number: int) -> str:
        """The text of one page, counted from 0."""
        piece = self._cached_piece(number)
        before = self._cached_piece(number - 1) if number else ""
        end = len(piece) if number == self.count - 1 else _line_end(piece)
        return before[_line_end(before) :] + piece[:end]

    def between(self, start: Position, end: Position) -> str:
        """The text from `start` up to `end`."""
        texts = [self.page(number) for number in range(start.page, end.page + 1)]
        texts[-1] = texts[-1][: end.offset]
        texts[0] = texts[0][start.offset :]
        return "".join(texts)

    def find(self, words: str, start: Position, backwards: bool = False) -> Iterator[Span | None]:
        """Yields the next match from `start`, in any letter case, wrapping round once.

        While it is busy it yields None now and then, so that the caller can stop it.
        """
        phrase = Phrase(words)
        parts = [Phrase(each) for each in re.split(r"[][{}:,\s]+", words) if each]
        for step in range(self.count + 1):
            number = (start.page + (-step if backwards else step)) % self.count
            if step % _PIECES_AT_A_TIME == _PIECES_AT_A_TIME - 1:
                yield None
            if not self._may_hold(number, parts):
                continue
            text = self.page(number)
            more = self.page(number + 1)[: phrase.reach] if number + 1 < self.count else ""
            spans = [each for each in phrase.spans(text + more) if each[0] < len(text)]
            if not step:
                spans = [each for each in spans if (each[0] < start.offset) == backwards]
            if spans:
                at, after = spans[-1 if backwards else 0]
                over = after - len(text)
                yield (
                    Position(number, at),
                    Position(number + 1, over) if over > 0 else Position(number, after),
                )
                return

    def _may_hold(self, number: int, parts: list[Phrase]) -> bool:
        return True

    def _piece(self, number: int) -> str:
        raise NotImplementedError

    def _cached_piece(self, number: int) -> str:
        if (piece := self._cache.get(number)) is None:
            if len(self._cache) >= _CACHED_PIECES:
                self._cache = {}
            piece = self._cache[number] = self._piece(number)
        return piece


def _line_end(piece: str) -> int:
    return piece.rfind("\n") + 1 or len(piece)


class StringPages(Pages):
    """The pages of a string that is already in memory."""

    def __init__(self, text: str) -> None:
        super().__init__(len(text))
        self._text = text

    def _piece(self, number: int) -> str:
        return self._text[number * PAGE_SIZE : (number + 1) * PAGE_SIZE]


class SourcePages(Pages):
    """The pages of encoded text. A quick pass notes the decoder's state at each piece."""

    def __init__(self, source: Source, indented: bool = False, preface: str = "") -> None:
        super().__init__(len(source.data))
        self._source = source
        self._indented = indented
        self._preface = preface
        self._passing = threading.Lock()
        self._starts = [(charsets.decoder(source.encoding).getstate(), Nesting())]
        self._pass_to(3)

    @property
    def ready(self) -> int:
        return len(self._starts)

    def prepare(self) -> Iterator[None]:
        while self.ready < self.count:
            self._pass_to(self.ready + _PIECES_AT_A_TIME)
            yield

    def _piece(self, number: int) -> str:
        text = self._decoded(number)[0]
        if self._indented:
            text = indent(text, self._starts[number][1])
        return text if number else self._preface + text

    def _may_hold(self, number: int, parts: list[Phrase]) -> bool:
        """Whether a page is worth searching. It spares indenting those that lack a word."""
        if not (self._indented and number > 1):
            return True
        around = range(number - 1, min(number + 2, self.count))
        text = "".join(self._decoded(each)[0] for each in around)
        return all(part.is_in(text) for part in parts)

    def _decoded(self, number: int) -> tuple[str, tuple[bytes, int]]:
        if number >= self.ready:
            self._pass_to(number)
        decoder = charsets.decoder(self._source.encoding)
        decoder.setstate(self._starts[number][0])
        data = self._source.data[number * PAGE_SIZE : (number + 1) * PAGE_SIZE]
        text = decoder.decode(data, self._source.whole and number == self.count - 1)
        return text, decoder.getstate()

    def _pass_to(self, number: int) -> None:
        with self._passing:
            for last in range(self.ready - 1, min(number, self.count - 1)):
                (text, state), nesting = self._decoded(last), self._starts[last][1]
                self._starts.append((state, nesting.after(text) if self._indented else nesting))
