import os
import subprocess
import sys
from importlib.util import find_spec

import pytest

from explorer.shell.window import MainWindow
from tests.explorer.window.driver import PATIENCE_MILLISECONDS, elsewhere
from tests.support import ROOT

PING_AND_QUIT = """
import warnings
from PySide6.QtCore import QTimer
from explorer.shell import app
from explorer.features.connections.ping import PingDialog

warnings.showwarning = print
application, window = app.start(None)

def step():
    ping = window.findChild(PingDialog)
    if not ping:
        window.commands["node.ping"].trigger()
    elif ping.plot:
        timer.stop()
        ping.destroyed.connect(lambda: QTimer.singleShot(0, window.close))
        ping.close()

timer = QTimer(interval=10, timeout=step)
timer.start()
print(application.exec())
"""
LIST_MODULES = """
import sys
import explorer.cli
from explorer.shell import app

application, window = app.start(None)
seen = []
window.workspace.updated.connect(lambda: seen.append(list(sys.modules)))
while not seen:
    application.processEvents()
print(*seen[0])
window.close()
"""
NOT_AT_START = {
    "chardet",
    "cryptography",
    "ebcdic",
    "httpx",
    "keyring",
    "numpy.ma",
    "pika",
    "PIL",
    "pyqtgraph",
    "engine.bodies.registry",
    "engine.brokers",
    "engine.network.server",
    "engine.operations.files",
    "engine.operations.grouping",
    "engine.service.triggers.running",
    "explorer.cli.verbs",
    "explorer.features.compose.send",
    "explorer.features.inspector.inspector",
    "explorer.features.lab.window",
    "explorer.features.messages.listing",
    "explorer.features.transfer.trash",
    "explorer.features.network.page",
    "explorer.features.server.page",
}


def test_the_queues_are_shown_before_anything_heavy_is_imported():
    imported = set(elsewhere(LIST_MODULES).split())
    assert "explorer.features.queues.overview" in imported
    assert not imported & NOT_AT_START
    assert all(map(find_spec, NOT_AT_START))  # or a name that has gone stale would pass


LIST_UNASKED = """
from explorer.shell import app

application, window = app.start(None)
while not window.content.list_page.is_built:
    application.processEvents()
print(window.content.lists_messages)
window.close()
"""


def test_the_list_is_built_before_any_queue_is_clicked():
    assert elsewhere(LIST_UNASKED) == "False\n"


def test_a_queue_that_is_selected_before_the_list_is_built_shows_its_rows(qtbot, orders):
    orders.send("early")
    window = MainWindow(orders.node.location)
    qtbot.addWidget(window)
    window.workspace.open_file(orders.node.location, go="orders")
    window.show()
    qtbot.waitUntil(lambda: window.content.lists_messages, timeout=PATIENCE_MILLISECONDS)
    model = window.content.messages.model
    qtbot.waitUntil(
        lambda: bool(model.rowCount() and model.cells(0)), timeout=PATIENCE_MILLISECONDS
    )


def test_the_application_quits_without_a_warning_after_a_ping():
    assert elsewhere(PING_AND_QUIT) == "0\n"


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a screen")
def test_without_a_screen_it_says_so_and_ends():
    screens = ("DISPLAY", "WAYLAND_DISPLAY", "XDG_SESSION_TYPE", "QT_QPA_PLATFORM")
    environment = {name: value for name, value in os.environ.items() if name not in screens}
    command = [sys.executable, "-m", "explorer"]
    ended = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, timeout=60)
    assert ended.returncode != 0
    assert b"no screen" in ended.stderr or b"platform plugin" in ended.stderr  # as Qt itself says


CLASSES_AT_THE_IMPORT = """
from PySide6 import QtWidgets
from explorer.features.monitor import charts
from explorer.shell import app

def note(import_plot=charts.import_plot):
    print([name for name in dir(QtWidgets) if name not in vars(QtWidgets)])
    return import_plot()

charts.import_plot = note
application, window = app.start(None)
while not window.charts.plots:
    application.processEvents()
window.close()
"""


def test_no_class_of_qt_is_left_for_a_worker_to_build():
    assert elsewhere(CLASSES_AT_THE_IMPORT) == "[]\n"
