"""The records of [MC-NBFX], written out as XML text."""

import re
from base64 import b64encode
from collections.abc import Container, Sequence
from functools import cache
from io import StringIO
from string import ascii_lowercase

from engine.bodies.formats.dotnet.primitives import (
    LARGEST_SCALE,
    TICKS_PER_SECOND,
    Cursor,
    date_text,
    decimal_text,
    decoded,
    split_date,
    split_span,
    zone_text,
)
from engine.bodies.problems import Damaged, PastLimit
from engine.model.limits import MAX_DECODED_DEPTH, MAX_PARSED_CHARACTERS, MAX_PARSED_FIELDS

_END_ELEMENT, _COMMENT, _ARRAY = 0x01, 0x02, 0x03
ELEMENTS = range(0x40, 0x78)
_ATTRIBUTES, _NAMESPACES, _TEXTS = range(0x04, 0x40), range(0x08, 0x0C), range(0x80, 0xBE)
_START_LIST, _END_LIST = 0xA4, 0xA6
_ARRAY_ITEMS = frozenset({0x8B, 0x8D, 0x8F, 0x91, 0x93, 0x95, 0x97, 0xAF, 0xB1, 0xB5})
_CONSTANTS = {0x80: "0", 0x82: "1", 0x84: "false", 0x86: "true", 0xA8: ""}
_INTEGER_SIZES = {0x88: 1, 0x8A: 2, 0x8C: 4, 0x8E: 8}
_TICKS_PER_DAY = 86_400 * TICKS_PER_SECOND

_NAME = re.compile(r"[^\W\d][\w.\u00b7\u0300-\u036f-]*")
_URI = re.compile(r"https?://|urn:")
_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_IN_TEXT = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#xD;"})
_IN_ATTRIBUTE = _IN_TEXT | str.maketrans({'"': "&quot;", "\n": "&#xA;", "\t": "&#x9;"})


@cache
def _static_strings() -> Sequence[str]:
    """The dictionary of [MC-NBFS]. Line n has the id 2n."""
    from importlib.resources import files

    words = files(__package__) / "wcf_dictionary.txt"
    return words.read_text("ascii").splitlines()


def session_strings(cursor: Cursor) -> list[str]:
    """Reads the table of strings that [MC-NBFSE] puts in front of each message."""
    table, strings = cursor.part(cursor.varint()), []
    cursor.need()
    while table.left:
        strings.append(table.string())
    return strings


