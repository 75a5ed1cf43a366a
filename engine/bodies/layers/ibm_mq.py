"""The headers that IBM MQ puts in front of a body. Their fields have IBM's names."""

from typing import Literal
from xml.etree.ElementTree import Element

from engine.bodies.builder import Builder
from engine.bodies.format import Layer, Signature, Source, Unwrapped
from engine.bodies.formats import xml_parsing
from engine.bodies.layers import ibm_mq_codes as codes
from engine.bodies.problems import Cut, Damaged, PastLimit
from engine.bodies.text.charsets import BOM, KEEP_INVALID, codec_name
from engine.bodies.tree import TOP, Shape
from engine.model.limits import MAX_HEADER_BYTES

_EBCDIC = "cp500"  # names are spelled alike in nearly all its variants
_INTEGER = 0  # in a layout, where a text has its length
_INTEGER_BYTES = 4
_INTEGER_MASK, _INTEGERS_REVERSED = 0xF, 2  # of the Encoding field
_START = {"StrucId": 4, "Version": _INTEGER}
_WHAT_FOLLOWS = {"Encoding": _INTEGER, "CodedCharSetId": _INTEGER, "Format": 8}
_DLH = {
    **_START,
    "Reason": _INTEGER,
    "DestQName": 48,
    "DestQMgrName": 48,
    **_WHAT_FOLLOWS,
    "PutApplType": _INTEGER,
    "PutApplName": 28,
    "PutDate": 8,
    "PutTime": 8,
}
_RFH2 = {
    **_START,
    "StrucLength": _INTEGER,
    **_WHAT_FOLLOWS,
    "Flags": _INTEGER,
    "NameValueCCSID": _INTEGER,
}
_MEANINGS = {"Reason": codes.REASONS, "PutApplType": codes.APPLICATION_TYPES}
_SHAPES = dict.fromkeys(("i1", "i2", "i4", "i8", "int", "r4", "r8"), Shape.NUMBER)
_SHAPES |= dict.fromkeys(("boolean", "bin.hex"), Shape.WORD)


