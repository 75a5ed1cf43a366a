"""MessagePack, and our own map and stream bodies, which are made of it.

The library reads each value and header. Its own maps would merge keys and keep nothing of a cut.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from engine.bodies.builder import scalar
from engine.bodies.format import Format, Match, Source
from engine.bodies.formats.exact import shortest_float32, timestamp_text
from engine.bodies.formats.graph import Budget, GraphNode, reader
from engine.bodies.formats.guessing import guess
from engine.bodies.problems import Cut, Damaged
from engine.bodies.text.charsets import KEEP_INVALID
from engine.bodies.tree import Shape
from engine.model.message import MAP_TYPE, STREAM_TYPE
from engine.model.values import read_extension

_MAP_CODES = frozenset([*range(0x80, 0x90), 0xDE, 0xDF])
_LIST_CODES = frozenset([*range(0x90, 0xA0), 0xDC, 0xDD])
_FLOAT32, _UNUSED = 0xCA, 0xC1
# A list, or a map whose first key is a string or a small number.
_USUAL_START = rb"[\x91-\x9f\xdc]|\xdd\0|(?:[\x81-\x8f]|\xde..|\xdf\0...)[\0-\x1f\xa1-\xbf\xd9]"


def _extension(code: int, data: bytes) -> GraphNode:
    return GraphNode(f"extension {code}", Shape.WORD, data)


def _own_extension(code: int, data: bytes) -> GraphNode:
    try:
        text, kind, shape = scalar(read_extension(code, memoryview(data)))
    except ValueError:
        return _extension(code, data)
    return GraphNode(kind, shape, text)


class _Parser:
    """Reads MessagePack values into graph nodes."""

    def __init__(self, data: bytes, budget: Budget, extension: Callable[[int, bytes], GraphNode]):
        import msgpack  # type: ignore[import-untyped]

        self._data = data
        self._budget = budget
        self._library = msgpack
        # Limits on lengths are lifted, to tell a cut by its own error. Nothing is reserved ahead.
        self._unpacker = msgpack.Unpacker(
            ext_hook=extension,
            unicode_errors=KEEP_INVALID,
            max_buffer_size=0,
            read_size=len(data) + 1,
        )
        self._unpacker.feed(data)

    def run(self, roots: list[Any]) -> None:
        try:
            while (at := self._unpacker.tell()) < len(self._data):
                self._budget.spend(at)
                self._item(roots, 0)
        except self._library.OutOfData:
            raise Cut(len(self._data)) from None

    def _item(self, into: list[Any], depth: int) -> None:
        at = self._unpacker.tell()
        if at == len(self._data):
            raise Cut(at)
        code = self._data[at]
        if code in _MAP_CODES:
            node, count = GraphNode("map", Shape.MAP, []), self._unpacker.read_map_header()
        elif code in _LIST_CODES:
            node, count = GraphNode("list", Shape.LIST, []), self._unpacker.read_array_header()
        else:
            into.append(self._single(code, at))
            return
        into.append(node)
        for _ in range(count):
            self._budget.spend(self._unpacker.tell(), depth + 1)
            self._item(node.value, depth + 1)
            if node.shape is Shape.MAP:
                self._item(node.value, depth + 1)

    def _single(self, code: int, at: int) -> Any:
        if code == _UNUSED:
            raise Damaged("the type code 0xc1 is unknown", at)
        try:
            value = self._unpacker.unpack()
        except ValueError:
            raise Damaged("an extension value is not valid", at) from None
        if code == _FLOAT32:
            return GraphNode("float32", Shape.NUMBER, shortest_float32(value))
        if isinstance(value, self._library.Timestamp):
            with suppress(OverflowError):
                return GraphNode(
                    "timestamp", Shape.WORD, timestamp_text(value.to_unix_nano(), 9) + "Z"
                )
            return GraphNode("timestamp in nanoseconds", Shape.NUMBER, value.to_unix_nano())
        return value


def _gather(
    data: bytes,
    roots: list[Any],
    budget: Budget,
    extension: Callable[[int, bytes], GraphNode] = _extension,
) -> None:
    _Parser(data, budget, extension).run(roots)


def _own_format(id: str, name: str, media_type: str, first_codes: frozenset[int]) -> Format:
    def sniff(sample: Source) -> Match:
        return Match.POSSIBLE if sample.data and sample.data[0] in first_codes else Match.NO

    read = reader(partial(_gather, extension=_own_extension))
    return Format(id, name, (media_type,), sniff, read)


MAP = _own_format("map", "Map", MAP_TYPE, _MAP_CODES)
STREAM = _own_format("stream", "Stream", STREAM_TYPE, _LIST_CODES)
MSGPACK = Format(
    "msgpack",
    "MessagePack",
    # Not the two above, though they too end in +msgpack.
    ("*/msgpack", "*/x-msgpack", "*/vnd.msgpack", "*/*messagepack", "*/vnd.*+msgpack"),
    guess(_gather, "pack", _USUAL_START),
    reader(_gather),
    is_guess=True,
)
