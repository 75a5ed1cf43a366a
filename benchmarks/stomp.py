"""Rates over STOMP, beside ActiveMQ and RabbitMQ where Debian's packages are installed.

Run it as `python -m benchmarks.stomp`. Each run uses a new queue, and drains it.
"""

import json
import socket
import statistics
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from time import perf_counter

import click

from benchmarks import report, servers

BODY = b"x" * 1024
MOST_MESSAGES = 50_000
PATIENCE_SECONDS = 60


def frame(command, headers, body=b""):
    lines = "".join(f"{name}:{value}\n" for name, value in headers.items())
    length = f"content-length:{len(body)}\n" if body else ""
    return f"{command}\n{lines}{length}\n".encode() + body + b"\0"


class Client:
    """It does as little as it can, since it shares the machine. No body here holds a NUL."""

    def __init__(self, port):
        self.socket = socket.create_connection((servers.HOST, port), PATIENCE_SECONDS)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.write = self.socket.sendall
        self._frames = self._read()
        login = {"login": servers.LOGIN, "passcode": servers.PASSWORD}
        self.write(frame("CONNECT", {"accept-version": "1.2", "host": "/", **login}))
        self.expect(b"CONNECTED")

    def __enter__(self):
        return self

    def __exit__(self, error, *_):
        with self.socket:
            if error is None:
                self.call("DISCONNECT", {})

    def call(self, command, headers):
        self.write(frame(command, {**headers, "receipt": "r"}))
        self.expect(b"RECEIPT")

    def expect(self, command, count=1):
        for _ in range(count):
            if not (got := next(self._frames)).lstrip().startswith(command):
                raise RuntimeError(f"Expected {command!r}, not {got[:300]!r}")

    def _read(self):
        rest = b""
        while data := self.socket.recv(2**16):
            *whole, rest = (rest + data).split(b"\0")
            yield from whole
        raise ConnectionError("The server closed the connection.")


def new_queue(port):
    queue = f"/queue/load-{uuid.uuid4().hex[:12]}"
    with Client(port) as client:
        client.call("SUBSCRIBE", {"id": "0", "destination": queue})
    return queue


def drain(port, queue, count):
    with Client(port) as client:
        client.write(frame("SUBSCRIBE", {"id": "0", "destination": queue}))
        client.expect(b"MESSAGE", count)


def persistent(port, seconds, producers, window):
    """Each producer has up to `window` sends without their receipts."""
    queue = new_queue(port)
    send = frame("SEND", {"destination": queue, "persistent": "true", "receipt": "r"}, BODY)

    def produce(client):
        sent = 0
        while sent < MOST_MESSAGES // producers and perf_counter() - start < seconds:
            client.write(send)
            sent += 1
            if sent >= window:
                client.expect(b"RECEIPT")
        client.expect(b"RECEIPT", min(sent, window - 1))
        return sent

    with ExitStack() as stack, ThreadPoolExecutor(producers) as pool:
        clients = [stack.enter_context(Client(port)) for _ in range(producers)]
        start = perf_counter()
        sent = sum(pool.map(produce, clients))
        rate = sent / (perf_counter() - start)
    drain(port, queue, sent)
    return rate


def end_to_end(port, express, count=20_000):
    """Express sends, to one consumer that acknowledges automatically."""
    queue = new_queue(port)
    hundred = frame("SEND", {"destination": queue, **express}, BODY) * 100
    with Client(port) as consumer, Client(port) as producer, ThreadPoolExecutor(1) as pool:
        consumer.call("SUBSCRIBE", {"id": "0", "destination": queue})
        start = perf_counter()
        sending = pool.submit(lambda: [producer.write(hundred) for _ in range(count // 100)])
        consumer.expect(b"MESSAGE", count)
        rate = count / (perf_counter() - start)
        sending.result()
    return rate


def loads(name, port, seconds):
    # It is the brokers' default, and RabbitMQ 3.10 fails if it is said.
    express = {"persistent": "false"} if name == servers.OURS else {}
    return {
        "Persistent, each awaited, 1 producer": partial(persistent, port, seconds, 1, 1),
        "Persistent, each awaited, 8 producers": partial(persistent, port, seconds, 8, 1),
        "Persistent, 500 outstanding": partial(persistent, port, seconds, 1, 500),
        "Not persistent, end to end": partial(end_to_end, port, express),
    }


@click.command(context_settings={"show_default": True})
@click.argument("names", nargs=-1, type=click.Choice(servers.installed()))
@click.option("--rounds", type=click.IntRange(min=1), default=3, help="Figures are medians.")
@click.option("--seconds", type=click.FloatRange(min=0.01), default=1.5, help="Of each timed run.")
@click.option("--json", "as_json", is_flag=True, help="Every figure, one row to a line.")
def main(names, rounds, seconds, as_json):
    """Compare QueueScope with the named brokers, or all that are installed, on bodies of 1 KiB."""
    figures = {}
    for name in dict.fromkeys([servers.OURS, *(names or servers.installed())]):
        with servers.running(name) as port:
            for work, load in loads(name, port, seconds).items():
                load()  # the brokers compile their code as they run
                rates = [load() for _ in range(rounds)]
                figures.setdefault(work, {})[name] = statistics.median(rates)
    if not as_json:
        click.echo(report.heading("stomp"))
    for row in report.rows(figures, report.RATE):
        click.echo(json.dumps(row._asdict()) if as_json else report.line(row))


if __name__ == "__main__":
    main()
