"""Java's object serialization. The stream is only parsed: no class is ever looked for."""

from typing import Any

from engine.bodies.format import Format, Signature
from engine.bodies.formats.graph import Budget, reader
from engine.bodies.problems import Damaged
from engine.model.message import OBJECT_TYPE

_SIGNATURE = b"\xac\xed\x00\x05"


def _gather(data: bytes, roots: list[Any], budget: Budget) -> None:
    if not data.startswith(_SIGNATURE):
        raise Damaged("it does not start as an object stream does", 0)
    from engine.bodies.formats.java.stream import JavaParser  # its library is slow to import

    JavaParser(data, budget).gather(roots, len(_SIGNATURE))


_MEDIA_TYPES = (OBJECT_TYPE, "application/java-serialized-object", "application/x-java-object")
JAVA = Format("java", "Java serialization", _MEDIA_TYPES, Signature(_SIGNATURE), reader(_gather))
