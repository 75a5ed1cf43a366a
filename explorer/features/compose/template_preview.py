"""The first messages that a template would give, and the placeholders that exist."""

from collections.abc import Callable

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QPlainTextEdit, QWidget

from engine import Message, MessagingError
from engine.bodies import unwrap
from engine.bodies.glimpse import glimpse
from engine.bodies.text.marks import marked
from engine.model.typed_text import type_name, value_text
from engine.operations.placeholders import PLACEHOLDERS
from engine.operations.templates import Maker
from explorer.state.tasks import Latest
from explorer.state.workspace import Workspace
from explorer.text.wording import one_line
from explorer.widgets.basics import column, label
from explorer.widgets.dialog import form
from explorer.widgets.theme import fixed_font

_EXAMPLES = 3
_MOST_SHOWN = 2000


class TemplatePreview(QWidget):
    """The Preview tab of a message that is being written as a template."""

    def __init__(self, workspace: Workspace, composer: Callable[[], Callable[[], Maker]]) -> None:
        super().__init__()
        self._composer = composer
        self._latest = Latest(workspace.decoding, self)
        self.text = QPlainTextEdit()
        self.text.setReadOnly(True)
        self.text.setFont(fixed_font())
        self.text.setAccessibleName("Preview")
        legend = form(
            *((each.example, label(each.meaning, "muted")) for each in PLACEHOLDERS.values())
        )
        legend.setVerticalSpacing(1)
        self.setLayout(column(self.text, legend, margins=(0, 12, 0, 0)))

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()

    def refresh(self) -> None:
        """Makes the examples anew, if they are in view."""
        if not self.isVisible():
            return
        try:
            compose = self._composer()
        except MessagingError as error:
            self._latest.cancel()
            self._say(error)
        else:
            self._latest.run(lambda: [_examples(compose())], self._say, failed=self._say)

    def _say(self, text: object) -> None:
        self.text.setPlainText(str(text))


def _examples(make: Maker) -> str:
    return "\n\n".join(_describe(number, make(number)) for number in range(1, _EXAMPLES + 1))


def _describe(number: int, message: Message) -> str:
    lines = [f"── Message {number} ── {message.label}"]
    if message.correlation_id:
        lines.append(f"Correlation id: {message.correlation_id}")
    for name, value in message.properties.items():
        lines.append(f"{name}: {value_text(value)}  ({type_name(value)})")
    body = unwrap(message.body, message.body_type)
    text = marked(body.inside.text) if body.format.is_text else glimpse(message)
    return "\n".join([*(one_line(_cut(line)) for line in lines), _cut(text)])


def _cut(text: str) -> str:
    return f"{text[:_MOST_SHOWN]}…" if len(text) > _MOST_SHOWN else text
