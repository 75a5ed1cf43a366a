"""The framing of [MC-NMF], which netMsmqBinding puts around its messages."""

import re
from collections.abc import Iterator

from engine.bodies.formats.dotnet.primitives import Cursor
from engine.bodies.problems import Damaged

PREAMBLE = re.compile(rb"\0\x01.\x01[\x01-\x04]\x02", re.DOTALL)  # version 1, a mode, an address
BINARY, BINARY_SESSION = "application/soap+msbin1", "application/soap+msbinsession1"

_KNOWN_ENCODING, _NAMED_ENCODING, _UNSIZED, _SIZED, _END, _PREAMBLE_END = 3, 4, 5, 6, 7, 12
_SINGLETON_SIZED = "singleton sized"
_MODES = ("singleton unsized", "duplex", "simplex", _SINGLETON_SIZED)
_ENCODINGS = (
    *(
        f"{media_type}; charset={charset}"
        for media_type in ("text/xml", "application/soap+xml")
        for charset in ("utf-8", "utf-16-be", "utf-16-le")
    ),
    "multipart/related",
    BINARY,
    BINARY_SESSION,
)


def preamble(cursor: Cursor) -> Iterator[tuple[str, str]]:
    """Reads the preamble, as names and values. `PREAMBLE` must have matched."""
    _, major, minor, _, mode, _ = cursor.take(6)
    yield "version", f"{major}.{minor}"
    yield "mode", _MODES[mode - 1]
    yield "via", cursor.string()
    start, record = cursor.place, cursor.byte()
    if record == _NAMED_ENCODING:
        yield "encoding", cursor.string()
    elif record == _KNOWN_ENCODING and (number := cursor.byte()) < len(_ENCODINGS):
        yield "encoding", _ENCODINGS[number]
    else:
        raise Damaged("the framing names no known encoding", start)


def envelopes(cursor: Cursor, mode: str) -> Iterator[Cursor]:
    """Yields a cursor over each message. A session's messages all travel in one body."""
    if mode == _SINGLETON_SIZED:
        yield cursor
        return
    while (record := cursor.byte()) != _END:
        if record == _SIZED:
            yield cursor.part(cursor.varint())
        elif record == _UNSIZED:
            yield _joined_chunks(cursor)
        elif record != _PREAMBLE_END:
            raise Damaged(f"the framing record 0x{record:02x} is not valid here", cursor.place - 1)
    if cursor.left:
        raise Damaged("other bytes follow its end", cursor.place)


def _joined_chunks(cursor: Cursor) -> Cursor:
    size, origin, data = cursor.varint(), cursor.place, bytearray()
    while size:
        data += cursor.at_most(size)
        size = cursor.varint() if cursor.left > 0 else 0
    return Cursor(bytes(data), origin)
