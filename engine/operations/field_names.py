"""Which fields a queue's messages have, and which of those in a selector they all lack."""

import re
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from difflib import get_close_matches
from itertools import chain, islice
from typing import NamedTuple

from engine.api.node import Node
from engine.api.queue import Queue
from engine.bodies import AUTOMATIC, Choice
from engine.model.errors import QueueNotFound
from engine.model.message import Message
from engine.operations.field_values import field_values, keys_at_a_time
from engine.operations.filters import Filter, matching
from engine.query.fields import HEADER_FIELDS, Field, Origin, is_jms_name
from engine.query.paths import leaves
from engine.query.selectors import compile_selector
from engine.query.selectors.tokens import subtracted, tokenize
from engine.query.selectors.writing import literal, renamed
from engine.query.values import header_reader, number

SAMPLED_MESSAGES = 500

_MESSAGES_PER_BODY = 10  # bodies take far longer to read than headers
_LARGEST_BODY_BYTES = 64 * 2**10
_MOST_FIELDS = 2000
_MOST_PATHS = 500  # from one body
_MOST_VALUES = 500  # of one field
_LONGEST_VALUE = 200
_PATIENCE_SECONDS = 2.0
_HEADERS = {field: header_reader(field) for field in HEADER_FIELDS if not field.reads_body}
_BLANK = {field: read(Message()) for field, read in _HEADERS.items()}


class FieldSample:
    """The fields that some messages have, with their commonest values as a selector writes them."""

    def __init__(self) -> None:
        self.values: dict[Field, Counter[str]] = defaultdict(Counter)

    def note_headers(self, message: Message) -> None:
        """Takes in a message's properties, and the headers that it sets."""
        for name, value in message.properties.items():
            self._note(Field(Origin.PROPERTY, name), value)
        for field, read in _HEADERS.items():
            if (value := read(message)) != _BLANK[field]:
                self._note(field, None if field.is_time else value)

    def note_body(self, message: Message, choice: Choice) -> None:
        """Takes in the fields of a message's body."""
        for field, value in islice(leaves(message, choice), _MOST_PATHS):
            self._note(field, value)

    def add(self, other: "FieldSample") -> None:
        """Takes in another's fields, keeping the commonest values of each."""
        for field, values in other.values.items():
            commonest = (self.values[field] | values).most_common(_MOST_VALUES)
            self.values[field] = Counter(dict(commonest))

    def own_names(self) -> list[str]:
        """The spellings of the properties, by name, and then of the paths, as bodies have them."""
        properties = (str(each) for each in self.values if each.origin is Origin.PROPERTY)
        return [*sorted(properties, key=str.casefold), *(str(e) for e in self.values if e.steps)]

    def nearest(self, field: Field) -> Field | None:
        """The field that someone who names a missing one most likely means."""
        others = sorted(self.values.keys() - {field}, key=lambda each: (len(each.name), str(each)))
        by_name: dict[str, Field] = {}
        for each in others:
            by_name.setdefault(_last_name(each), each)
        by_spelling = {str(each).casefold(): each for each in others}
        for known, sought, least_likeness in (
            (by_spelling, str(field).casefold(), 1),
            (by_name, _last_name(field), 1),
            (by_spelling, str(field).casefold(), 0.75),
            (by_name, _last_name(field), 0.75),
        ):
            if close := get_close_matches(sought[:200], known, 1, least_likeness):
                return known[close[0]]
        return None

    def _note(self, field: Field, value: object) -> None:
        if field in self.values or len(self.values) < _MOST_FIELDS:
            text = literal(value) if value is not None else ""
            is_offered = 0 < len(text) <= _LONGEST_VALUE and text.isprintable()
            self.values[field].update([text] if is_offered else [])


