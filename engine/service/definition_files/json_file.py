"""Reads the JSON of a file of definitions, and says where it is wrong."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from engine.model.errors import InvalidSetting
from engine.operations.files.text import TextFile

_MOST_BYTES = 32 * 2**20


def read_object(path: Path, encoding: str | None) -> dict[str, Any]:
    """The file's outermost object. Raises `InvalidSetting`, which says what is wrong."""
    file = TextFile(path, encoding)
    if path.stat().st_size > _MOST_BYTES:
        raise InvalidSetting(f"{path.name} is larger than 32 MiB, the limit for definitions.")
    data = "\n".join(line.rstrip("\r\n") for line in file.lines()).encode()
    try:
        parts = msgspec.json.decode(data, type=dict[str, Any])
        for *within, name in _repeated(json.loads(data, object_pairs_hook=tuple)):
            place = "".join(f", “{each}”" for each in within)
            raise InvalidSetting(f"{path.name}{place}: “{name}” is given twice.")
    except (msgspec.ValidationError, RecursionError) as error:
        raise InvalidSetting(f"{path.name} is not a file of definitions: {error}.") from None
    except msgspec.DecodeError as error:
        cause, *offset = re.split(r" \(byte (\d+)\)", str(error))
        line = data.count(b"\n", 0, int(offset[0]) if offset else None) + 1
        raise InvalidSetting(f"{path.name}, line {line:,}: {cause}.") from None
    return parts


def _repeated(value: object, *within: str) -> Iterator[tuple[str, ...]]:
    """The path to each repeated key, in JSON whose objects were read as tuples of pairs."""
    seen = set()
    for name, inner in value if isinstance(value, tuple) else ():
        if name in seen:
            yield *within, name
        seen.add(name)
        yield from _repeated(inner, *within, name)
