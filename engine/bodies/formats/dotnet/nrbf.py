""".NET's BinaryFormatter, as the root object with its members in place."""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple, TypeGuard

from engine.bodies.builder import Builder, Name
from engine.bodies.format import Format, Match, Source
from engine.bodies.formats.dotnet.nrbf_records import (
    HEADER,
    NULL,
    Array,
    Graph,
    Instance,
    NrbfParser,
    Nulls,
    Reference,
    Scalar,
    Value,
)
from engine.bodies.formats.dotnet.nrbf_values import single_value
from engine.bodies.formats.dotnet.primitives import Cursor
from engine.bodies.problems import Damaged
from engine.bodies.tree import Shape

_DEEPEST = 100  # a linked list goes on at the top, however long it is
_LONGEST_SPELLED_RUN = 16
_USUAL_START = b"\0\x01\0\0\0\xff\xff\xff\xff\x01\0\0\0\0\0\0\0"
_FIRST_RECORD = re.compile(rb"[\x02-\x07\x0c\x0f-\x11][^\0]|[\x15\x16]")
_DEFAULT_COMPARER = re.compile(r"[A-Za-z]{1,12}EqualityComparer\b")
_BLANKS = frozenset({"null", "0", "false", "\0", "00:00:00", "0001-01-01T00:00:00"})
_HASHTABLE = ["LoadFactor", "Version", "Comparer", "HashCodeProvider", "HashSize", "Keys", "Values"]

_Members = Iterable[tuple[str, Value]]


class _Content(NamedTuple):
    shape: Shape
    members: _Members


class _Presenter:
    """Adds an object graph to a builder, starting from its root."""

    def __init__(self, graph: Graph, builder: Builder) -> None:
        self._graph = graph
        self._builder = builder
        self._fields: dict[Instance | Array, int] = {}
        self._postponed: deque[Instance | Array] = deque()
        self._reached: set[int] = set()
        self._examined: set[Array] = set()

    def show(self) -> None:
        for assembly in self._graph.assemblies:
            self._builder.text("assembly", assembly)
        self._show(None, self._graph.root)
        self._show_postponed()
        for id in self._graph.outermost:
            if id not in self._reached:  # such as remoting headers
                self._show(f"#{id}", Reference(id))
                self._show_postponed()

    def _show_postponed(self) -> None:
        while self._postponed:
            if (value := self._postponed.popleft()) not in self._fields:
                self._show(f"#{value.id}", value)

    def _show(self, name: Name, value: Value) -> None:
        builder, value = self._builder, self._resolved(value)
        if isinstance(value, Scalar):
            builder.add(name, *value)
        elif isinstance(value, Nulls):
            builder.word(name, "null", f"{value.count:,} nulls")
        elif isinstance(value, Reference):
            builder.word(name, f"#{value.id}", "missing object")
        elif value in self._fields:
            builder.reference(name, self._fields[value])
        elif builder.depth >= _DEEPEST:
            builder.add(name, f"#{value.id}", value.kind, Shape.REFERENCE)
            self._postponed.append(value)
        else:
            shape, members = self._content(value)
            self._fields[value] = builder.open(name, value.kind, shape)
            for member in members:
                self._show(*member)
            builder.close()

    def _resolved(self, value: Value) -> Value:
        """What a value stands for. It stays a reference if its object never came."""
        if isinstance(value, Reference):
            self._reached.add(value.id)
            value = self._graph.objects.get(value.id, value)
        return (single_value(value) or value) if isinstance(value, Instance) else value

    def _content(self, value: Instance | Array) -> _Content:
        if isinstance(value, Array):
            return _Content(Shape.LIST, _items(value.ranges, value.values))
        members = zip(value.names, value.values, strict=False)
        return self._collection(value) or _Content(Shape.MAP, members)

    def _collection(self, instance: Instance) -> _Content | None:
        """What a collection holds, without its spare room and counters. None for other objects."""
        if len(instance.values) < len(instance.names):
            return None
        content, values = None, instance.values
        match instance.names:
            case ["_items", "_size", "_version"] if instance.is_system:
                return self._list(*values[:2])
            case ["Version", "Comparer", "HashSize" | "Capacity"]:
                content, helpers = _Content(Shape.LIST, ()), values[1:2]
            case ["Version", "Comparer", "Capacity", "Elements"]:
                content, helpers = self._list(values[3]), values[1:2]
            case ["Version", "Comparer", "HashSize", "KeyValuePairs"]:
                content, helpers = self._dictionary(instance.kind, values[3]), values[1:2]
            case names if names == _HASHTABLE:
                content, helpers = self._hashtable(*values[5:]), values[2:4]
        if content is None:
            return None
        chosen = [("(comparer)", each) for each in helpers if not self._is_default(each)]
        return _Content(content.shape, chain(content.members, chosen))

    def _list(self, items: Value, size: Value | None = None) -> _Content | None:
        if (array := self._storage(items)) is None:
            return None
        values, length = list(array.values), sum(map(_width, array.values))
        if size is not None:
            if not (isinstance(size, Scalar) and size.kind == "Int32"):
                return None
            spare = length - int(size.text)
            while spare > 0 and values and _is_blank(values[-1]):
                spare -= _width(values.pop())
                if spare < 0:  # the run began within the list
                    values.append(Nulls(-spare))
            if spare > 0 or int(size.text) > len(array.ranges[0]):
                return None
        return _Content(Shape.LIST, _items(array.ranges, values))

    def _dictionary(self, kind: str, pairs: Value) -> _Content | None:
        if (array := self._storage(pairs)) is None:
            return None
        entries = [each for each in array.values if _is_pair(each)]
        keys = self._names(kind, [each.values[0] for each in entries])
        if keys is None or len(entries) < len(array.values):
            return _Content(Shape.LIST, _items(array.ranges, array.values))
        return _Content(Shape.MAP, zip(keys, (each.values[1] for each in entries), strict=True))

    def _hashtable(self, keys: Value, values: Value) -> _Content | None:
        key_array, value_array = self._storage(keys), self._storage(values)
        if not (key_array and value_array):
            return None
        names = self._names("Hashtable", key_array.values)
        if names is None or len(names) != sum(map(_width, value_array.values)):
            return None
        spelled = (
            NULL if isinstance(each, Nulls) else each
            for each in value_array.values
            for _ in range(_width(each))
        )
        return _Content(Shape.MAP, zip(names, spelled, strict=True))

    def _names(self, kind: str, keys: list[Value]) -> list[str] | None:
        """A dictionary's keys as field names, or None if that would lose their type."""
        scalars = [key for key in map(self._resolved, keys) if isinstance(key, Scalar)]
        key_kinds = {key.kind for key in scalars} - {"string"}
        are_evident = all(kind.startswith(f"Dictionary<{each},") for each in key_kinds)
        return [key.text for key in scalars] if are_evident and len(scalars) == len(keys) else None

    def _storage(self, value: Value) -> Array | None:
        """The array behind a collection. Only empty ones are shared, so no other is read twice."""
        array = self._resolved(value)
        if not isinstance(array, Array) or len(array.ranges) > 1 or array in self._examined:
            return None
        if array.values:
            self._examined.add(array)
        return array

    def _is_default(self, comparer: Value) -> bool:
        value = self._resolved(comparer)
        if isinstance(value, Instance):
            return value.is_system and not value.names and bool(_DEFAULT_COMPARER.match(value.kind))
        return value is NULL


