"""The window's process in a soak. It reports each second, until its input is closed."""

import faulthandler
import json
import os
import random
import sys
import threading
from pathlib import Path

import psutil
from PySide6.QtCore import QEvent, QObject, QTimer

from explorer.shell import app
from tests.faults import fence
from tests.faults.hands import Hands

_PAUSE_MILLISECONDS = 15
_FROZEN_SECONDS = 100


class Wanderer(QObject):
    def __init__(self, folder, url, seed):
        self.application, self.window = app.start(None)
        super().__init__(self.application)
        self._locations = (str(folder / "shop.mq"), url)
        self._hands = Hands(self.window, folder, random.Random(seed))
        self._listener = threading.Thread(target=sys.stdin.read, daemon=True)
        self._listener.start()
        self._is_ending = False
        self._levels = set()  # of the event loops in which a step is under way
        self._reports = self._returns = 0
        self._was_reachable = False
        self.window.installEventFilter(self)
        self._clock = QTimer(self, interval=1000, timeout=self._report)
        self._clock.start()
        self._come_back()
        QTimer.singleShot(0, self, self._step)

    def eventFilter(self, watched, event):
        """Quit is among the commands."""
        if event.type() == QEvent.Type.Close and not self._is_ending:
            event.ignore()
            return True
        return False

    def _step(self):
        """One step may begin within another only if that waits for it, as an open menu does."""
        QTimer.singleShot(_PAUSE_MILLISECONDS, self, self._step)
        level = self.thread().loopLevel()
        if self._is_ending or level in self._levels:
            return
        self._levels.add(level)
        try:
            self._hands.step() if self._listener.is_alive() or level > 1 else self._end()
        finally:
            self._levels.remove(level)

    def _end(self):
        self._clock.stop()
        self._report()
        self._is_ending = True
        self.window.close_anyway()
        self.application.exit()

    def _come_back(self):
        """Or else most of the walk would be in a window whose nodes are closed or read-only."""
        workspace = self.window.workspace
        known = {open_node.node.location for open_node in workspace.open_nodes} | set(
            workspace.offline_nodes.all
        )
        for location in set(self._locations) - known:
            workspace.open_file(location, go="orders")
        for open_node in workspace.open_nodes:
            workspace.set_read_only(open_node, False)

    def _report(self):
        faulthandler.dump_traceback_later(_FROZEN_SECONDS, exit=True)
        self._reports += 1
        if self._reports % 10 == 0:
            self._come_back()
        open_nodes = self.window.workspace.open_nodes
        is_reachable = any("://" in each.node.location and not each.trouble for each in open_nodes)
        self._returns += is_reachable and not self._was_reachable
        self._was_reachable = is_reachable
        report = {
            "steps": self._hands.done.total(),
            "seen": sorted(self._hands.seen),
            "connections": self._returns,
            "resident": psutil.Process().memory_info().rss,
            "widgets": len(self.application.allWidgets()),
            "threads": threading.active_count(),
            "blocks": sys.getallocatedblocks(),
        }
        print(json.dumps(report), flush=True)


if __name__ == "__main__":
    _folder, _url, _seed = Path(sys.argv[1]), sys.argv[2], int(sys.argv[3])
    faulthandler.enable(all_threads=False)
    os.chdir(_folder)  # where a file dialog starts
    fence.put_up(_folder, int(_url.rpartition(":")[2]))
    sys.exit(Wanderer(_folder, _url, _seed).application.exec())
