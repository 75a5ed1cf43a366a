"""The list of the lessons."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame, QGridLayout, QPushButton, QScrollArea, QSizePolicy

from engine.lab.lesson import Lesson
from explorer.widgets.basics import button, column, label, panel, row

_COLUMNS = 3


class LessonList(QScrollArea):
    """The lab's first page, with a card for each built-in lesson."""

    chosen = Signal(object)

    def __init__(self, open_file: Callable[[], object]) -> None:
        super().__init__()
        self.cards: list[QPushButton] = []
        self._grid = QGridLayout()
        self._grid.setSpacing(10)
        hint = "Each lesson runs on real queues, in scratch nodes away from your own data."
        heading = column(label("Lessons", "title"), label(hint, "muted", wrap=True), spacing=2)
        top = row(heading, button("Open Lesson File…", open_file))
        top.setStretch(0, 1)
        page = column(top, self._grid, spacing=14, margins=(24, 18, 24, 20))
        page.setStretch(1, 1)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setWidgetResizable(True)
        self.setWidget(panel(page))

    def add_lessons(self, lessons: Sequence[Lesson]) -> None:
        """Adds a card for each lesson."""
        for number, lesson in enumerate(lessons):
            self.cards.append(_card(number + 1, lesson, partial(self.chosen.emit, lesson)))
            self._grid.addWidget(self.cards[-1], *divmod(number, _COLUMNS))
            self.cards[-1].show()  # or a window that becomes active just now would pass it over
        self.focus_first()

    def focus_first(self) -> None:
        """Gives the keyboard to the first card, if the list is in view."""
        if self.cards and not self.isHidden():
            self.cards[0].setFocus()


def _card(number: int, lesson: Lesson, chosen: Callable[[], object]) -> QPushButton:
    card = button("", chosen, "card")
    card.setAccessibleName(lesson.title)
    card.setAccessibleDescription(lesson.summary)
    card.setAutoDefault(True)  # so that Enter presses it
    card.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
    numeral = label(str(number), "numeral")
    numeral.setAlignment(Qt.AlignmentFlag.AlignCenter)
    numeral.setFixedWidth(numeral.fontMetrics().horizontalAdvance("000000"))
    title, summary = label(lesson.title, "heading", True), label(lesson.summary, "muted", True)
    inside = row(numeral, column(None, title, summary, None, spacing=4), margins=(12, 6, 14, 6))
    inside.setStretch(1, 1)
    card.setLayout(inside)
    return card
