"""The fields that are worth offering to group a queue by."""

from collections.abc import Iterator, Sequence

from engine import Message, Queue
from engine.bodies import Choice, parse, unwrap
from engine.query.fields import HEADER_FIELDS, Field, Origin
from engine.query.paths import field_at
from engine.query.values import values_of

_SAMPLED_MESSAGES = 200
_SAMPLED_BODIES = 10
_LARGEST_BODY_BYTES = 64 * 2**10
_MOST_FIELDS = 500  # of each kind


def field_names(queue: Queue, keys: Sequence[int], choice: Choice) -> list[str]:
    """The spellings of what a sample of these messages have: headers, properties, body paths."""
    messages = queue.fetch(_spread(keys, _SAMPLED_MESSAGES), max_body=0)
    bodies = queue.fetch(_spread(keys, _SAMPLED_BODIES), max_body=_LARGEST_BODY_BYTES)
    properties = sorted({name for each in messages for name in each.properties}, key=str.casefold)
    paths = list(dict.fromkeys(path for each in bodies for path in _paths(each, choice)))
    own = [Field(Origin.PROPERTY, name) for name in properties[:_MOST_FIELDS]]
    return list(map(str, [*_headers(messages), *own, *paths[:_MOST_FIELDS]]))


def _spread(keys: Sequence[int], count: int) -> Sequence[int]:
    return keys[:: len(keys) // count + 1]


def _headers(messages: list[Message]) -> list[Field]:
    """Those that some message sets, but for times, which would give each message its own group."""
    fields = [each for each in HEADER_FIELDS if str(each)[0] == "@" and not each.reads_body]
    defaults, rows = values_of(Message(), fields), [values_of(each, fields) for each in messages]
    is_set = [any(row[at] != default for row in rows) for at, default in enumerate(defaults)]
    found = (field for field, used in zip(fields, is_set, strict=True) if used)
    return sorted((each for each in found if not each.is_time and each.name != "key"), key=str)


def _paths(message: Message, choice: Choice) -> Iterator[Field]:
    tree = parse(unwrap(message.body, message.body_type, choice), only_fields=True).tree
    leaves = (
        each for each in range(min(len(tree), _MOST_FIELDS)) if not tree.shape(each).is_branch
    )
    return (field_at(tree, each) for each in leaves)
