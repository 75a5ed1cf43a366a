"""How a Java object is shown: the JDK's values and collections by what they hold."""

import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple
from uuid import UUID

from engine.bodies.formats.exact import decimal_text, timestamp_text
from engine.bodies.formats.graph import GraphNode, plain
from engine.bodies.formats.java.times import time_value
from engine.bodies.text.charsets import KEEP_INVALID
from engine.bodies.tree import Shape

_BOXES = frozenset(
    f"java.lang.{name}"
    for name in ("Boolean", "Byte", "Character", "Short", "Integer", "Long", "Float", "Double")
)
# These write their contents as objects, and only sizes as blocks.
_MAPS = "HashMap TreeMap Hashtable IdentityHashMap EnumMap"
_LISTS = "ArrayList LinkedList ArrayDeque PriorityQueue HashSet TreeSet"
_CONCURRENT_MAPS = "ConcurrentHashMap ConcurrentSkipListMap"
_CONCURRENT_LISTS = "CopyOnWriteArrayList ConcurrentLinkedQueue ConcurrentLinkedDeque"
_COLLECTIONS = {
    f"java.util.{package}{name}": shape
    for package, names, shape in (
        ("", _MAPS, Shape.MAP),
        ("", f"{_LISTS} Vector Arrays$ArrayList CollSer", Shape.LIST),
        ("concurrent.", _CONCURRENT_MAPS, Shape.MAP),
        ("concurrent.", _CONCURRENT_LISTS, Shape.LIST),
    )
    for name in names.split()
}
_TELLING_FIELDS = ("comparator", "defaults", "accessOrder")  # unless null or false
_SUBCLASSES = ("java.util.LinkedHashMap", "java.util.Properties")
_IMMUTABLE_KINDS = {1: "List", 2: "Set", 3: "Map", 4: "List"}
_LONGEST_NUMBER_BYTES = 2_000  # it may be shared, and so be converted many times
_UTF_START = re.compile(rb"[\0-\x03](?=.[^\0-\x1f]{3})", re.DOTALL)


class ClassData(NamedTuple):
    """What one class of an object's lineage wrote."""

    class_name: str
    names: list[str]
    values: list[Any]  # fewer than the names after a cut
    written: list[Any]  # by `writeObject` or `writeExternal`; a block is a bytearray

    @property
    def fields(self) -> Iterator[tuple[str, Any]]:
        """The names and values of the fields that were read."""
        return zip(self.names, self.values, strict=False)


def modified_utf8(data: bytes) -> str:
    """Decodes Java's UTF-8, where NUL takes two bytes and each half of a surrogate pair three."""
    data = data.replace(b"\xc0\x80", b"\0")
    try:
        halves = data.decode(errors="surrogatepass")
    except UnicodeDecodeError:
        return data.decode(errors=KEEP_INVALID)
    return halves.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")


def present(node: GraphNode, parts: list[ClassData]) -> None:
    """Fills an object's node from what its classes wrote: as a value, a collection or fields."""
    # What is cut, or is not as the JDK writes it, is shown as any other object.
    with suppress(LookupError, ValueError, TypeError, ArithmeticError, struct.error):
        if single := _single_value(node.kind, parts):
            node.kind, node.shape, node.value = single
            return
    contents = None
    for part in parts:
        fields = list(part.fields)
        if part.class_name in _COLLECTIONS or part.class_name in _SUBCLASSES:
            fields = [each for each in fields if each[0] in _TELLING_FIELDS and _is_set(each[1])]
        if part.class_name in _COLLECTIONS:
            contents = _contents(part, fields)
            fields.append(("contents", contents))
        elif part.written:
            fields.append(
                (
                    "custom data",
                    GraphNode(part.class_name, Shape.LIST, readable_blocks(part.written)),
                )
            )
        node.value += [item for field in fields for item in field]
    if contents and len(node.value) == 2:
        node.shape, node.value = contents.shape, contents.value
        if node.kind == "java.util.CollSer":
            node.kind = contents.kind


