"""Three served nodes pass messages over two hops, while they are killed and their links cut."""

import random
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import ExitStack, closing
from itertools import pairwise

import click

from engine import Message
from tests.engine.service.channels.proxy import Proxy
from tests.support.serve_process import ServeProcess, wait_for

QUEUES = {"orders": {}, "ledger": {"transactional": True}}
MOST_UNDER_WAY = 1500


class Traffic:
    """Numbers its messages, and keeps those of each queue and priority in the order they came."""

    def __init__(self, head, branch, chance):
        self._head, self._chance = head, chance
        self._queues = {n: branch.node.create_queue(n, **more) for n, more in QUEUES.items()}
        self._outgoing = {name: head.open(branch, name) for name in QUEUES}
        self.sent = self.received = 0
        self.lanes = defaultdict(list)

    def send(self, most):
        chance = self._chance
        queue = self._outgoing[chance.choice(list(QUEUES))]
        numbers = range(self.sent, self.sent + min(most, chance.randint(1, 40)))
        messages = [
            Message(str(n).ljust(200), priority=chance.randrange(10), express=chance.random() < 0.2)
            for n in numbers
        ]
        if chance.random() < 0.3:
            with self._head.node.transaction() as transaction:
                queue.send_many(messages, transaction=transaction)
        else:
            queue.send_many(messages)
        self.sent += len(messages)

    def receive(self):
        for name, queue in self._queues.items():
            for message in queue.receive_many(1000):
                lane = name if QUEUES[name] else (name, message.priority)
                self.lanes[lane].append(int(message.text))
                self.received += 1

    def faults(self):
        arrived = Counter(number for lane in self.lanes.values() for number in lane)
        return {
            "lost": sum(number not in arrived for number in range(self.sent)),
            "doubled": arrived.total() - len(arrived),
            "reordered": sum(a > b for lane in self.lanes.values() for a, b in pairwise(lane)),
        }


def run(folder, messages, strikes, seed):
    """Gives the faults, and what was done to bring them about."""
    chance, done = random.Random(seed), Counter()
    with ExitStack() as stack:
        row = [
            stack.enter_context(ServeProcess(folder, name)) for name in ("head", "hub", "branch")
        ]
        proxies = []
        for near, far in pairwise(row):
            proxies.append(stack.enter_context(closing(Proxy(lambda far=far: far.port))))
            near.join(far, proxies[-1].port)
        traffic = Traffic(row[0], row[-1], random.Random(seed))
        under_way = min(MOST_UNDER_WAY, messages // strikes)

        def flow_until(count):
            def has_come():
                for _ in range(3):
                    if traffic.sent < min(messages, traffic.received + under_way):
                        traffic.send(messages - traffic.sent)
                traffic.receive()
                return traffic.received >= count

            wait_for(has_come, f"message {count:,}")

        # Each strike waits for messages to get through, so that it meets links that are at work.
        victims = [*row, *proxies] * (strikes // 5 + 1)
        chance.shuffle(victims)
        share = messages // (strikes + 2)
        for number, victim in enumerate(victims[:strikes]):
            flow_until(number * share + chance.randint(1, share))
            if isinstance(victim, Proxy):
                victim.cut_after(chance.randrange(20_000))
                continue
            time.sleep(chance.uniform(0, 0.01))
            victim.kill()
            done["kills"] += 1
            done["kills with a batch in doubt"] += any(i.locked for i in outgoing(row))
            victim.start()
        flow_until(messages)
        wait_for(lambda: not any(i.depth + i.locked for i in outgoing(row)), "the last batches")
        traffic.receive()
        dead = sum(each.node.open("system$;deadletter").depth() for each in row)
        done["cuts"] = sum(proxy.cuts for proxy in proxies)
        errors = sum(each.log.read_bytes().count(b"Traceback") for each in row)
        return traffic.faults() | {"dead": dead, "errors": errors}, {
            "arrived": traffic.received,
            **done,
        }


def outgoing(row):
    return [info for each in row for info in each.node.describe() if info.kind == "outgoing"]


@click.command(context_settings={"show_default": True})
@click.option("--messages", type=click.IntRange(min=1000), default=100_000)
@click.option("--strikes", type=click.IntRange(1, 500), default=100, help="Kills and cuts.")
@click.option("--seed", default=1)
def main(messages, strikes, seed):
    """Fail if any message is lost, doubled, reordered or dead-lettered."""
    with tempfile.TemporaryDirectory(prefix="queuescope-") as folder:
        faults, done = run(folder, messages, strikes, seed)
    click.echo(", ".join(f"{count:,} {what}" for what, count in (done | faults).items()))
    raise SystemExit(any(faults.values()))


if __name__ == "__main__":
    main()