def sample_fields(
    queue: Queue,
    keys: Sequence[int] = (),
    choice: Choice = AUTOMATIC,
    count: int = SAMPLED_MESSAGES,
) -> FieldSample:
    """Learns the fields of the head of a queue, and of messages evenly among these keys."""
    sample, spread = FieldSample(), keys[:: len(keys) // count + 1]
    messages = [*queue.browse(limit=count, max_body=0), *queue.fetch(spread, max_body=0)]
    for message in messages:
        sample.note_headers(message)
    small = list(dict.fromkeys(each.key for each in messages if each.size <= _LARGEST_BODY_BYTES))
    for message in queue.fetch(small[:: len(small) * _MESSAGES_PER_BODY // count + 1]):
        sample.note_body(message, choice)
    return sample


class Absence(NamedTuple):
    """Fields that a selector names and no message has, each with the one that may be meant."""

    fields: dict[Field, Field | None]
    among: int | None  # how many messages were looked at, unless that was all
    as_text: tuple[Field, ...] = ()  # those that would match if their text were read as a number

    def corrected(self, selector: str) -> str:
        """The selector with what may be meant in place of these fields."""
        meant = {old: new for old, new in self.fields.items() if new}
        return _bracketed(renamed(selector, meant), self.as_text)


def absent_fields(queue: Queue, selector: str | None, choice: Choice = AUTOMATIC) -> Absence | None:
    """Looks for the fields that a selector names, for a few seconds at most.

    None if it finds them all and their types fit, or the queue is empty.
    """
    compiled = compile_selector(selector)
    if compiled is None:
        return None
    unseen = list(dict.fromkeys([*compiled.fields, *compiled.subtracted]))
    looked_at: list[int] = []
    among, ends_at = None, time.monotonic() + _PATIENCE_SECONDS
    for keys in _in_parts(chain.from_iterable(queue.keys()), keys_at_a_time(unseen)):
        if looked_at and time.monotonic() > ends_at:
            among = len(looked_at)
            break
        looked_at += keys
        columns = zip(unseen, field_values(queue, keys, unseen, choice), strict=True)
        unseen = [field for field, values in columns if all(each is None for each in values)]
        if not any(_is_absent(field, unseen) for field in compiled.fields):
            as_text = _compared_as_text(queue, keys[:SAMPLED_MESSAGES], selector or "", choice)
            return Absence({}, None, as_text) if as_text else None
    if not (looked_at and compiled.fields):
        return None
    sample = sample_fields(queue, looked_at, choice)
    absent = (field for field in compiled.fields if _is_absent(field, unseen))
    return Absence({field: sample.nearest(field) for field in absent}, among)


def absent_from_all(
    node: Node, choices: dict[str, Choice], selector: str
) -> Iterator[Absence | None]:
    """The fields that all of these queues lack, if any. It gives None after each, as a pause."""
    common: dict[Field, Field | None] | None = None
    for address, choice in choices.items():
        with suppress(QueueNotFound):
            own = absent_fields(node.open(address), selector, choice)
            if own is None or own.among:  # it has them, or may have
                return
            fields = own.fields if common is None else common
            common = {
                old: new or own.fields[old] for old, new in fields.items() if old in own.fields
            }
        yield None
    if common:
        yield Absence(common, None)


def _compared_as_text(
    queue: Queue, keys: Sequence[int], selector: str, choice: Choice
) -> tuple[Field, ...]:
    """The properties whose numbers are text, if only that keeps these messages from matching."""
    named = {each.field for each in tokenize(selector) if each.field and is_jms_name(each.value)}
    plain = sorted((each for each in named if each.origin is Origin.PROPERTY), key=str)
    columns = zip(plain, field_values(queue, keys, plain, choice) if plain else (), strict=True)
    texts = tuple(field for field, values in columns if any(map(_spells_a_number, values)))
    if not texts or matching(queue, Filter(selector), keys, choice):
        return ()
    return texts if matching(queue, Filter(_bracketed(selector, texts)), keys, choice) else ()


def _spells_a_number(value: object) -> bool:
    return isinstance(value, str) and number(value) is not None


def _bracketed(selector: str, fields: Iterable[Field]) -> str:
    return renamed(selector, {field: f"[{field}]" for field in fields})


def _is_absent(field: Field, unseen: list[Field]) -> bool:
    """Whether it is unseen, and not a subtraction such as `a-b` whose sides have been seen."""
    is_hyphenated = field.origin is Origin.PROPERTY and "-" in field.name
    sides = [each.field for each in subtracted(field.name)] if is_hyphenated else []
    return field in unseen and (not sides or any(side in unseen for side in sides))


def _in_parts(keys: Iterable[int], size: int) -> Iterator[list[int]]:
    rest = iter(keys)
    return iter(lambda: list(islice(rest, size)), [])


def _last_name(field: Field) -> str:
    """The end of its name, in lower case and without marks: `total` for `$.order.Total`."""
    names = [step for step in field.steps if isinstance(step, str)] or field.name.split(".")
    return re.sub(r"[\W_]", "", names[-1].casefold())
