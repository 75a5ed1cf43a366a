"""The panel that shows how a program connects."""

from collections.abc import Iterable

from PySide6.QtWidgets import QApplication, QComboBox, QPlainTextEdit, QWidget

from engine.network.dialling import DEFAULT_PORT
from explorer.look.theme import fixed_font
from explorer.server.snippets import Target, snippets
from explorer.widgets.basics import button, column, label, row
from explorer.widgets.fields import Text

_USUAL = Target("127.0.0.1", DEFAULT_PORT, "")
_ANY_LOGIN = "app"


class ProgramPanel(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._target = _USUAL
        self.language = QComboBox()
        self.language.addItems(list(snippets(_USUAL, "", "")))
        self.login, self.queue = Text(hint=_ANY_LOGIN), Text(hint="hello")
        self.code = QPlainTextEdit()
        self.code.setReadOnly(True)
        self.code.setFont(fixed_font())
        self.code.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self.copy = button("Copy", lambda: QApplication.clipboard().setText(self._snippet()))
        named = (self.language, self.login, self.queue, self.code)
        for widget, name in zip(named, ("Language", "Login", "Queue", "Snippet"), strict=True):
            widget.setAccessibleName(name)
        choices = (self.language, label("Login"), self.login, label("Queue"), self.queue, self.copy)
        self.setLayout(column(row(*choices), self.code, margins=(14, 8, 12, 10)))
        self.language.currentIndexChanged.connect(self._write)
        self.login.textChanged.connect(self._write)
        self.queue.textChanged.connect(self._write)
        self._write()

    def aim(self, target: Target, logins: Iterable[str]) -> None:
        self._target = target
        self.login.setPlaceholderText(next(iter(logins), _ANY_LOGIN))
        self._write()

    def _snippet(self) -> str:
        login, queue = (each.text() or each.placeholderText() for each in (self.login, self.queue))
        return snippets(self._target, login, queue)[self.language.currentText()]

    def _write(self) -> None:
        if (snippet := self._snippet()) != self.code.toPlainText():  # or a selection would go
            self.code.setPlainText(snippet)
