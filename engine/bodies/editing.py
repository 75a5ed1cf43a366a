"""Turns a body into text for an editor, and back. What is not edited keeps its bytes."""

import json
import re
from bisect import bisect_left
from contextlib import suppress
from itertools import chain
from typing import Any

from engine.bodies.body import Body
from engine.bodies.builder import Builder
from engine.bodies.format import Source
from engine.bodies.formats.plain import BINARY
from engine.bodies.text.charsets import BOM
from engine.bodies.text.splicing import Edit, EncodedText, single_edit, small_edits
from engine.model import values
from engine.model.errors import InvalidMessage, MessageTooLarge
from engine.model.limits import MAX_BODY_BYTES
from engine.model.message import BodyKind, Message
from engine.model.typed_text import parse_value, type_name, value_text, with_old_types

MOST_EDITED_BYTES = 2**20
LONGEST_EDITED_LINE = 250_000  # an editor lays a line out anew for each key

_MOST_VALUE_BYTES = LONGEST_EDITED_LINE // 3  # a byte takes three characters
_LINE_END = re.compile("\r\n|[\r\n\x85]")  # EBCDIC ends its lines with U+0085
# Editors drop these, turn them into something else, or show nothing for them.
_UNTYPABLE = re.compile(
    "[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\u2028\u2029\ud800-\udfff\ufdd0\ufdd1\ufeff\ufffe]"
)
_CONTROL_PICTURES = 0x2400
_SPARE_SIGNS = (range(0x2460, 0x2800), range(0xF0000, 0x110000))


def is_text(body: Body) -> bool:
    """Whether a body is edited as text. So is one sent as text that has stray bytes to mend."""
    sent_as_text = Message(content_type=body.inside.content_type).kind is BodyKind.TEXT
    return body.format.is_text or (body.format is BINARY and sent_as_text)


def obstacle(body: Body) -> str:
    """Why a body cannot be edited as text. Empty if it can."""
    if body.damaged:
        return " ".join(body.notes)
    if not is_text(body):
        return f"The body is not text: its format is {body.format.name}."
    if len(body.inside.data) > MOST_EDITED_BYTES:
        return f"It is longer than the editor's limit of {MOST_EDITED_BYTES // 2**20} MiB."
    if max(map(len, _LINE_END.split(body.inside.text))) > LONGEST_EDITED_LINE:
        return f"A line is longer than the editor's limit of {LONGEST_EDITED_LINE:,} characters."
    return ""


def rewrapped(body: Body, inside: bytes) -> bytes:
    """Wraps `inside` in the body's layers."""
    if inside == body.inside.data and not body.damaged:
        return body.sent  # compressing it again might give other bytes
    outsides = [body.sent]
    for layer in body.layers[:-1]:
        outsides.append(layer.unwrap(Source(outsides[-1]), Builder()).data)
    for layer in reversed(body.layers):
        inside = layer.wrap(outsides.pop(), inside)
    return inside


def replaced(body: Body, old: str, new: str) -> bytes | None:
    """The body with `new` for each `old` in its text. None if there is no `old`."""
    encoded = EncodedText(body.inside.data, body.inside.encoding)
    if encoded.text.count(old) * (len(new) - len(old)) + len(encoded.text) > MAX_BODY_BYTES:
        raise MessageTooLarge("The text would be longer than the limit of 100 MiB.")
    edits = [Edit(*found.span(), new) for found in re.finditer(re.escape(old), encoded.text)]
    return rewrapped(body, encoded.spliced(edits)) if edits else None


