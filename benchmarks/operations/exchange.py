"""Rates and peak memory of export, import, backup and restore, while another process sends."""

import json
import multiprocessing
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import click
import psutil

from engine import Message, connect
from engine.operations.files.exporting import export_messages
from engine.operations.files.importing import import_messages
from engine.urls import restore

SPAWN = multiprocessing.get_context("spawn")
BATCH = 1000
FORMATS = {"jsonl": "orders.jsonl", "csv": "orders.csv", "folder": "orders"}
LAYOUT = "{:<16} {:>12} {:>12} {:>12} {:>12} {:>14}"


def order(number):
    lines = [{"sku": f"SKU-{number + n:07}", "qty": n, "city": "Malmö"} for n in range(18)]
    body = json.dumps({"order": number, "lines": lines}, ensure_ascii=False).encode().ljust(1024)
    return Message(
        body,
        label=f"Order {number}",
        content_type="application/json",
        properties={"qty": number % 10, "region": "north"},
    )


def fill(path, depth):
    with connect(path) as node:
        node.create_queue("traffic")
        orders = node.create_queue("orders")
        for start in range(0, depth, BATCH):
            orders.send_many(map(order, range(start, min(start + BATCH, depth))))


def keep_sending(path, started, stop):
    """About 200 recoverable messages a second. Returns the longest that one send took."""
    longest = 0.0
    with connect(path) as node:
        queue = node.open("traffic")
        queue.send("first")
        started.set()
        while not stop.wait(0.005):
            start = time.perf_counter()
            queue.send(bytes(1024))
            longest = max(longest, time.perf_counter() - start)
    return longest


def measure(path, verb, file):
    """In a process of its own: the seconds, the CPU seconds, and the growth of its memory."""
    process, ended = psutil.Process(), threading.Event()
    with connect(path) as node:
        work = {
            "export": lambda: export_messages(node.open("orders"), file),
            "import": lambda: import_messages(node.create_queue(f"from {file.name}"), file),
            "backup": lambda: node.back_up(file),
            "restore": lambda: restore(file, file.with_name("restored.mq")),
        }[verb]
        before = peak = process.memory_info().rss

        def sample():
            nonlocal peak
            while not ended.wait(0.05):
                peak = max(peak, process.memory_info().rss)

        threading.Thread(target=sample, daemon=True).start()
        start, cpu = time.perf_counter(), time.process_time()
        work()
        ended.set()
        return time.perf_counter() - start, time.process_time() - cpu, peak - before


@click.command(context_settings={"show_default": True})
@click.option("--depth", type=click.IntRange(min=1), default=1_000_000, help="Messages of 1 KiB.")
@click.option("--only", multiple=True, type=click.Choice([*FORMATS, "backup"]))
def main(depth, only):
    """Time each format both ways, and the longest wait of a sender meanwhile."""
    runs = {"backup": [("backup", "shop.mqbackup"), ("restore", "shop.mqbackup")]}
    runs |= {kind: [("export", name), ("import", name)] for kind, name in FORMATS.items()}
    with (
        tempfile.TemporaryDirectory(prefix="queuescope-") as folder,
        SPAWN.Manager() as manager,
        ProcessPoolExecutor(2, SPAWN, max_tasks_per_child=1) as pool,
    ):
        path = Path(folder, "shop.mq")
        fill(path, depth)
        click.echo(
            LAYOUT.format("", "Messages/s", "Per CPU s", "Seconds", "Memory", "Longest send")
        )
        for kind in only or runs:
            for verb, name in runs[kind]:
                started, stop = manager.Event(), manager.Event()
                sender = pool.submit(keep_sending, path, started, stop)
                started.wait()
                try:
                    seconds, cpu, growth = pool.submit(
                        measure, path, verb, path.parent / name
                    ).result()
                finally:
                    stop.set()
                figures = (f"{depth / seconds:,.0f}", f"{depth / cpu:,.0f}", f"{seconds:.1f}")
                costs = (f"+{growth / 2**20:.0f} MiB", f"{sender.result() * 1000:.0f} ms")
                click.echo(
                    LAYOUT.format(f"{verb} {kind}" if kind in FORMATS else verb, *figures, *costs)
                )


if __name__ == "__main__":
    main()
