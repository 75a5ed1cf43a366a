"""Times the inspector in the real window. Without a display, it runs offscreen."""

import base64
import csv
import gzip
import io
import json
import os
import random
import statistics
import tempfile
import threading
import time
from pathlib import Path

import cbor2
import msgpack
import psutil
from PySide6.QtCore import QEvent, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from benchmarks.gui.window import go_offscreen_without_display, in_process, rest, run_until
from engine import connect
from engine.bodies import View
from explorer.shell.app import start
from explorer.state.workspace import Place

LARGE = 100 * 2**20
RUNS = 21


def records(count):
    return [
        {"id": n, "sku": f"SKU-{random.getrandbits(24):06x}", "price": n / 8, "city": "Malmö"}
        for n in range(count)
    ]


def as_json(count):
    return json.dumps(records(count), ensure_ascii=False, separators=(",", ":")).encode()


def as_xml(count):
    rows = ("".join(f"<{k}>{v}</{k}>" for k, v in each.items()) for each in records(count))
    return f"<rows>{''.join(f'<row>{row}</row>' for row in rows)}</rows>".encode()


def as_csv(count):
    text = io.StringIO()
    csv.writer(text).writerows([records(1)[0], *(each.values() for each in records(count))])
    return text.getvalue().encode()


def long_json(size):
    piece = as_json(10_000)[1:-1] + b","
    return b"[" + piece * (size // len(piece)) + b'"END"]'


SMALL_BODIES = {
    "JSON": lambda: as_json(170),
    "XML": lambda: as_xml(115),
    "CSV": lambda: as_csv(340),
    "MessagePack": lambda: msgpack.packb(records(210)),
    "CBOR": lambda: cbor2.dumps(records(210)),
    "base64 > gzip > JSON": lambda: base64.b64encode(gzip.compress(as_json(170))),
    "text": lambda: ("Заказ принят и передан на склад. " * 170).encode(),
    "binary": lambda: random.randbytes(10_000),
}
LARGE_BODIES = {
    "JSON, one line": lambda: long_json(LARGE - 10),
    "base64": lambda: base64.b64encode(random.randbytes(LARGE * 3 // 4)),
    "binary": lambda: random.randbytes(LARGE),
    "gzip > JSON": lambda: gzip.compress(long_json(LARGE), 1),
    "XML, 8 MB": lambda: as_xml(85_000),
    "CSV, 6 MB": lambda: as_csv(180_000),
}


def fill(path):
    with connect(path) as node:
        for name, make in SMALL_BODIES.items():
            node.create_queue(f"small {name}").send_many(make() for _ in range(RUNS))
        for number, make in enumerate(LARGE_BODIES.values()):
            node.create_queue(f"large {number}").send(make())


def open_queue(window, address):
    model = window.content.messages.model
    window.workspace.go(Place(window.workspace.open_node, address=address))
    run_until(lambda: not model.loading and model.cells(0))
    rest(0.2)


def select(window, row):
    """The seconds until the body is painted, and the longest stall."""
    stack, began = window.inspector.lazy.page.body.stack, time.perf_counter()
    window.content.messages.table.choose(row)
    _, stall = run_until(lambda: stack.reading.body.sent)
    QApplication.sendPostedEvents(None, QEvent.Type.UpdateRequest)  # unless it is painted already
    return time.perf_counter() - began, stall


def measure_small(window):
    print(f"{'10 KB':<24}{'median':>9}{'slowest':>9}  ms")
    for name in SMALL_BODIES:
        open_queue(window, f"small {name}")
        times = [select(window, row)[0] * 1000 for row in range(RUNS)]
        print(f"{name:<24}{statistics.median(times):>9.1f}{max(times):>9.1f}")


class PeakMemory(threading.Thread):
    """Of this process and its helpers, above what it was at the start."""

    def __init__(self):
        super().__init__(daemon=True)
        self.process, self.done, self.peak = psutil.Process(), threading.Event(), 0
        self.base = self.process.memory_info().rss
        self.start()

    def run(self):
        while not self.done.wait(0.02):
            try:
                family = [self.process, *self.process.children()]
                used = sum(each.memory_info().rss for each in family)
            except psutil.NoSuchProcess:
                continue
            self.peak = max(self.peak, used - self.base)


def measure_large(window):
    print(f"\n{'Large':<24}{'first':>9}{'whole':>9}{'end':>9}{'stall':>9}  ms; memory / decoded")
    body = window.inspector.lazy.page.body
    stack = body.stack
    for number, name in enumerate(LARGE_BODIES):
        open_queue(window, f"large {number}")
        memory = PeakMemory()
        first, stall = select(window, 0)
        whole, more = run_until(lambda: window.workspace.decoding.idle)
        if stack.view not in (View.TEXT, View.HEX):
            body.modes[View.TEXT].click()
        view = stack.currentWidget()
        QTest.keyClick(view, Qt.Key.Key_End)
        end, last = run_until(lambda view=view: view.top.page >= view.pages.count - 2)
        memory.done.set()
        times = (first, first + whole, end, max(stall, more, last))
        ratio = memory.peak / len(stack.reading.body.inside.data)
        print(f"{name:<24}{''.join(f'{each * 1000:>9.0f}' for each in times)}{ratio:>12.1f}")


def main():
    go_offscreen_without_display()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["QUEUESCOPE_HOME"] = folder
        path = str(Path(folder, "bodies.mq"))
        in_process(fill, path).join()
        _, window = start(path)
        run_until(lambda: window.charts.plots and not window.workspace.opening)
        run_until(lambda: window.workspace.open_node.loaded)
        measure_small(window)
        measure_large(window)
        window.close()


if __name__ == "__main__":
    main()
