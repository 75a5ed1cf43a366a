"""Reads the firehose's reports, each of which wraps one message that was published."""

import time
from collections.abc import Container
from contextlib import suppress
from typing import NamedTuple

from engine.api.routing import EXCHANGE_PREFIX
from engine.brokers.driver import Copy
from engine.brokers.rabbitmq.addressing import TRIAL
from engine.brokers.rabbitmq.management import Management
from engine.brokers.rabbitmq.pika_connection import Delivery
from engine.brokers.rabbitmq.reading import raw_message_in
from engine.brokers.rabbitmq.taps.plan import Target
from engine.model.errors import ConnectionLost
from engine.protocols.amqp import fields
from engine.protocols.amqp.head import Head

_DIRECT_REPLY = "amq.rabbitmq.reply-to"
_FRESH_SECONDS = 1.0
_REST_SECONDS = 0.1  # between two lists of the queues


class Trace(NamedTuple):
    """A message as it was published, and the queues to which the broker routed it."""

    delivery: Delivery
    exchange: str
    queues: list[str]


def trace_of(report: Delivery) -> Trace:
    """Unwraps a report."""
    headers = dict(Head.parse(report.head).headers)
    head = Head()
    for name, value in fields.split(headers[b"properties"][5:]):
        if name == b"headers":
            head.headers = fields.split(value[5:])
        elif name == b"timestamp":  # of which the broker keeps only 32 bits
            head.native["timestamp"] = value[1:].rjust(8, b"\0")
        else:
            head.native[name.decode()] = value[5:] if value.startswith(b"S") else value[-1:]
    exchange, key = headers[b"exchange_name"][5:], fields.decode(headers[b"routing_keys"])[0]
    delivery = report._replace(
        exchange=exchange,
        routing_key=key.encode() if isinstance(key, str) else key,
        head=bytes(head),
    )
    queues = [each for each in fields.decode(headers[b"routed_queues"]) if isinstance(each, str)]
    return Trace(delivery, fields.readable(exchange), queues)


class TraceReader:
    """Turns reports into the copies that concern one target."""

    def __init__(self, target: Target, management: Management) -> None:
        self._target, self._management = target, management
        self._queues = set[str]()
        self._listed_at = -_FRESH_SECONDS

    def copies(self, trace: Trace, sources: Container[str], read_at: float) -> list[Copy]:
        """The copies for one report, which came before `read_at`. `sources` are as in `Plan`."""
        if trace.delivery.head == TRIAL:
            return []
        queue, exchange = self._target
        queues = trace.queues
        if not trace.exchange:  # it names the queue that the key asks for, even if there is none
            queues = [each for each in queues if each == queue or self._exists(each, read_at)]
        if exchange is not None:
            addresses = [""] if trace.exchange == exchange else []
        elif not queues:
            is_near = not (queue and trace.exchange) or trace.exchange in sources
            addresses = [EXCHANGE_PREFIX + trace.exchange] if is_near else []
        elif queue:
            addresses = [queue] if queue in queues else []
        else:
            addresses = self._without_taps(queues) or [EXCHANGE_PREFIX + trace.exchange]
        return [
            Copy(raw_message_in(each, trace.delivery), each, bool(queues)) for each in addresses
        ]

    def _without_taps(self, queues: list[str]) -> list[str]:
        with suppress(ConnectionLost):
            return sorted(set(queues) - self._management.taps_among(queues))
        return queues

    def _exists(self, queue: str, read_at: float) -> bool:
        was_there = queue in self._queues or queue.startswith(_DIRECT_REPLY)
        if self._listed_at < read_at - (_FRESH_SECONDS if was_there else 0):
            time.sleep(max(0, self._listed_at + _REST_SECONDS - time.monotonic()))
            self._listed_at = time.monotonic()
            try:
                listed = self._management.listed("queues", columns="name", disable_stats="true")
            except ConnectionLost:
                return True  # the broker's word stands
            self._queues = {each["name"] for each in listed}
        return queue in self._queues or queue.startswith(_DIRECT_REPLY)