class Transcriber:
    """Turns binary XML into one text for each outermost element. Session strings carry over."""

    def __init__(self) -> None:
        self.unknown_string: Damaged | None = None  # the first that no dictionary had
        self.spells_namespace = False
        self._session: list[str] = []
        self._texts: list[StringIO] = []
        self._has_root = False
        self._open: list[str] = []
        self._elements = 0
        self._expansion = 0
        self._cursor = Cursor(b"")

    @property
    def documents(self) -> list[str]:
        """The XML texts that have been written so far."""
        return [each.getvalue() for each in self._texts]

    def read(self, cursor: Cursor, has_strings: bool = False) -> None:
        """Transcribes one message. With `has_strings`, a table of strings comes first."""
        if has_strings:
            self._session += session_strings(cursor)
        self._cursor = cursor
        while cursor.left or self._open:
            record = cursor.byte()
            if record in ELEMENTS:
                self._element(record)
            elif record in _TEXTS and self._open:
                self._content(record)
            elif record == _END_ELEMENT and self._open:
                self._end()
            elif record == _ARRAY:
                self._array()
            elif record == _COMMENT:
                text = re.sub(r"-(?=-|\Z)", "- ", _legal(cursor.string()))
                self._write(f"<!--{text}-->")
            else:
                raise self._misplaced(record)

    def _element(self, record: int) -> None:
        name, attributes = self._name(record - ELEMENTS.start), list[str]()
        try:
            self._attributes(attributes)
        finally:
            self._start(name, "".join(attributes))

    def _attributes(self, into: list[str]) -> None:
        cursor = self._cursor
        while cursor.left > 0 and cursor.peek(1)[0] in _ATTRIBUTES:
            if (record := cursor.byte()) in _NAMESPACES:
                name = f"xmlns:{self._checked(cursor.string())}" if record & 1 else "xmlns"
                value = self._dictionary_string() if record & 2 else cursor.string()
                self.spells_namespace |= bool(not record & 2 and _URI.match(value))
            else:
                skipped = len(_NAMESPACES) if record > _NAMESPACES.start else 0
                name = self._name(record - _ATTRIBUTES.start - skipped)
                value = self._text(cursor.byte())
            into.append(f' {name}="{_legal(value.translate(_IN_ATTRIBUTE))}"')

    def _name(self, form: int) -> str:
        """Reads a prefixed name.

        Elements and attributes number their forms alike: four, and then two for each letter.
        """
        if form < 4:
            prefix = f"{self._checked(self._cursor.string())}:" if form & 1 else ""
            is_listed = form >= 2
        else:
            is_spelled, letter = divmod(form - 4, len(ascii_lowercase))
            prefix, is_listed = f"{ascii_lowercase[letter]}:", not is_spelled
        name = self._dictionary_string() if is_listed else self._cursor.string()
        return prefix + self._checked(name)

    def _checked(self, name: str) -> str:
        if not _NAME.fullmatch(name):
            raise Damaged(f"“{name[:20]}” is not an XML name", self._cursor.place)
        return name

    def _content(self, record: int) -> None:
        """Writes a text record. The odd twin of each text record also ends the element."""
        self._write(_legal(self._text(record & ~1).translate(_IN_TEXT)))
        self._cursor.need()
        if record & 1:
            self._end()

    def _array(self) -> None:
        cursor, parts = self._cursor, list[str]()
        name = self._name(self._expect(ELEMENTS) - ELEMENTS.start)
        self._attributes(parts)
        self._expect((_END_ELEMENT,))
        record, attributes = self._expect(_ARRAY_ITEMS), "".join(parts)
        for _ in range(cursor.varint()):
            self._expand(2 * len(name) + len(attributes))
            self._start(name, attributes)
            self._content(record)

    def _expect(self, records: Container[int]) -> int:
        if (record := self._cursor.byte()) not in records:
            raise self._misplaced(record)
        return record

    def _start(self, name: str, attributes: str) -> None:
        self._elements += 1
        if self._elements > MAX_PARSED_FIELDS:
            raise PastLimit(f"it has more than {MAX_PARSED_FIELDS:,} fields", self._cursor.place)
        if len(self._open) > MAX_DECODED_DEPTH:
            why = f"it is nested more than {MAX_DECODED_DEPTH} levels deep"
            raise PastLimit(why, self._cursor.place)
        if self._has_root and not self._open:
            self._texts.append(StringIO())
        self._has_root = True
        self._open.append(name)
        self._write(f"<{name}{attributes}>")

    def _end(self) -> None:
        self._write(f"</{self._open.pop()}>")

    def _write(self, text: str) -> None:
        if not self._texts:
            self._texts.append(StringIO())
        self._texts[-1].write(text)

    def _text(self, record: int) -> str:
        if record != _START_LIST:
            return self._value(record)
        return " ".join(map(self._value, iter(self._cursor.byte, _END_LIST)))

    def _value(self, record: int) -> str:
        cursor = self._cursor
        if record in _CONSTANTS:
            return _CONSTANTS[record]
        if record in _INTEGER_SIZES:
            return str(cursor.signed(_INTEGER_SIZES[record]))
        match record:
            case 0x90 | 0x92:
                return cursor.real(4 if record == 0x90 else 8)
            case 0x94:
                return self._decimal()
            case 0x96:
                return _date_time(cursor.unsigned(8))
            case 0x98 | 0x9A | 0x9C:
                return decoded(self._counted(record - 0x98))
            case 0x9E | 0xA0 | 0xA2:
                return b64encode(self._counted(record - 0x9E)).decode()
            case 0xAA:
                return self._dictionary_string()
            case 0xAC:
                return f"urn:uuid:{cursor.guid()}"
            case 0xAE:
                return _duration(cursor.signed(8))
            case 0xB0:
                return cursor.guid()
            case 0xB2:
                return str(cursor.unsigned(8))
            case 0xB4:
                return "true" if cursor.byte() else "false"
            case 0xB6 | 0xB8 | 0xBA:
                return decoded(self._counted(record - 0xB6), "utf-16-le")
            case 0xBC:
                prefix = ascii_lowercase[self._expect(range(len(ascii_lowercase)))]
                return f"{prefix}:{self._dictionary_string()}"
        raise self._misplaced(record)

    def _counted(self, form: int) -> bytes:
        """Reads bytes with their length in front.

        The forms 0, 2 and 4 have a length of one, two and four bytes.
        """
        return self._cursor.at_most(self._cursor.unsigned(form or 1))

    def _decimal(self) -> str:
        cursor = self._cursor
        _, _, scale, sign = cursor.take(4)
        if scale > LARGEST_SCALE:
            raise Damaged(f"a decimal has {scale} places", cursor.place - 2)
        return decimal_text(cursor.unsigned(4) << 64 | cursor.unsigned(8), scale, sign >= 0x80)

    def _dictionary_string(self) -> str:
        start, id = self._cursor.place, self._cursor.varint()
        strings = self._session if id & 1 else _static_strings()
        if id // 2 >= len(strings):
            why = f"it lacks the dictionary that names string {id}, which is shown as str{id}"
            self.unknown_string = self.unknown_string or Damaged(why, start)
            return f"str{id}"
        self._expand(len(strings[id // 2]))
        return strings[id // 2]

    def _expand(self, characters: int) -> None:
        """Counts the text that the body repeats without spelling it out."""
        self._expansion += characters
        if self._expansion > MAX_PARSED_CHARACTERS:
            why = f"it expands to more than {MAX_PARSED_CHARACTERS:,} characters"
            raise PastLimit(why, self._cursor.place)

    def _misplaced(self, record: int) -> Damaged:
        return Damaged(f"the code 0x{record:02x} is not valid here", self._cursor.place - 1)


def _legal(text: str) -> str:
    """Escapes the characters that XML forbids, as .NET does."""
    return _NOT_XML.sub(lambda found: f"&#x{ord(found[0]):X};", text)


def _date_time(bits: int) -> str:
    """A DateTime as XML writes it. A local time is sent as UTC, without its zone."""
    kind, ticks = split_date(bits)
    # DateTime.MinValue east of Greenwich wraps around.
    if kind > 1 and 2**62 - ticks < _TICKS_PER_DAY:
        return date_text(0) + zone_text((2**62 - ticks) // (60 * TICKS_PER_SECOND))
    return date_text(ticks) + ("", "Z", "+00:00", "+00:00")[kind]


def _duration(ticks: int) -> str:
    sign, days, hours, minutes, seconds, fraction = split_span(ticks)
    date = f"{days}D" if days else ""
    time = f"{hours}H" if hours else ""
    if minutes:
        time += f"{minutes}M"
    if seconds or fraction or not ticks:
        time += f"{seconds}{fraction}S"
    return f"{sign}P{date}T{time}" if time else f"{sign}P{date}"
