"""The records of [MS-NRBF], read into a graph of plain values. No type is ever looked up."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from math import prod
from typing import NamedTuple

from engine.bodies.formats.dotnet.primitives import (
    Cursor,
    date_text,
    decoded,
    split_date,
    split_span,
)
from engine.bodies.problems import Cut, Damaged, PastLimit
from engine.bodies.tree import Shape
from engine.model.limits import MAX_DECODED_DEPTH, MAX_PARSED_FIELDS

HEADER = re.compile(rb"\0.{8}\x01\0{7}", re.DOTALL)  # two ids, and the version 1.0


class Scalar(NamedTuple):
    """A single value: its text, its .NET type and its shape."""

    text: str
    kind: str
    shape: Shape


@dataclass(slots=True)
class Reference:
    """A link to the object with this id, which may come later in the stream."""

    id: int


@dataclass(slots=True)
class Nulls:
    """A run of nulls. It stays a count, since five bytes can claim two billion of them."""

    count: int


@dataclass(slots=True, eq=False)
class Instance:
    """An object, with the names and values of its members."""

    id: int
    kind: str
    is_system: bool  # its class is one of .NET's own
    names: Sequence[str]
    values: list["Value"] = field(default_factory=list)  # fewer than the names, if it is cut


@dataclass(slots=True, eq=False)
class Array:
    """An array of any rank, with its values in one flat list."""

    id: int
    kind: str
    ranges: Sequence[range]  # the indexes of each dimension
    values: list["Value"] = field(default_factory=list)


Value = Scalar | Reference | Nulls | Instance | Array
NULL = Scalar("null", "null", Shape.WORD)


@dataclass
class Graph:
    """All that one stream holds."""

    root: Value = NULL
    assemblies: list[str] = field(default_factory=list)
    objects: dict[int, Value] = field(default_factory=dict)
    outermost: list[int] = field(default_factory=list)  # the ids of those that lie in no other


class _Record(IntEnum):
    CLASS_WITH_ID = 1
    SYSTEM_CLASS = 2
    CLASS = 3
    SYSTEM_CLASS_WITH_TYPES = 4
    CLASS_WITH_TYPES = 5
    STRING = 6
    ARRAY = 7
    PRIMITIVE = 8
    REFERENCE = 9
    NULL = 10
    END = 11
    LIBRARY = 12
    FEW_NULLS = 13
    MANY_NULLS = 14
    PRIMITIVE_ARRAY = 15
    OBJECT_ARRAY = 16
    STRING_ARRAY = 17
    METHOD_CALL = 21
    METHOD_RETURN = 22


class _Type(NamedTuple):
    name: str
    is_primitive: bool = False  # its values are bare, with no record around them


class _Class(NamedTuple):
    kind: str
    is_system: bool
    names: Sequence[str]
    types: Sequence[_Type] | None


_PRIMITIVES = {
    1: "Boolean", 2: "Byte", 3: "Char", 5: "Decimal", 6: "Double", 7: "Int16", 8: "Int32",
    9: "Int64", 10: "SByte", 11: "Single", 12: "TimeSpan", 13: "DateTime", 14: "UInt16",
    15: "UInt32", 16: "UInt64", 17: "Null", 18: "String",
}  # fmt: skip
_SIGNED = {"SByte": 1, "Int16": 2, "Int32": 4, "Int64": 8}
_UNSIGNED = {"Byte": 1, "UInt16": 2, "UInt32": 4, "UInt64": 8}
_OBJECT, _STRING = _Type("Object"), _Type("String")
_FIXED_TYPES = {1: _STRING, 2: _OBJECT, 5: _Type("Object[]"), 6: _Type("String[]")}
_MOST_DIMENSIONS = 32
_FIRST_SHAPE_WITH_BOUNDS, _LAST_SHAPE = 3, 5
_ARGS_INLINE, _ARGS_ARE_ARRAY, _CONTEXT_INLINE, _RESULT_INLINE = 0x2, 0x4, 0x20, 0x800

_BACKING_FIELD = re.compile(r"(?:[^<]*\+)?<(.+)>k__BackingField")
_TYPE_PART = re.compile(
    r"\[,*+\]|\[\[|\],\[|\]\]|, [^\[\]]*+|`\d++"
    r"|(?<![\w.])System\.(?:Collections\.(?:Generic\.)?)?(?=\w++(?!\.))"
)
_GENERIC_MARKS = {"[[": "<", "],[": ", ", "]]": ">"}


def short_type(name: str) -> str:
    """A type's name as C# writes it, such as `List<Trade.Line>`, without assemblies."""

    def shortened(part: re.Match[str]) -> str:
        is_array = part[0].startswith("[") and part[0].endswith("]")
        return part[0] if is_array else _GENERIC_MARKS.get(part[0], "")

    return _TYPE_PART.sub(shortened, name)


