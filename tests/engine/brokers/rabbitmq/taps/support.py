"""What the tests of taps and of the firehose share."""

import subprocess
import sys
from contextlib import contextmanager

import pika
from pika.exceptions import UnroutableError

from engine import Arrived
from tests.support.rabbit_witness import Witness, until

_WATCHER = """
import sys, engine
node = engine.connect(sys.argv[1], password="guest")
watcher = {}
print(flush=True)
input()
"""


class App(Witness):
    """An application whose exchange "x" passes the key "k" to its queue "q"."""

    def set_up(self):
        self.channel.confirm_delivery()
        self.channel.exchange_declare("x", "topic")
        self.queue(name="q")
        self.channel.queue_bind("q", "x", "k")

    def publish(self, body, exchange="x", key="k", **properties):
        """Whether any queue took it. A refusal raises."""
        try:
            self.channel.basic_publish(
                exchange, key, body, pika.BasicProperties(**properties), mandatory=True
            )
        except UnroutableError:
            return False
        return True

    def listed(self, kind, field):
        found = self.web.get(f"{kind}/{self.host}", params={"disable_stats": "true"}).json()
        return sorted(each[field] for each in found)

    def clear(self):
        for kind in ("queues", "exchanges", "policies"):
            for name in self.listed(kind, "name"):
                if name and not name.startswith("amq."):
                    self.web.delete(f"{kind}/{self.host}/{name}")


def events_until(watcher, condition):
    """The events up to the first that meets the condition, and any that came with it."""
    events = []
    until(lambda: events.extend(watcher.poll(0.1)) or any(map(condition, events)))
    return events


def arrivals_until(watcher, body):
    events = events_until(watcher, lambda it: isinstance(it, Arrived) and it.message.body == body)
    return [each for each in events if isinstance(each, Arrived)]


def bodies_until(watcher, body):
    return [each.message.body for each in arrivals_until(watcher, body)]


@contextmanager
def watching_process(url, expression):
    """Another process, which watches until the end of the block kills it."""
    command = [sys.executable, "-c", _WATCHER.format(expression), url]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline()
            yield process
        finally:
            process.kill()
