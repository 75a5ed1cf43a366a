"""QueueScope on a real ActiveMQ, against the broker's own move and against version 0.1."""

import os
import tempfile
from contextlib import ExitStack
from functools import partial
from uuid import uuid4

import click
import httpx

from benchmarks.network.rivals import compare, move, show_goal, show_heading
from engine import connect
from tests.engine.brokers.activemq.support import Java
from tests.support.broker_process import PASSWORD, Broker

RATE_OF_0_1 = 800  # messages a second, on the machine of docs/speed.md


def move_by_jolokia(web, source, target, count):
    """The broker's own move, which keeps no copy and sends nothing over the network."""
    queue = f"destinationType=Queue,destinationName={source}"
    request = {
        "type": "exec",
        "mbean": f"org.apache.activemq:type=Broker,brokerName=localhost,{queue}",
        "operation": "moveMatchingMessagesTo(java.lang.String,java.lang.String)",
        "arguments": ["TRUE", target],
    }
    assert web.post("/api/jolokia/", json=request).json()["value"] == count


def measure(node, java, web, messages, rounds):
    def moving(way):
        for queue in node.driver.queues():  # since all queues share the broker's memory
            node.driver.delete(queue.name)
        source, target = (node.create_queue(uuid4().hex).address for _ in range(2))
        java.send(source, "x" * 1024, count=messages, region=("String", "north"))
        return partial(way, source, target, messages)

    ours, theirs = partial(move, node), partial(move_by_jolokia, web)
    moving(ours)()  # until then, Java has not compiled the broker's code
    title = f"Move {messages:,}, by"
    seconds = compare(f"{title} Jolokia", rounds, lambda: moving(ours), lambda: moving(theirs))
    show_goal(f"{title} version 0.1", seconds, messages / RATE_OF_0_1)


@click.command(context_settings={"show_default": True})
@click.option("--messages", type=click.IntRange(min=1), default=20_000, help="Persistent, 1 KiB.")
@click.option("--rounds", type=click.IntRange(min=1), default=3, help="Figures are medians.")
def main(**options):
    """Start an ActiveMQ and time moves on it. A ratio above 1 is in QueueScope's favour."""
    with tempfile.TemporaryDirectory(prefix="queuescope-") as folder, ExitStack() as stack:
        os.environ["QUEUESCOPE_HOME"] = f"{folder}/home"
        broker = stack.enter_context(Broker("ActiveMQ", folder))
        stack.enter_context((java := Java(broker)).process)
        origin = {"Origin": broker.web}
        web = httpx.Client(base_url=broker.web, headers=origin, timeout=900, trust_env=False)
        node = stack.enter_context(connect(broker.url(), password=PASSWORD))
        show_heading()
        measure(node, java, stack.enter_context(web), **options)


if __name__ == "__main__":
    main()
