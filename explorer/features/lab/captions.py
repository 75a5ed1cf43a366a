"""The words on each figure, and where they go."""

from collections.abc import Iterator

from PySide6.QtCore import QRectF

from engine.lab.scene import Figure, Role
from engine.model.wording import counted
from explorer.features.lab.layout import OVERFLOW_WIDTH, StageLayout, box_around
from explorer.features.lab.text import LEFT, FittedText, text_width
from explorer.widgets.theme import THEME

_DOWN = {Role.NODE: "no power", Role.LINK: "cut", Role.QUEUE: "offline", Role.TOPIC: "offline"}
_COUNTED = {Role.PRODUCER: "sent", Role.CONSUMER: "done"}


def status(figure: Figure) -> str:
    """A figure's state and count in words, such as "slow · 3 done"."""
    parts = []
    if figure.caption or figure.is_down:
        parts.append(figure.caption or _DOWN.get(figure.role, "stopped"))
    if figure.count:
        verb = _COUNTED.get(figure.role)
        parts.append(f"{figure.count:,} {verb}" if verb else counted(figure.count))
    return " · ".join(parts)


def captions(layout: StageLayout, figure: Figure) -> Iterator[FittedText]:
    """The texts to draw on a figure: its title, its status, and how many messages do not fit."""
    box, colors = layout.boxes[figure.id], THEME.colors
    tone = colors.danger if figure.is_down else colors.muted
    if figure.role is Role.LINK:
        if state := _DOWN[Role.LINK] if figure.is_down else figure.caption:
            width = text_width(state, 11, True) + 2
            below = QRectF(box.center().x() - width / 2, box.bottom() + 3, width, 16)
            yield FittedText(state, below, tone, 11, True)
    elif figure.role is Role.NODE:
        plate = layout.nameplates[figure.id]
        yield FittedText(figure.title, plate.adjusted(19, 0, 0, 0), tone, 12, True, LEFT)
        if state := status(figure):
            width = min(box.width() - 20, text_width(state, 11, True) + 2)
            edge = QRectF(box.right() - 16 - width, box.bottom() - 6, width, 16)
            yield FittedText(state, edge, tone, 11, True)
    else:
        title = QRectF(box.left() + 5, box.top() + 5, box.width() - 10, 20)
        if figure.role is Role.QUEUE:
            yield FittedText(figure.title, title.adjusted(21, 0, 0, 0), colors.text, 13, True, LEFT)
        else:
            yield FittedText(figure.title, title, colors.text, 13, True)
        yield from _status_lines(status(figure), box, tone)
        _, overflow, place = layout.slots(figure)
        if overflow:
            slot = box_around(place, OVERFLOW_WIDTH, 18)
            yield FittedText(
                f"+{overflow}" if overflow < 1000 else f"+{overflow // 1000}k",
                slot,
                colors.text,
                12,
            )


def _status_lines(words: str, card: QRectF, color: str) -> Iterator[FittedText]:
    """The status at the foot of a card, on two lines if one is too short."""
    line = QRectF(card.left() + 5, card.bottom() - 24, card.width() - 10, 20)
    if text_width(words, 11) <= line.width() or " " not in words:
        yield FittedText(words, line, color)
        return

    def badness(space: int) -> int:
        imbalance = abs(2 * space - len(words))
        return imbalance - 8 if words.startswith("·", space + 1) else imbalance

    cut = min((n for n, letter in enumerate(words) if letter == " "), key=badness)
    for number, half in enumerate((words[:cut], words[cut:])):
        box = QRectF(line.left(), card.bottom() - 27 + 12 * number, line.width(), 12)
        yield FittedText(half.strip(" ·"), box, color, 10)
