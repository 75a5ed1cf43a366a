import gc
import os
import sys
import threading

import pytest
from PySide6.QtCore import QSettings

from engine import connect
from tests.explorer.window.driver import Driver

os.environ["QT_QPA_PLATFORM"] = "offscreen"


def pytest_itemcollected(item):
    item.add_marker(pytest.mark.qt_log_ignore("^This plugin does not support "))


@pytest.fixture(autouse=True)
def _strict(qtbot, tmp_path, caplog, monkeypatch):
    """Collects cycles only on this thread, and fails on leaked threads and unexpected errors."""
    monkeypatch.chdir(tmp_path)  # where a file dialog starts
    # Qt's file dialog keeps its history in the user's own settings.
    QSettings.setPath(QSettings.Format.NativeFormat, QSettings.Scope.UserScope, str(tmp_path))
    before, interval = set(threading.enumerate()), sys.getswitchinterval()
    sys.setswitchinterval(0.0005)
    gc.disable()
    yield
    try:
        qtbot.waitUntil(lambda: not set(threading.enumerate()) - before, timeout=10_000)
    finally:
        gc.collect(1)
        gc.enable()
        sys.setswitchinterval(interval)
    assert not [each for each in caplog.get_records("call") if each.name.startswith("explorer")]


@pytest.fixture
def node(node_path):
    """On the real clock, like the window's own connection."""
    with connect(node_path) as node:
        yield node


@pytest.fixture
def start(qtbot):
    drivers = []

    def start(location=None):
        drivers.append(Driver(qtbot, location))
        return drivers[-1]

    yield start
    for driver in drivers:
        driver.dispose()


@pytest.fixture
def ui(start, orders, node_path):
    """The window, with the shop's queue `orders` selected."""
    ui = start(node_path)
    ui.go("orders")
    return ui
