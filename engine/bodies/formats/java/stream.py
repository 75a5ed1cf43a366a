"""The grammar of a Java object stream.

The library reads class descriptions, handles, enums, blocks and primitives. Objects, arrays and
strings are read here, because it keeps nothing of a cut one, and fails on proxies, on a cycle
through an array and on the Hangul from U+D000 up.
"""

import io
from functools import cache
from typing import Any

from javaobj.constants import ClassDescFlags as Flag
from javaobj.constants import TerminalCode as Code
from javaobj.v2 import beans
from javaobj.v2.beans import FieldType, JavaClassDesc
from javaobj.v2.core import JavaStreamParser

from engine.bodies.formats.exact import shortest_float32
from engine.bodies.formats.graph import Budget, GraphNode
from engine.bodies.formats.java.classes import ClassData, modified_utf8, present, readable_blocks
from engine.bodies.problems import Cut, Damaged, PastLimit
from engine.bodies.tree import Shape
from engine.model.limits import MAX_DECODED_DEPTH

_PRIMITIVES = {  # the name and the size
    FieldType.BYTE: ("byte", 1),
    FieldType.BOOLEAN: ("boolean", 1),
    FieldType.CHAR: ("char", 2),
    FieldType.SHORT: ("short", 2),
    FieldType.INTEGER: ("int", 4),
    FieldType.FLOAT: ("float", 4),
    FieldType.LONG: ("long", 8),
    FieldType.DOUBLE: ("double", 8),
}
_PRIMITIVE_NAMES = {chr(code): name for code, (name, _) in _PRIMITIVES.items()}
_CODES = frozenset(Code)
_NEVER_FIELDS = frozenset({Code.TC_BLOCKDATA, Code.TC_BLOCKDATALONG, Code.TC_ENDBLOCKDATA})


class _Stream(io.BytesIO):
    """A stream that raises `Cut` at a short read, which the library takes for a short string."""

    def read(self, size: int | None = -1, /) -> bytes:
        data = super().read(size)
        if len(data) < (size or 0):
            raise Cut(self.tell())
        return data


