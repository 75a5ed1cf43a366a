"""Bytes as rows of an offset, hex digits and characters."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise

from engine.bodies.pages import PAGE_SIZE, Pages, Position, Span

_PAGE_BYTES = 4096
_SEARCH_STEP_BYTES = 2**20
_OFFSET_WIDTH = 10
_PRINTABLE = bytes(byte if 32 <= byte < 127 else ord(".") for byte in range(256))


class HexPages(Pages):
    """The hex dump of some bytes, in pages."""

    def __init__(self, data: bytes, row_bytes: int = 16, first_offset: int = 0) -> None:
        super().__init__(len(data) * (PAGE_SIZE // _PAGE_BYTES))
        self.data = data
        self._first_offset = first_offset
        self.row_bytes = row_bytes
        self._digits_width = 3 * row_bytes + row_bytes // 8 - 2
        self.row_width = _OFFSET_WIDTH + self._digits_width + 2 + row_bytes + 1

    def span(self, offset: int, length: int = 1) -> Span:
        """Where the digits of `length` bytes from `offset` start and end."""
        last = self._position(offset + length - 1)
        return self._position(offset), Position(last.page, last.offset + 2)

    def offset(self, position: Position) -> int:
        """The offset of the first byte whose digits do not begin before this position."""
        row, column = divmod(position.offset, self.row_width)
        passed = sum(self._position(each).offset < column for each in range(self.row_bytes))
        return position.page * _PAGE_BYTES + row * self.row_bytes + passed

    def find(self, words: str, start: Position, backwards: bool = False) -> Iterator[Span | None]:
        """Looks for the words as UTF-8, as UTF-16 and, if they are such, as hex digits."""
        wanted = [b"(?i:%s)" % re.escape(words.encode(each)) for each in ("utf-8", "utf-16-le")]
        with suppress(ValueError):
            if as_hex := bytes.fromhex(words):
                wanted.append(re.escape(as_hex))
        pattern, here, size = re.compile(b"|".join(wanted)), self.offset(start), len(self.data)
        edges = sorted({*range(0, size, _SEARCH_STEP_BYTES), min(here, size), size})
        steps = sorted(pairwise(edges), key=lambda step: step[0] < here)
        for first, end in reversed(steps) if backwards else steps:
            found = pattern.finditer(self.data, first, end + 4 * len(words))
            if spans := [each.span() for each in found if each.start() < end]:
                at, after = spans[-1] if backwards else spans[0]
                yield self.span(at, after - at)
                return
            yield None

    def _position(self, offset: int) -> Position:
        page, within = divmod(offset, _PAGE_BYTES)
        row, byte = divmod(within, self.row_bytes)
        return Position(page, row * self.row_width + _OFFSET_WIDTH + 3 * byte + byte // 8)

    def _piece(self, number: int) -> str:
        first, lines = number * _PAGE_BYTES, []
        for offset in range(first, min(len(self.data), first + _PAGE_BYTES), self.row_bytes):
            row = self.data[offset : offset + self.row_bytes]
            digits = f"{row[:8].hex(' ')}  {row[8:].hex(' ')}".rstrip().ljust(self._digits_width)
            characters = row.translate(_PRINTABLE).decode()
            lines.append(f"{self._first_offset + offset:08x}  {digits}  {characters}\n")
        return "".join(lines)
