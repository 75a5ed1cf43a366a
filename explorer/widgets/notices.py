"""What a pane says instead of, or above, its content."""

from collections.abc import Sequence

from PySide6.QtCore import QEvent, QObject, QRect, QSize, Qt
from PySide6.QtGui import QAction, QPainter, QPaintEvent
from PySide6.QtWidgets import QFrame, QSizePolicy, QWidget

from explorer.widgets import icons
from explorer.widgets.basics import button, column, label, row, tool_button
from explorer.widgets.theme import THEME

_LONGEST_NOTICE = 600


class Banner(QFrame):
    """A strip of text, hidden while it has none."""

    def __init__(self, role: str, closable: bool = False) -> None:
        super().__init__()
        self.setProperty("role", role)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        self._label = label(wrap=True)
        self._label.setStyleSheet("background: transparent")
        self._label.setMinimumWidth(1)
        self._label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        layout = row(self._label, margins=(14, 7, 8, 7))
        layout.setStretch(0, 1)
        if closable:
            layout.addWidget(tool_button("close", "Dismiss", lambda: self.say("")))
        self.setLayout(layout)
        self.hide()

    def text(self) -> str:
        """What the banner says."""
        return self._label.text()

    def say(self, text: object) -> None:
        """Shows a text or an error, cut short if it is long. "" hides the banner."""
        whole = str(text)
        is_long = len(whole) > _LONGEST_NOTICE
        self._label.setText(f"{whole[:_LONGEST_NOTICE]}…" if is_long else whole)
        self.setVisible(bool(whole))


class Picture(QWidget):
    """A large, faint icon. `name` says which."""

    def __init__(self) -> None:
        super().__init__()
        self.name = "queue"
        self.setFixedHeight(44)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            place = QRect((self.width() - 36) // 2, 0, 36, 36)
            icons.draw(painter, place, self.name, THEME.colors.faint)


class EmptyState(QWidget):
    """Lies over an empty view, and says what to do next."""

    def __init__(self, over: QWidget) -> None:
        super().__init__(over)
        self._over = over
        self._picture = Picture()
        self._title = label(role="strong", wrap=True)
        self._hint = label(role="muted", wrap=True)
        for each in (self._title, self._hint):
            each.setAlignment(Qt.AlignmentFlag.AlignHCenter)
        self._buttons = row(margins=(0, 8, 0, 0))
        self._actions: Sequence[QAction] = ()
        parts = (self._picture, self._title, self._hint, row(None, self._buttons, None))
        self.setLayout(column(None, *parts, None, spacing=4, margins=(24, 4, 24, 12)))
        over.installEventFilter(self)
        self.hide()

    def text(self) -> str:
        """The title and the hint, or "" while it is hidden."""
        return "" if self.isHidden() else f"{self._title.text()} {self._hint.text()}"

    def say(self, icon: str, title: str, hint: str, actions: Sequence[QAction] = ()) -> None:
        """Shows an icon, a title and a hint, with a button for each action."""
        self._picture.name = icon
        self._title.setText(title)
        self._hint.setText(hint)
        if actions != self._actions:
            self._actions = actions
            while item := self._buttons.takeAt(0):
                if old := item.widget():
                    old.hide()
                    old.deleteLater()
            for action in actions:
                role = "primary" if action is actions[0] else ""
                self._buttons.addWidget(
                    button(action.text().replace("&", ""), action.trigger, role)
                )
        self._cover(self._over.size())
        self.show()
        self.update()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize and isinstance(watched, QWidget):
            self._cover(watched.size())
        return False

    def _cover(self, size: QSize) -> None:
        self._picture.setVisible(size.height() > 150)
        self._hint.setVisible(size.height() > 100)
        self.resize(size)
