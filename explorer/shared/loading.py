"""Reads and decodes the whole body of a listed message. All of this is for a worker."""

from collections.abc import Iterator

from engine import Message, MessageNotFound
from engine.bodies import Choice, Reading, unwrap
from engine.bodies.contents import parse_aside
from engine.bodies.reading import is_long_text
from explorer.state.workspace import Shown

_QUICK_BYTES = 256 * 2**10


def whole_message(shown: Shown) -> Message:
    """The shown message with its body. Raises `MessageNotFound` if that is out of reach."""
    message = shown.message
    if not message.headers_only:
        return message
    if message.key < 0:  # a tap's copy
        raise MessageNotFound("Its body has made room for those of later arrivals.")
    load = shown.open_node.loads.get(shown.address)
    queue = load.queue if load and load.queue else shown.open_node.node.open(shown.address)
    for whole in queue.fetch([message.key]):
        return whole
    gone = "It left its queue more than a minute ago." if message.key else "It has not arrived yet."
    raise MessageNotFound(gone)


def readings(message: Message, choice: Choice) -> Iterator[Reading | None]:
    """Yields ever fuller readings of a body, so that a large one shows its start at once."""
    data, content_type = message.body, message.body_type
    if len(data) > _QUICK_BYTES:
        start = unwrap(data[:_QUICK_BYTES], content_type, choice, whole=False)
        if start.layers:
            yield Reading(start)
    body = unwrap(data, content_type, choice)
    if len(body.inside.data) > _QUICK_BYTES:
        yield Reading(body)
    if not is_long_text(body):
        yield Reading(body, (yield from parse_aside(body)))
