"""A message in a few words, for the rows of lists."""

from collections.abc import Callable, Sequence

from engine import Message, MessageClass
from engine.bodies import AUTOMATIC, Choice
from engine.bodies.glimpse import glimpse, plain_glimpse
from engine.model.limits import ID_COUNTER_DIGITS
from engine.operations.sorting import Sort
from engine.query.fields import Field, Origin, Values
from explorer.shared.headers import HEADERS
from explorer.text.wording import one_line, recent_time_text, size_text
from explorer.widgets.table_model import Column

_LONGEST_CELL = 400


def short_id(id: str) -> str:
    """A message's id without its node's GUID, and with only the digits that count messages."""
    guid, _, number = id.rpartition("\\")
    if guid and number.isdigit():
        return number[-ID_COUNTER_DIGITS:].lstrip("0") or "0"
    return number


def title(message: Message) -> str:
    """A message's label, or its short id if it has none."""
    return one_line(message.label) or f"Message {short_id(message.id)}".strip()


def full_title(message: Message) -> str:
    """A message's short id and its label."""
    return f"{short_id(message.id)}  {one_line(message.label)}"


def notes(message: Message) -> str:
    """The Notes cell: why a message is dead or what it reports, or else its notable headers."""
    if message.reason or message.message_class is not MessageClass.NORMAL:
        return one_line(message.reason or message.message_class.meaning)
    marks = {
        "express": message.express,
        "expires": message.time_to_live,
        "wants a reply": message.reply_to,
        "traced": message.trace,
        f"delivered {message.delivery_count}×": message.delivery_count,
    }
    return ", ".join(mark for mark, applies in marks.items() if applies)


def preview(message: Message) -> str:
    """The start of a body, on one line. It decodes nothing, so it suits the window's thread."""
    if message.headers_only:
        return ""
    text = plain_glimpse(message)
    return message.body[:64].hex(" ") if text is None else one_line(text)


def body_size(message: Message) -> str:
    """The size of the body, in words."""
    return "?" if message.lacks_body else size_text(message.size)


def _header(name: str) -> Field:
    return Field(Origin.HEADER, name)


BODY, NOTES = _header("body"), _header("notes")

# The columns that are briefer than the inspector's words.
_BRIEF: dict[Field, tuple[Column, Callable[[Message], str]]] = {
    _header("id"): (Column("Id", 6, numeric=True, muted=True), lambda m: short_id(m.id)),
    _header("label"): (Column("Label", 15), lambda m: m.label),
    BODY: (Column("Body", 17), lambda m: "(select to read)" if m.headers_only else preview(m)),
    _header("priority"): (Column("Priority", 7, numeric=True), lambda m: str(m.priority)),
    _header("size"): (Column("Size", 8, numeric=True), body_size),
    _header("arrived_at"): (
        Column("Arrived", 17, muted=True),
        lambda m: recent_time_text(m.arrived_at),
    ),
    NOTES: (Column("Notes", 7, muted=True), notes),
}
USUAL_FIELDS = tuple(_BRIEF)
# Among dead letters, the reason matters more than these.
DEAD_FIELDS = tuple(each for each in _BRIEF if each.name not in ("priority", "size"))
# On RabbitMQ, the routing key matters more than those too.
ROUTED_FIELDS = (*DEAD_FIELDS[:3], _header("routing_key"), *DEAD_FIELDS[3:])
HEADER_FIELDS = tuple(dict.fromkeys([*_BRIEF, *map(_header, HEADERS)]))


def column_of(field: Field) -> Column:
    """The title, width and style of a field's column."""
    if field in _BRIEF:
        return _BRIEF[field][0]
    if field.origin is Origin.HEADER:
        return Column(HEADERS[field.name].title, 16)
    return Column(one_line(field.name.removeprefix("$.")[-80:]), 13)


def sort_by(field: Field, descending: bool) -> Sort:
    """The order for a field's column."""
    return Sort(field, descending, notes if field == NOTES else None)


def needs_decoding(message: Message, fields: Sequence[Field], choice: Choice) -> bool:
    """Whether the cells are complete only once a worker has decoded the body."""
    if any(field.origin is Origin.BODY for field in fields):
        return True
    previewed = BODY in fields and not message.headers_only
    return previewed and (choice != AUTOMATIC or plain_glimpse(message) is None)


def cells(message: Message, fields: Sequence[Field], choice: Choice | None = None) -> list[str]:
    """The texts of a message's row, one for each field.

    With a `choice` it decodes the body, which is for a worker to do.
    """
    values, texts = Values(message, choice or AUTOMATIC), []
    for field in fields:
        text: object
        if field == BODY and choice and not message.headers_only:
            text = glimpse(message, choice)
        elif field in _BRIEF:
            text = _BRIEF[field][1](message)
        elif field.origin is Origin.HEADER:
            text = HEADERS[field.name].text(message)
        elif field.origin is Origin.BODY and (message.headers_only or not choice):
            text = "…"
        else:
            value = values.get(field)
            text = value.text if value else ""
        texts.append(one_line(str(text or "")[:_LONGEST_CELL]))
    return texts
