"""Messages with placeholders in the body, the label, the correlation id and the properties."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from engine.bodies.editing import MOST_EDITED_BYTES, is_typable
from engine.model.errors import InvalidMessage
from engine.model.headers import SENDER_HEADERS
from engine.model.message import Body, BodyKind, Message
from engine.model.typed_text import parse_value
from engine.operations.placeholders import MessageContext, compile_pattern, escape, has_placeholders

Maker = Callable[[int], Message]  # takes the message's number, from 1
_Filler = Callable[[MessageContext], Any]

_FILLED_HEADERS = {
    "label": "the label",
    "correlation_id": "the correlation id",
    "properties": "the property",
}
_SENDERS_HEADERS = [
    "properties",
    *(each.name for each in SENDER_HEADERS if each.name != "signature"),
]


class Slot(NamedTuple):
    """A typed value with placeholders: once they are filled in, it is read as that kind."""

    kind: str
    pattern: str


def typed_pattern(kind: str, text: str, what: str) -> Any:
    """Reads typed text as `parse_value` does, or gives a `Slot` if it has placeholders."""
    is_slot = kind != "string" and has_placeholders(text)
    return Slot(kind, text) if is_slot else parse_value(kind, text, what)


@dataclass(frozen=True)
class Template:
    """A body and headers from which messages are made.

    Text is a pattern, bytes are not, and a typed value may be a `Slot`.
    """

    body: Body = ""
    headers: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, message: Message) -> "Template":
        """The template that gives this message, whatever its braces. Text gains a content type."""
        headers = {name: getattr(message, name) for name in _SENDERS_HEADERS}
        headers |= {name: _escaped(headers[name]) for name in _FILLED_HEADERS}
        body = _editable_body(message)
        if not isinstance(body, str | bytes):
            headers["content_type"] = None  # it follows from the body
        return cls(_escaped(body), headers)

    def maker(self) -> Maker:
        """The function that makes each numbered message, with its placeholders filled in.

        Raises `InvalidMessage`, naming the place, if a placeholder is wrong.
        """
        is_text = isinstance(self.body, str)
        fillers = {"body": _filler(self.body, "the body" if is_text else "the field")}
        for name, place in _FILLED_HEADERS.items():
            if name in self.headers:
                fillers[name] = _filler(self.headers[name], place)

        def make(number: int) -> Message:
            context = MessageContext(number)
            return Message(**self.headers | {name: f(context) for name, f in fillers.items()})

        return make

    def verbatim(self) -> Maker:
        """A function that makes the message as it stands, with nothing filled in."""
        message = Message(self.body, **self.headers)
        return lambda _: message


def _filler(value: Any, place: str) -> _Filler:
    match value:
        case dict():
            named = {name: _value(each, f"{place} “{name}”") for name, each in value.items()}
            return lambda context: {name: fill(context) for name, fill in named.items()}
        case list():
            items = [_value(each, f"value {number}") for number, each in enumerate(value, 1)]
            return lambda context: [fill(context) for fill in items]
    return _value(value, place)


def _value(value: Any, place: str) -> _Filler:
    if isinstance(value, Slot):
        fill, what = compile_pattern(value.pattern, place), place[0].upper() + place[1:]
        return lambda context: parse_value(value.kind, fill(context), what)
    if isinstance(value, str) and has_placeholders(value):
        return compile_pattern(value, place)
    return lambda _: value


def _escaped(value: Any) -> Any:
    """The value with its braces escaped, as deep as `_filler` looks."""

    def text(each: Any) -> Any:
        return escape(each) if isinstance(each, str) else each

    match value:
        case dict():
            return {name: text(each) for name, each in value.items()}
        case list():
            return list(map(text, value))
    return text(value)


def _editable_body(message: Message) -> Body:
    """The body as text or a value, which can hold placeholders, if that gives the same bytes."""
    if len(message.body) > MOST_EDITED_BYTES:
        return message.body
    with suppress(InvalidMessage):
        if message.kind in (BodyKind.MAP, BodyKind.STREAM, BodyKind.NONE):
            value: Body = message.value
            same = Message(value)
            if (same.body, same.content_type) == (message.body, message.content_type):
                return value
        elif is_typable(text := message.text) and text.encode(message.charset) == message.body:
            return text
    return message.body
