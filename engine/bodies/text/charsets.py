"""Bytes to text, with nothing lost: an invalid byte becomes the lone surrogate U+DC00 plus it."""

import codecs
import re

KEEP_INVALID = "queuescope.keep"
BOM = "\ufeff"
INVALID = re.compile("[\udc00-\udcff]")

# IBM's code pages, as Java writes them.
_IBM_NAME = re.compile(r"^(?:x-)?(?:ibm|ccsid)[-_]?0*(\d{3,4})$", re.IGNORECASE)

# These would swallow the byte-order mark, which is to be shown and kept.
_WITH_MARK = {"utf-8-sig": "utf-8", "utf-16": "utf-16-be", "utf-32": "utf-32-be"}


def _keep(error: UnicodeError) -> tuple[str, int]:
    """The error handler that keeps invalid bytes.

    As `surrogateescape`, which however refuses the low bytes of UTF-16 and of CJK code pages.
    """
    if not isinstance(error, UnicodeDecodeError):
        raise error
    return "".join(chr(0xDC00 + byte) for byte in error.object[error.start : error.end]), error.end


codecs.register_error(KEEP_INVALID, _keep)


def codec_name(charset: str, data: bytes) -> str:
    """Python's codec for a charset's name. `data` decides the byte order if the name does not.

    Raises `LookupError` unless it names an encoding of text.
    """
    charset = _IBM_NAME.sub(r"cp\1", charset)
    try:
        b"\xff".decode(charset, KEEP_INVALID)
    except ValueError:  # a name with a NUL, or a codec such as punycode that is no charset
        raise LookupError(charset) from None
    name = codecs.lookup(charset).name
    if "escape" in name:
        raise LookupError(charset)
    # Without a mark, senders that say "UTF-16" are about as often Windows as Java.
    little_endian = data.startswith(codecs.BOM_LE) or (data[:1] != b"\0" and data[1:2] == b"\0")
    if little_endian and name in ("utf-16", "utf-32"):
        return f"{name}-le"
    return _WITH_MARK.get(name, name)


def decoder(encoding: str) -> codecs.IncrementalDecoder:
    """An incremental decoder that keeps invalid bytes instead of raising."""
    errors = "surrogateescape" if encoding == "utf-8" else KEEP_INVALID  # alike, but far quicker
    return codecs.getincrementaldecoder(encoding)(errors)


def title(encoding: str) -> str:
    """A codec's name as users know it, such as Windows-1252 for cp1252."""
    return re.sub(r"^CP(125\d)$", r"Windows-\1", encoding.upper().replace("ISO8", "ISO-8"))
