"""The rate at which a backlog crosses one and two hops between served nodes on loopback."""

import statistics
import tempfile
import time
from contextlib import ExitStack
from itertools import pairwise

import click

from engine import Message
from tests.support.serve_process import PATIENCE_SECONDS, ServeProcess, wait_for

LAYOUT = "{:<6} {:>12} {:>22}"


def measure(hops, count):
    """Messages a second, and the median milliseconds that a lone one takes."""
    with tempfile.TemporaryDirectory(prefix="queuescope-") as folder, ExitStack() as stack:
        row = [stack.enter_context(ServeProcess(folder, f"node{n}")) for n in range(hops + 1)]
        orders = row[-1].node.create_queue("orders")
        for near, far in pairwise(row):
            near.join(far)
        outgoing, delays = row[0].open(row[-1], "orders"), []
        for _ in range(101):
            time.sleep(0.02)
            start = time.perf_counter()
            outgoing.send(bytes(1024))
            orders.receive(PATIENCE_SECONDS)
            delays.append(time.perf_counter() - start)
        outgoing.configure(receive_paused=True)
        for sent in range(0, count, 1000):
            outgoing.send_many([Message(bytes(1024))] * min(1000, count - sent))
        start = time.perf_counter()
        outgoing.configure(receive_paused=False)
        wait_for(lambda: orders.depth() == count, "the backlog")
        return count / (time.perf_counter() - start), statistics.median(delays) * 1000


@click.command(context_settings={"show_default": True})
@click.option("--messages", type=click.IntRange(min=1), default=50_000, help="Recoverable, 1 KiB.")
def main(messages):
    """Time a backlog, and lone messages, over TLS links."""
    click.echo(LAYOUT.format("Hops", "Messages/s", "Lone message, median"))
    for hops in (1, 2):
        rate, delay = measure(hops, messages)
        click.echo(LAYOUT.format(hops, f"{rate:,.0f}", f"{delay:.1f} ms"))


if __name__ == "__main__":
    main()
