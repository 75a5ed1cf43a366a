"""The step's explanation, its question, and what the user is invited to do."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame, QPushButton, QScrollArea, QSizePolicy

from engine.lab.lesson import Question
from explorer.features.lab.controller import LessonController, Phase
from explorer.widgets.basics import column, label, panel, row

Option = tuple[str, Callable[[], object]]


class _OptionButton(QPushButton):
    """A numbered button whose text wraps, which that of a plain button does not."""

    def __init__(self, number: int, text: str, chosen: Callable[[], object]) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self.setAccessibleName(text)
        self.setAutoDefault(True)  # so that Enter presses it
        self._inside = row(label(str(number), "key"), label(text, wrap=True), margins=(10, 7, 8, 7))
        self._inside.setStretch(1, 1)
        self.setLayout(self._inside)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Preferred)
        self.clicked.connect(lambda: chosen())


class Narration(QScrollArea):
    """The panel that explains the current step, and has a button for each answer or action."""

    offer_chosen = Signal(object)

    def __init__(self, controller: LessonController) -> None:
        super().__init__()
        self._controller = controller
        self.place, self.title = label(role="muted"), label(role="title", wrap=True)
        self.text, self.verdict = label(role="prose", wrap=True), label(role="verdict", wrap=True)
        self.prompt = label(role="strong", wrap=True)
        self.misses = label(role="error", wrap=True)
        self.options: list[QPushButton] = []
        self._options = column(spacing=6)
        heading = column(self.place, self.title, spacing=2)
        parts = (heading, self.verdict, self.text, self.misses, self.prompt, self._options, None)
        self.setWidget(panel(column(*parts, spacing=10, margins=(16, 14, 16, 10)), "surface"))
        self.setWidgetResizable(True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        controller.changed.connect(self._follow)
        controller.dry_run_ended.connect(self._tell_misses)

    def _tell_misses(self) -> None:
        misses = self._controller.misses
        self.misses.setText("\n".join(["✗ Not as the lesson expects:", *misses] if misses else []))
        self.misses.setVisible(bool(misses))

    def _follow(self) -> None:
        controller = self._controller
        if controller.phase is Phase.CLOSED:
            return
        lesson, step = controller.lesson, controller.step
        title, text = (step.title, step.text) if step else (lesson.title, lesson.summary)
        question = step.question if step else None
        verdict = prompt = ""
        options: list[Option] = []
        if question and controller.is_asking:
            title, text = "What happens next?", question.text
            options = [
                (each, partial(controller.answer, n)) for n, each in enumerate(question.choices)
            ]
        elif question:
            verdict = _verdict(question, controller.guess)
        if controller.phase is Phase.INVITING:
            prompt, offers = "Your turn:", controller.invitation
            options = [(each.title, partial(self.offer_chosen.emit, each)) for each in offers]
        count = len(lesson.steps)
        self.place.setText(f"Step {controller.number} of {count}" if step else f"{count} steps")
        for widget, words in (
            (self.title, title),
            (self.text, text),
            (self.verdict, verdict),
            (self.prompt, prompt),
        ):
            widget.setText(words)
            widget.setVisible(bool(words))
        self._tell_misses()
        self._offer(options)

    def _offer(self, options: list[Option]) -> None:
        for old in self.options:
            self._options.removeWidget(old)
            old.hide()
            old.deleteLater()
        self.options = [_OptionButton(n + 1, *option) for n, option in enumerate(options)]
        for new in self.options:
            self._options.addWidget(new)
            new.show()


def _verdict(question: Question, guess: int | None) -> str:
    answer = question.choices[question.answer]
    if guess is None:
        return f"The answer: {answer}"
    return f"✓ Right: {answer}" if guess == question.answer else f"✗ No. The answer: {answer}"
