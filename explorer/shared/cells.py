"""A message in a few words, for the rows of lists."""

from collections.abc import Callable, Sequence

from engine import Message
from engine.bodies import AUTOMATIC, Choice
from engine.bodies.glimpse import glimpse, plain_glimpse
from engine.model.limits import ID_COUNTER_DIGITS
from engine.query.derived import DERIVED, HEADER_READERS
from engine.query.fields import BODY as BODY
from engine.query.fields import Field, Origin
from engine.query.values import Values, field_text, header_reader
from explorer.shared.headers import HEADERS
from explorer.text.wording import one_line, recent_time_text, size_text, time_text
from explorer.widgets.table_model import Column

_LONGEST_CELL = 400
_DERIVED_NAMES = [each.name for each in DERIVED]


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


def preview(message: Message) -> str:
    """The start of a body, on one line. It decodes nothing, so it suits the window's thread."""
    if message.headers_only:
        return ""
    text = plain_glimpse(message)
    return message.body[:64].hex(" ") if text is None else one_line(text)


def body_size(message: Message) -> str:
    """The size of the body, in words."""
    return "?" if message.lacks_body else size_text(message.size)


def header_field(name: str) -> Field:
    """The field of the header with this name."""
    return Field(Origin.HEADER, name)


def _time_column(name: str) -> tuple[Column, Callable[[Message], str]]:
    header = HEADER_READERS[name]
    return Column(header.title, 17, muted=True), lambda m: recent_time_text(header.read(m))


NOTES, FAILURE_TEXT = header_field("notes"), header_field("failure_text")

# The columns that are briefer than the inspector's words.
_BRIEF: dict[Field, tuple[Column, Callable[[Message], str]]] = {
    header_field("id"): (
        Column("Id", 6, numeric=True, muted=True, names=True),
        lambda m: short_id(m.id),
    ),
    header_field("label"): (Column("Label", 15, names=True), lambda m: m.label),
    BODY: (Column("Body", 17), lambda m: "(select to read)" if m.headers_only else preview(m)),
    header_field("priority"): (Column("Priority", 7, numeric=True), lambda m: str(m.priority)),
    header_field("size"): (Column("Size", 8, numeric=True), body_size),
    header_field("arrived_at"): _time_column("arrived_at"),
    header_field("sent_at"): _time_column("sent_at"),
    header_field("failed_at"): _time_column("failed_at"),
    FAILURE_TEXT: (Column("Failure text", 16), header_reader(FAILURE_TEXT)),
    NOTES: (Column("Notes", 7, muted=True), header_reader(NOTES)),
}
HEADER_FIELDS = tuple(dict.fromkeys([*_BRIEF, *map(header_field, [*HEADERS, *_DERIVED_NAMES])]))


def column_of(field: Field) -> Column:
    """The title, width and style of a field's column."""
    if field in _BRIEF:
        return _BRIEF[field][0]
    if field.origin is Origin.HEADER:
        return Column(HEADER_READERS[field.name].title or str(field), 16, names=True)
    return Column(one_line(str(field)[-_LONGEST_CELL:]), 13, names=True)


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
    values, texts = Values(message, fields, choice), []
    for field in fields:
        text: object
        if field == BODY and choice and not message.headers_only:
            text = glimpse(message, choice)
        elif field in _BRIEF:
            text = _BRIEF[field][1](message)
        elif field.origin is Origin.HEADER:
            text = _header_text(message, field)
        elif field.origin is Origin.BODY and (message.headers_only or not choice):
            text = "…"
        else:
            text = field_text(values.get(field))
        texts.append(one_line(str(text or "")[:_LONGEST_CELL]))
    return texts


def _header_text(message: Message, field: Field) -> str:
    if field.name in HEADERS:
        return HEADERS[field.name].text(message)
    value = header_reader(field)(message)
    return time_text(value) if value and field.is_time else field_text(value)
