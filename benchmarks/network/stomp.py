"""STOMP beside ActiveMQ and RabbitMQ, where Debian's packages are installed.

Every server syncs a persistent message before its receipt.
"""

import json
import random
import selectors
import statistics
from collections import defaultdict
from contextlib import ExitStack
from time import perf_counter

import click

from benchmarks import report
from benchmarks.network.stomp_client import PATIENCE_SECONDS, Client, frame, header
from tests.support import servers

BODY = b"x" * 1024
DEEP = 50_000
_BATCH = 1000
# Producers, and how many sends each may have without their receipts.
LOADS = {
    "Persistent, each awaited, 1 producer": (1, 1),
    "Persistent, each awaited, 8 producers": (8, 1),
    "Persistent, pipelined (500 outstanding)": (1, 500),
}


def produce(clients, queue, window, seconds):
    """Gives the messages and the seconds. One thread serves all, as threads would slow it."""
    send = frame("SEND", {"destination": queue, "persistent": "true", "receipt": "r"}, BODY)
    awaited, confirmed = len(clients) * window, 0
    with selectors.DefaultSelector() as selector:
        start = perf_counter()
        for client in clients:
            selector.register(client.socket, selectors.EVENT_READ, client)
            client.write(send * window)
        while awaited:
            if not (ready := selector.select(PATIENCE_SECONDS)):
                raise TimeoutError("A receipt did not come.")
            for key, _ in ready:
                confirmed += (count := len(key.data.some(b"RECEIPT", window)))
                if perf_counter() - start < seconds:
                    key.data.write(send * count)
                else:
                    awaited -= count
        return confirmed, perf_counter() - start


def rate(port, producers, window, seconds):
    """On a new queue, which must then give up every message that was confirmed."""
    with ExitStack() as stack:
        first, *_ = clients = [stack.enter_context(Client(port)) for _ in range(producers)]
        queue = first.new_queue()
        count, took = produce(clients, queue, window, seconds)
        first.write(frame("SUBSCRIBE", {"id": "0", "destination": queue}))
        first.expect(b"MESSAGE", count)
    return count / took


def deep_queue(port):
    with Client(port) as client:
        queue, within = client.new_queue(), {"transaction": "t"}
        for start in range(1, DEEP, _BATCH):
            client.write(frame("BEGIN", within))
            for n in range(start, start + _BATCH):
                headers = {"destination": queue, "persistent": "true", "n": n}
                client.write(frame("SEND", headers | within, BODY))
            client.call("COMMIT", within)
    return queue


def show_last(name, port, queue):
    """Milliseconds by each one's quickest way. The brokers must send all that lies before it."""
    if name == servers.OURS:
        with servers.remote_node(port) as node:
            start = perf_counter()
            (last,) = node.open(queue.removeprefix("/queue/")).browse(offset=DEEP - 1, limit=1)
            took, n = perf_counter() - start, last.properties["n"]
    else:
        how = {"browser": "true"} if name == "ActiveMQ" else {"ack": "client-individual"}
        room = {"prefetch-count": DEEP, "activemq.prefetchSize": DEEP}
        with (client := Client(port)).socket:
            start = perf_counter()
            client.write(frame("SUBSCRIBE", {"id": "0", "destination": queue} | how | room))
            client.expect(b"MESSAGE", DEEP - 1)
            (last,) = client.some(b"MESSAGE", 1)
            took, n = perf_counter() - start, header(last, "n")
    if int(n) != DEEP:
        raise RuntimeError(f"{name} showed message {n}.")
    return took * 1000


def in_turns(names, rounds, measure):
    """Medians by name. An uncounted round comes first, since the brokers compile as they run."""
    samples = defaultdict(list)
    for _ in range(1 + rounds):
        for name in random.sample(names, len(names)):
            samples[name].append(measure(name))
    return {name: statistics.median(samples[name][1:]) for name in names}


def rows(names, rounds, seconds):
    with ExitStack() as stack:
        ports = {name: stack.enter_context(servers.running(name)) for name in names}
        for work, load in LOADS.items():
            rates = in_turns(names, rounds, lambda name, it=load: rate(ports[name], *it, seconds))
            yield report.Row(work, report.RATE, rates)
        queues = {name: deep_queue(port) for name, port in ports.items()}
        times = in_turns(names, rounds, lambda name: show_last(name, ports[name], queues[name]))
        yield report.Row(f"Showing message {DEEP:,}", "ms", times)


@click.command(context_settings={"show_default": True})
@click.argument("names", nargs=-1, type=click.Choice(servers.installed()))
@click.option("--rounds", type=click.IntRange(min=1), default=3, help="Figures are medians.")
@click.option("--seconds", type=click.FloatRange(min=0.01), default=1.5, help="Of each timed run.")
@click.option("--json", "as_json", is_flag=True, help="Every figure, one row to a line.")
def main(names, rounds, seconds, as_json):
    """Compare QueueScope with the named brokers, or all that are installed, on bodies of 1 KiB."""
    names = list(dict.fromkeys([servers.OURS, *(names or servers.installed())]))
    if not as_json:
        click.echo(report.heading("stomp"))
    for row in rows(names, rounds, seconds):
        click.echo(json.dumps(row._asdict()) if as_json else report.line(row))


if __name__ == "__main__":
    main()
