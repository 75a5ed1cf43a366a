"""The rate at which a backlog crosses one and two hops between served nodes on loopback."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path

import click

from engine import Message, connect
from engine.api.channels import KNOWN_NODES
from engine.service.channels.invitations import invite
from engine.service.channels.pairing import join
from engine.service.serving_state import DUTY, served_at

ROOT = Path(__file__).parent.parent
PATIENCE_SECONDS = 90
LAYOUT = "{:<6} {:>12} {:>22}"


def wait_for(condition, what):
    give_up = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        if time.monotonic() > give_up:
            raise TimeoutError(f"Waited in vain for {what}.")
        time.sleep(0.005)
    return result


class Served(ExitStack):
    """A node with a `queuescope serve` process, on a port that the system picks each time."""

    def __init__(self, folder, name):
        super().__init__()
        self.home = Path(folder, "home")
        self.log = Path(folder, f"{name}.log")
        self.node = self.enter_context(connect(Path(folder, f"{name}.mq")))
        self.start()
        self.callback(self.kill)

    def start(self):
        command = ["-m", "explorer", "serve", "--port", "0", "--node", self.node.location]
        environment = os.environ | {"QUEUESCOPE_HOME": str(self.home)}
        with self.log.open("ab") as log:
            self._process = subprocess.Popen(
                [sys.executable, *command], cwd=ROOT, env=environment, stdout=log, stderr=log
            )

    def kill(self):
        self._process.kill()
        self._process.wait()

    @property
    def port(self):
        """None unless the present process is serving."""
        is_ours = f"process {self._process.pid})" in (self.node.claimant(DUTY) or "")
        endpoint = served_at(self.node) if is_ours and self._process.poll() is None else None
        return endpoint and endpoint.port

    def join(self, other, port=None):
        wait_for(lambda: other.port, f"{other.node.name} to be served")
        join(self.node, self.home, invite(other.node, other.home, port=port), tells_address=False)

    def open(self, other, queue):
        wait_for(lambda: other.node.name in self.node.definitions(KNOWN_NODES), "a route")
        return self.node.open(f"{other.node.name}\\{queue}")


def measure(hops, count):
    """Messages a second, and the median milliseconds that a lone one takes."""
    with tempfile.TemporaryDirectory(prefix="queuescope-") as folder, ExitStack() as stack:
        row = [stack.enter_context(Served(folder, f"node{n}")) for n in range(hops + 1)]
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