def _is_blank(value: Value) -> bool:
    """Whether it is what an unused place in an array holds."""
    if isinstance(value, Instance):
        return all(map(_is_blank, value.values))
    if isinstance(value, Scalar):
        return value.kind != "string" and value.text in _BLANKS
    return isinstance(value, Nulls)


def _is_pair(value: Value) -> TypeGuard[Instance]:
    return (
        isinstance(value, Instance) and value.names == ["key", "value"] and len(value.values) == 2
    )


def _width(value: Value) -> int:
    return value.count if isinstance(value, Nulls) else 1


def _items(ranges: Sequence[range], values: list[Value]) -> Iterator[tuple[str, Value]]:
    position = 0
    for value in values:
        end = position + _width(value)
        if not isinstance(value, Nulls):
            yield _index(ranges, position), value
        elif value.count > _LONGEST_SPELLED_RUN:
            yield f"{_index(ranges, position)}…{_index(ranges, end - 1)}", value
        else:
            yield from ((_index(ranges, each), NULL) for each in range(position, end))
        position = end


def _index(ranges: Sequence[range], position: int) -> str:
    indexes = []
    for dimension in reversed(ranges):
        position, step = divmod(position, len(dimension))
        indexes.append(str(dimension[step]))
    return ",".join(reversed(indexes))


def _read(source: Source, builder: Builder) -> None:
    cursor = Cursor(source.data)
    used = len(source.data.rstrip(b"\0"))  # MemoryStream.GetBuffer leaves zeros behind
    while True:  # a sender may serialize several objects into one body
        graph = Graph()
        try:
            NrbfParser(cursor, graph).read()
        finally:
            if graph.objects or graph.assemblies or isinstance(graph.root, Instance):
                _Presenter(graph, builder).show()
        if cursor.place >= used:
            return
        if not HEADER.match(cursor.peek(len(_USUAL_START))):
            raise Damaged("other bytes follow its end", cursor.place)


def _sniff(sample: Source) -> Match:
    data = sample.data
    if header := HEADER.match(data):
        telling = data.startswith(_USUAL_START) or _FIRST_RECORD.match(data, header.end())
        return Match.SURE if telling else Match.POSSIBLE
    return Match.POSSIBLE if _USUAL_START.startswith(data) else Match.NO


NRBF = Format(
    "nrbf",
    ".NET BinaryFormatter",
    ("application/x-msmq-binary", "*/*nrbf", "*/*binaryformatter"),
    _sniff,
    _read,
)