class _Header:
    """Reads one header. Its charset and byte order are not sent, but its first bytes tell."""

    def __init__(self, data: bytes, builder: Builder) -> None:
        self.end = 0  # where the payload begins, as far as is known
        self._data = data
        self._builder = builder
        self._is_ebcdic = not data[:1].isascii()
        self._order: Literal["big", "little"] = "little" if any(data[4:5]) else "big"
        self._numbers: dict[str, int] = {}
        self._texts: dict[str, str] = {}

    def read(self, name: str, layout: dict[str, int]) -> Damaged | None:
        """Adds the header's fields to the builder, and returns what was wrong, if anything."""
        try:
            self._builder.open(name, "header")
            self._read_fields(layout)
            if "StrucLength" in layout:
                self._read_folders()
        except Damaged as problem:
            return problem
        finally:
            self._builder.finish()
        return None

    def payload_charset(self, declared: str) -> str | None:
        """The charset that the headers give the text behind them, if any."""
        if self._texts.get("Format") != "MQSTR":
            return None
        # -2 stands for this header's own character set, which the header before it has named.
        tree = self._builder.tree
        fields = (each for header in tree.children(TOP) for each in tree.children(header))
        sent = [
            int(tree.values[each])
            for each in fields
            if tree.names[each] == "CodedCharSetId" and tree.shapes[each] == Shape.NUMBER
        ]
        if ccsids := [each for each in sent if each > 0]:
            is_reversed = self._numbers["Encoding"] & _INTEGER_MASK == _INTEGERS_REVERSED
            return codes.charset(ccsids[-1], is_reversed)
        return _EBCDIC if self._is_ebcdic and "charset=" not in declared.lower() else None

    def _read_fields(self, layout: dict[str, int]) -> None:
        for name, length in layout.items():
            start, self.end = self.end, self.end + (length or _INTEGER_BYTES)
            if self.end > len(self._data):
                raise Cut(len(self._data))
            if length == _INTEGER:
                self._numbers[name] = number = self._integer(start)
                meaning = _MEANINGS.get(name, {}).get(number, "integer")
                self._builder.number(name, str(number), meaning)
            else:
                charset = _EBCDIC if self._is_ebcdic else "utf-8"
                self._texts[name] = text = self._text(start, self.end, charset)
                self._builder.text(name, text)

    def _read_folders(self) -> None:
        """Adds the XML folders of an MQRFH2.

        A damaged folder hides neither the other folders nor the payload.
        """
        at, length = self.end, self._numbers["StrucLength"]
        if length < at:
            raise Damaged(f"the header cannot be {length:,} bytes long", 8)
        self.end = length
        problems: list[Damaged] = [Cut(len(self._data))] if length > len(self._data) else []
        while at + _INTEGER_BYTES <= min(length, len(self._data)):
            start = at + _INTEGER_BYTES
            end = start + self._integer(at)
            if not start <= end <= length:
                raise Damaged("a folder's length does not fit the header", at)
            if min(end, len(self._data)) > MAX_HEADER_BYTES:
                raise PastLimit(f"it is longer than {MAX_HEADER_BYTES // 2**10} KiB", at)
            if text := self._text(start, end, self._folder_charset()).removeprefix(BOM):
                document, problem = xml_parsing.parse(text)
                for folder in document:
                    _add_property(folder, self._builder, is_folder=True)
                if problem:
                    problems.append(Damaged(f"a folder is damaged, as {problem.why}", start))
            at = end
        if problems:
            raise problems[0]

    def _folder_charset(self) -> str:
        ccsid = self._numbers["NameValueCCSID"]
        try:
            return codec_name(codes.charset(ccsid, self._order == "little"), b"")
        except LookupError:
            return "utf-8"

    def _integer(self, at: int) -> int:
        return int.from_bytes(self._data[at : at + _INTEGER_BYTES], self._order, signed=True)

    def _text(self, start: int, end: int, charset: str) -> str:
        """A text field, which is padded with spaces or ended by a NUL."""
        return self._data[start:end].decode(charset, KEEP_INVALID).partition("\0")[0].rstrip(" ")


def _add_property(element: Element, builder: Builder, is_folder: bool = False) -> None:
    name, text, attributes = element.tag, element.text or "", dict(element.attrib)
    kind = attributes.pop("dt", "string")
    if attributes.pop("xsi:nil", "") in ("true", "1"):
        builder.word(name, "null", "null")
    elif is_folder or len(element) or attributes:
        builder.open(name, "folder" if is_folder else "group")
        for key, value in attributes.items():
            builder.text(f"@{key}", value)
        if text.strip():
            builder.add("value", text, kind, _SHAPES.get(kind, Shape.TEXT))
        for child in element:
            _add_property(child, builder)
        builder.close()
    else:
        builder.add(name, text, kind, _SHAPES.get(kind, Shape.TEXT))


def _layer(name: str, struc_id: str, version: int, layout: dict[str, int]) -> Layer:
    starts = tuple(
        struc_id.encode(charset) + number
        for charset in ("ascii", _EBCDIC)
        for number in (version.to_bytes(4, "big"), version.to_bytes(4, "little"))
    )

    def unwrap(source: Source, headers: Builder) -> Unwrapped:
        if not source.data.startswith(starts):
            return Unwrapped(b"", Damaged("there is no such header", 0))
        header = _Header(source.data, headers)
        problem = header.read(name, layout)
        charset = header.payload_charset(source.content_type)
        return Unwrapped(source.data[header.end :], problem, charset)

    def wrap(outside: bytes, inside: bytes) -> bytes:
        header = _Header(outside, Builder())
        header.read(name, layout)
        return outside[: header.end] + inside

    return Layer(name.lower(), name, (), Signature(*starts), unwrap, wrap)


MQRFH2 = _layer("MQRFH2", "RFH ", 2, _RFH2)
MQDLH = _layer("MQDLH", "DLH ", 1, _DLH)
