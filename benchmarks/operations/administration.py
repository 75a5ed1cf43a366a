"""Times purge, move, delete and their undoing on a deep queue, while another process sends."""

import argparse
import multiprocessing
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.adapters.base import BODY
from engine import Message, connect
from engine.operations.transfer import copy, delete, move
from engine.operations.undo import empty_trash, redo, undo


def keep_sending(path, longest, stop):
    with connect(path) as node:
        queue = node.open("big")
        while not stop.is_set():
            began = time.perf_counter()
            queue.send(BODY, express=True)
            longest.value = max(longest.value, time.perf_counter() - began)
            time.sleep(0.005)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--depth", type=int, default=1_000_000)
    depth = parser.parse_args().depth
    processes = multiprocessing.get_context("spawn")
    longest, stop = processes.Value("d"), processes.Event()
    with tempfile.TemporaryDirectory() as folder:
        node, far = (connect(Path(folder, name)) for name in ("near.mq", "far.mq"))
        big, archive, inbox = (
            node.create_queue("big"),
            node.create_queue("old"),
            far.create_queue("in"),
        )
        for first in range(0, depth, 1000):
            numbers = range(first, first + 1000)
            big.send_many(Message(BODY, properties={"n": n}, express=True) for n in numbers)
        sender = processes.Process(target=keep_sending, args=(node.location, longest, stop))
        sender.start()
        time.sleep(2)
        print(f"{'':<28}{'ms':>9}{'a second':>12}{'sender waited, ms':>20}{'memory, MB':>12}")
        for name, work in (
            ("purge", big.purge),
            ("  undo", lambda: undo(node)),
            ("  redo", lambda: redo(node)),
            ("  undo", lambda: undo(node)),
            ("delete", lambda: delete(big, None)),
            ("  undo", lambda: undo(node)),
            ("move", lambda: move(big, archive)),
            ("  undo", lambda: undo(node)),
            ("copy to another node", lambda: copy(big, inbox)),
            ("move to another node", lambda: move(big, inbox)),
            ("empty the Trash", lambda: empty_trash(node)),
        ):
            longest.value, began = 0, time.perf_counter()
            work()
            seconds, memory = time.perf_counter() - began, psutil.Process().memory_info().rss / 1e6
            figures = (
                f"{seconds * 1000:>9,.0f}{depth / seconds:>12,.0f}{longest.value * 1000:>20,.0f}"
            )
            print(f"{name:<28}{figures}{memory:>12,.0f}", flush=True)
        stop.set()
        sender.join()
        node.close()
        far.close()


if __name__ == "__main__":
    main()
