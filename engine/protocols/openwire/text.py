"""Java's own UTF-8, which spells NUL in two bytes, and a character beyond U+FFFF in six."""

import re

_NUL = b"\xc0\x80"
_BEYOND_FFFF = re.compile("[\U00010000-\U0010ffff]")


def encode(text: str) -> bytes:
    """The text as Java writes it."""
    if not text.isascii():
        text = _BEYOND_FFFF.sub(_surrogates, text)
    return text.encode(errors="surrogatepass").replace(b"\0", _NUL)


def decode(data: bytes) -> str:
    """Reads Java's UTF-8 or the standard one, or raises `ValueError`. Half a pair is kept."""
    if data.isascii():
        return data.decode()
    halves = data.replace(_NUL, b"\0").decode(errors="surrogatepass")
    return halves.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")


def is_unicode(text: str) -> bool:
    """Whether it is free of half pairs, which Java allows and UTF-8 does not."""
    return text.isascii() or not re.search("[\ud800-\udfff]", text)


def _surrogates(found: re.Match[str]) -> str:
    high, low = divmod(ord(found[0]) - 0x10000, 0x400)
    return chr(0xD800 + high) + chr(0xDC00 + low)
