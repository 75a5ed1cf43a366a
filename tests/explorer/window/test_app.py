from tests.explorer.window.driver import elsewhere

PING_AND_QUIT = """
import warnings
from PySide6.QtCore import QTimer
from explorer import app
from explorer.dialogs.ping import PingDialog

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


def test_the_application_quits_without_a_warning_after_a_ping():
    assert elsewhere(PING_AND_QUIT) == "0\n"
