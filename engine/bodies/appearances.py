"""What a body's first bytes and its content type tell a search, before anything is decoded."""

import re
from contextlib import suppress
from enum import IntEnum
from fnmatch import fnmatchcase
from functools import lru_cache

from engine.bodies.format import Format, Layer, Signature, any_bytes, any_text
from engine.bodies.registry import KINDS
from engine.bodies.text import charsets
from engine.model.message import declared_charset

_ZLIB_HEADERS = [each.to_bytes(2) for each in range(0, 0x8000, 31) if each & 0x0F20 == 0x0800]
# A long run without a capital letter is a filler or hex digits, not base64.
_BASE64 = rb"\s*+(?![0-9a-z]{64})(?:[\w+/-]{40}|[\w+/-]{10,39}+=*+\s*+\Z)"
_TEXT_PICKLE = rb"\(+[dl]p[01]\n|c[\w.]+\n[\w.]+\np[01]\n"
_WITHOUT_SCHEMA = ("map", "stream", "msgpack", "cbor", "protobuf")
# What the search recognises by quick tests of its own: the patterns here, and `Screen`.
_SCREENED = {"zlib", "base64", "image", "java", "nrbf", "avro", "pickle", "wcf", "activex"}
_SCREENED |= {"binary", *_WITHOUT_SCHEMA}


def starts_to_decode(kind: Format | Layer) -> tuple[bytes, ...]:
    """How the bodies begin that a search must decode, in case they are of this format or layer."""
    if kind.id in _SCREENED or (isinstance(kind, Format) and kind.is_text):
        return ()
    if isinstance(kind.sniff, Signature):
        return kind.sniff.starts
    if kind.sniff in (any_text, any_bytes):
        return ()  # the content type tells
    return (b"",)  # every body: slow, but no word is missed


_STARTS = _ZLIB_HEADERS + [start for kind in KINDS.values() for start in starts_to_decode(kind)]
# How a body begins whose bytes say nothing of its words: it has a layer, or only looks like text.
WRAPPED = re.compile(b"|".join([*map(re.escape, _STARTS), _BASE64, _TEXT_PICKLE]))
WRAPPED_FIRST_BYTES = bytes(
    byte
    for byte in range(256)
    if re.match(rb"[\s\w+/(-]", bytes([byte]))
    or any(bytes([byte]).startswith(start[:1]) for start in _STARTS)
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
