"""The dialogs that tell of the program itself: its versions, its log and its errors."""

import platform
from importlib.metadata import version

from PySide6.QtCore import qVersion
from PySide6.QtGui import QTextCursor
from PySide6.QtWidgets import QApplication, QPlainTextEdit, QWidget

from engine import SQLITE_VERSION, MessagingError
from explorer import log
from explorer.state.tasks import Tasks
from explorer.widgets.basics import button, label
from explorer.widgets.dialog import Dialog
from explorer.widgets.theme import fixed_font

_SHOWN_BYTES = 2**17
_MOST_SHOWN_ERRORS = 20
_PRIVACY = "It holds no bodies, properties or passwords."


def _product() -> str:
    return f"QueueScope {version('queuescope')}"


def _components() -> str:
    system = f"{platform.system()} {platform.machine()}"
    return f"SQLite {SQLITE_VERSION}, Qt {qVersion()}, Python {platform.python_version()}, {system}"


class AboutDialog(Dialog):
    """The versions of QueueScope and of what it runs on."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, "About QueueScope", None)
        self.components = label(_components(), "muted")
        self.lay_out(
            label(_product(), "title"),
            label("A message queue explorer with its own durable queue engine."),
            self.components,
        )


class DetailsDialog(Dialog):
    """Entries of the log, which can be copied for a bug report."""

    def __init__(self, parent: QWidget, title: str, heading: str, explanation: str) -> None:
        super().__init__(parent, title, None)
        self.heading = label(heading, "strong", wrap=True)
        self.details = QPlainTextEdit()
        self.details.setReadOnly(True)
        self.details.setFont(fixed_font())
        self.details.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self.details.setAccessibleName("Details")
        self.copy = button("&Copy Details", self._copy)
        note = label(explanation, "muted", wrap=True)
        self.lay_out(self.heading, note, self.details, footer=(self.copy,))
        self.prefer_size(760, 460)

    def _copy(self) -> None:
        versions = f"{_product()}, {_components()}"
        QApplication.clipboard().setText(f"{versions}\n\n{self.details.toPlainText()}")
        self.copy.setText("&Copied")


class LogDialog(DetailsDialog):
    """The end of the log."""

    def __init__(self, parent: QWidget, tasks: Tasks) -> None:
        explanation = f"These are its latest entries. {_PRIVACY}"
        super().__init__(parent, "QueueScope's Log", str(log.log_path()), explanation)
        tasks.run(_read_log, self._show, self.fail, self)

    def _show(self, text: str) -> None:
        self.details.setPlaceholderText("Nothing has been logged.")
        self.details.setPlainText(text)
        self.details.moveCursor(QTextCursor.MoveOperation.End)


class ErrorDialog(DetailsDialog):
    """The unexpected errors that have happened since it opened."""

    def __init__(self, parent: QWidget) -> None:
        explanation = (
            "What you were doing may not have finished, so check before you repeat it. "
            f"The details are also in the log, under Help ▸ Open Log. {_PRIVACY}"
        )
        super().__init__(parent, "Unexpected Error", "Something went wrong.", explanation)
        self.setModal(True)  # or another modal dialog would keep it from being closed
        self._entries: list[str] = []

    def add(self, entries: list[str]) -> None:
        """Shows these errors too."""
        self._entries += entries
        if len(self._entries) > 1:
            self.heading.setText(f"{len(self._entries):,} things went wrong.")
        self.details.setPlainText("\n\n".join(self._entries[:_MOST_SHOWN_ERRORS]))
        self.copy.setText("&Copy Details")


def _read_log() -> str:
    try:
        return log.tail(_SHOWN_BYTES)
    except OSError as error:
        raise MessagingError(f"Cannot read the log: {error.strerror}.") from None
