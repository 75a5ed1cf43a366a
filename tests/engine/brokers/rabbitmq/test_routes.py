"""Sending to an exchange, and foreseeing where that goes."""

import os
import random
from uuid import uuid4

import pika
import pytest

from engine import Message, connect
from engine.api.routes import route
from engine.api.routing import Binding, Exchange, Topology
from engine.model import errors
from engine.operations import transfer
from tests.support.rabbit_witness import Witness

SEEDS = range(5, 5 + int(os.environ.get("QUEUESCOPE_TOPOLOGIES", 3)))
VALUES = ["1", "a", 1, 2, True, False, None]


def random_key(chance, words):
    return ".".join(chance.choices(words, k=chance.randrange(4)))


def random_headers(chance, values):
    return {name: chance.choice(values) for name in ("p", "q", "x-r") if chance.random() < 0.5}


def build(witness, chance):
    channel = witness.channel
    exchanges = [f"e{number}" for number in range(6)]
    queues = [f"q{number}" for number in range(5)]
    for name in queues:
        channel.queue_declare(name, durable=True)
    for name in exchanges:
        alternates = [*exchanges, "missing", ""]
        arguments = {"alternate-exchange": chance.choice(alternates)}
        kind = chance.choice(["direct", "fanout", "topic", "topic", "headers", "headers"])
        channel.exchange_declare(name, kind, arguments=arguments if chance.random() < 0.4 else {})
        if chance.random() < 0.4:
            witness.policy(name, {"alternate-exchange": chance.choice(exchanges)})
    for _ in range(18):
        mode = chance.choice(["all", "any", "all-with-x", "any-with-x", None])
        arguments = random_headers(chance, VALUES) | ({"x-match": mode} if mode else {})
        key = random_key(chance, ["a", "b", "*", "#", "", "q0"])
        to_queue = chance.random() < 0.7
        bind = channel.queue_bind if to_queue else channel.exchange_bind
        bind(
            chance.choice(queues if to_queue else exchanges),
            chance.choice(exchanges),
            key,
            arguments,
        )
    return ["", *exchanges], queues


@pytest.mark.parametrize("seed", SEEDS)
def test_the_broker_agrees_on_random_topologies(rabbitmq, seed):
    chance = random.Random(seed)
    with Witness(rabbitmq) as witness, connect(witness.url, password="guest") as node:
        exchanges, queues = build(witness, chance)
        topology, foreseen = node.routing.topology(), []
        witness.channel.tx_select()
        for number in range(150):
            exchange, key = chance.choice(exchanges), random_key(chance, ["a", "b", "", "q0", "*"])
            headers = random_headers(chance, VALUES)
            foreseen.append(route(topology, exchange, key, headers))
            properties = pika.BasicProperties(headers=headers)
            witness.channel.basic_publish(exchange, key, b"%d" % number, properties)
        witness.channel.tx_commit()
        arrived = {queue: set(witness.numbers(queue)) for queue in queues}
    for number, found in enumerate(foreseen):
        reached = {queue for queue in queues if number in arrived[queue]}
        assert reached == set(found.queues) if found.is_certain else reached >= set(found.queues), (
            found
        )
    assert sum(found.is_certain for found in foreseen) > 75


@pytest.mark.parametrize(
    ("kind", "bound", "key", "reason"),
    [
        ("topic", "a.*.eu", "a.b.us", "Word 3 is “us”, not “eu”."),
        ("topic", "a.*", "a", "The key has no word left for “*”."),
        ("topic", "a.*", "a.b.c.d", "The pattern ends before “c.d”."),
        ("direct", "a.*", "a.b", "A direct exchange has no wildcards."),
        ("direct", "Orders", "orders ", "The key differs in letter case or spaces."),
        ("headers", "", "", "“n” is the text “1”, not 1."),
        ("x-random", "", "", "How the type x-random routes is unknown."),
    ],
)
def test_a_miss_says_why(kind, bound, key, reason):
    exchange = Exchange("x", kind, True, (Binding("x", "q", bound, arguments={"n": 1}),))
    found = route(Topology({"x": exchange}), "x", key, {"n": "1"})
    assert (found.queues, [step.reason for step in found.steps]) == ((), [reason])
    assert found.is_certain == (kind != "x-random")


@pytest.fixture
def shop(witness, rabbit):
    """A topic exchange, and the queue that it passes `eu.*`, which has room for two."""
    name, queue = uuid4().hex, witness.queue(0, {"x-max-length": 2})
    witness.channel.exchange_declare(name, "topic")
    witness.channel.queue_bind(queue, name, "eu.*")
    return rabbit.open(f"exchange$\\{name}"), name, queue


def test_a_send_goes_by_its_key_and_pushes_nothing_out(witness, rabbit, shop):
    exchange, name, queue = shop
    assert rabbit.routing.route(name, "eu.a").queues == (queue,)
    ids = exchange.send_many(Message("x", routing_key=key) for key in ("eu.a", "eu.b"))
    with pytest.raises(errors.QueueFull):
        exchange.send("x", routing_key="eu.c")
    found = [(each.id, each.exchange, each.routing_key) for each in rabbit.open(queue).browse()]
    assert found == [(ids[0], name, "eu.a"), (ids[1], name, "eu.b")]


def test_what_no_queue_takes_is_an_error(witness, shop):
    exchange, _, queue = shop
    with pytest.raises(errors.Unroutable, match="Word 1 is “us”, not “eu”"):
        exchange.send("x", routing_key="us.a")
    with pytest.raises(errors.PartlyStored) as caught:
        exchange.send_many(Message("x", routing_key=key) for key in ("eu.a", "us.a", "eu.b"))
    assert (caught.value.stored, witness.depth(queue)) == ([0], 1)


def test_an_exchange_can_only_be_sent_to(witness, rabbit, shop, orders):
    exchange, source = shop[0], rabbit.open(witness.queue(1))
    orders.send("x", routing_key="eu.a")
    for attempt in (
        exchange.peek,
        exchange.delete,
        lambda: transfer.move(source, exchange),
        lambda: transfer.move(orders, exchange),
    ):
        with pytest.raises(errors.Unsupported, match="only send"):
            attempt()
    assert source.depth() == orders.depth() == 1
    with pytest.raises(errors.QueueNotFound, match="no exchange “missing”"):
        rabbit.open("exchange$\\missing")
    with pytest.raises(errors.AccessDenied, match="internal"):
        rabbit.open("exchange$\\amq.rabbitmq.trace").send("x")
    with pytest.raises(errors.InvalidMessage, match="255"):
        exchange.send("x", routing_key="é" * 128)
