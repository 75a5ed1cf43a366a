"""Times searches and sorts of a deep queue, in the engine and in the window."""

import argparse
import json
import os
import random
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.gui.window import (
    ARRIVALS_PER_SECOND,
    go_offscreen_without_display,
    in_process,
    report,
    rest,
    run_until,
    traffic,
)
from engine import Message, connect
from engine.api.ahead import map_ahead
from engine.operations.field_values import field_values, keys_at_a_time
from engine.operations.filters import search
from engine.operations.sorting import Order, Sort
from engine.query.fields import Field, Origin, parse_field
from explorer.shell.app import start
from explorer.state.query import Query
from explorer.state.workspace import Place

BODY_BYTES = 1024
NEEDLE_EVERY = 1000
SEARCHES = {
    "a rare word": "needle",
    "a missing word": "invoice",
    "a word in every label": "order",
    "a number": "123456",
    "a Cyrillic word": "иголка",
    "a selector": "region = 'EU' AND n < 1000",
}
SORTS = (
    *(Field(Origin.HEADER, name) for name in ("label", "id", "size", "arrived_at")),
    Field(Origin.PROPERTY, "n"),
)


def json_text(n):
    lines = [
        {"sku": f"SKU-{(n * 7 + line) % 9973}", "qty": line + 1, "note": "Leave at the front desk"}
        for line in range(14)
    ]
    order = {"order": n, "customer": f"Customer {n % 977}", "total": n % 500, "lines": lines}
    return json.dumps(order).encode().ljust(BODY_BYTES)


BODIES = {"JSON text": json_text, "random bytes": lambda _: random.randbytes(BODY_BYTES)}


def message(kind, n, depth):
    body = BODIES[kind](n)
    if not n % NEEDLE_EVERY:  # and JSON stays well-formed
        body = (
            body.replace(b"Leave ", b"Needle", 1) if kind == "JSON text" else body[:-6] + b"Needle"
        )
    return Message(
        body,
        label=f"Order {n * 7919 % depth}",
        priority=n % 3,
        properties={"n": n, "region": random.choice(("EU", "US", "APAC"))},
        express=True,
    )


def fill(path, kind, depth):
    with connect(path) as node:
        queue = node.create_queue("big")
        for first in range(0, depth, 1000):
            queue.send_many(message(kind, n, depth) for n in range(first, min(depth, first + 1000)))


def report_work(name, steps):
    began, used = time.perf_counter(), time.process_time()
    for _ in steps:
        pass
    report(name, time.perf_counter() - began)
    report("  processor time", time.process_time() - used)


def read_field(queue, keys, field):
    step = keys_at_a_time([field])
    parts = (keys[at : at + step].tolist() for at in range(0, len(keys), step))
    return map_ahead(lambda some: field_values(queue, some, [field]), parts)


def measure_engine(path, kind):
    with connect(path) as node:
        queue = node.open("big")
        list(queue.keys(until=0))  # so that the file is in memory
        began = time.perf_counter()
        next(filter(None, search(queue, Query("needle").filter())))
        report("first matches", time.perf_counter() - began)
        for name, text in SEARCHES.items():
            report_work(f"search for {name}", search(queue, Query(text).filter()))
        keys = np.concatenate(list(queue.keys()))
        for field in SORTS:
            report_work(f"sort by {field.name}", Order(queue, Sort(field, True)).arrange(keys))
        report_work("values of a property", read_field(queue, keys, parse_field("region")))
        if kind == "JSON text":
            report_work("values of a JSON field", read_field(queue, keys, parse_field("$.total")))
            report_work("search by a JSON field", queue.keys("$.total > 490"))


def measure_window(window, path):
    workspace, listing = window.workspace, window.content.messages
    model, table = listing.model, listing.table
    workspace.open_file(path)
    run_until(lambda: not workspace.opening and workspace.open_node.loaded)
    workspace.go(Place(workspace.open_node, address="big"))
    run_until(lambda: not model.loading)
    rest(1)

    def report_loading(name, action, first=False):
        began = time.perf_counter()
        action()
        blocked = time.perf_counter() - began
        if first:
            run_until(lambda: model.rowCount() and model.cells(0))
            report("first matches", time.perf_counter() - began)
        _, stall = run_until(lambda: not model.loading)
        report(name, time.perf_counter() - began)
        report("  longest stall", max(blocked, stall))

    for name, text in SEARCHES.items():
        query = Query(text)
        report_loading(f"search for {name}", lambda q=query: listing.bar.use(q), text == "needle")
    report_loading("list all again", lambda: listing.bar.use(Query()))
    table.selectAll()
    report_loading("sort by label, with all selected", lambda: table.sort_asked.emit(1, False))
    table.verticalScrollBar().setValue(model.rowCount() // 2)
    report_loading("sort by arrival", lambda: table.sort_asked.emit(5, True))
    report_loading("sort by id", lambda: table.sort_asked.emit(0, True))
    sender = in_process(traffic, path)
    _, stall = run_until(lambda: not sender.is_alive())
    report(f"{ARRIVALS_PER_SECOND:,} arrivals a second, sorted: longest stall", stall)
    open_node = workspace.open_node
    late, _ = run_until(lambda: model.rowCount() == open_node.infos["big"].depth)
    report("  until the list has caught up", late)
    workspace.close(open_node)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--depth", type=int, default=1_000_000)
    depth = parser.parse_args().depth
    go_offscreen_without_display()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["QUEUESCOPE_HOME"] = folder
        _, window = start(None)
        run_until(lambda: not window.workspace.opening)
        for number, kind in enumerate(BODIES):
            path = str(Path(folder, f"deep{number}.mq"))
            in_process(fill, path, kind, depth).join()
            print(f"ENGINE, {depth:,} bodies of {kind}")
            measure_engine(path, kind)
            print(f"WINDOW, {depth:,} bodies of {kind}")
            measure_window(window, path)
        window.close()


if __name__ == "__main__":
    main()
