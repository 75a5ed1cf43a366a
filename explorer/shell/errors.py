"""Brings unexpected errors to the user's notice, and Qt's warnings to the log."""

from __future__ import annotations

import logging
import re
import sys
import threading
from contextlib import suppress
from typing import TYPE_CHECKING

from PySide6.QtCore import QMessageLogContext, QObject, Qt, QtMsgType, Signal
from PySide6.QtWidgets import QMainWindow

from explorer.widgets.basics import delay

if TYPE_CHECKING:
    from explorer.shell.help import ErrorDialog

_GATHER_MILLISECONDS = 200
_AGAIN = "An unexpected error has happened again. See Help ▸ Open Log."
_BEFORE_ANY_QUOTE = re.compile("[^\"'“\n]{0,200}")

_log = logging.getLogger(__name__)


class ErrorReporter(QObject):
    """Shows errors in one dialog at most. One that was shown before gets only the status bar."""

    _arrived = Signal()

    def __init__(self, window: QMainWindow) -> None:
        super().__init__(window)
        self._window = window
        self._dialog: ErrorDialog | None = None
        self._shown: set[str] = set()
        self._waiting: dict[str, None] = {}  # each once, in the order in which they came
        self._lock = threading.RLock()
        gathering = delay(self, self._show, _GATHER_MILLISECONDS)
        self._arrived.connect(gathering.start, Qt.ConnectionType.QueuedConnection)

    def report(self, entry: str) -> None:
        """Takes an error's entry in the log, on any thread."""
        with self._lock:
            is_first = not self._waiting
            self._waiting[entry] = None
        if is_first:
            with suppress(RuntimeError):  # the window has gone
                self._arrived.emit()

    def _show(self) -> None:
        with self._lock:
            entries, self._waiting = self._waiting, {}
        news = [each for each in entries if each not in self._shown]
        self._shown.update(news)  # first, in case the dialog itself fails
        if news:
            self._open_dialog().add(news)
        elif entries and not self._dialog:
            self._window.statusBar().showMessage(_AGAIN)

    def _open_dialog(self) -> ErrorDialog:
        from explorer.shell.help import ErrorDialog

        if not self._dialog:
            self._dialog = ErrorDialog(self._window)
            self._dialog.finished.connect(self._forget_dialog)
            self._dialog.show()
        return self._dialog

    def _forget_dialog(self) -> None:
        self._dialog = None


def log_qt_message(kind: QtMsgType, context: QMessageLogContext, text: str) -> None:
    """Handles a message of Qt's. The log gets a warning only up to where it starts to quote."""
    if kind not in (QtMsgType.QtDebugMsg, QtMsgType.QtInfoMsg):
        start = _BEFORE_ANY_QUOTE.match(text)
        _log.warning("Qt: %s", start[0] if start else "")
    if sys.stderr:
        with suppress(OSError):
            print(text, file=sys.stderr)
