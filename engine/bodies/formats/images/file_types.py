"""The kinds of image file: how each begins, and whether its end is there. No pixel is decoded."""

import re
import struct
from collections.abc import Callable, Iterator
from typing import NamedTuple

PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"

_JPEG_END = b"\xff\xd9"
_JPEG_SEGMENT = re.compile(rb"\xff++([^\xff])(..)", re.DOTALL)
_JPEG_SCAN = b"\xda"


class FileType(NamedTuple):
    """A type of image file, and how to recognise its start and its end."""

    name: str
    plugin: str  # of Pillow
    start: bytes  # a pattern
    has_end: Callable[[bytes], bool]  # may raise `struct.error` if it has not

    def is_cut(self, data: bytes) -> bool:
        """Whether the file's end is missing."""
        try:
            return not self.has_end(data)
        except (struct.error, OverflowError):
            return True


def file_type_of(data: bytes) -> FileType | None:
    """The type of image file that begins like this, or None."""
    return next(
        (file_type for file_type in _FILE_TYPES if re.match(file_type.start, data, re.DOTALL)), None
    )


def png_chunks(data: bytes) -> Iterator[tuple[bytes, int, int]]:
    """The name of each complete chunk, and the start and the length of its contents."""
    at = len(PNG_SIGNATURE)
    while at + 8 <= len(data):
        length, name = struct.unpack_from(">I4s", data, at)
        if at + length + 12 <= len(data):
            yield name, at + 8, length
        at += length + 12


def jpeg_with_end(cut: bytes) -> bytes:
    """Gives a cut JPEG an end marker.

    A progressive JPEG gives no row until it meets its end, which must not lie in a header.
    """
    last = max(cut.rfind(b"\xff\xc4"), cut.rfind(b"\xff\xda"))  # a Huffman table, or a scan
    is_complete = last + 4 + int.from_bytes(cut[last + 2 : last + 4]) <= len(cut)
    return (cut if is_complete else cut[:last]) + _JPEG_END


def tiff_page_count(data: bytes) -> int:
    """Counts a TIFF's pages. Pillow's own count takes quadratic time."""
    order, is_big = "<" if data.startswith(b"II") else ">", b"+" in data[2:4]
    link, count = (struct.Struct(order + code) for code in ("QQ" if is_big else "IH"))
    entry_bytes = 4 + 2 * link.size
    pages = set()
    (at,) = link.unpack_from(data, link.size)
    while at and at not in pages:
        pages.add(at)
        (entries,) = count.unpack_from(data, at)
        (at,) = link.unpack_from(data, at + count.size + entries * entry_bytes)
    return len(pages)


def _number(data: bytes, at: int) -> int:
    return int(struct.unpack_from("<I", data, at)[0])


def _png_has_end(data: bytes) -> bool:
    return b"\0\0\0\0IEND\xaeB`\x82" in data


def _jpeg_has_end(data: bytes) -> bool:
    at = 2  # a thumbnail among the headers has an end of its own
    while (segment := _JPEG_SEGMENT.match(data, at)) and segment[1] != _JPEG_SCAN:
        at = segment.start(2) + int.from_bytes(segment[2])
    return data.find(_JPEG_END, at) >= 0


def _gif_has_end(data: bytes) -> bool:
    return data.rstrip(b"\0\r\n ").endswith(b"\0;")


def _ico_has_end(data: bytes) -> bool:
    entries = range(6, 6 + 16 * data[4], 16)
    return all(_number(data, at + 8) + _number(data, at + 12) <= len(data) for at in entries)


# Where the signature is only letters, bytes that no text has must follow it.
_FILE_TYPES = (
    FileType("PNG", "Png", PNG_SIGNATURE, _png_has_end),
    FileType("JPEG", "Jpeg", rb"\xff\xd8\xff[\xc0-\xff]", _jpeg_has_end),
    FileType("GIF", "Gif", rb"GIF8[79]a.{0,6}[\0-\x08]", _gif_has_end),
    FileType(
        "BMP",
        "Bmp",
        rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0",
        lambda data: _number(data, 2) <= len(data),
    ),
    FileType(
        "WebP",
        "WebP",
        rb"RIFF...[\0-\x1f]WEBPVP8[ LX]",
        lambda data: _number(data, 4) + 8 <= len(data),
    ),
    FileType("TIFF", "Tiff", rb"II[*+]\0|MM\0[*+]", lambda data: tiff_page_count(data) >= 0),
    FileType(
        "ICO",
        "Ico",
        rb"\0\0\x01\0[^\0]\0...[\0\xff][\0\x01]\0[\0\x01\x04\x08\x10\x18\x20]\0(?:(?!\0{3})...\0){2}",
        _ico_has_end,
    ),
)
