"""Times the real window on a RabbitMQ with 5,000 queues. Without a display, it runs offscreen."""

import argparse
import os
import tempfile
import time

import httpx

from benchmarks.gui.window import go_offscreen_without_display, in_process, report, run_until
from engine import connect
from engine.brokers.rabbitmq.driver import RabbitDriver
from explorer.shell.app import start
from explorer.state.workspace import Folder, Place
from tests.support.broker_process import LOGIN, PASSWORD, Broker

WATCHED_SECONDS = 20
BUSY_QUEUES = 200


def declare(broker, count):
    """In memory only, since durable ones take many minutes to make."""
    with httpx.Client(base_url=broker.web, auth=(LOGIN, PASSWORD), timeout=60) as web:
        for number in range(count):
            web.put(f"/api/queues/%2F/q{number:05}", json={"durable": False}).raise_for_status()


def traffic(url):
    with connect(url) as node:
        queues = [node.open(f"q{number:05}") for number in range(BUSY_QUEUES)]
        end = time.monotonic() + WATCHED_SECONDS
        while time.monotonic() < end:
            for queue in queues:
                queue.send("x", express=True)
            time.sleep(1)


def time_answers():
    """When each list of queues was asked for, and when it came."""
    answers, ask = [], RabbitDriver.queues

    def timed(driver):
        began = time.perf_counter()
        queues = ask(driver)
        answers.append((began, time.perf_counter()))
        return queues

    RabbitDriver.queues = timed
    return answers


def measure(url, count):
    answers = time_answers()
    _, window = start(None)
    workspace, tree = window.workspace, window.queues.tree
    run_until(lambda: window.charts.plots)

    def is_listed():
        folder = tree.item_at(Place(workspace.open_node, Folder.QUEUES))
        return folder and folder.childCount() == count

    workspace.open_file(url)
    _, stall = run_until(is_listed)
    window.repaint()
    shown, (asked, answered) = time.perf_counter(), answers[0]
    report(f"the broker lists {count:,} queues", answered - asked)
    report("from its first answer until they are in the tree", shown - answered)
    report("  longest stall", stall)
    sender, polls = in_process(traffic, url), len(answers)
    _, stall = run_until(lambda: not sender.is_alive())
    report(f"{len(answers) - polls} polls with {BUSY_QUEUES} busy queues: longest stall", stall)
    window.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--queues", type=int, default=5000)
    count = parser.parse_args().queues
    go_offscreen_without_display()
    with tempfile.TemporaryDirectory() as folder, Broker("RabbitMQ", folder) as broker:
        os.environ |= {"QUEUESCOPE_HOME": f"{folder}/home", "QUEUESCOPE_PASSWORD": PASSWORD}
        declare(broker, count)
        print("BROKER WINDOW")
        measure(broker.url(), count)


if __name__ == "__main__":
    main()
