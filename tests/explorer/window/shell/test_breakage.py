import sqlite3
import subprocess
import sys

from PySide6.QtWidgets import QApplication

from engine import connect
from explorer import log
from explorer.shell.errors import ErrorReporter
from explorer.shell.help import ErrorDialog
from explorer.widgets.theme import THEME
from tests.explorer.window.driver import elsewhere

STAY_OPEN = """
import sys
from explorer.shell import app
from explorer.widgets.theme import THEME

application, window = app.start(None)
window.workspace.open_file(sys.argv[1], go="orders")
window.feed.parent().hide()
THEME.choose("dark")
application.exec()
"""
FAIL_EVERYWHERE = """
import sys
from PySide6.QtCore import QTimer, qWarning
from PySide6.QtWidgets import QApplication
from explorer.shell import app
from explorer.shell.help import ErrorDialog

application, window = app.start(None)
secret = sys.argv[1]
qWarning(f'Cannot draw "{secret}"')
window.workspace.tasks.run(lambda: {}[secret])
storm = QTimer(interval=1, timeout=lambda: int(secret))
storm.start()

def look():
    dialogs = window.findChildren(ErrorDialog)
    if dialogs and dialogs[0].heading.text().startswith("2 "):
        dialogs[0].copy.click()
        print(len(dialogs), QApplication.clipboard().text())
        application.exit()

watch = QTimer(interval=10, timeout=look)
watch.start()
application.exec()
window.close()
"""


def locations(ui):
    return [open_node.node.location for open_node in ui.workspace.open_nodes] + [
        *ui.workspace.offline_nodes.all
    ]


def test_a_killed_window_comes_back_as_it_was(start, qtbot, orders, node_path, private_home):
    settings = private_home / "window.ini"
    with subprocess.Popen([sys.executable, "-c", STAY_OPEN, node_path]) as window:
        try:
            qtbot.waitUntil(
                lambda: settings.exists() and "queue=orders" in settings.read_text(), timeout=60_000
            )
        finally:
            window.kill()
    ui = start()
    ui.sees(lambda: ui.workspace.info and ui.workspace.info.address, "orders")
    assert locations(ui) == [str(private_home / "node.mq"), str(node_path)]
    assert (THEME.choice, ui.feed.isVisible()) == ("dark", False)
    THEME.choose("system")


def test_a_node_is_forgotten_only_when_it_is_closed(start, tmp_path, private_home):
    own, one, other = private_home / "node.mq", tmp_path / "one.mq", tmp_path / "other.mq"
    for path in (one, other):
        connect(path).close()
    windows = [start(one), start(other)]
    for ui in windows:
        ui.window.close()
    one.unlink()
    for _ in range(2):
        ui = start()
        assert set(locations(ui)) == {str(own), str(other), str(one)}
        ui.window.close()
    ui = start()
    ui.go(None, "other")
    ui.press("Ctrl+W")
    ui.window.close()
    assert locations(start()) == [str(own), str(one)]


def test_errors_on_any_thread_reach_one_dialog_and_the_log():
    copied, logged = elsewhere(FAIL_EVERYWHERE, "s3cr3t"), log.log_path().read_text()
    assert copied.startswith("1 QueueScope ")
    for text in (copied, logged):
        assert "Traceback of KeyError" in text
        assert "Traceback of ValueError" in text
        assert "s3cr3t" not in text
    assert "Qt: Cannot draw" in logged


def test_an_error_that_was_dismissed_opens_no_second_dialog(ui):
    reporter = ErrorReporter(ui.window)
    reporter.report("the same")
    ui.push(ui.dialog(), "Close")
    reporter.report("the same")
    ui.says("happened again")
    assert not ui.dialogs(ErrorDialog)
    reporter.report("another")
    assert ui.dialog().details.toPlainText() == "another"


def test_help_shows_the_log_and_the_version_of_sqlite(ui):
    log.write("<b>An entry</b>")
    ui.menu("Help", "Open Log")
    dialog = ui.dialog()
    ui.reads(dialog.details.toPlainText, "<b>An entry</b>")
    ui.push(dialog, "Copy Details")
    assert "An entry" in QApplication.clipboard().text()
    ui.push(dialog, "Close")
    ui.menu("Help", "About QueueScope")
    ui.reads(ui.dialog().components, f"SQLite {sqlite3.sqlite_version},")
