"""Times the real window on a queue of a million messages. Without a display, it runs offscreen."""

import argparse
import multiprocessing
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

import psutil
from PySide6.QtCore import QEventLoop, Qt, QTimer

from benchmarks.adapters.base import BODY
from engine import Message, connect
from explorer.shell.app import start
from explorer.state.workspace import Place

ARRIVALS_PER_SECOND = 20_000
TRAFFIC_SECONDS = 5
# The real entry point. It ends once the queues are painted, or the first rows of a remembered one.
STARTING = """
import os, sys
from explorer.__main__ import launch
import gc
gc.disable()
from explorer.shell import app
def start(location, real=app.start):
    application, window = real(location)
    model = None if location else window.content.messages.model
    def usable(*_):
        node = window.workspace.open_node
        if node and "big" in node.infos and (location or (model.rowCount() and model.cells(0))):
            window.repaint()
            os._exit(0)
    window.workspace.updated.connect(usable)
    window.workspace.place_changed.connect(usable)  # a remembered node may be loaded by then
    if model:
        model.rows_read.connect(usable)
    return application, window
app.start = start
launch()
"""
FLOOR = """
import gc, os, sys
gc.disable()
import sqlalchemy
from PySide6.QtWidgets import QApplication, QMainWindow
with sqlalchemy.create_engine(f"sqlite:///{sys.argv[1]}").connect() as connection:
    connection.execute(sqlalchemy.text("SELECT * FROM queues")).all()
application, window = QApplication([]), QMainWindow()
window.resize(1440, 900)
window.show()
while not window.windowHandle().isExposed():
    application.processEvents()
window.repaint()
os._exit(0)
"""


def fill(path, depth):
    with connect(path) as node:
        queue = node.create_queue("big")
        for first in range(0, depth, 1000):
            queue.send_many(
                Message(BODY, label=f"Order {n}", priority=n % 3, properties={"n": n}, express=True)
                for n in range(first, first + 1000)
            )


def traffic(path):
    """Sends at a set rate, in mixed priorities, and takes half as many from the head."""
    with connect(path) as node:
        queue, began = node.open("big"), time.monotonic()
        for batch in range(TRAFFIC_SECONDS * ARRIVALS_PER_SECOND // 100):
            queue.send_many(Message(BODY, priority=n % 3, express=True) for n in range(100))
            queue.receive_many(50)
            time.sleep(max(0, began + batch * 100 / ARRIVALS_PER_SECOND - time.monotonic()))


def in_process(work, *args):
    process = multiprocessing.get_context("spawn").Process(target=work, args=args)
    process.start()
    return process


def run_until(condition):
    """Runs the event loop, and gives the seconds that it took and its longest stall."""
    loop, timer = QEventLoop(), QTimer()
    ticks = [time.perf_counter()]

    def tick():
        ticks.append(time.perf_counter())
        if condition():
            loop.quit()

    timer.setTimerType(Qt.TimerType.PreciseTimer)
    timer.timeout.connect(tick)
    timer.start(1)
    loop.exec()
    timer.stop()
    return ticks[-1] - ticks[0], max(b - a for a, b in pairwise(ticks))


def timed(action, condition=lambda: True):
    began = time.perf_counter()
    action()
    run_until(condition)
    return time.perf_counter() - began


def rest(seconds):
    loop = QEventLoop()
    QTimer.singleShot(round(seconds * 1000), loop.quit)
    loop.exec()


def report(name, value, unit="ms"):
    print(f"{name:<58}{value * 1000 if unit == 'ms' else value:>9,.1f} {unit}", flush=True)


def process_seconds(code, *arguments):
    def once():
        began = time.perf_counter()
        subprocess.run([sys.executable, "-c", code, *arguments], check=True)
        return time.perf_counter() - began

    return statistics.median(once() for _ in range(5))


def measure_start(path):
    ours, floor = process_seconds(STARTING, "--node", path), process_seconds(FLOOR, path)
    report("start, until the queues are on screen", ours)
    report("  the floor: an empty Qt window, and one query", floor)
    report("  as a ratio to it", ours / floor, "x")


def measure_list(window, open_node, depth):
    listing, go = window.content.messages, window.workspace.go
    model, table = listing.model, listing.table
    began = time.perf_counter()
    go(Place(open_node, address="big"))
    run_until(lambda: model.rowCount() and model.cells(0))
    report("open the queue: first rows", time.perf_counter() - began)
    _, stall = run_until(lambda: not model.loading)
    report(f"open the queue: all {depth:,} rows", time.perf_counter() - began)
    report("  longest stall", stall)

    def jump(row):
        return timed(lambda: table.verticalScrollBar().setValue(row), lambda: model.cells(row))

    report("jump anywhere, slowest of 20", max(map(jump, random.sample(range(depth - 99), 20))))
    report("repaint", statistics.median(timed(table.viewport().repaint) for _ in range(20)))
    report("select all", timed(table.selectAll))
    table.choose(depth // 2)
    report("memory", psutil.Process().memory_info().rss / 1e6, "MB")


def measure_selector(window, depth):
    listing = window.content.messages
    for text in (f"n = {depth // 2}", ""):
        listing.bar.text.setText(text)
        listing.bar.text.returnPressed.emit()
        seconds, stall = run_until(lambda: not listing.model.loading)
        if text:
            report("a selector over the whole queue", seconds)
            report("  longest stall", stall)


def measure_traffic(window, open_node, path, depth):
    lags = []
    open_node.updated.connect(
        lambda update: (
            update.arrivals and lags.append(time.time() - update.arrivals[0].message.arrived_at)
        )
    )
    window.content.messages.table.choose(depth // 2)
    sender = in_process(traffic, path)
    _, stall = run_until(lambda: not sender.is_alive())
    report(f"{ARRIVALS_PER_SECOND:,} arrivals a second: longest stall", stall)
    report("  oldest arrival of an update, median age", statistics.median(lags))


def measure_idling():
    rest(1)
    before = time.process_time()
    rest(5)
    report("idle processor use", (time.process_time() - before) / 5 * 100, "%")


def go_offscreen_without_display():
    if sys.platform == "linux" and not os.environ.get("DISPLAY"):
        os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--depth", type=int, default=1_000_000)
    depth = parser.parse_args().depth
    go_offscreen_without_display()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["QUEUESCOPE_HOME"] = folder
        path = str(Path(folder, "deep.mq"))
        in_process(fill, path, depth).join()
        print("WINDOW")
        measure_start(path)
        _, window = start(path)
        _, stall = run_until(lambda: window.charts.plots and not window.workspace.opening)
        report("  longest stall until the charts are there", stall)
        open_node = window.workspace.open_node
        run_until(lambda: open_node.loaded)
        measure_list(window, open_node, depth)
        measure_idling()
        measure_selector(window, depth)
        measure_traffic(window, open_node, path, depth)
        window.close()
        report("start, until the rows of the last queue are on screen", process_seconds(STARTING))


if __name__ == "__main__":
    main()
