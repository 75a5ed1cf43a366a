"""Clients that know nothing of QueueScope, and short ways to use the driver."""

import json
import subprocess
import time
from pathlib import Path
from queue import SimpleQueue
from uuid import uuid4

import stomp

from engine import Message
from engine.backends import parse_url
from engine.brokers.access import Login
from engine.brokers.activemq.driver import ActiveDriver
from tests.support.broker_process import HOST, LOGIN, PASSWORD


def driver_of(url, password=PASSWORD, timeout=30):
    return ActiveDriver(Login(parse_url(url), password, timeout))


def raw_messages(driver, *bodies, **headers):
    stamps = {"sent_at": time.time()} | headers
    return [driver.raw_message(Message(body, id=str(uuid4()), **stamps)) for body in bodies]


def fill(driver, queue, bodies, **headers):
    driver.publish(queue, sent := raw_messages(driver, *map(str, bodies), **headers))
    return sent


def look(driver, queue, limit=None):
    return [raw for page in driver.look(queue, limit) for raw in page]


def messages(driver, queue):
    return list(map(driver.message, look(driver, queue)))


def texts(driver, queue):
    return [message.text for message in messages(driver, queue)]


def counts(driver, queue):
    facts = driver.queue(queue)
    return facts.ready, facts.unacknowledged


class Java:
    """Witness.java, which Java's runtime compiles as it starts."""

    def __init__(self, broker):
        source, url = Path(__file__).with_name("Witness.java"), f"tcp://{HOST}:{broker.base}"
        self.process = subprocess.Popen(
            ["java", "-XX:TieredStopAtLevel=1", "-cp", "/usr/share/activemq/lib/*", source, url],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )

    def send(
        self, queue, body="x", kind="text", count=1, compressed=False, headers=False, **properties
    ):
        """Each property is its Java type and its text. With `headers`, all of JMS's are set."""
        how = {"count": count, "compressed": compressed, "headers": headers}
        return self._ask(queue=queue, body=body, kind=kind, properties=properties, **how)

    def browse(self, queue, selector=None):
        return self._ask(queue=queue, selector=selector)

    def seen(self, queue, what):
        return [each[what] for each in self.browse(queue)]

    def subscriber(self, topic, client, name="audit", selector=None, count=0, stay=False):
        """Receives as a durable subscriber, and gives each body and whether it was redelivered."""
        terms = {"client": client, "name": name, "selector": selector}
        return self._ask(queue=f"topic://{topic}", count=count, stay=stay, **terms)

    def poison(self, queue):
        assert self._ask(queue=queue, poison=True)

    def _ask(self, **order):
        self.process.stdin.write(json.dumps(order).encode() + b"\n")
        self.process.stdin.flush()
        return json.loads(self.process.stdout.readline())


class Stomp(stomp.ConnectionListener):
    def __init__(self, broker):
        self._frames, self._receipts = SimpleQueue(), SimpleQueue()
        self.on_message, self.on_receipt = self._frames.put, self._receipts.put
        place = [(HOST, broker.stomp_port)]
        self.connection = stomp.Connection12(place, auto_content_length=False, auto_decode=False)
        self.connection.set_listener("", self)
        self.connection.connect(LOGIN, PASSWORD, wait=True)

    def send(self, queue, body, headers=()):
        self.connection.send(f"/queue/{queue}", body, headers=dict(headers), receipt="sent")
        self._receipts.get(timeout=30)

    def close(self):
        """Waits until it has gone, since a STOMP consumer changes how ids are kept."""
        self.connection.send_frame("DISCONNECT", {"receipt": "gone"})
        self._receipts.get(timeout=30)
        self.connection.transport.disconnect_socket()

    def hold(self, queue, count):
        terms = {"activemq.prefetchSize": count}
        self.connection.subscribe(f"/queue/{queue}", queue, "client-individual", terms)
        return [self._frames.get(timeout=30) for _ in range(count)]
