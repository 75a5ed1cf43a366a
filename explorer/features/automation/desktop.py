"""Notifications on the user's desktop, never more than one in a while."""

import html
import json
import shutil
import sys

from PySide6.QtCore import QObject, QProcess, Signal
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QSystemTrayIcon

from explorer.state.tasks import Tasks
from explorer.widgets.basics import delay
from explorer.widgets.icons import logo

PAUSE_MILLISECONDS = 10_000
_SERVICE = "org.freedesktop.Notifications"
_LONGEST_TEXT = 300


class Desktop(QObject):
    """Sends notifications to the desktop.

    What comes during the pause after a notification is summed up in the next.
    """

    shown = Signal(str, str)
    clicked = Signal()

    def __init__(self, tasks: Tasks, parent: QObject) -> None:
        super().__init__(parent)
        self._tasks = tasks
        self._tray: QSystemTrayIcon | None = None
        self._latest = ("", "")
        self._count = 0
        self.pause = delay(self, self._flush, PAUSE_MILLISECONDS)
        if QGuiApplication.platformName() not in ("offscreen", "minimal"):
            self.shown.connect(self._deliver)

    def notify(self, title: str, text: str, count: int) -> None:
        """Notifies the user of the latest of `count` pieces of news, now or after the pause."""
        self._latest = title, text
        self._count += count
        if not self.pause.isActive():
            self._flush()

    def _flush(self) -> None:
        if self._count:
            (title, text), more = self._latest, self._count - 1
            self._count = 0
            self.pause.start()
            others = f"\nAnd {more:,} more." if more else ""
            self.shown.emit(title, text[:_LONGEST_TEXT] + others)

    def _deliver(self, title: str, text: str) -> None:
        if sys.platform not in ("win32", "darwin"):  # their servers read the text as markup
            text = html.escape(text, quote=False)
        if not QSystemTrayIcon.isSystemTrayAvailable():
            self._tasks.run(lambda: call_service(title, text))
            return
        if self._tray is None:
            self._tray = QSystemTrayIcon(logo(), self)
            self._tray.setToolTip("QueueScope")
            self._tray.messageClicked.connect(self.clicked)
            self._tray.activated.connect(self.clicked)
            self._tray.show()
        self._tray.showMessage(title, text)


def call_service(title: str, markup: str) -> None:
    """Asks the desktop's notification service to show a notification.

    It uses GLib's client, since PySide6's QtDBus cannot send the unsigned number needed.
    """
    if client := shutil.which("gdbus"):
        where = ["--session", "--dest", _SERVICE, "--object-path", f"/{_SERVICE.replace('.', '/')}"]
        texts = [json.dumps(each, ensure_ascii=False) for each in (title, markup)]
        values = ["'QueueScope'", "uint32 0", "''", *texts, "@as []", "@a{sv} {}", "int32 -1"]
        process = QProcess()
        process.setProgram(client)
        process.setArguments(["call", *where, "--method", f"{_SERVICE}.Notify", *values])
        process.setStandardOutputFile(QProcess.nullDevice())
        process.setStandardErrorFile(QProcess.nullDevice())
        process.startDetached()
