"""What a body's first bytes and its content type tell a search, before anything is decoded."""

import re
from contextlib import suppress
from enum import IntEnum
from fnmatch import fnmatchcase
from functools import lru_cache

from engine.bodies.format import Format
from engine.bodies.registry import KINDS
from engine.bodies.text import charsets
from engine.model.message import declared_charset

_ZLIB_HEADERS = [each.to_bytes(2) for each in range(0, 0x8000, 31) if each & 0x0F20 == 0x0800]
_SIGNATURES = (
    *(b"\x1f\x8b\x08", b"BZh", b"\xfd7zXZ", *_ZLIB_HEADERS),
    *(name.encode(charset) for name in ("RFH ", "DLH ") for charset in ("ascii", "cp500")),
)
# A long run without a capital letter is a filler or hex digits, not base64.
_BASE64 = rb"\s*+(?![0-9a-z]{64})(?:[\w+/-]{40}|[\w+/-]{10,39}+=*+\s*+\Z)"
_TEXT_PICKLE = rb"\(+[dl]p[01]\n|c[\w.]+\n[\w.]+\np[01]\n"
# How a body with a layer begins, or one that only looks like text.
WRAPPED = re.compile(b"|".join([*map(re.escape, _SIGNATURES), _BASE64, _TEXT_PICKLE]))
WRAPPED_FIRST_BYTES = bytes(each[0] for each in _SIGNATURES) + bytes(
    byte for byte in range(256) if re.match(rb"[\s\w+/(-]", bytes([byte]))
)
# How the binary bodies begin that may show any word without spelling it.
ENCODED = re.compile(
    rb"""\xac\xed\0\x05 | \0.{8}\x01\0{7} | Obj\x01  # Java, .NET, Avro
    | \x80[\x02-\x05] | \(*[]}]q[\0\x01]  # pickle
    | \0\x01.\x01 | [@-w][\x01-\x1f][A-Za-z_]{2} | @.[A-Za-z_] | V\x02  # WCF
    | \x89PNG | \xff\xd8\xff | GIF8 | BM | RIFF | II[*+]\0 | MM\0[*+] | \0\0\x01\0  # images
    | (?:..[\0-\x10]\0){3} | (?:\0[\0-\x10]..){3}  # UTF-32
    """,
    re.VERBOSE | re.DOTALL,
)
_WITHOUT_SCHEMA = ("map", "stream", "msgpack", "cbor", "protobuf")


class Declared(IntEnum):
    """How much decoding a content type calls for before its body can be searched."""

    NOTHING = 0
    USUAL_CHARSET = 1  # Windows-1252 or UTF-16, in which a word has spellings
    FIELDS = 2  # a format that holds its texts as UTF-8, and adds few words of its own
    ANYTHING = 3


@lru_cache(maxsize=256)
def declared(content_type: str | None) -> Declared:
    """How a body with this content type has to be searched."""
    media_type = (content_type or "").partition(";")[0].strip().lower()
    kinds = [
        kind
        for kind in KINDS.values()
        if any(fnmatchcase(media_type, each) for each in kind.media_types)
        and not (isinstance(kind, Format) and kind.is_text)
    ]
    if kinds:
        is_simple = all(kind.id in _WITHOUT_SCHEMA for kind in kinds)
        return Declared.FIELDS if is_simple else Declared.ANYTHING
    codec = "utf-8"
    with suppress(LookupError):
        codec = charsets.codec_name(declared_charset(content_type) or codec, b"")
    if codec in ("ascii", "utf-8"):
        return Declared.NOTHING
    is_usual = codec in ("cp1252", "iso8859-1", "utf-16-le", "utf-16-be")
    return Declared.USUAL_CHARSET if is_usual else Declared.ANYTHING
