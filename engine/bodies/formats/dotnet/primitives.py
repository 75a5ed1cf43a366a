"""What .NET's binary formats share: little-endian numbers, 7-bit lengths, and values as text."""

import math
import struct
from datetime import datetime, timedelta

from engine.bodies.formats.exact import shortest_float32
from engine.bodies.problems import Cut, Damaged
from engine.bodies.text.charsets import KEEP_INVALID

TICKS_PER_SECOND = 10_000_000
LAST_TICK = 3_155_378_975_999_999_999  # the end of the year 9999
LARGEST_SCALE = 28  # the places of a decimal


class Cursor:
    """Reads .NET's primitives from bytes, which lie at `origin` in the body."""

    def __init__(self, data: bytes, origin: int = 0) -> None:
        self._data = data
        self._origin = origin
        self._at = 0

    @property
    def place(self) -> int:
        """The offset in the body of the next byte."""
        return self._origin + self._at

    @property
    def left(self) -> int:
        """How many bytes are unread. Negative once `at_most` has passed the end."""
        return len(self._data) - self._at

    def need(self, count: int = 0) -> None:
        """Raises `Cut` unless `count` bytes are left."""
        if self._at + count > len(self._data):
            raise Cut(self._origin + len(self._data))

    def peek(self, count: int) -> bytes:
        """Up to `count` bytes, which stay unread."""
        return self._data[self._at : self._at + count]

    def at_most(self, count: int) -> bytes:
        """Reads up to `count` bytes. If there were fewer, the next read raises `Cut`."""
        if count < 0:
            raise Damaged("a length is negative", self.place)
        self._at += count
        return self._data[self._at - count : self._at]

    def take(self, count: int) -> bytes:
        """Reads `count` bytes. Raises `Cut` if there are fewer."""
        self.need(count)
        return self.at_most(count)

    def part(self, count: int) -> "Cursor":
        """Moves past up to `count` bytes, and returns a cursor over them."""
        origin = self.place
        return Cursor(self.at_most(count), origin)

    def byte(self) -> int:
        """Reads one byte."""
        self.need(1)
        self._at += 1
        return self._data[self._at - 1]

    def signed(self, size: int = 4) -> int:
        """Reads a signed little-endian integer of `size` bytes."""
        return int.from_bytes(self.take(size), "little", signed=True)

    def unsigned(self, size: int) -> int:
        """Reads an unsigned little-endian integer of `size` bytes."""
        return int.from_bytes(self.take(size), "little")

    def varint(self) -> int:
        """Reads a length or an id, written seven bits to a byte."""
        start, number = self.place, 0
        for shift in range(0, 35, 7):
            byte = self.byte()
            number |= (byte & 0x7F) << shift
            if byte < 0x80:
                return number
        raise Damaged("a length takes more than five bytes", start)

    def string(self) -> str:
        """Reads UTF-8 text with its length in front."""
        return decoded(self.take(self.varint()))

    def real(self, size: int) -> str:
        """Reads a float of four or eight bytes, as the shortest text that gives them again."""
        (number,) = struct.unpack("<f" if size == 4 else "<d", self.take(size))
        if math.isnan(number):
            return "NaN"
        if math.isinf(number):
            return "INF" if number > 0 else "-INF"
        if size == 4:
            number = shortest_float32(number)
        return repr(number).removesuffix(".0")

    def guid(self) -> str:
        """Reads a Guid, as text."""
        return guid_text(self.take(16))


def decoded(data: bytes, encoding: str = "utf-8") -> str:
    """Decodes text, and keeps its invalid bytes."""
    return data.decode(encoding, KEEP_INVALID)


def guid_text(raw: bytes) -> str:
    """A Guid's text. Its first three groups are little-endian."""
    groups = raw[3::-1], raw[5:3:-1], raw[7:5:-1], raw[8:10], raw[10:]
    return "-".join(group.hex() for group in groups)


def decimal_text(digits: int, scale: int, negative: bool) -> str:
    """A decimal's text. Zeros at the end stay, for .NET remembers them."""
    whole, fraction = divmod(digits, 10**scale)
    sign = "-" if negative else ""
    return f"{sign}{whole}.{fraction:0{scale}}" if scale else f"{sign}{whole}"


def split_date(bits: int) -> tuple[int, int]:
    """A DateTime's kind (0 unspecified, 1 UTC, otherwise local) and its ticks."""
    return divmod(bits, 2**62)


def date_text(ticks: int) -> str:
    """ISO 8601 for a DateTime's ticks, to the last one, which is finer than `datetime` goes."""
    if not 0 <= ticks <= LAST_TICK:
        return f"{ticks} ticks"
    seconds, rest = divmod(ticks, TICKS_PER_SECOND)
    return (datetime.min + timedelta(seconds=seconds)).isoformat() + _fraction(rest)


def split_span(ticks: int) -> tuple[str, int, int, int, int, str]:
    """A TimeSpan's sign, days, hours, minutes, seconds, and the fraction with its point."""
    seconds, rest = divmod(abs(ticks), TICKS_PER_SECOND)
    minutes, seconds = divmod(seconds, 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    sign = "-" if ticks < 0 else ""
    return sign, days, hours, minutes, seconds, _fraction(rest)


def zone_text(minutes: int) -> str:
    """An offset from UTC, such as +01:00."""
    return f"{'-' if minutes < 0 else '+'}{abs(minutes) // 60:02}:{abs(minutes) % 60:02}"


def _fraction(ticks: int) -> str:
    return f".{ticks:07}".rstrip("0") if ticks else ""
