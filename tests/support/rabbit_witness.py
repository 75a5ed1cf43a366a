"""Plain pika and HTTP, which share no code with QueueScope's driver."""

import time
import warnings
from urllib.parse import quote
from uuid import uuid4

import httpx
import pika

from tests.support.broker_process import HOST, IS_RABBITMQ_4, LOGIN, PASSWORD

# RabbitMQ 4 has a delivery limit unless it is turned off, and 3.10 would take -1 for a limit.
QUORUM = {"x-queue-type": "quorum"} | ({"x-delivery-limit": -1} if IS_RABBITMQ_4 else {})
STREAM = {"x-queue-type": "stream"}


class Raw(pika.BasicProperties):
    """Properties that go out exactly as they are given."""

    def __init__(self, data):
        super().__init__()
        self.data = data

    def encode(self):
        return [self.data]


def until(condition, seconds=30):
    give_up = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > give_up:
            raise TimeoutError("The broker did not get there.")
        time.sleep(0.02)
    return result


class Witness:
    """It works in a virtual host of its own, unless it is given one."""

    def __init__(self, broker, host=None, user=LOGIN):
        self.host = host or uuid4().hex
        self.url = broker.url(quote(self.host, safe=""))
        self.web = httpx.Client(
            base_url=f"{broker.web}/api/", auth=(LOGIN, PASSWORD), timeout=600, trust_env=False
        )
        if not host:
            self.put(f"vhosts/{self.host}")
        login = pika.PlainCredentials(user, PASSWORD)
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            self.connection = pika.BlockingConnection(
                pika.ConnectionParameters(HOST, broker.base, self.host, login, heartbeat=0)
            )
        self.channel = self.connection.channel()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.web.close()
        if self.connection.is_open:
            self.connection.close()

    def put(self, path, **content):
        self.web.put(path, json=content).raise_for_status()

    def add_user(self, tags):
        name = uuid4().hex
        self.put(f"users/{name}", password=PASSWORD, tags=tags)
        self.put(f"permissions/{self.host}/{name}", configure=".*", write=".*", read=".*")
        return name

    def policy(self, queue, definition, kind="policies", priority=0):
        path = f"{kind}/{self.host}/{uuid4().hex}"
        self.put(path, pattern=f"^{queue}$", definition=definition, priority=priority)

    def queue(self, count=0, arguments=None, name=None, **flags):
        """With the bodies b"0", b"1" and so on."""
        name = name or uuid4().hex
        self.channel.queue_declare(name, durable=True, arguments=arguments, **flags)
        self.send(name, *(b"%d" % number for number in range(count)))
        return name

    def send(self, queue, *bodies, properties=None, **named):
        """Returns once they are in the queue."""
        with self.connection.channel() as channel:
            channel.tx_select()
            for body in bodies:
                channel.basic_publish("", queue, body, properties or pika.BasicProperties(**named))
            channel.tx_commit()

    def depth(self, queue):
        return self.channel.queue_declare(queue, passive=True).method.message_count

    def drain(self, queue):
        """Each message as its method, properties and body."""
        found = []
        while (message := self.channel.basic_get(queue, auto_ack=True))[0]:
            found.append(message)
        return found

    def numbers(self, queue):
        return [int(body) for _, _, body in self.drain(queue)]

    def kill_first(self, queue):
        """Rejects it, so that the broker dead-letters it."""
        method = until(lambda: self.channel.basic_get(queue)[0])
        self.channel.basic_reject(method.delivery_tag, requeue=False)