class EditableText:
    """A body's text as an editor holds it.

    In `text`, every line ends in LF, and signs stand in for what cannot be typed.
    """

    def __init__(self, body: Body) -> None:
        self._body = body
        self._encoded = EncodedText(body.inside.data, body.inside.encoding)
        whole = self._encoded.text.removeprefix(BOM)
        self._start = len(self._encoded.text) - len(whole)
        ends = _LINE_END.findall(whole)
        self.line_ends = sorted(dict.fromkeys(ends), key=ends.count, reverse=True)
        self.stand_ins = _stand_ins(whole)  # from a sign to what it stands for
        signs = {ord(character): sign for sign, character in self.stand_ins.items()}
        self.text = _LINE_END.sub("\n", whole).translate(signs)
        pairs = enumerate(re.finditer("\r\n", whole))
        self._pairs = [found.start() - before for before, found in pairs]  # their places in `text`

    def body_with(self, typed: str) -> bytes:
        """The whole body, in its layers, with the text as it was typed.

        A new line ends as most of the others do.
        """
        is_uniform = len(self.line_ends) < 2 and self._encoded.is_canonical
        edits = [single_edit(self.text, typed)] if is_uniform else small_edits(self.text, typed)
        line_end = self.line_ends[0] if self.line_ends else "\n"
        back = str.maketrans(self.stand_ins | {"\n": line_end})
        real = [Edit(self._place(a), self._place(b), text.translate(back)) for a, b, text in edits]
        return rewrapped(self._body, self._encoded.spliced(real))

    def _place(self, shown: int) -> int:
        """Turns an offset in `text` into one in the real text."""
        return self._start + shown + bisect_left(self._pairs, shown)


class EditableValues:
    """A map or stream body as JSON, for an editor. Its values keep their types."""

    def __init__(self, message: Message) -> None:
        self._sent, self._value = message.body, message.value
        text = json.dumps(self._value, ensure_ascii=False, indent=2, default=value_text)
        self.text = _UNTYPABLE.sub(_escaped, text.replace("\x85", "\\u0085"))

    @staticmethod
    def of(message: Message) -> "EditableValues | None":
        """The message's values, or None unless it is a map or stream that an editor can hold."""
        if (
            message.kind in (BodyKind.MAP, BodyKind.STREAM)
            and len(message.body) < _MOST_VALUE_BYTES
        ):
            with suppress(InvalidMessage, TypeError):
                if isinstance(message.value, dict | list):
                    return EditableValues(message)
        return None

    def body_with(self, typed: str) -> bytes:
        """The body with the values as they were typed. Raises `InvalidMessage`."""
        if typed == self.text:
            return self._sent
        try:
            new = json.loads(typed)
        except (ValueError, RecursionError) as error:
            raise InvalidMessage(f"The body is not valid JSON: {error}.") from None
        if type(new) is not type(self._value):
            shape = "{…}" if isinstance(self._value, dict) else "[…]"
            raise InvalidMessage(f"The body must keep the form {shape}.")
        try:
            return values.pack(_retyped(with_old_types(new, self._value), self._value), "A value")
        except UnicodeError:
            raise InvalidMessage("A value holds text that is not valid Unicode.") from None


def _retyped(new: Any, old: Any) -> Any:
    """Gives a changed value the type of the one in its place, where JSON cannot tell them apart."""
    if isinstance(new, dict) and isinstance(old, dict):
        return {name: _retyped(each, old.get(name)) for name, each in new.items()}
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        return list(map(_retyped, new, old))
    if isinstance(new, str) and type_name(old) in ("bytes", "decimal", "datetime", "uuid"):
        with suppress(InvalidMessage):
            return parse_value(type_name(old), new, "")
    return float(new) if type(new) is int and type(old) is float and abs(new) < 2**53 else new


def _escaped(found: re.Match[str]) -> str:
    return f"\\u{ord(found[0]):04x}"


def is_typable(text: str) -> bool:
    """Whether an editor can hold it as it is, given that all lines end in LF or all in CRLF."""
    return set(_LINE_END.findall(text)) in (set(), {"\n"}, {"\r\n"}) and not _UNTYPABLE.search(text)


def _stand_ins(text: str) -> dict[str, str]:
    """Maps a visible sign to each character that cannot be typed.

    The text does not use these signs, so they can be moved and copied like any other.
    """
    used, signs = set(text), {}
    spare = (sign for sign in map(chr, chain(*_SPARE_SIGNS)) if sign not in used)
    for character in dict.fromkeys(_UNTYPABLE.findall(text)):
        picture = chr(_CONTROL_PICTURES + ord(character))
        signs[picture if character < " " and picture not in used else next(spare)] = character
    return signs
