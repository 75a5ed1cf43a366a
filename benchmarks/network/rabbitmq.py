"""QueueScope on a real RabbitMQ, against its management API and a bare pika loop."""

import os
import tempfile
import time
from contextlib import ExitStack
from functools import partial

import click
import pika

from benchmarks.network.rivals import compare, move, show_heading
from engine import connect
from tests.support.broker_process import HOST, LOGIN, PASSWORD, Broker
from tests.support.rabbit_witness import Witness

PREFETCH = 1000
# Or the management API hangs up on its own answer after a minute.
PATIENT = "management.tcp.idle_timeout = 900000\nmanagement.tcp.inactivity_timeout = 900000"


def filled(witness, count):
    queue = witness.queue()
    with witness.connection.channel() as channel:
        for number in range(count):
            properties = pika.BasicProperties(
                delivery_mode=2, message_id=str(number), headers={"n": number, "region": "north"}
            )
            channel.basic_publish("", queue, bytes(1024), properties)
    while witness.depth(queue) < count:
        time.sleep(0.1)
    return queue


def reach(node, queue, count):
    [last] = node.open(queue).browse(offset=count - 1, limit=1)
    assert last.id == str(count - 1)


def reach_by_http(witness, queue, count):
    asked = {"count": count, "ackmode": "ack_requeue_true", "encoding": "auto"}
    found = witness.web.post(f"queues/{witness.host}/{queue}/get", json=asked).json()
    assert found[-1]["properties"]["message_id"] == str(count - 1)


def move_by_pika(broker, witness, source, target, count):
    """Each is published as it arrives, and acknowledged as it is confirmed."""

    def on_channel(channel):
        def on_confirm(frame):
            channel.basic_ack(frame.method.delivery_tag, frame.method.multiple)
            if frame.method.delivery_tag == count:
                connection.close()

        def on_message(_channel, _method, properties, body):
            channel.basic_publish("", target, body, properties, mandatory=True)

        channel.confirm_delivery(on_confirm)
        channel.basic_qos(prefetch_count=PREFETCH)
        channel.basic_consume(source, on_message)

    login = pika.PlainCredentials(LOGIN, PASSWORD)
    connection = pika.SelectConnection(
        pika.ConnectionParameters(HOST, broker.base, witness.host, login),
        on_open_callback=lambda _: connection.channel(on_open_callback=on_channel),
        on_close_callback=lambda *_: connection.ioloop.stop(),
    )
    connection.ioloop.start()
    connection.ioloop.close()


def measure(broker, witness, node, messages, queues, rounds):
    def moving(way):
        return partial(way, filled(witness, messages), witness.queue(), messages)

    compare(
        f"Move {messages:,}, by pika",
        rounds,
        lambda: moving(partial(move, node)),
        lambda: moving(partial(move_by_pika, broker, witness)),
    )
    deep = filled(witness, messages)
    compare(
        f"Reach message {messages:,}, by HTTP",
        rounds,
        lambda: partial(reach, node, deep, messages),
        lambda: partial(reach_by_http, witness, deep, messages),
    )
    for number in range(queues):
        witness.channel.queue_declare(f"queue {number}", durable=True)
    compare(
        f"List {queues:,} queues, by HTTP",
        rounds,
        lambda: node.driver.queues,
        lambda: lambda: witness.web.get(f"queues/{witness.host}").json(),
    )


@click.command(context_settings={"show_default": True})
@click.option("--messages", type=click.IntRange(min=1), default=50_000, help="Persistent, 1 KiB.")
@click.option("--queues", type=click.IntRange(min=0), default=5000)
@click.option("--rounds", type=click.IntRange(min=1), default=3, help="Figures are medians.")
def main(**options):
    """Start a RabbitMQ and time three jobs on it. A ratio above 1 is in QueueScope's favour."""
    with tempfile.TemporaryDirectory(prefix="queuescope-") as folder, ExitStack() as stack:
        os.environ["QUEUESCOPE_HOME"] = f"{folder}/home"
        broker = stack.enter_context(Broker("RabbitMQ", folder, CONF=PATIENT))
        witness = stack.enter_context(Witness(broker))
        node = stack.enter_context(connect(witness.url, password=PASSWORD))
        show_heading()
        measure(broker, witness, node, **options)


if __name__ == "__main__":
    main()
