"""Prepares Qt's classes for imports that run on a worker."""

import time
from collections.abc import Callable

from PySide6 import QtCore, QtGui, QtWidgets

from explorer.widgets.basics import delay

_SLICE_SECONDS = 0.005

# In the order in which pyqtgraph would load them. The reverse crashes PySide 6.8.
_unloaded = [(module, name) for module in (QtCore, QtGui, QtWidgets) for name in dir(module)]


def after_loading_qt(owner: QtCore.QObject, then: Callable[[], object]) -> None:
    """Loads all of Qt's classes on the window's thread, a few at a time, and then calls `then`.

    PySide builds each class on first use. If a worker's import does that, the window can crash.
    """

    def load_some() -> None:
        end = time.monotonic() + _SLICE_SECONDS
        while _unloaded and time.monotonic() < end:
            getattr(*_unloaded.pop(0))
        if _unloaded:
            timer.start()
        else:
            then()

    timer = delay(owner, load_some)
    timer.start()
