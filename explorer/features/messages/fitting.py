"""Chooses a list's columns and their widths from a sample of its messages. It needs no Qt."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import cache
from typing import NamedTuple

from engine import Message
from engine.failures.conventions import conventions
from engine.failures.reading import exception_of
from engine.query.fields import BODY, Field, Origin
from engine.query.values import header_reader
from explorer.shared.cells import FAILURE_TEXT, NOTES, cells, column_of, header_field
from explorer.shared.headers import has_priority

ID, LABEL, TYPE, PRIORITY, SIZE = map(header_field, ("id", "label", "type", "priority", "size"))
FAILURE, ORIGIN, FAILED_AT = map(header_field, ("failure", "origin", "failed_at"))
ROUTING_KEY, DESTINATION, CORRELATION_ID, SENT, ARRIVED = map(
    header_field, ("routing_key", "destination", "correlation_id", "sent_at", "arrived_at")
)
PLAIN = (ID, SIZE, BODY)  # while there is no message to go by
TIMES = (FAILED_AT, SENT, ARRIVED)

# From left to right. Properties stand between the two.
_LEADING = (ID, LABEL, FAILURE, FAILURE_TEXT, ORIGIN, TYPE, ROUTING_KEY, DESTINATION)
_TRAILING = (CORRELATION_ID, PRIORITY, SIZE, *TIMES, NOTES, BODY)
_MOST_PROPERTIES = 3
_LONGEST_COUNTER = 8  # characters; a longer id is a random one, which tells a reader little
_LONGEST_UNIQUE = 20  # likewise, for a property that differs in every message
_LONGEST_TELLING = 200


class Survey(NamedTuple):
    """What a sample of messages has to show."""

    needed: Sequence[Field]
    welcome: Sequence[Field]  # as far as there is room, the most telling first
    important: Sequence[Field]  # those of the needed ones that are worth adding later
    longest: Mapping[Field, str]  # the text that each column is to have room for
    size: int = 0  # of the sample


def survey(messages: Sequence[Message], chosen: Iterable[Field] = ()) -> Survey:
    """Finds the columns that suit the messages, and measures those and the `chosen` ones."""
    if not messages:
        return Survey(PLAIN, (), (), {})

    @cache
    def texts(field: Field) -> list[str]:
        return [cells(message, [field])[0] for message in messages]

    def present(*fields: Field) -> list[Field]:
        return [field for field in fields if any(texts(field))]

    def varied(*fields: Field) -> list[Field]:
        return [field for field in fields if len(set(texts(field))) > 1]

    types = [*present(TYPE), *_type_properties(messages)][:1]
    needed, welcome = [BODY, *important(messages)], []
    if sum(bool(exception_of(message)) for message in messages) * 2 >= len(messages):
        needed += present(ORIGIN, FAILED_AT)
        needed += present(FAILURE_TEXT) if texts(FAILURE_TEXT) != texts(FAILURE) else []
        welcome += types
    else:
        # Through the default exchange, the key is only the queue's own name.
        is_routed = any(message.exchange and message.routing_key for message in messages)
        needed += types
        welcome += [ROUTING_KEY] if is_routed else varied(ROUTING_KEY, DESTINATION)
    if FAILED_AT not in needed:
        welcome += present(ARRIVED, SENT)[:1]
    welcome += _telling_properties(messages, [texts(each) for each in (*needed, *welcome)])
    if 0 < max(map(len, texts(ID))) <= _LONGEST_COUNTER:
        needed.append(ID)
    else:
        welcome += present(ID)
    welcome += [SIZE, *varied(CORRELATION_ID)]
    measured = (each for each in (*needed, *welcome, *chosen) if each.origin is not Origin.BODY)
    longest = {field: max(texts(field), key=len) for field in measured if any(texts(field))}
    return Survey(needed, welcome, important(messages), longest, len(messages))


def important(messages: Sequence[Message]) -> list[Field]:
    """The fields that get a column as soon as one message has them. It is quick."""
    tests: dict[Field, Callable[[Message], object]] = {
        LABEL: lambda message: message.label,
        PRIORITY: has_priority,
        NOTES: _has_notes,
        FAILURE: exception_of,
    }
    return [field for field, has in tests.items() if any(map(has, messages))]


def in_order(fields: Iterable[Field]) -> tuple[Field, ...]:
    """The fields from left to right, each once. Body is last, and takes the room that is left."""
    places = {field: place for place, field in enumerate((*_LEADING, None, *_TRAILING))}
    return tuple(sorted(dict.fromkeys(fields), key=lambda each: places.get(each, places[None])))


def fitting_fields(found: Survey, room: int, width: Callable[[Field], int]) -> tuple[Field, ...]:
    """The needed columns, and those of the welcome ones that fit the room."""
    fields = list(found.needed)
    for field in found.welcome:
        if field not in fields and sum(map(width, (*fields, field))) <= room:
            fields.append(field)
    return in_order(fields)


def squeezed(wanted: Sequence[int], least: Sequence[int], room: int) -> list[int]:
    """Widths that fit the room if they can. The widest give way first, each down to its least."""
    widths = list(wanted)
    for most in range(max(wanted), 0, -1):
        if sum(widths) <= room:
            break
        widths = [min(each, max(most, low)) for each, low in zip(wanted, least, strict=True)]
    return widths


def _has_notes(message: Message) -> bool:
    """Whether its notes are news. On a broker most are transient, or have been looked at."""
    from_broker = message.exchange is not None or not message.source
    is_usual = from_broker and not (message.reason or message.message_class)
    return not is_usual and bool(header_reader(NOTES)(message)) and not exception_of(message)


def _type_properties(messages: Sequence[Message]) -> Iterator[Field]:
    """The properties in which frameworks name the type, if most of the messages have them."""
    for convention in conventions().ordered:
        for place in convention.places.get("type", ()):
            if sum(place.name in message.properties for message in messages) * 2 >= len(messages):
                yield Field(Origin.PROPERTY, place.name)


def _telling_properties(messages: Sequence[Message], shown: list[list[str]]) -> list[Field]:
    """The few properties that best tell the messages apart, and repeat no column that is shown."""
    values: dict[str, list[object]] = {}
    for message in messages:
        for name, value in message.properties.items():
            values.setdefault(name, []).append(value)
    noted = {
        place.name
        for convention in conventions().ordered
        for places in convention.places.values()
        for place in places
    }
    ranked = []
    for name, own in values.items():
        is_plain = not any(isinstance(each, dict | list | bytes | datetime) for each in own)
        if is_plain and name not in noted and len(own) * 2 >= len(messages):
            field = Field(Origin.PROPERTY, name)
            texts = [cells(message, [field])[0] for message in messages]
            kinds, longest = len(set(texts)), max(map(len, texts))
            is_unique = kinds * 2 > len(messages)
            if kinds > 1 and longest <= (_LONGEST_UNIQUE if is_unique else _LONGEST_TELLING):
                breadth = max(longest, len(column_of(field).title))
                ranked.append(((is_unique, breadth, name), field, texts))
    fields: list[Field] = []
    for _, field, texts in sorted(ranked):
        if len(fields) < _MOST_PROPERTIES and not any(_repeats(texts, each) for each in shown):
            fields.append(field)
            shown.append(texts)
    return fields


def _repeats(texts: list[str], others: list[str]) -> bool:
    """Whether two columns are equal, or sort many messages into the same few kinds."""
    pairs = set(zip(texts, others, strict=True))
    return texts == others or len(set(texts)) == len(set(others)) == len(pairs) < len(texts) // 4
