"""Reads a text file line by line, and says where in a file something is wrong."""

import codecs
import io
import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, AnyStr

from engine.api.progress import Progress
from engine.bodies import charsets
from engine.files import opened
from engine.model.errors import InvalidMessage, InvalidSetting
from engine.model.limits import MAX_HEADER_BYTES
from engine.model.message import Message
from engine.operations.exchange.records import LONGEST_BODY_TEXT

Entry = tuple[Path, int, Message]  # a message with its file and its line, or 0 for the whole file

LONGEST_LINE = LONGEST_BODY_TEXT + 8 * MAX_HEADER_BYTES
TOO_LONG = "It is too long for a message, whose body has at most 100 MiB."
_CHARACTERS_PER_REPORT = 2**18
_RETURN = ord("\r")


def fault(path: Path, line: int, cause: object) -> InvalidMessage:
    return InvalidMessage(f"{path.name}{f', line {line:,}' if line else ''}: {cause}")


class TextFile:
    def __init__(
        self,
        path: Path,
        encoding: str | None,
        detect: Callable[[bytes], str] = json.detect_encoding,
    ) -> None:
        self.path = path
        with opened(path) as file:
            head = file.read(charsets.DETECTED_BYTES)
        try:
            self.encoding = charsets.codec_name(encoding or detect(head), head)
        except LookupError:
            raise InvalidSetting(f"There is no encoding “{encoding}”.") from None

    def lines(self, progress: Progress | None = None) -> Iterator[str]:
        """With their line ends as they are."""
        with (
            opened(self.path) as file,
            io.TextIOWrapper(file, self.encoding, charsets.KEEP_INVALID, newline="") as text,
        ):
            for number, line in enumerate(self._bounded(text, file, progress), 1):
                if not line.isascii():
                    try:
                        line.encode()  # the quickest way to find the stand-in for an invalid byte
                    except UnicodeError:
                        raise self.misencoded(number) from None
                yield line.removeprefix(charsets.BOM) if number == 1 else line

    def utf8_lines(self, progress: Progress | None = None) -> Iterator[bytes]:
        """Twice as fast for a parser of bytes, which must then check them itself."""
        if self.encoding != "utf-8":
            yield from map(str.encode, self.lines(progress))
            return
        with opened(self.path) as file:
            if file.read(len(codecs.BOM_UTF8)) != codecs.BOM_UTF8:
                file.seek(0)
            for line in self._bounded(file, file, progress):
                yield from line.splitlines() if _RETURN in line else (line,)

    def misencoded(self, line: int) -> InvalidMessage:
        name = charsets.title(self.encoding)
        cause = f"It is not {name} text. Name the file's encoding, or save it as UTF-8."
        return fault(self.path, line, cause)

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
