"""CBOR (RFC 8949) and sequences of it.

The library reads single values. It never sees a tag, which it would act on, nor a map or an array,
of which it would merge keys and keep nothing after a cut.
"""

import io
from contextlib import suppress
from itertools import count
from typing import Any
from uuid import UUID

from engine.bodies.builder import scalar
from engine.bodies.format import Format, Match, Source
from engine.bodies.formats.exact import decimal_text, shortest_float32
from engine.bodies.formats.graph import Budget, GraphNode, plain, reader
from engine.bodies.formats.guessing import guess
from engine.bodies.problems import Cut, Damaged
from engine.bodies.tree import Shape

_ARRAY, _MAP, _TAG = 4, 5, 6  # major types
_INDEFINITE, _BREAK = 31, 0xFF
_FLOAT16, _FLOAT32, _UNDEFINED = 0xF9, 0xFA, 0xF7
_BIGNUM, _NEGATIVE_BIGNUM, _DECIMAL, _UUID, _SELF_DESCRIBED = 2, 3, 4, 37, 55799
_TAG_NAMES = {
    0: "date and time",
    1: "seconds since 1970",
    4: "decimal fraction",
    5: "bigfloat",
    24: "encoded CBOR",
    30: "fraction",
    32: "URI",
    35: "regular expression",
    36: "MIME message",
    100: "days since 1970",
    258: "set",
    1004: "date",
}
_SIGNATURE = b"\xd9\xd9\xf7"
# An array, or a map whose first key is text or a small number. Either may have a tag, as in COSE.
_USUAL_START = (
    rb"(?:[\xd0-\xd2]|\xd8.|\xd9..)?"
    rb"(?:[\x81-\x9a\x9f]|(?:[\xa1-\xb7\xbf]|\xb8.|\xb9..)[\0-\x19\x20-\x27\x61-\x78])"
)


class _Parser:
    """Reads CBOR items into graph nodes."""

    def __init__(self, data: bytes, budget: Budget) -> None:
        import cbor2

        self._data = data
        self._budget = budget
        self._library = cbor2
        self._stream = io.BytesIO(data)
        self._decoder = cbor2.CBORDecoder(self._stream, str_errors="surrogateescape", read_size=1)

    def run(self, roots: list[Any]) -> None:
        while (at := self._stream.tell()) < len(self._data):
            self._budget.spend(at)
            self._item(roots, 0)

    def _item(self, into: list[Any], depth: int) -> None:
        tags: list[int] = []
        while (major := (code := self._peek()) >> 5) == _TAG:
            at, tag = self._stream.tell(), self._argument()
            if tag is None:
                raise Damaged("a tag has no number", at)
            self._budget.spend(at, len(tags))
            tags.append(tag)
        if major not in (_ARRAY, _MAP):
            into.append(_tagged(self._single(code), tags))
            return
        length = self._argument()
        node = (
            GraphNode("map", Shape.MAP, []) if major == _MAP else GraphNode("array", Shape.LIST, [])
        )
        into.append(node)
        try:
            for _ in count() if length is None else range(length):
                if length is None and self._peek() == _BREAK:
                    self._stream.read(1)
                    break
                self._budget.spend(self._stream.tell(), depth + 1)
                self._item(node.value, depth + 1)
                if major == _MAP:
                    self._item(node.value, depth + 1)
        finally:
            into[-1] = _tagged(node, tags)

    def _peek(self) -> int:
        if (at := self._stream.tell()) == len(self._data):
            raise Cut(at)
        code = self._data[at]
        if 27 < code & 31 < _INDEFINITE:
            raise Damaged(f"the type code {code:#04x} is unknown", at)
        return code

    def _argument(self) -> int | None:
        """Reads a length or a tag's number. None if it is indefinite."""
        short = self._stream.read(1)[0] & 31
        if short < 24 or short == _INDEFINITE:
            return short if short < 24 else None
        size = 1 << (short - 24)
        if len(digits := self._stream.read(size)) < size:
            raise Cut(len(self._data))
        return int.from_bytes(digits)

    def _single(self, code: int) -> Any:
        at = self._stream.tell()
        try:
            value = self._decoder.decode()
        except self._library.CBORDecodeEOF:
            raise Cut(len(self._data)) from None
        except self._library.CBORDecodeError as error:
            raise Damaged(str(error).rpartition(": ")[2], at) from None
        if code == _FLOAT16:
            return GraphNode("float16", Shape.NUMBER, value)
        if code == _FLOAT32:
            return GraphNode("float32", Shape.NUMBER, shortest_float32(value))
        if code == _UNDEFINED:
            return GraphNode("undefined", Shape.WORD, "undefined")
        if isinstance(value, self._library.CBORSimpleValue):
            return GraphNode("simple value", Shape.WORD, value.value)
        return value


def _tagged(item: Any, tags: list[int]) -> Any:
    """The item with its tags, which become its kind."""
    if tags and (meant := _meaning(tags[-1], plain(item))):
        item, tags = meant, tags[:-1]
    names = [
        f"tag {tag}: {_TAG_NAMES[tag]}" if tag in _TAG_NAMES else f"tag {tag}"
        for tag in tags
        if tag != _SELF_DESCRIBED
    ]
    if not names:
        return item
    shape = item.shape if isinstance(item, GraphNode) else scalar(item)[2]
    return GraphNode(", ".join(names), shape, plain(item))


def _meaning(tag: int, content: Any) -> GraphNode | None:
    """The value of a tagged item, for the few tags whose content is unreadable as sent."""
    if isinstance(content, bytes):
        if tag in (_BIGNUM, _NEGATIVE_BIGNUM):
            number = int.from_bytes(content)
            return GraphNode("bignum", Shape.NUMBER, number if tag == _BIGNUM else -1 - number)
        if tag == _UUID and len(content) == 16:
            return GraphNode("uuid", Shape.WORD, UUID(bytes=content))
    elif tag == _DECIMAL and isinstance(content, list) and len(content) == 2:
        exponent, mantissa = content
        if isinstance(mantissa, GraphNode) and mantissa.kind == "bignum":
            mantissa = mantissa.value
        if type(exponent) is type(mantissa) is int:
            with suppress(ArithmeticError):
                return GraphNode("decimal", Shape.NUMBER, decimal_text(mantissa, -exponent))
    return None


def _gather(data: bytes, roots: list[Any], budget: Budget) -> None:
    _Parser(data, budget).run(roots)


_guess = guess(_gather, "cbor", _USUAL_START)


def _sniff(sample: Source) -> Match:
    return Match.SURE if sample.data.startswith(_SIGNATURE) else _guess(sample)


_MEDIA_TYPES = ("*/cbor", "*/x-cbor", "*+cbor", "*/cbor-seq", "*+cbor-seq", "*/cose", "*/cwt")
CBOR = Format("cbor", "CBOR", _MEDIA_TYPES, _sniff, reader(_gather), is_guess=True)
