"""What tells messages apart. Each mark has a shape or a sign of its own, besides its colour."""

import re
from collections.abc import Iterator
from enum import StrEnum

from engine import Message, MessageClass
from engine.lab.scene import Motion, Piece, Transition
from explorer.text.wording import one_line

PIECE_WIDTH = 28  # at least
_USUAL_PRIORITY = Message().priority
_LONGEST_NAME, _LONGEST_WORD = 60, 8
_SERIAL = re.compile(r"(?<= )(\d\d?|[A-Z])$")  # a longer number is rather an amount


class Mark(StrEnum):
    """Something that a message's look tells. The values are the legend's words, in its order."""

    MESSAGE = "message"
    REPLY = "reply"
    ACKNOWLEDGEMENT = "acknowledgement"
    REPORT = "trace report"
    NEGATIVE = "negative acknowledgement"
    DEAD = "dead letter"
    PRIORITY = "priority"
    EXPRESS = "express"
    REDELIVERED = "deliveries"
    LOCKED = "locked"
    STAGED = "staged"
    DELAYED = "delayed"
    LOOKED_AT = "peeked at"
    RETURNS = "rolled back"
    DIES = "to the dead letters"
    FAILS = "refused or lost"


# Icons that stand in for a monogram.
SIGNS = {Mark.ACKNOWLEDGEMENT: "check", Mark.REPORT: "ping", Mark.NEGATIVE: "close"}
_STATES = {"locked": Mark.LOCKED, "staged": Mark.STAGED, "delayed": Mark.DELAYED}
_MOTIONS = {
    Motion.LOOKED_AT: Mark.LOOKED_AT,
    Motion.RETURNS: Mark.RETURNS,
    Motion.DIES: Mark.DIES,
    Motion.FAILS: Mark.FAILS,
}


def marks(piece: Piece, motion: Motion | None = None) -> tuple[Mark, ...]:
    """The marks of a message, with its kind first."""
    message = piece.message
    found = [_kind(message)]
    if message.priority != _USUAL_PRIORITY:
        found.append(Mark.PRIORITY)
    if message.express:
        found.append(Mark.EXPRESS)
    if message.redelivered:
        found.append(Mark.REDELIVERED)
    if motion in _MOTIONS:
        found.append(_MOTIONS[motion])
    elif piece.state in _STATES:
        found.append(_STATES[piece.state])
    return tuple(found)


def marks_in(transition: Transition) -> Iterator[Mark]:
    """The marks of every message in a transition, for the legend."""
    for flight in transition.flights:
        yield from marks(flight.piece, flight.motion)
    for figure in transition.scene.figures:
        for piece in figure.pieces:
            yield from marks(piece)


def name_of(message: Message) -> str:
    """What a message is called on the stage: its label, or else the start of its text."""
    start = message.body[:_LONGEST_NAME].decode(errors="replace")
    return one_line(message.label or start).strip() or "Message"


def monogram(message: Message) -> str:
    """What fits on a piece: the serial number that ends its name, a short name, or a word."""
    name = name_of(message)
    if numbered := _SERIAL.search(name):
        return numbered[0]
    word = name if len(name) <= _LONGEST_WORD else name.split()[0].rstrip(":,.")
    return word if len(word) <= _LONGEST_WORD else word[: _LONGEST_WORD - 2] + "…"


def piece_width(message: Message) -> int:
    """How wide a message is drawn, so that its monogram fits."""
    if _kind(message) in SIGNS:
        return PIECE_WIDTH
    return max(PIECE_WIDTH, 11 + 7 * len(monogram(message)))


def _kind(message: Message) -> Mark:
    if message.message_class is MessageClass.NORMAL:
        return Mark.REPLY if message.correlation_id and not message.reply_to else Mark.MESSAGE
    if message.message_class is MessageClass.REPORT:
        return Mark.REPORT
    if not message.message_class.negative:
        return Mark.ACKNOWLEDGEMENT
    return Mark.DEAD if message.destination else Mark.NEGATIVE
