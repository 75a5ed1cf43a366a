"""Asks before a look that costs something, such as a delivery, and passes the answer on."""

from collections.abc import Callable
from typing import TypeVar

from PySide6.QtWidgets import QWidget

from engine import UnsafeLook
from explorer.widgets.dialog import Confirmation

T = TypeVar("T")

READS_AGAIN = "Moving or deleting loaded messages, and undoing a move, look at the queue again."


def ask(window: QWidget, question: str, cost: str, agreed: Callable[[], object]) -> None:
    """Says what a look costs, and calls `agreed` on a yes."""
    prompt = Confirmation(window, "Look Anyway", agreed)
    prompt.ask(question, f"{cost} {READS_AGAIN}")
    prompt.open()


def agreeing(work: Callable[[], T]) -> T:
    """Does work on one queue, and agrees to the cost of its looks. Call it on a worker."""
    try:
        return work()
    except UnsafeLook as error:
        if not error.agree:
            raise
        error.agree()
    return work()
