"""Reads a text file line by line, and says where in a file something is wrong."""

import codecs
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO, AnyStr

from engine.api.progress import LeftOut, Progress
from engine.bodies.text import charsets
from engine.files import opened
from engine.model.errors import InvalidMessage, InvalidSetting
from engine.model.limits import MAX_HEADER_BYTES
from engine.model.message import Message
from engine.operations.file_names import readable
from engine.operations.files.records import LONGEST_BODY_TEXT

Entry = tuple[Path, int, Message]  # a message with its file and its line, or 0 for the whole file

LONGEST_LINE = LONGEST_BODY_TEXT + 8 * MAX_HEADER_BYTES
TOO_LONG = "It is too long for a message, whose body has at most 100 MiB."
_CHARACTERS_PER_REPORT = 2**18
_CHECKED_BYTES = 2**18
_SHOWN_CHARACTERS = 80
_RETURN = ord("\r")
_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32-le",  # before UTF-16's, with which it begins
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_EARLY_NUL = re.compile(rb"[^\r\n\0]*\0")
_UNUSUAL = re.compile(r"[^\x01-\x7f]")


class Misencoded(InvalidMessage):
    """A file is not text in the encoding in which it was read. `finding` says where."""

    def __init__(self, finding: str) -> None:
        super().__init__(
            f"{finding} Name the file's encoding with --encoding, such as cp1252, "
            "or save it as UTF-8."
        )
        self.finding = finding


def fault(path: Path, line: int, cause: object) -> InvalidMessage:
    """The error for something wrong at a line of a file, or at line 0 for the whole file."""
    place = f", line {line:,}" if line else ""
    return InvalidMessage(f"{readable(path.name)}{place}: {cause}")


class TextFile:
    """A file in the encoding of its byte-order mark, or else the given one, or else UTF-8."""

    def __init__(self, path: Path, encoding: str | None) -> None:
        self.path = path
        with opened(path) as file:
            head = file.read(_SHOWN_CHARACTERS)
        try:
            named = charsets.codec_name(encoding or "utf-8", head)
        except LookupError:
            raise InvalidSetting(f"There is no encoding “{encoding}”.") from None
        marked = next((name for mark, name in _MARKS.items() if head.startswith(mark)), None)
        self.encoding = marked or named
        self._is_marked = bool(marked)
        # UTF-16 without its mark can be valid UTF-8, in which every other character is NUL.
        if not (marked or named.startswith(("utf-16", "utf-32"))) and _EARLY_NUL.match(head):
            raise self._misencoded(1, head.splitlines()[0].decode(named, charsets.KEEP_INVALID))

    def lines(self, progress: Progress | None = None) -> Iterator[str]:
        """The lines, with their ends as they are. Raises at one that is not in the encoding."""
        with (
            opened(self.path) as file,
            io.TextIOWrapper(file, self.encoding, charsets.KEEP_INVALID, newline="") as text,
        ):
            for number, line in enumerate(self._bounded(text, file, progress), 1):
                if not line.isascii():
                    try:
                        line.encode()  # the quickest way to find the stand-in for an invalid byte
                    except UnicodeError:
                        raise self._misencoded(number, line) from None
                yield line.removeprefix(charsets.BOM) if number == 1 else line

    def utf8_lines(self, progress: Progress | None = None) -> Iterator[bytes]:
        """The lines in UTF-8. Twice as fast for a parser of bytes, which must check them itself."""
        if self.encoding != "utf-8":
            yield from map(str.encode, self.lines(progress))
            return
        with opened(self.path) as file:
            if file.read(len(codecs.BOM_UTF8)) != codecs.BOM_UTF8:
                file.seek(0)
            for line in self._bounded(file, file, progress):
                yield from line.splitlines(keepends=True) if _RETURN in line else (line,)

    def check(self) -> None:
        """Reads the whole file, and raises for the first line that is not in its encoding."""
        decoder = codecs.getincrementaldecoder(self.encoding)()
        try:
            with opened(self.path) as file:
                while data := file.read(_CHECKED_BYTES):
                    decoder.decode(data)
            decoder.decode(b"", final=True)
        except UnicodeError:
            for _ in self.lines():  # which is slower, but knows the line
                pass

    def sample(self) -> str:
        """A sentence with the first line beyond ASCII, by which to judge the encoding."""
        for number, line in enumerate(self.lines(), 1):
            if not line.isascii():
                return f"Line {number:,} reads “{_excerpt(line)}”."
        return ""

    def leave_out(self, progress: Progress, reason: str, first: int, last: int) -> None:
        """Notes these lines as left out, in one with those just before if the reason is alike."""
        name, parts = readable(self.path.name), progress.left_out
        if parts and parts[-1] == LeftOut(name, reason, parts[-1].first_line, first - 1):
            parts[-1] = parts[-1]._replace(last_line=last)
        else:
            parts.append(LeftOut(name, reason, first, last))

    def _misencoded(self, number: int, line: str) -> InvalidMessage:
        cause = f"“{_excerpt(line)}” is not {charsets.title(self.encoding)} text"
        if self._is_marked:
            return fault(self.path, number, f"{cause}, though the file begins with that mark.")
        return Misencoded(str(fault(self.path, number, f"{cause}.")))

    def _bounded(
        self, stream: IO[AnyStr], file: IO[bytes], progress: Progress | None
    ) -> Iterator[AnyStr]:
        size, number, unreported = self.path.stat().st_size or 1, 0, 0
        while line := stream.readline(LONGEST_LINE):
            number += 1
            unreported += len(line)
            if unreported >= _CHARACTERS_PER_REPORT:
                if len(line) == LONGEST_LINE:
                    raise fault(self.path, number, TOO_LONG)
                if progress:
                    progress.share = min(1.0, file.tell() / size)
                unreported = 0
            yield line


def _excerpt(line: str) -> str:
    """The part around its first odd character, with each invalid byte and NUL in hex."""
    odd = charsets.INVALID.search(line) or _UNUSUAL.search(line)
    start = max(0, odd.start() - _SHOWN_CHARACTERS // 2) if odd else 0
    end, line = start + _SHOWN_CHARACTERS, line.rstrip("\r\n")
    shown = re.sub(
        "[\0\udc00-\udcff]", lambda byte: f"\\x{ord(byte[0]) % 256:02x}", line[start:end]
    )
    return f"{'…' if start else ''}{shown}{'…' if end < len(line) else ''}"
