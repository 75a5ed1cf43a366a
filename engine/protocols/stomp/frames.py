"""STOMP frames to and from bytes. There is no input or output here."""

import re
from collections.abc import Iterable, Mapping

from msgspec import Struct

from engine.model.errors import ProtocolError
from engine.model.limits import MAX_BODY_BYTES, MAX_PROPERTIES, MAX_PROPERTY_BYTES

_HEAD_END = re.compile(rb"\n\r?\n")
_BEATS = re.compile(rb"[\r\n]*+")
_ESCAPE = re.compile(r"\\.?", re.DOTALL)
_MEANINGS = {"\\n": "\n", "\\r": "\r", "\\c": ":", "\\\\": "\\"}
# In this order. What a version has no way to say becomes a space.
_ESCAPES = {
    "1.0": (("\r", " "), ("\n", " "), ("\0", " ")),
    "1.1": (("\\", "\\\\"), ("\n", "\\n"), (":", "\\c"), ("\0", " ")),
    "1.2": (("\\", "\\\\"), ("\n", "\\n"), (":", "\\c"), ("\r", "\\r"), ("\0", " ")),
}
_GREETINGS = ("CONNECT", "STOMP", "CONNECTED")  # their headers are never escaped
_BODILESS = frozenset(
    {"CONNECT", "STOMP", "DISCONNECT", "SUBSCRIBE", "UNSUBSCRIBE"}
    | {"ACK", "NACK", "BEGIN", "COMMIT", "ABORT"}
)


class Frame(Struct, gc=False):
    """One STOMP frame, with its headers unescaped."""

    command: str
    headers: dict[str, str]
    body: bytes = b""


def encode(
    command: str, headers: Mapping[str, str], body: bytes = b"", version: str = "1.2"
) -> bytes:
    """A frame as bytes. A body that may hold NUL needs a content-length among the headers."""
    names: Iterable[str] = headers
    values: Iterable[str] = headers.values()
    all_names, all_values = "".join(names), "".join(values)  # most have nothing to escape
    for plain, escaped in _ESCAPES["1.0" if command in _GREETINGS else version]:
        if plain in all_names:
            names = [name.replace(plain, escaped) for name in names]
        if plain in all_values:
            values = [value.replace(plain, escaped) for value in values]
    if ":" in all_names:
        names = [name.replace(":", "_") for name in names]
    head = "\n".join([command, *map(":".join, zip(names, values, strict=True))])
    return b"".join((head.encode(), b"\n\n", body, b"\0"))


class Parser:
    """Reads frames from bytes in any pieces. After a `ProtocolError` it is of no more use."""

    def __init__(self) -> None:
        self.version = "1.2"
        self.most_head_bytes = MAX_PROPERTY_BYTES
        self.most_body_bytes = MAX_BODY_BYTES
        self._buffer = bytearray()
        self._searched = 0  # up to here, what is awaited is not in the buffer
        self._head: Frame | None = None
        self._length: int | None = None

    @property
    def held_bytes(self) -> int:
        """How much it holds of a frame that is not whole yet."""
        return len(self._buffer) + (self._head is not None)

    def feed(self, data: bytes) -> None:
        """Adds bytes that have come in."""
        self._buffer += data

    def next(self) -> Frame | None:
        """The next whole frame, or None until more has come."""
        if self._head is None and not (self._buffer and self._read_head()):
            return None
        # Some clients repeat all of a message's headers in their answer, its length too.
        if self._head and self._head.command in _BODILESS and self._buffer.startswith(b"\0"):
            self._length = 0
        buffer, end = self._buffer, self._length
        if end is None:
            end, self._searched = buffer.find(0, self._searched), len(buffer)
            self._check_length(len(buffer) if end < 0 else end)
        if not 0 <= end < len(buffer):
            return None
        if buffer[end]:
            raise ProtocolError("The frame does not end where its content-length says.")
        frame, self._head, self._searched = self._head, None, 0
        if frame and end:
            frame.body = bytes(memoryview(buffer)[:end])
        del buffer[: end + 1]
        return frame

    def _read_head(self) -> bool:
        buffer = self._buffer
        if buffer.startswith((b"\n", b"\r")) and (beats := _BEATS.match(buffer)):
            del buffer[: beats.end()]
        end = _HEAD_END.search(buffer, self._searched)
        length = end.start() if end else len(buffer)
        if length > self.most_head_bytes:
            limit = f"{self.most_head_bytes // 2**10} KiB"
            raise ProtocolError(f"The frame's headers are longer than the limit of {limit}.")
        if buffer.find(0, self._searched, length) >= 0:
            raise ProtocolError("The frame ends amid its headers; a blank line must follow them.")
        if end is None:
            self._searched = max(0, length - 2)
            return False
        head = buffer[:length]
        del buffer[: end.end()]
        self._head, self._searched = self._parse(head), 0
        self._length = self._declared_length(self._head.headers.get("content-length"))
        return True

    def _parse(self, head: bytearray) -> Frame:
        try:
            text = head.decode()
        except UnicodeDecodeError:
            raise ProtocolError("The frame's headers are not UTF-8 text.") from None
        if "\r" in text:
            text = text.replace("\r\n", "\n").removesuffix("\r")
        command, *lines = text.split("\n")
        if len(lines) > MAX_PROPERTIES:
            raise ProtocolError(f"The frame has more than the limit of {MAX_PROPERTIES:,} headers.")
        escaped = "\\" in text and self.version != "1.0" and command not in _GREETINGS
        headers: dict[str, str] = {}
        for line in lines:
            name, colon, value = line.partition(":")
            if not (name and colon):
                raise ProtocolError(f"“{line[:60]}” is no header; write name:value.")
            if escaped:
                name, value = _ESCAPE.sub(_unescape, name), _ESCAPE.sub(_unescape, value)
            headers.setdefault(name, value)
        return Frame(command, headers)

    def _declared_length(self, text: str | None) -> int | None:
        if text is None:
            return None
        digits = text.strip()
        if not (digits.isascii() and digits.isdigit() and len(digits) < 20):
            raise ProtocolError(f"The content-length “{text[:30]}” is not a count of bytes.")
        self._check_length(length := int(digits))
        return length

    def _check_length(self, length: int) -> None:
        if length > self.most_body_bytes:
            raise ProtocolError(f"The body is past the limit of {self.most_body_bytes:,} bytes.")


def _unescape(found: re.Match[str]) -> str:
    if found[0] not in _MEANINGS:
        raise ProtocolError(f"“{found[0]}” is no escape sequence; write a backslash as \\\\.")
    return _MEANINGS[found[0]]
