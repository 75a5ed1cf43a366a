"""A message as a trigger or a bridge passes it on."""

from msgspec.structs import replace

from engine.model.classes import Acknowledge
from engine.model.errors import InvalidMessage
from engine.model.message import Message


def onward(message: Message, noun: str, mark: str, most_passes: int = 1) -> Message:
    """The message to send on, with `mark` added to its `forwarded_by`.

    Raises `InvalidMessage` if it has that mark `most_passes` times already, and so goes in a
    circle.
    """
    passed = list(filter(None, message.forwarded_by.split(",")))
    if passed.count(mark) >= most_passes:
        when = f"{most_passes} times" if most_passes > 1 else "before"
        raise InvalidMessage(f"It has passed this {noun} {when}, so it would go in a circle.")
    return replace(
        message,
        forwarded_by=",".join([*passed, mark]),
        # These were for the first leg.
        time_to_reach_queue=None,
        delay=0.0,
        acknowledge=Acknowledge.NONE,
        journal=False,
    )
