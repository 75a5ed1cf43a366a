"""Kills the leader of quorum queues amid looks, moves and undo, and accounts for every message.

Each worker repeats one kind of work in a virtual host of its own, and after an error tries again,
as a user would. About half of them are connected to the very node that is killed.
"""

import random
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor

import pika

from engine import MessagingError, Progress, UnsafeLook, connect
from engine.operations import transfer
from engine.operations.undo import latest, undo_or_redo
from tests.support.broker_process import PASSWORD
from tests.support.rabbit_witness import QUORUM, Witness, until

WORK = ("look", "move", "undo")
LIMITS = (20, 2, 1, 0)
_MESSAGES = 1500  # more than one step of a job
_MOST_SECONDS = 180


def run(cluster, kills, seed):
    """Gives counts by kind of work, and raises at the first broken promise."""
    chance, tally = random.Random(seed), defaultdict(Counter)
    for turn in range(kills):
        leader = chance.randrange(3)
        workers = [
            Worker(cluster, leader, work, limit, is_direct=(turn + at + (limit is None)) % 2 == 0)
            for at, work in enumerate(WORK)
            for limit in (None, chance.choice(LIMITS))
        ]
        with ThreadPoolExecutor(len(workers)) as threads:
            running = [threads.submit(each.run) for each in workers]
            try:
                for each in workers:
                    assert each.is_busy.wait(_MOST_SECONDS)
                time.sleep(chance.uniform(0.1, 2))
                cluster.kill(leader)
            finally:
                for each in workers:
                    each.is_over.set()
            for each in running:
                each.result()
        cluster.revive(leader)
        if stranded := [each for each in workers if each.collect()]:
            for number in ((leader + 1) % 3, (leader + 2) % 3):  # one of which leads each queue
                cluster.kill(number)
                cluster.revive(number)
            for each in stranded:
                each.collect()
        for each in workers:
            kind = "no limit" if each.limit is None else "a limit"
            tally[f"{each.work}, {kind}"].update(each.check())
    return tally


class Worker:
    """With `is_direct`, its URL names the leader first."""

    def __init__(self, cluster, leader, work, limit, is_direct):
        self.work, self.limit = work, limit
        self.is_busy, self.is_over = threading.Event(), threading.Event()
        self._survivor = cluster.nodes[(leader + 1) % 3]
        self._doubtful, self._errors, self._skipped = set(), [], 0
        self._found, self._stranded = {"source": [], "target": [], "dead": []}, 0
        self._count = _MESSAGES // 10 if (work, limit) == ("look", 0) else _MESSAGES
        with Witness(cluster.nodes[leader]) as witness:  # a queue's leader is where it is declared
            self._host = witness.host
            self._stock(witness)
        self._url = cluster.url(self._host, first=(leader + (not is_direct)) % 3)
        self._about = f"{work} with the limit {limit}, {'at' if is_direct else 'beside'} the leader"

    def run(self):
        try:
            with connect(self._url, password=PASSWORD, spend_delivery=True) as node:
                source, target = node.open("source"), node.open("target")
                if self.work == "undo":
                    transfer.move(source, target)
                self.is_busy.set()
                is_back = self.work == "undo"
                while not self.is_over.is_set():
                    self._insist(node, *((target, source) if is_back else (source, target)))
                    is_back = not is_back and self.work != "look"
                self._persist(node.actions.recover)
                if self.work == "look":
                    self._persist(lambda progress: source.load(1, progress))
        finally:
            self.is_busy.set()

    def collect(self):
        """Empties the queues, and says how many messages are missing.

        RabbitMQ strands those that were being acknowledged until the queue's next election.
        """
        with Witness(self._survivor, self._host) as witness:
            for name, ids in self._found.items():
                ids += _drained(witness, name)
        missing = self._count - len(set().union(*self._found.values()))
        self._stranded = self._stranded or missing
        return missing

    def check(self):
        found = self._found
        with Witness(self._survivor, "/") as witness:
            witness.web.delete(f"vhosts/{self._host}")
        about = f"A {self._about}, after {self._errors}"
        times = Counter(id for ids in found.values() for id in ids)
        lost = {str(number) for number in range(self._count)} - times.keys()
        doubled = {id for id, count in times.items() if count > 1}
        assert not lost, f"{about}: {len(lost)} are lost: {sorted(lost)[:10]}"
        untold = doubled - self._doubtful
        assert not untold, f"{about}: {len(untold)} are doubled unannounced: {sorted(untold)[:10]}"
        is_explained = self._stranded or found["dead"] or self._doubtful
        assert not self._skipped or is_explained, f"{about}: {self._skipped} were skipped"
        return {
            "kills": 1,
            "breaks": bool(self._errors),
            "messages": self._count,
            "doubled": len(doubled),
            "in doubt": len(self._doubtful),
            "stranded": self._stranded,
            "dead letters": len(found["dead"]),
        }

    def _stock(self, witness):
        arguments = QUORUM | ({} if self.limit is None else {"x-delivery-limit": self.limit})
        if self.limit == 0:  # or a look would be refused, and a message on its way could be lost
            arguments |= {
                "x-dead-letter-exchange": "",
                "x-dead-letter-routing-key": "dead",
                "x-dead-letter-strategy": "at-least-once",
                "x-overflow": "reject-publish",
            }
        witness.queue(0, QUORUM, "dead")
        for name in ("source", "target"):
            witness.queue(0, arguments, name)
        for number in range(self._count):
            properties = pika.BasicProperties(
                message_id=str(number), delivery_mode=2, headers={"n": number}
            )
            witness.channel.basic_publish("", "source", _body(number), properties)
        until(lambda: witness.depth("source") == self._count)

    def _insist(self, node, source, target):
        if self.work == "look":
            self._persist(lambda progress: source.load(progress=progress))
        elif self.work == "move":
            self._persist(lambda progress: transfer.move(source, target, None, progress))
        else:
            undo = source.address == "target"
            action = latest(node.actions.reversible(), node.actions.user, undo)
            self._skipped += self._persist(
                lambda progress: undo_or_redo(node, action, undo, progress)
            ).skipped

    def _persist(self, work):
        give_up = time.monotonic() + _MOST_SECONDS
        while True:
            progress = Progress()
            try:
                work(progress)
            except MessagingError as error:
                if time.monotonic() > give_up:
                    raise AssertionError(f"A {self._about} fails for good.") from error
                if str(error) not in self._errors:
                    self._errors.append(str(error))
                time.sleep(0 if isinstance(error, UnsafeLook) else 0.5)
            else:
                return progress
            finally:
                self._doubtful.update(progress.doubtful)


def _body(number):
    return b"%d " % number * 20


def _drained(witness, queue):
    """The ids of a queue's messages, each of which must be as it was sent."""
    ids = []
    for _, properties, body in witness.drain(queue):
        number = int(properties.message_id)
        assert (body, properties.headers["n"]) == (_body(number), number)
        ids.append(properties.message_id)
    return ids
