"""gzip, zlib, bzip2 and xz. A damaged stream gives up all that comes before the damage."""

import bz2
import gzip
import io
import lzma
import zlib
from collections.abc import Callable
from typing import Any

from engine.bodies.builder import Builder
from engine.bodies.format import Layer, Match, Signature, Source, Unwrapped
from engine.bodies.problems import Cut, Damaged, PastLimit
from engine.model.limits import MAX_DECODED_BYTES

_STEP_BYTES = 2**16
_OUTPUT_STEP_BYTES = 2**20
_FAILURES = (zlib.error, lzma.LZMAError, OSError)


class _Expansion:
    """Decompresses one body in steps, up to the limit or the first damage."""

    def __init__(self, start: Callable[[], Any], source: Source) -> None:
        self._start = start
        self._data = memoryview(source.data)
        self._whole = source.whole
        self._output = io.BytesIO()  # its `getvalue` makes no copy
        self._read = 0

    def run(self) -> Unwrapped:
        problem = None
        try:
            while self._read < len(self._data) and self._stream():
                pass  # gzip files may be joined end to end
        except Damaged as error:
            problem = error
        if isinstance(problem, PastLimit):
            self._output.truncate(_STEP_BYTES)  # enough to see what it is
        return Unwrapped(self._output.getvalue(), problem)

    def _stream(self) -> bool:
        """Decompresses the next stream, and says whether to go on."""
        start, written = self._read, self._output.tell()
        try:
            return self._feed(self._start(), None)
        except _FAILURES:  # what the failing step had made is lost, so go through it bytewise
            careful_from, self._read = self._read, start
            self._output.seek(written)
            self._output.truncate()
        try:
            return self._feed(self._start(), careful_from)
        except _FAILURES as error:
            if start and self._output.tell() == written:
                raise Damaged("other bytes follow its end", start) from None
            why = str(error).rpartition(": ")[2]
            raise Damaged(why[:1].lower() + why[1:], self._read) from None

    def _feed(self, stream: Any, careful_from: int | None) -> bool:
        while not stream.eof:
            careful = careful_from is not None and self._read >= careful_from
            part = self._data[self._read : self._read + (1 if careful else _STEP_BYTES)]
            if not part:
                raise Cut(self._read)
            made = stream.decompress(part, _OUTPUT_STEP_BYTES)
            while made:
                self._output.write(made)
                if self._output.tell() > MAX_DECODED_BYTES:
                    limit = f"{MAX_DECODED_BYTES // 2**20} MiB"
                    raise PastLimit(f"it expands to more than the limit of {limit}", self._read)
                if not self._whole and self._output.tell() >= _OUTPUT_STEP_BYTES:
                    return False  # a start was all that was asked for
                rest = getattr(stream, "unconsumed_tail", b"")
                made = b"" if stream.eof else stream.decompress(rest, _OUTPUT_STEP_BYTES)
            self._read += len(part)
        self._read -= len(stream.unused_data)
        return True


def _layer(
    name: str,
    media_types: tuple[str, ...],
    sniff: Callable[[Source], Match],
    start: Callable[[], Any],
    compress: Callable[[bytes], bytes],
) -> Layer:
    def unwrap(source: Source, headers: Builder) -> Unwrapped:
        return _Expansion(start, source).run()

    return Layer(name, name, media_types, sniff, unwrap, lambda _, inside: compress(inside))


def _sniff_zlib(sample: Source) -> Match:
    # Its two-byte header also begins ordinary words, so the stream itself must bear it out.
    try:
        stream = zlib.decompressobj()
        made = stream.decompress(sample.data[:256], _STEP_BYTES)
    except zlib.error:
        return Match.NO
    return Match.SURE if stream.eof or (made and not sample.data.isascii()) else Match.POSSIBLE


GZIP = _layer(
    "gzip",
    ("application/gzip", "application/x-gzip"),
    Signature(b"\x1f\x8b\x08"),
    lambda: zlib.decompressobj(16 + zlib.MAX_WBITS),
    lambda data: gzip.compress(data, mtime=0),
)
ZLIB = _layer("zlib", ("application/zlib",), _sniff_zlib, zlib.decompressobj, zlib.compress)
BZIP2 = _layer(
    "bzip2",
    ("application/x-bzip2",),
    Signature(*(b"BZh%d1AY&SY" % level for level in range(1, 10))),
    bz2.BZ2Decompressor,
    bz2.compress,
)
XZ = _layer(
    "xz",
    ("application/x-xz",),
    Signature(b"\xfd7zXZ\0"),
    lambda: lzma.LZMADecompressor(memlimit=MAX_DECODED_BYTES),
    lzma.compress,
)
