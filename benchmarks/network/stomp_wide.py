"""Each feature of STOMP at the usual size and at ten times that.

A figure is the time for one item of the job, so a ratio well below 1 shows a cost that grows faster
than the job.
"""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from time import perf_counter

import click

from benchmarks import report
from benchmarks.network.stomp_client import Client, frame, header
from tests.support import servers

SMALL = b"x" * 100
_PER_CONNECTION = 250  # of subscriptions


def small_bodies(port, size, timed):
    for name, tls in (("plain", False), ("TLS", True)):
        with Client(port, tls) as client:
            _round_trip(
                client, size, SMALL, {}, lambda work, *job, n=name: timed(f"{work}, {n}", *job)
            )


def megabytes(port, size, timed):
    for name, tls in (("plain", False), ("TLS", True)):
        with Client(port, tls) as client:
            body = b"x" * size * 10**6
            _round_trip(
                client,
                5,
                body,
                {},
                lambda work, job, n, t=name: timed(f"{work}, {t}", job, n * size),
            )


def headers(port, size, timed):
    with Client(port) as client:
        many = {f"p{n}": "text" for n in range(size)}
        _round_trip(client, 500, SMALL, many, lambda work, job, n: timed(work, job, n * size))


def express(port, size, timed):
    with Client(port) as consumer, Client(port) as producer, ThreadPoolExecutor(1) as pool:
        queue = consumer.new_queue()
        consumer.call("SUBSCRIBE", {"id": "0", "destination": queue})
        frames = [frame("SEND", {"destination": queue, "persistent": "false"}, SMALL)] * size

        def flow():
            sending = pool.submit(_send, producer, frames)
            consumer.expect(b"MESSAGE", size)
            sending.result()

        def relay():
            for each in frames[: size // 20]:
                producer.write(each)
                consumer.expect(b"MESSAGE")

        timed("end to end", flow, size)
        timed("one at a time", relay, size // 20)


def answers(port, size, timed):
    for name, terms, count in (
        ("client", {"ack": "client"}, size),
        ("client-individual", {"ack": "client-individual"}, size),
        ("prefetch 1", {"ack": "client-individual", "prefetch-count": 1}, size // 10),
    ):
        with Client(port) as client:
            queue = _filled(client, count)
            timed(name, lambda job=(client, queue, terms, count): _answer(*job, "ACK", {}), count)
    with Client(port) as client:
        queue, terms = _filled(client, size), {"ack": "client-individual"}
        timed(
            "NACK", lambda: _answer(client, queue, terms, size, "NACK", {"requeue": "false"}), size
        )


def transactions(port, size, timed):
    with Client(port) as client:
        queue, within = client.new_queue(), {"transaction": "t"}
        begin, commit = frame("BEGIN", within), frame("COMMIT", within)
        send = frame("SEND", {"destination": queue} | within, SMALL)
        timed("send", lambda: _send(client, [begin, *[send] * size, commit]), size)
        client.write(begin)
        terms = {"ack": "client-individual"}
        timed("acknowledge", lambda: _answer(client, queue, terms, size, "ACK", within), size)
        timed("commit that", lambda: client.call("COMMIT", within), size)
        few = size // 10
        timed("one send in each", lambda: _send(client, [begin, send, commit] * few), few)


def depth(port, size, timed):
    with Client(port) as client:
        queue = _filled(client, size)
        timed("browse", lambda: _read(client, queue, size + 1, {"browser": "true"}), size)
        rare, half = {"selector": "n = 99"}, {"selector": "n < 50"}
        timed("select 1 in 100", lambda: _read(client, queue, size // 100, rare), size)
        timed("select half", lambda: _read(client, queue, size // 2, half), size)


def queues(port, size, timed):
    with Client(port) as client:
        frames = [frame("SEND", {"destination": f"/queue/q{n}"}, SMALL) for n in range(size)]
        timed("first send", lambda: _send(client, frames), size)
        timed("send to each", lambda: _send(client, frames), size)
        timed("send to 10 in turn", lambda: _send(client, frames[:10] * (size // 10)), size)


def subscriptions(port, size, timed):
    for kind, place in (("topic", "/topic/t"), ("queues", "/queue/q{}"), ("rivals", "/queue/one")):
        with ExitStack() as stack:
            producer = stack.enter_context(Client(port))
            shares = [range(size)[n : n + _PER_CONNECTION] for n in range(0, size, _PER_CONNECTION)]
            clients = {stack.enter_context(Client(port)): share for share in shares}

            def subscribe(clients=clients, place=place):
                for client, share in clients.items():
                    for n in share:
                        client.call("SUBSCRIBE", {"id": n, "destination": place.format(n)})

            def deliver(clients=clients, place=place, producer=producer, kind=kind):
                count = 1 if kind == "topic" else size
                _send(
                    producer,
                    [frame("SEND", {"destination": place.format(n)}, SMALL) for n in range(count)],
                )
                for client, share in clients.items():
                    client.expect(b"MESSAGE", len(share))

            timed(f"subscribe, {kind}", subscribe, size)
            if kind != "rivals":
                timed(f"deliver, {kind}", lambda: [deliver() for _ in range(3)], 3 * size)
            timed(f"end, {kind}", stack.close, size)


def _send(client, frames):
    """Until all are stored."""
    client.write(b"".join(frames))
    client.call("BEGIN", {"transaction": "sent"})
    client.write(frame("ABORT", {"transaction": "sent"}))


def _filled(client, count):
    queue = client.new_queue()
    _send(
        client, [frame("SEND", {"destination": queue, "n": n % 100}, SMALL) for n in range(count)]
    )
    return queue


def _read(client, queue, count, terms):
    client.write(frame("SUBSCRIBE", {"id": "0", "destination": queue} | terms))
    client.expect(b"MESSAGE", count)
    client.call("UNSUBSCRIBE", {"id": "0"})


def _answer(client, queue, terms, count, command, how):
    client.write(frame("SUBSCRIBE", {"id": "0", "destination": queue} | terms))
    while count:
        count -= len(got := client.some(b"MESSAGE", count))
        client.write(b"".join(frame(command, {"id": header(each, "ack")} | how) for each in got))
    client.call("UNSUBSCRIBE", {"id": "0"})


def _round_trip(client, count, body, more, timed):
    queue = client.new_queue()
    frames = [frame("SEND", {"destination": queue} | more, body)] * count
    timed("send", lambda: _send(client, frames), count)
    timed("receive", lambda: _read(client, queue, count, {}), count)


# With the usual size of each.
WORKLOADS = {
    small_bodies: 5000,
    megabytes: 1,
    headers: 90,
    express: 5000,
    answers: 1000,
    transactions: 1000,
    depth: 5000,
    queues: 1000,
    subscriptions: 100,
}


def _microseconds(workload, size):
    figures = {}

    def timed(name, work, items):
        start = perf_counter()
        work()
        figures[name] = (perf_counter() - start) * 1e6 / items

    with servers.running(servers.OURS) as port:
        workload(port, size, timed)
    return figures


@click.command()
@click.argument("names", nargs=-1, type=click.Choice([each.__name__ for each in WORKLOADS]))
def main(names):
    """Time the named workloads, or all."""
    click.echo(report.heading("stomp, wide"))
    for workload, usual in WORKLOADS.items():
        if not names or workload.__name__ in names:
            small, large = (_microseconds(workload, size) for size in (usual, 10 * usual))
            for work in small:
                figures = {servers.OURS: large[work], f"at {usual:,}": small[work]}
                row = report.Row(f"{workload.__name__} {10 * usual:,}: {work}", "µs", figures)
                click.echo(report.line(row))


if __name__ == "__main__":
    main()
