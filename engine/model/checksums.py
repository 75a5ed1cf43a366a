"""The checksums of a stored message: one of its body, and one of its headers with the first.

They are the last entry of the headers' MessagePack map, which decoders pass over. So they go
wherever the headers go, and headers can be checked without reading the body.
"""

from xxhash import xxh3_64_digest as digest

_ENTRY = b"\xa1~\xc4\x10"  # the key "~", and 16 bytes to come
_FULL_FIXMAP = 0x8F


class ChecksumMismatch(Exception):
    """Stored messages have changed. `found` has the key, or 0, and the headers of each."""

    def __init__(self, found: list[tuple[int, bytes]]) -> None:
        super().__init__()
        self.found = found


def add(headers: bytes, body: bytes) -> bytearray:
    """The headers with the checksums at their end."""
    blob = bytearray(headers)
    if blob[0] < _FULL_FIXMAP:
        blob[0] += 1
    elif blob[0] == _FULL_FIXMAP:
        blob[:1] = b"\xde\x00\x10"
    else:
        blob[2] += 1
    blob += _ENTRY + digest(body)
    blob += digest(blob)
    return blob


def agree(headers: bytes, body: bytes | None = None) -> bool:
    """Whether the headers, and the body if given, are as they were stored."""
    try:
        if digest(headers[:-8]) == headers[-8:]:
            return body is None or digest(body) == headers[-16:-8]
        return headers[-20:-16] != _ENTRY  # a format 1 file that is only read has none
    except TypeError:  # the damage has changed a column's type
        return False
