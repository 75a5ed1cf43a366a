"""A message in a few words, for the rows of lists."""

from engine import BodyKind, InvalidMessage, Message, MessageClass
from explorer.typed_text import value_text
from explorer.widgets.table_model import Column
from explorer.wording import one_line, recent_time_text, size_text

_PREVIEW_CHARACTERS = 200

COLUMNS = (
    Column("Id", 6, numeric=True, muted=True),
    Column("Label", 15),
    Column("Body", 17),
    Column("Priority", 6, numeric=True),
    Column("Size", 8, numeric=True),
    Column("Arrived", 15, muted=True),
    Column("Notes", 0, muted=True),
)


def cells(message: Message) -> tuple[str, ...]:
    return (
        short_id(message.id),
        one_line(message.label),
        "(select to read)" if message.headers_only else preview(message),
        str(message.priority),
        size_text(message.size),
        recent_time_text(message.arrived_at),
        notes(message),
    )


def short_id(id: str) -> str:
    return id.rpartition("\\")[2]


def title(message: Message) -> str:
    return one_line(message.label) or f"Message {short_id(message.id)}"


def notes(message: Message) -> str:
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
    if message.headers_only or not message.body:
        return ""
    try:
        structured = message.kind in (BodyKind.MAP, BodyKind.STREAM)
        text = value_text(message.value) if structured else message.text
        if "\0" not in text:
            return one_line(" ".join(text.split())[:_PREVIEW_CHARACTERS])
    except InvalidMessage:
        pass
    return message.body[: _PREVIEW_CHARACTERS // 3].hex(" ")
