"""Starts the window."""

import atexit
import builtins
import ctypes
import gc
import os
import signal
import sys
import threading

from PySide6.QtCore import QObject, QTimer, qInstallMessageHandler
from PySide6.QtWidgets import QApplication

# PySide reads the source of each module imported after it, in search of `__feature__`, which no
# module here uses. That takes a sixth of the start.
builtins.__import__ = getattr(builtins, "__orig_import__", builtins.__import__)

from explorer import log  # noqa: E402
from explorer.shell.errors import ErrorReporter, log_qt_message  # noqa: E402
from explorer.shell.window import MainWindow  # noqa: E402

_YOUNG_OBJECTS = 2000  # fewer new objects than this are not worth a collection
_M_ARENA_MAX = -8  # from malloc.h


class Collector(QObject):
    """Collects cycles on the window's thread, since on a worker it could destroy a widget there."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        gc.disable()
        gc.freeze()  # what exists by now lives for good, and need not be scanned again
        self._rounds = 0
        timer = QTimer(self)
        timer.timeout.connect(self._collect)
        timer.start(500)  # this is also when Python gets to handle Ctrl-C
        if sys.platform == "linux":
            trimmer = QTimer(self)
            trimmer.timeout.connect(self._trim)
            trimmer.start(10_000)

    def _collect(self) -> None:
        if gc.get_count()[0] > _YOUNG_OBJECTS:
            self._rounds += 1
            if self._rounds % 200 == 0:
                gc.collect()
            else:
                gc.collect(1 if self._rounds % 10 == 0 else 0)

    def _trim(self) -> None:
        threading.Thread(
            target=_tell_glibc, args=("malloc_trim", 0), name="queuescope-trim"
        ).start()


def _tell_glibc(name: str, *arguments: int) -> None:
    """Calls glibc's allocator, if there is one. It would keep hundreds of freed megabytes."""
    if function := getattr(ctypes.CDLL(None), name, None):
        function(*arguments)


def start(location: str | None) -> tuple[QApplication, MainWindow]:
    """Creates the application and shows its window, with the node at `location` if given."""
    # The window waits this long for the interpreter each time that a busy worker has it.
    sys.setswitchinterval(0.0005)
    if sys.platform == "linux":
        _tell_glibc("mallopt", _M_ARENA_MAX, 1)
    gc.disable()
    log_file = log.install()
    log.write("The window starts")  # a crash's own entry has no time
    qInstallMessageHandler(log_qt_message)
    atexit.register(qInstallMessageHandler, None)  # Qt outlives the interpreter
    application = QApplication(sys.argv[:1])
    if application.platformName() == "offscreen" and not os.environ.get("QT_QPA_PLATFORM"):
        # Qt has found no screen, and would run the window where nobody can see it.
        sys.exit("queuescope: There is no screen for the window. For the verbs, add --help.")
    application.setApplicationName("QueueScope")
    window = MainWindow(location)
    log_file.on_error = ErrorReporter(window).report
    window.show()
    Collector(application)
    return application, window


def run(location: str | None = None) -> int:
    """Runs the window until it is closed, and returns the exit status."""
    application, window = start(location)
    for number in (signal.SIGINT, signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
        signal.signal(number, lambda *_: QTimer.singleShot(0, window.close_anyway))
    return application.exec()