def readable_blocks(written: list[Any]) -> list[Any]:
    """Splits blocks into bytes and strings. They carry no types, but `writeUTF` stands out."""
    return [
        piece
        for item in written
        for piece in (_pieces(bytes(item)) if isinstance(item, bytearray) else [item])
    ]


def _pieces(block: bytes) -> Iterator[str | bytes]:
    done = 0
    for found in _UTF_START.finditer(block):
        at = found.start()
        end = at + 2 + int.from_bytes(block[at : at + 2])
        if done <= at and at + 5 <= end <= len(block):
            text = modified_utf8(block[at + 2 : end])
            if text.isprintable():
                yield from filter(None, (block[done:at], text))
                done = end
    if done < len(block):
        yield block[done:]


def _is_set(item: Any) -> bool:
    return plain(item) is not None and plain(item) is not False


def _contents(part: ClassData, shown_fields: list[tuple[str, Any]]) -> GraphNode:
    kind, shape, fields = part.class_name, _COLLECTIONS[part.class_name], dict(part.fields)
    items = [each for each in part.written if not isinstance(each, bytearray)]
    match kind.rpartition(".")[2]:
        case "TreeSet" if items:
            if (comparator := items.pop(0)) is not None:
                shown_fields.append(("comparator", comparator))
        case "Vector" | "Arrays$ArrayList":
            array, count = fields.get("elementData", fields.get("a")), fields.get("elementCount")
            if isinstance(array, GraphNode) and array.shape is Shape.LIST:
                items = array.value
                if isinstance(plain(count), int):  # a Vector's array has room to spare
                    del items[plain(count) :]
        case "CollSer" if isinstance(tag := plain(fields.get("tag")), int):
            kind = f"java.util.{_IMMUTABLE_KINDS.get(tag & 0xFF, 'Collection')}"
            shape = Shape.MAP if kind.endswith("Map") else shape
        case name if name.startswith("Concurrent"):
            items = [each for each in items if each is not None]  # null only marks the end
    return GraphNode(kind, shape, items)


def _single_value(kind: str, parts: list[ClassData]) -> tuple[str, Shape, Any] | None:
    if not kind.startswith("java."):
        return None
    fields = {name: value for part in parts for name, value in part.fields}
    match kind:
        case _ if kind in _BOXES and isinstance(box := fields["value"], GraphNode):
            return None if box.shape.is_branch else (kind, box.shape, box.value)
        case "java.util.Date" | "java.sql.Date" | "java.sql.Time" | "java.sql.Timestamp":
            (milliseconds,) = struct.unpack(">q", *parts[0].written)
            nanoseconds = milliseconds * 10**6
            if "nanos" in fields:
                nanoseconds = milliseconds // 1000 * 10**9 + plain(fields["nanos"])
            return kind, Shape.WORD, timestamp_text(nanoseconds, 9) + "Z"
        case "java.math.BigInteger":
            magnitude = plain(fields["magnitude"])
            if isinstance(magnitude, bytes) and len(magnitude) <= _LONGEST_NUMBER_BYTES:
                sign = -1 if plain(fields["signum"]) < 0 else 1
                return kind, Shape.NUMBER, sign * int.from_bytes(magnitude)
        case "java.math.BigDecimal":
            unscaled, scale = plain(fields["intVal"]), plain(fields["scale"])
            if isinstance(unscaled, int) and isinstance(scale, int):
                return kind, Shape.NUMBER, decimal_text(unscaled, scale)
        case "java.util.UUID":
            halves = plain(fields["mostSigBits"]), plain(fields["leastSigBits"])
            return kind, Shape.WORD, UUID(bytes=struct.pack(">qq", *halves))
        case "java.time.Ser":
            (block,) = parts[0].written
            if isinstance(block, bytearray):
                name, text = time_value(bytes(block))
                return f"java.time.{name}", Shape.WORD, text
    return None
