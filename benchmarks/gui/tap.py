"""Times the real window on a busy tap of RabbitMQ. Without a display, it runs offscreen."""

import argparse
import os
import tempfile
import time

import pika

from benchmarks.adapters.base import BODY
from benchmarks.gui.window import go_offscreen_without_display, in_process, report, run_until
from engine import connect
from engine.api.routing import Binding
from engine.brokers.rabbitmq.pika_connection import content_frames, method_frame
from explorer.shell.app import start
from tests.support.broker_process import PASSWORD, Broker

BURST = 500
PATIENCE_SECONDS = 30


def traffic(url, count, rate):
    """Publishes frames that are encoded once, so that the publisher needs little of a core."""
    properties = pika.BasicProperties("application/json", message_id="1", headers={"region": "EU"})
    with connect(url) as node, node.driver._pool.lent(publishes=True) as connection:
        method = method_frame(pika.spec.Basic.Publish(0, "amq.direct", "busy"))
        content = content_frames(b"".join(properties.encode()), BODY, connection.frame_bytes)
        burst, began = b"".join([method, *content]) * BURST, time.monotonic()
        for sent in range(BURST, count + 1, BURST):
            connection.write(burst)
            connection.call(pika.spec.Basic.Qos())
            time.sleep(max(0, began + sent / rate - time.monotonic()))


def measure(window, url, rate, seconds):
    watches, count = window.workspace.watches, rate * seconds // BURST * BURST
    watch = watches.start(window.workspace.open_node, "busy")
    run_until(lambda: watch.has_begun)
    sender = in_process(traffic, url, count, rate)
    run_until(lambda: watch.seen or not sender.is_alive())
    sending, stall = run_until(lambda: not sender.is_alive())
    give_up = time.monotonic() + PATIENCE_SECONDS
    behind, last_stall = run_until(
        lambda: watch.seen + watch.misses.count >= count or time.monotonic() > give_up
    )
    report(f"{rate:,} a second asked for: published", count / sending, "/s")
    report("  shown", watch.seen / (sending + behind), "/s")
    report("  longest stall", max(stall, last_stall))
    report("  behind at the end", behind)
    report("  said to be missed", watch.misses.count, "messages")
    unnamed = "missed in an unknown number" if watch.misses.has_more else "missed without a word"
    report(f"  {unnamed}", count - watch.seen - watch.misses.count, "messages")
    watches.stop(watch)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rates", type=int, nargs="+", default=[10_000, 50_000])
    parser.add_argument("--seconds", type=int, default=15)
    options = parser.parse_args()
    go_offscreen_without_display()
    with tempfile.TemporaryDirectory() as folder, Broker("RabbitMQ", folder) as broker:
        os.environ |= {"QUEUESCOPE_HOME": f"{folder}/home", "QUEUESCOPE_PASSWORD": PASSWORD}
        with connect(broker.url()) as node:
            node.create_queue("busy", arguments={"x-max-length": 1})
            node.routing.bind(Binding("amq.direct", "busy", "busy"))
        _, window = start(broker.url())
        run_until(lambda: window.charts.plots and window.workspace.open_node)
        print("TAP")
        for rate in options.rates:
            measure(window, broker.url(), rate, options.seconds)
        window.close()


if __name__ == "__main__":
    main()
