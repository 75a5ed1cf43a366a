"""The panel that shows how a program connects."""

from collections.abc import Collection, Iterable, Mapping

from PySide6.QtWidgets import QApplication, QComboBox, QPlainTextEdit, QWidget

from engine.api.backend import DEFAULT_PORT
from engine.model.address import fold
from engine.model.rights import Right, rights_on
from engine.service.users import User
from explorer.features.server.snippets import Target, snippets
from explorer.text.wording import one_line
from explorer.widgets.basics import button, column, label, row
from explorer.widgets.fields import Text
from explorer.widgets.notices import Banner
from explorer.widgets.theme import fixed_font

_USUAL = Target("127.0.0.1", DEFAULT_PORT, "")
_ANY_LOGIN = "app"
_SCRATCH = "hello"


class ProgramPanel(QWidget):
    """The Connect a Program tab: a snippet in the chosen language, ready to copy."""

    def __init__(self) -> None:
        super().__init__()
        self._target = _USUAL
        self._users: Mapping[str, User] = {}
        self._queues: list[str] = []
        self.notice = Banner("note")
        self.language = QComboBox()
        self.language.addItems(list(snippets(_USUAL, "", "")))
        self.login, self.queue = Text(hint=_ANY_LOGIN), Text()
        self.code = QPlainTextEdit()
        self.code.setReadOnly(True)
        self.code.setFont(fixed_font())
        self.code.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self.copy = button("Copy", lambda: QApplication.clipboard().setText(self._snippet()))
        named = (self.language, self.login, self.queue, self.code)
        for widget, name in zip(named, ("Language", "Login", "Queue", "Snippet"), strict=True):
            widget.setAccessibleName(name)
        choices = (self.language, label("Login"), self.login, label("Queue"), self.queue, self.copy)
        self.setLayout(column(row(*choices), self.notice, self.code, margins=(14, 8, 12, 10)))
        self.language.currentIndexChanged.connect(self._write)
        self.login.textChanged.connect(self._write)
        self.queue.textChanged.connect(self._write)
        self._write()

    def aim(self, target: Target, users: Mapping[str, User], queues: Iterable[str]) -> None:
        """Writes the snippet for this server, suggesting one of its users and queues."""
        self._target, self._queues = target, list(queues)
        self._users = {name: user for name, user in users.items() if user.approved}
        self.login.setPlaceholderText(next(iter(self._users), _ANY_LOGIN))
        self._write()

    def _snippet(self) -> str:
        login, queue = _text_or_hint(self.login), _text_or_hint(self.queue)
        return snippets(self._target, login, queue)[self.language.currentText()]

    def _write(self) -> None:
        login = _text_or_hint(self.login)
        user = self._users.get(login, User(admin=True))  # nothing is known against it
        self.queue.setPlaceholderText(queue_to_try(user, self._queues))
        self.notice.say(one_line(lack_text(login, user, _text_or_hint(self.queue), self._queues)))
        if (snippet := self._snippet()) != self.code.toPlainText():  # or a selection would go
            self.code.setPlainText(snippet)


def _text_or_hint(field: Text) -> str:
    return field.text() or field.placeholderText()


def queue_to_try(user: User, queues: Collection[str]) -> str:
    """The queue to suggest: a scratch one if allowed, as the snippet leaves its message behind."""
    own = [each.replace("*", _SCRATCH) for each in user.grants if not {*each} & {*'\\;"'}]
    known = set(map(fold, queues))
    fitting = (each for each in (_SCRATCH, *own, *queues) if not _lacking(user, each, known))
    return next(fitting, next(iter(own), _SCRATCH))


def lack_text(login: str, user: User, queue: str, queues: Collection[str]) -> str:
    """Which rights a login lacks to run the snippet, in words, or "" if it will work."""
    rights = ", ".join(_lacking(user, queue, set(map(fold, queues))))
    return f"To run this, “{login}” needs more rights on “{queue}”: {rights}." if rights else ""


def _lacking(user: User, queue: str, known: set[str]) -> list[Right]:
    needed = [Right.SEND, Right.RECEIVE]
    if fold(queue) not in known:
        needed.append(Right.MANAGE)
    held = set(Right) if user.admin else rights_on(user.grants, queue)
    return [right for right in needed if right not in held]
