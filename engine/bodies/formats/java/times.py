"""The values of `java.time`, which all travel as a block of the class `java.time.Ser`."""

import io
import struct
from collections.abc import Callable
from typing import Any

from engine.bodies.formats.exact import decimal_text, fraction_text, timestamp_text

_OFFSET_IN_SECONDS = 127  # any other byte counts quarters of an hour


class _Block(io.BytesIO):
    """Reads the parts of a date or a time from a block, most of them as ISO 8601 text."""

    def numbers(self, layout: str) -> tuple[Any, ...]:
        return struct.unpack(f">{layout}", self.read(struct.calcsize(f">{layout}")))

    def nanoseconds(self) -> int:
        seconds, nanoseconds = self.numbers("qi")
        return int(seconds * 10**9 + nanoseconds)

    def duration(self) -> str:
        return f"PT{decimal_text(self.nanoseconds(), 9).rstrip('0').rstrip('.')}S"

    def date(self) -> str:
        return "{:04}-{:02}-{:02}".format(*self.numbers("ibb"))

    def time(self) -> str:
        units = [0, 0, 0]
        for place in range(3):
            (unit,) = self.numbers("b")
            units[place] = ~unit if unit < 0 else unit
            if unit < 0:  # all that would follow is zero
                return "{:02}:{:02}:{:02}".format(*units)
        return "{:02}:{:02}:{:02}".format(*units) + fraction_text(self.numbers("i")[0], 9)

    def date_time(self) -> str:
        return f"{self.date()}T{self.time()}"

    def offset(self) -> str:
        (quarters,) = self.numbers("b")
        total = self.numbers("i")[0] if quarters == _OFFSET_IN_SECONDS else quarters * 900
        if not total:
            return "Z"
        minutes, seconds = divmod(abs(total), 60)
        text = f"{'-' if total < 0 else '+'}{minutes // 60:02}:{minutes % 60:02}"
        return f"{text}:{seconds:02}" if seconds else text

    def region(self) -> str:
        return self.numbers(f"{self.numbers('H')[0]}s")[0].decode()  # type: ignore[no-any-return]

    def zoned(self) -> str:
        start = self.date_time() + self.offset()
        if _TYPES[self.numbers("b")[0]][0] == "ZoneId":
            return f"{start}[{self.region()}]"
        self.offset()  # the zone is the offset again
        return start


_TYPES: dict[int, tuple[str, Callable[[_Block], str]]] = {
    1: ("Duration", _Block.duration),
    2: ("Instant", lambda block: timestamp_text(block.nanoseconds(), 9) + "Z"),
    3: ("LocalDate", _Block.date),
    4: ("LocalTime", _Block.time),
    5: ("LocalDateTime", _Block.date_time),
    6: ("ZonedDateTime", _Block.zoned),
    7: ("ZoneId", _Block.region),
    8: ("ZoneOffset", _Block.offset),
    9: ("OffsetTime", lambda block: block.time() + block.offset()),
    10: ("OffsetDateTime", lambda block: block.date_time() + block.offset()),
    11: ("Year", lambda block: str(*block.numbers("i"))),
    12: ("YearMonth", lambda block: "{:04}-{:02}".format(*block.numbers("ib"))),
    13: ("MonthDay", lambda block: "--{:02}-{:02}".format(*block.numbers("bb"))),
    14: ("Period", lambda block: "P{}Y{}M{}D".format(*block.numbers("iii"))),
}


def time_value(data: bytes) -> tuple[str, str]:
    """The class name and the ISO 8601 text of the value in a block."""
    name, read = _TYPES[data[0]]
    block = _Block(data[1:])
    text = read(block)
    if block.read():
        raise ValueError("bytes follow the value")
    return name, text
