"""Times a node over loopback, served by another process, beside the same work on its file."""

import argparse
import multiprocessing
import os
import tempfile
import time
from pathlib import Path

from benchmarks.adapters.base import BODY
from engine import Message, connect
from engine.network.certificates import own_credentials
from engine.network.remote.hosting import PROTOCOL, remote_protocol
from engine.network.server import Server
from engine.service.logins import Logins

USER = PASSWORD = "benchmark"
SINGLES, BATCHES, BATCH = 1000, 20, 1000


def serve(path, pipe):
    with connect(path) as node, Logins(node, path.parent) as logins:
        logins.add(USER, PASSWORD, admin=True)
        credentials = own_credentials(path.parent / "keys" / "node.pem", node.name)
        with Server("127.0.0.1", 0, credentials, {PROTOCOL: remote_protocol(logins.admit)}) as port:
            pipe.send(port.port)
            pipe.recv()


def works(node):
    """By name: the work, and how often it is done."""
    queue, deep = node.open("orders"), node.open("deep")
    express = Message(BODY, express=True)
    page = next(deep.keys())[:100]
    return {
        "ping": (node.ping, 200),
        "send": (lambda: queue.send(BODY), SINGLES),
        "receive": (queue.receive, SINGLES),
        "send, express": (lambda: queue.send(express), SINGLES),
        "receive, express": (queue.receive, SINGLES),
        f"send {BATCH:,}": (lambda: queue.send_many([express] * BATCH), BATCHES),
        f"receive {BATCH:,}": (lambda: queue.receive_many(BATCH), BATCHES),
        "send 100 MiB": (lambda: queue.send(bytes(100 * 2**20)), 1),
        "receive 100 MiB": (queue.receive, 1),
        "list the deep queue's keys": (lambda: list(deep.keys()), 1),
        "read 100 rows of it": (lambda: deep.fetch(page, max_body=4096), 100),
    }


def milliseconds(work, times):
    began = time.perf_counter()
    for _ in range(times):
        work()
    return (time.perf_counter() - began) * 1000 / times


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--depth", type=int, default=1_000_000)
    depth = parser.parse_args().depth
    processes = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as folder, connect(Path(folder, "node.mq")) as local:
        os.environ["QUEUESCOPE_HOME"] = folder  # for the pin
        local.create_queue("orders")
        deep = local.create_queue("deep")
        for _ in range(depth // BATCH):
            deep.send_many([Message("x", express=True)] * BATCH)
        ours, theirs = processes.Pipe()
        server = processes.Process(target=serve, args=(Path(local.location), theirs), daemon=True)
        server.start()
        url = f"queuescope://{USER}@127.0.0.1:{ours.recv()}"
        with (
            connect(url, password=PASSWORD) as plain,
            connect(f"{url}?tls=1", password=PASSWORD) as tls,
        ):
            figures = [
                {name: milliseconds(*work) for name, work in works(node).items()}
                for node in (local, plain, tls)
            ]
        ours.send("stop")
        server.join()
    print(f"{'':<28}{'local, ms':>11}{'remote, ms':>12}{'ratio':>7}{'TLS, ms':>10}{'ratio':>7}")
    for name in figures[0]:
        here, there, sealed = (each[name] for each in figures)
        remote = f"{there:>12.2f}{there / here:>7.1f}{sealed:>10.2f}{sealed / here:>7.1f}"
        print(f"{name:<28}{here:>11.2f}{remote}")


if __name__ == "__main__":
    main()