class JavaParser(JavaStreamParser):
    """Reads an object stream into graph nodes."""

    def __init__(self, data: bytes, budget: Budget) -> None:
        self._stream = _Stream(data)
        super().__init__(self._stream, [])
        self._data = data
        self._budget = budget
        self._depth = 0
        self._type_name = cache(_type_name)
        self._class_name = cache(_class_name)
        self._lineage = cache(_lineage)

    def gather(self, roots: list[Any], start: int) -> None:
        """Appends to `roots` each top-level item from the offset `start` on."""
        self._stream.seek(start)
        try:
            while self._stream.tell() < len(self._data):
                self._content(roots)
        except ValueError as error:
            why = "a name is not valid" if isinstance(error, UnicodeError) else str(error)[:100]
            raise Damaged(why[:1].lower() + why[1:], self._stream.tell()) from None
        except RecursionError:
            why = f"its classes are nested more than {MAX_DECODED_DEPTH} levels deep"
            raise PastLimit(why, self._stream.tell()) from None
        finally:
            roots[:] = readable_blocks(roots)

    def _content(self, into: list[Any], blocks: bool = True) -> None:
        at = self._stream.tell()
        self._budget.spend(at, self._depth)
        code = self._stream.read(1)[0]
        if code == Code.TC_OBJECT:
            self._object(into)
        elif code == Code.TC_ARRAY:
            self._array(into)
        elif code == Code.TC_RESET and not self._depth:
            self._reset()  # type: ignore[no-untyped-call]
        elif code == Code.TC_EXCEPTION:
            self._reset()  # type: ignore[no-untyped-call]
            self._content(into, blocks=False)
            raise Damaged("its writer failed there, and wrote the exception instead", at)
        elif code not in _CODES or code in (Code.TC_RESET, Code.TC_ENDBLOCKDATA):
            raise Damaged(f"the type code {code:#04x} is not expected", at)
        elif not isinstance(content := self._read_content(code, blocks), beans.BlockData):
            into.append(self._item(content))
        elif into and isinstance(into[-1], bytearray):
            into[-1] += content.data  # a writer starts a new block every 1,024 bytes
        else:
            into.append(bytearray(content.data))

    def _item(self, content: object) -> Any:
        match content:
            case beans.JavaString():
                return content.value
            case beans.JavaEnum():
                return GraphNode(
                    self._class_name(content.classdesc), Shape.WORD, content.value.value
                )
            case beans.JavaClass():
                return GraphNode("java.lang.Class", Shape.WORD, self._class_name(content.classdesc))
            case JavaClassDesc():
                return GraphNode("java.io.ObjectStreamClass", Shape.WORD, self._class_name(content))
        return content

    def _start(self, shape: Shape, into: list[Any]) -> tuple[JavaClassDesc, GraphNode]:
        described = self._read_classdesc()
        if described is None:
            raise ValueError("an object has no class")
        node: Any = GraphNode(self._class_name(described), shape, [])
        self._set_handle(self._new_handle(), node)
        into.append(node)
        return described, node

    def _object(self, into: list[Any]) -> None:
        described, node = self._start(Shape.MAP, into)
        parts: list[ClassData] = []
        self._depth += 1
        try:
            for each in self._lineage(described):
                parts.append(part := ClassData(each.name or "", [], [], []))
                external = each.desc_flags & Flag.SC_EXTERNALIZABLE
                if external and not each.desc_flags & Flag.SC_BLOCK_DATA:
                    raise ValueError("only the class itself can read external data of Java 1.1")
                for field in [] if external or self._omits_fields(each) else each.fields:
                    part.names.append(field.name)
                    if field.type in _PRIMITIVES:
                        part.values.append(self._primitive(field.type))
                        continue
                    self._content(part.values, blocks=False)
                    if part.values[-1] is None and field.class_name:
                        kind = self._type_name(field.class_name.value)
                        part.values[-1] = GraphNode(kind, Shape.WORD, None)
                if external or each.desc_flags & Flag.SC_WRITE_METHOD:
                    self._until_end(part.written)
        finally:
            self._depth -= 1
            present(node, parts)

    def _omits_fields(self, described: JavaClassDesc) -> bool:
        """Whether `writeObject` skipped `defaultWriteObject`, as impossible fields betray."""
        if not (described.desc_flags & Flag.SC_WRITE_METHOD and described.fields):
            return False
        sizes = [_PRIMITIVES[each.type][1] for each in described.fields if each.type in _PRIMITIVES]
        at = self._stream.tell()
        if at + sum(sizes) >= len(self._data):
            return self._data[at : at + 1] == bytes([Code.TC_BLOCKDATA])
        following, has_objects = self._data[at + sum(sizes)], len(sizes) < len(described.fields)
        fits = following in _CODES and not (has_objects and following in _NEVER_FIELDS)
        return not fits and self._data[at] in _CODES

    def _array(self, into: list[Any]) -> None:
        described, node = self._start(Shape.LIST, into)
        name, length = described.name or "", int.from_bytes(self._stream.read(4))
        if len(name) < 2 or name[1] not in "BCDFIJSZL[":
            raise ValueError("an array has the class of something else")
        element = FieldType(ord(name[1]))
        if element is FieldType.BYTE:
            node.value, node.shape = self._stream.read(length), Shape.WORD
            return
        self._depth += 1
        for _ in range(length):
            if element in _PRIMITIVES:
                node.value.append(self._primitive(element))
            else:
                self._content(node.value, blocks=False)
        self._depth -= 1

    def _primitive(self, type: FieldType) -> GraphNode:
        self._budget.spend(self._stream.tell())
        value = self._read_field_value(type)
        shape = {FieldType.CHAR: Shape.TEXT, FieldType.BOOLEAN: Shape.WORD}.get(type, Shape.NUMBER)
        exact = shortest_float32(value) if type is FieldType.FLOAT else value
        return GraphNode(_PRIMITIVES[type][0], shape, exact)

    def _until_end(self, into: list[Any]) -> None:
        while self._stream.read(1)[0] != Code.TC_ENDBLOCKDATA:
            self._stream.seek(-1, io.SEEK_CUR)
            self._content(into)

    def _read_class_annotations(self, class_desc: JavaClassDesc | None = None) -> list[Any]:
        annotations: list[Any] = []
        self._until_end(annotations)
        return annotations

    def _read_new_string(self, type_code: int) -> beans.JavaString:
        if type_code == Code.TC_REFERENCE:
            return super()._read_new_string(type_code)
        if type_code not in (Code.TC_STRING, Code.TC_LONGSTRING):
            raise ValueError("a string is expected")
        length = int.from_bytes(self._stream.read(2 if type_code == Code.TC_STRING else 8))
        string = beans.JavaString(self._new_handle(), b"")
        string.value = modified_utf8(self._stream.read(min(length, len(self._data))))
        self._set_handle(string.handle, string)
        return string


def _lineage(described: JavaClassDesc) -> list[JavaClassDesc]:
    """The classes that write something for an object, from the top down."""
    if described.desc_flags & Flag.SC_EXTERNALIZABLE:
        return [described]
    classes = [described]
    while parent := classes[-1].super_class:
        classes.append(parent)
        if len(classes) > MAX_DECODED_DEPTH:
            raise ValueError(f"a class has more than {MAX_DECODED_DEPTH} superclasses")
    return [each for each in classes[::-1] if each.fields or each.desc_flags & Flag.SC_WRITE_METHOD]


def _class_name(described: JavaClassDesc) -> str:
    if described.name is None:
        return f"proxy of {', '.join(described.interfaces)}"
    return _type_name(described.name) if described.name.startswith("[") else described.name


def _type_name(descriptor: str) -> str:
    """A type as in source code: `[Ljava/lang/String;` is `java.lang.String[]`."""
    element = descriptor.lstrip("[")
    name = _PRIMITIVE_NAMES.get(element) or element[1:-1].replace("/", ".")
    return name + "[]" * (len(descriptor) - len(element))
