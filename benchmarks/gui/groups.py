"""Times the grouping of a deep queue in the window, with its stalls and its memory."""

import argparse
import os
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import psutil

from benchmarks.gui.search import fill
from benchmarks.gui.window import (
    ARRIVALS_PER_SECOND,
    go_offscreen_without_display,
    in_process,
    report,
    rest,
    run_until,
    traffic,
)
from engine.query.fields import parse_fields
from explorer.shell.app import start
from explorer.state.workspace import Place

GROUPINGS = {
    "a property with a value for each message": "n",  # first, before memory has been freed
    "a JSON field": "$.customer",
    "two levels": "region, $.total",
    "a property": "region",
}


@contextmanager
def reporting_memory():
    """Reports the most memory that the block took, beyond what was in use before it."""
    process, has_ended = psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss]

    def sample():
        while not has_ended.wait(0.005):
            sizes.append(process.memory_info().rss)

    sampler = threading.Thread(target=sample)
    sampler.start()
    yield
    has_ended.set()
    sampler.join()
    report("  more memory, at most", (max(sizes) - sizes[0]) / 1e6, "MB")


def report_steps(action, **conditions):
    began, used = time.perf_counter(), time.process_time()
    action()
    stalls = [time.perf_counter() - began]
    for name, condition in conditions.items():
        stalls.append(run_until(condition)[1])
        report(f"  {name.replace('_', ' ')}", time.perf_counter() - began)
    report("  processor time", time.process_time() - used)
    report("  longest stall", max(stalls))


def measure(window, path):
    workspace, listing = window.workspace, window.content.messages
    groups, census, model = listing.groups, listing.groups.census, listing.model
    workspace.open_file(path)
    run_until(lambda: not workspace.opening and workspace.open_node.loaded)
    print("Open the queue")
    report_steps(
        lambda: workspace.go(Place(workspace.open_node, address="big")),
        whole_histogram=lambda: census.summary.is_whole,
    )
    for name, fields in GROUPINGS.items():
        groups.group_by(())
        run_until(lambda: census.summary.is_whole)
        rest(1)
        print(f"Group by {name}")
        with reporting_memory():
            report_steps(
                lambda fields=fields: groups.group_by(tuple(parse_fields(fields))),
                first_groups=lambda: census.summary.entries,
                all_groups=lambda: census.summary.is_whole,
            )
    print("Choose a group")
    report_steps(
        lambda: groups.table.choose(0),
        its_messages=lambda: model.row_order.is_narrowed and not model.loading,
    )
    print(f"{ARRIVALS_PER_SECOND:,} arrivals a second, with a group chosen")
    sender, infos = in_process(traffic, path), workspace.open_node.infos
    report_steps(
        lambda: None,
        all_sent=lambda: not sender.is_alive(),
        caught_up=lambda: census.summary.total == infos["big"].depth,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--depth", type=int, default=1_000_000)
    depth = parser.parse_args().depth
    go_offscreen_without_display()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["QUEUESCOPE_HOME"] = folder
        path = str(Path(folder, "deep.mq"))
        in_process(fill, path, "JSON text", depth).join()
        _, window = start(None)
        run_until(lambda: not window.workspace.opening)
        print(f"WINDOW, {depth:,} bodies of JSON text")
        measure(window, path)
        window.close()


if __name__ == "__main__":
    main()
