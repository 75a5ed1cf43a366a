"""Java's own UTF-8, in which an older broker passes text to and from STOMP unconverted.

It spells NUL in two bytes, and a character beyond U+FFFF as two of three bytes each.
"""

import re

NUL = b"\xc0\x80"
_LONG = re.compile(rb"[\xf0-\xf4][\x80-\xbf]{3}")
_PAIR = re.compile(rb"\xed[\xa0-\xaf][\x80-\xbf]\xed[\xb0-\xbf][\x80-\xbf]")


def is_unconverted(version: tuple[int, ...]) -> bool:
    """Whether that version of the broker lacks the mend of AMQ-8398."""
    return version < (5, 18, 6) or (6,) <= version < (6, 1, 4)


def is_same_in_both(text: bytes) -> bool:
    """Whether Java's UTF-8 and the standard one spell the text alike."""
    return text.isascii() or not (NUL in text or _LONG.search(text) or _PAIR.search(text))


def to_java(text: bytes) -> bytes:
    """Standard UTF-8 as Java's."""
    return text if text.isascii() else _LONG.sub(_split, text)


def from_java(text: bytes) -> bytes:
    """Java's UTF-8 as the standard one."""
    return text if text.isascii() else _PAIR.sub(_join, text).replace(NUL, b"\0")


def _split(found: re.Match[bytes]) -> bytes:
    high, low = divmod(ord(found[0].decode()) - 0x10000, 0x400)
    return (chr(0xD800 + high) + chr(0xDC00 + low)).encode(errors="surrogatepass")


def _join(found: re.Match[bytes]) -> bytes:
    halves = found[0].decode(errors="surrogatepass")
    return halves.encode("utf-16", "surrogatepass").decode("utf-16").encode()