def date_time(bits: int) -> Scalar:
    """A DateTime, from the 64 bits that hold its kind and its ticks."""
    kind, ticks = split_date(bits)
    name = "DateTime, local" if kind > 1 else "DateTime"
    zone = "Z" if kind == 1 else ""
    return Scalar(date_text(ticks) + zone, name, Shape.WORD)


def time_span(ticks: int) -> Scalar:
    """A TimeSpan, written as .NET writes it."""
    sign, days, hours, minutes, seconds, fraction = split_span(ticks)
    clock = f"{hours:02}:{minutes:02}:{seconds:02}{fraction}"
    return Scalar(f"{sign}{days}.{clock}" if days else sign + clock, "TimeSpan", Shape.WORD)


class NrbfParser:
    """Reads a stream's records into a graph.

    An object joins the graph before its members are read, so a cut stream keeps them all.
    """

    def __init__(self, cursor: Cursor, graph: Graph) -> None:
        self._cursor = cursor
        self._graph = graph
        self._classes: dict[int, _Class] = {}
        self._count = 0

    def read(self) -> None:
        """Reads one stream, from its header to its end record."""
        cursor = self._cursor
        start = cursor.place
        if not HEADER.match(header := cursor.take(17)):
            raise Damaged("the header of version 1.0 is missing", start)
        root_id = int.from_bytes(header[1:5], "little", signed=True)
        self._graph.root = Reference(root_id)
        while (record := self._next_record()) != _Record.END:
            if record in (_Record.METHOD_CALL, _Record.METHOD_RETURN):
                self._message(record == _Record.METHOD_CALL, root_id)
            else:
                self._object(record, None, 0)

    def _next_record(self) -> int:
        while (record := self._cursor.byte()) == _Record.LIBRARY:
            self._cursor.signed()
            self._graph.assemblies.append(self._cursor.string())
        return record

    def _member(self, type: _Type, into: list[Value], depth: int, room: int = 0) -> int:
        """Reads a member or an array item, and returns how many of the `room` places it fills."""
        cursor = self._cursor
        self._count += 1
        if self._count > MAX_PARSED_FIELDS:
            raise PastLimit(f"it has more than {MAX_PARSED_FIELDS:,} values", cursor.place)
        if type.is_primitive:
            into.append(self._primitive(type.name))
            return 1
        match record := self._next_record():
            case _Record.REFERENCE:
                into.append(Reference(cursor.signed()))
            case _Record.NULL:
                into.append(NULL)
            case _Record.PRIMITIVE:
                into.append(self._coded_value())
            case _Record.FEW_NULLS | _Record.MANY_NULLS:
                start = cursor.place - 1
                count = cursor.byte() if record == _Record.FEW_NULLS else cursor.signed()
                if not 0 < count <= room:
                    raise Damaged(f"a run of {count:,} nulls does not fit here", start)
                into.append(Nulls(count))
                return count
            case _:
                self._object(record, into, depth + 1)
        return 1

    def _object(self, record: int, into: list[Value] | None, depth: int) -> None:
        cursor = self._cursor
        if depth > MAX_DECODED_DEPTH:
            raise PastLimit(f"it is nested more than {MAX_DECODED_DEPTH} levels deep", cursor.place)
        if _Record.CLASS_WITH_ID <= record <= _Record.CLASS_WITH_TYPES:
            self._instance(record, cursor.signed(), into, depth)
        elif record == _Record.STRING:
            id, text = cursor.signed(), decoded(cursor.at_most(cursor.varint()))
            self._keep(id, Scalar(text, "string", Shape.TEXT), into)
        elif record == _Record.ARRAY or _Record.PRIMITIVE_ARRAY <= record <= _Record.STRING_ARRAY:
            self._array(record, cursor.signed(), into, depth)
        else:
            raise Damaged(f"the record type 0x{record:02x} is not valid here", cursor.place - 1)

    def _keep(self, id: int, value: Value, into: list[Value] | None) -> None:
        if id in self._graph.objects:
            raise Damaged(f"two objects have the id {id}", self._cursor.place)
        self._graph.objects[id] = value
        if into is None:
            self._graph.outermost.append(id)
        else:
            into.append(value)

    def _instance(self, record: int, id: int, into: list[Value] | None, depth: int) -> None:
        kind, is_system, names, types = self._classes[id] = self._class(record)
        instance = Instance(id, kind, is_system, names)
        self._keep(id, instance, into)
        try:
            for number in range(len(names)):
                self._member(types[number] if types else _OBJECT, instance.values, depth)
        except Damaged as problem:
            if types or isinstance(problem, Cut | PastLimit):
                raise
            # With TypesWhenNeeded, only the sender's own code knows how long a bare value is.
            why = f"the sender left out the types of the members of {kind[:80]}"
            raise Damaged(why, problem.where) from None

    def _class(self, record: int) -> _Class:
        cursor = self._cursor
        if record == _Record.CLASS_WITH_ID:
            if (id := cursor.signed()) not in self._classes:
                raise Damaged(f"no class is described under the id {id}", cursor.place - 4)
            return self._classes[id]
        kind = short_type(cursor.string())
        names = [_member_name(cursor.string()) for _ in range(self._length())]
        types = None
        if record in (_Record.SYSTEM_CLASS_WITH_TYPES, _Record.CLASS_WITH_TYPES):
            types = [self._type(code) for code in cursor.take(len(names))]
        is_system = record in (_Record.SYSTEM_CLASS, _Record.SYSTEM_CLASS_WITH_TYPES)
        if not is_system:
            cursor.signed()  # its library
        return _Class(kind, is_system, names, types)

    def _type(self, code: int) -> _Type:
        cursor = self._cursor
        match code:
            case 0:
                return self._bare_type()
            case 3:
                return _Type(cursor.string())
            case 4:
                name, _library = cursor.string(), cursor.signed()
                return _Type(name)
            case 7:
                return _Type(f"{self._primitive_name()}[]")
        if code not in _FIXED_TYPES:
            raise Damaged(f"the member type 0x{code:02x} is unknown", cursor.place)
        return _FIXED_TYPES[code]

    def _array(self, record: int, id: int, into: list[Value] | None, depth: int) -> None:
        ranges, type = self._array_layout(record)
        room = prod(map(len, ranges))
        packed = type.name if type.is_primitive and ranges == [range(room)] else None
        if packed == "Byte":
            self._keep(id, Scalar(self._cursor.at_most(room).hex(" "), "Byte[]", Shape.WORD), into)
        elif packed == "Char":
            self._keep(id, Scalar(self._characters(room), "Char[]", Shape.TEXT), into)
        else:
            array = Array(id, f"{short_type(type.name)}[{',' * (len(ranges) - 1)}]", ranges)
            self._keep(id, array, into)
            while room:
                room -= self._member(type, array.values, depth, room)

    def _array_layout(self, record: int) -> tuple[list[range], _Type]:
        cursor = self._cursor
        if record != _Record.ARRAY:
            ranges = [range(self._length())]
            if record == _Record.PRIMITIVE_ARRAY:
                return ranges, self._bare_type()
            return ranges, _STRING if record == _Record.STRING_ARRAY else _OBJECT
        shape, rank = cursor.byte(), cursor.signed()
        if shape > _LAST_SHAPE or not 0 < rank <= _MOST_DIMENSIONS:
            raise Damaged("the shape of an array is not valid", cursor.place - 5)
        lengths = [self._length() for _ in range(rank)]
        starts = [cursor.signed() if shape >= _FIRST_SHAPE_WITH_BOUNDS else 0 for _ in lengths]
        ranges = [range(start, start + n) for start, n in zip(starts, lengths, strict=True)]
        return ranges, self._type(cursor.byte())

    def _message(self, is_call: bool, array_id: int) -> None:
        """Reads a remoting call or its reply. What is no primitive follows in an array."""
        flags, names = self._cursor.signed(), list[str]()
        self._graph.root = message = Instance(
            0, "MethodCall" if is_call else "MethodReturn", False, names
        )
        for name, is_there in (
            ("MethodName", is_call),
            ("TypeName", is_call),
            ("ReturnValue", not is_call and flags & _RESULT_INLINE),
            ("CallContext", flags & _CONTEXT_INLINE),
        ):
            if is_there:
                names.append(name)
                message.values.append(self._coded_value())
        if flags & _ARGS_INLINE:
            names.append("Args")
            message.values.append(args := Array(0, "Object[]", [range(self._length())]))
            for _ in args.ranges[0]:
                self._member(_Type(self._primitive_name(), is_primitive=True), args.values, 0)
        if array_id:
            names.append("Args" if flags & _ARGS_ARE_ARRAY else "CallArray")
            message.values.append(Reference(array_id))

    def _length(self) -> int:
        if (length := self._cursor.signed()) < 0:
            raise Damaged("a length is negative", self._cursor.place - 4)
        return length

    def _coded_value(self) -> Scalar:
        return self._primitive(self._primitive_name())

    def _bare_type(self) -> _Type:
        if (name := self._primitive_name()) in ("Null", "String"):
            raise Damaged(f"the type {name} is not valid here", self._cursor.place - 1)
        return _Type(name, is_primitive=True)

    def _primitive_name(self) -> str:
        if (code := self._cursor.byte()) not in _PRIMITIVES:
            raise Damaged(f"the primitive type 0x{code:02x} is unknown", self._cursor.place - 1)
        return _PRIMITIVES[code]

    def _primitive(self, name: str) -> Scalar:
        cursor = self._cursor
        if name in _SIGNED:
            return Scalar(str(cursor.signed(_SIGNED[name])), name, Shape.NUMBER)
        if name in _UNSIGNED:
            return Scalar(str(cursor.unsigned(_UNSIGNED[name])), name, Shape.NUMBER)
        match name:
            case "Boolean":
                return Scalar("true" if cursor.byte() else "false", "boolean", Shape.WORD)
            case "Single" | "Double":
                return Scalar(cursor.real(4 if name == "Single" else 8), name, Shape.NUMBER)
            case "Decimal":
                return Scalar(cursor.string(), name, Shape.NUMBER)
            case "DateTime":
                return date_time(cursor.unsigned(8))
            case "TimeSpan":
                return time_span(cursor.signed(8))
            case "Char":
                return Scalar(self._characters(1), name, Shape.TEXT)
            case "String":
                return Scalar(cursor.string(), "string", Shape.TEXT)
        return NULL

    def _characters(self, count: int) -> str:
        """Reads `count` characters. They are sent as UTF-8, but counted as UTF-16."""
        raw = bytearray()
        while count > 0:
            raw.append(first := self._cursor.byte())
            if first >= 0xF0:  # a surrogate pair
                raw += self._cursor.take(3)
                count -= 1
            elif first >= 0xC0:
                raw += self._cursor.take(2 if first >= 0xE0 else 1)
            count -= 1
        return decoded(bytes(raw))


def _member_name(name: str) -> str:
    backing = _BACKING_FIELD.fullmatch(name)
    return backing[1] if backing else name
