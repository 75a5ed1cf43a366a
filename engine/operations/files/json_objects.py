"""Finds the objects in JSON that is an array of them, or has them one after another."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from engine.operations.files.text import LONGEST_LINE, TOO_LONG, fault

_UP_TO_A_BRACE = re.compile(rb'(?:[^"{}]++|"(?:[^"\\]++|\\.)*+")*+(.?)')
_NEXT_MARK = re.compile(rb"\s*+(.?)")
_SHAPE = 'Each message must be one whole JSON object, such as {"body": "Hello"}.'


def split(path: Path, lines: Iterable[tuple[int, bytes]]) -> Iterator[tuple[int, bytes]]:
    """The text of each object, with the number of its first line. Only one is held at a time."""
    held = bytearray()
    depth = first = array_line = 0
    for number, line in lines:
        start = at = 0
        while found := (_UP_TO_A_BRACE if depth else _NEXT_MARK).match(line, at):
            mark, at = found[1], found.end()
            if not mark:
                break
            if mark == b"{":
                if not depth:
                    first, start = number, at - 1
                depth += 1
            elif mark == b"}" and depth:
                depth -= 1
                if not depth:
                    yield first, bytes(held) + line[start:at]
                    held.clear()
            elif depth:
                raise fault(path, number, "A quote is never closed. Is the file truncated?")
            elif mark == b"[" and not array_line:
                array_line = number
            elif mark == b"]" and array_line:
                array_line = 0
            elif mark != b",":
                raise fault(path, number, _SHAPE)
        if depth:
            held += line[start:]
            if len(held) > LONGEST_LINE:
                raise fault(path, first, TOO_LONG)
    if depth or array_line:
        cause = f"The {'object' if depth else 'array'} that begins here never ends."
        raise fault(path, first if depth else array_line, f"{cause} Is the file truncated?")
