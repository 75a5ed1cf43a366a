"""What each optional feature costs, against a plain message."""

from benchmarks.adapters import QueueScope
from benchmarks.adapters.base import BODY
from benchmarks.adapters.ours import NEVER
from benchmarks.report import RATE, Row
from benchmarks.timing import contestants, round_trip, take_turns


class Plain(QueueScope):
    name = "plain message"


class Selector(QueueScope):
    name = "selector"

    def send(self):
        self.queue.send(BODY, express=self.express, properties={"qty": 3})

    def receive(self):
        return self.queue.receive(selector="qty > 2")


class Transaction(QueueScope):
    name = "transaction"

    def send(self):
        with self.node.transaction() as transaction:
            self.queue.send(BODY, express=self.express, transaction=transaction)

    def receive(self):
        with self.node.transaction() as transaction:
            return self.queue.receive(transaction=transaction)


class TimeToLive(QueueScope):
    name = "time to live"

    def send(self):
        self.queue.send(BODY, express=self.express, time_to_live=NEVER)


class Journal(QueueScope):
    name = "journal"

    def __init__(self, folder, mode):
        super().__init__(folder, mode)
        self.queue.configure(journal=True)


class Topic(QueueScope):
    name = "topic with one subscription"

    def __init__(self, folder, mode):
        super().__init__(folder, mode)
        self.topic = self.node.create_topic("t")
        self.queue = self.topic.subscribe("s")

    def send(self):
        self.topic.send(BODY, express=self.express)


FEATURES = (Selector, Transaction, TimeToLive, Journal, Topic)


def run(options):
    def measure(adapter, mode):
        with adapter.scratch(mode) as queue:
            send, receive = round_trip(queue, options.seconds)
        return {"send": send, "receive": receive}

    results = take_turns(measure, contestants([Plain, *FEATURES]), options.rounds)
    for feature in FEATURES:
        for work, rates in results.items():
            figures = {QueueScope.name: rates[feature.name], Plain.name: rates[Plain.name]}
            yield Row(f"{feature.name}: {work}", RATE, figures)
