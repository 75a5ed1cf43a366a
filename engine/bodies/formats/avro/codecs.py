"""The codecs of Avro's blocks. Each expands one to at most about `most` bytes."""

import bz2
import lzma
import mmap
import zlib
from collections.abc import Callable
from typing import Any

from engine.model.limits import MAX_DECODED_BYTES

_SNAPPY_BEST_RATIO = 22  # a copy of 64 bytes takes 3

# Raises `ValueError` for a damaged block.
Codec = Callable[[bytes, int], bytes]


def _streaming(start: Callable[[], Any]) -> Codec:
    def expand(block: bytes, most: int) -> bytes:
        try:
            return bytes(start().decompress(block, most))
        except (zlib.error, lzma.LZMAError, OSError) as error:
            raise ValueError from error

    return expand


def _snappy(block: bytes, most: int) -> bytes:
    import cramjam

    packed, checksum = block[:-4], int.from_bytes(block[-4:])
    try:
        # It expands all at once, into as much room as the block claims.
        if cramjam.snappy.decompress_raw_len(packed) > _SNAPPY_BEST_RATIO * len(packed):
            raise ValueError
        data = memoryview(cramjam.snappy.decompress_raw(packed))
    except cramjam.DecompressionError as error:
        raise ValueError from error
    if zlib.crc32(data) != checksum:
        raise ValueError
    return bytes(data[:most])


def _zstandard(block: bytes, most: int) -> bytes:
    import cramjam

    with mmap.mmap(-1, most) as room:  # takes memory only as it fills
        try:
            return room[: cramjam.zstd.decompress_into(block, room)]
        except cramjam.DecompressionError as error:
            if "whole buffer" in str(error):  # its only sign that the room is full
                return room[:]
            raise ValueError from error


CODECS: dict[str, Codec] = {
    "deflate": _streaming(lambda: zlib.decompressobj(-zlib.MAX_WBITS)),
    "bzip2": _streaming(bz2.BZ2Decompressor),
    "xz": _streaming(lambda: lzma.LZMADecompressor(memlimit=MAX_DECODED_BYTES)),
    "snappy": _snappy,
    "zstandard": _zstandard,
}
