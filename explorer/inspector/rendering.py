"""A body as pages of text or hex. A page is small enough to lay out between two frames."""

import re
from dataclasses import dataclass

from engine import BodyKind, InvalidMessage, Message
from explorer.typed_text import type_name, value_text
from explorer.wording import one_line

TEXT_PAGE = 16_384
HEX_PAGE = 4096
_HEX_ROW = 16
_PRINTABLE = bytes(byte if 32 <= byte < 127 else ord(".") for byte in range(256))
_HIDDEN_CONTROLS = re.compile(r"\r(?!\n)|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")
_LARGEST_STRUCTURE = 2**20  # unpacking holds the interpreter, so larger ones stay in hex


@dataclass(frozen=True)
class Reading:
    body: bytes
    text: str
    exact: bool  # the text says all that the bytes say


def read(message: Message) -> Reading:
    try:
        if message.kind in (BodyKind.MAP, BodyKind.STREAM) and message.size <= _LARGEST_STRUCTURE:
            return Reading(message.body, _typed_lines(message.value), True)
        text = message.text
        return Reading(message.body, text, "\0" not in text[:TEXT_PAGE])
    except InvalidMessage:
        return Reading(message.body, "", False)


def text_page(reading: Reading, page: int) -> str:
    part = slice(page * TEXT_PAGE, (page + 1) * TEXT_PAGE)
    text = reading.text[part] if reading.text else reading.body[part].decode(errors="replace")
    return _HIDDEN_CONTROLS.sub(lambda found: one_line(found[0]), text)


def hex_page(body: bytes, page: int) -> str:
    lines = []
    for offset in range(page * HEX_PAGE, min(len(body), (page + 1) * HEX_PAGE), _HEX_ROW):
        row = body[offset : offset + _HEX_ROW]
        digits = f"{row[:8].hex(' ')}  {row[8:].hex(' ')}"
        lines.append(f"{offset:08x}  {digits:<48}  {row.translate(_PRINTABLE).decode()}")
    return "\n".join(lines)


def _typed_lines(value: object) -> str:
    items = (
        value.items()
        if isinstance(value, dict)
        else enumerate(value if isinstance(value, list) else [value])
    )
    return "\n".join(f"{name} ({type_name(item)}): {value_text(item)}" for name, item in items)
