import logging
import random
import time
from contextlib import ExitStack
from datetime import UTC, datetime
from decimal import Decimal
from itertools import product
from uuid import uuid4

import pika
import pytest

from engine import Message, UnsafeLook, connect
from engine.model.message import Hop
from engine.service.bridges import intakes
from engine.service.bridges.ends import check_ends
from engine.service.bridges.flow import MOST_PASSES
from engine.service.bridges.model import Bridge, BridgeState, End
from tests.engine.service.bridging import Runner, texts
from tests.engine.support import eventually
from tests.support.rabbit_witness import QUORUM

pytestmark = [
    pytest.mark.usefixtures("brisk_bridges"),
    pytest.mark.filterwarnings("ignore:BlockingConnection is deprecated"),
]

PROPERTIES = {
    "text": "1",
    "whole": -(2**40),
    "real": 1.0,
    "flag": True,
    "none": None,
    "raw": b"\0\xff",
    "price": Decimal("1.10"),
    "id": uuid4(),
    "at": datetime(2020, 1, 2, 3, 4, 5, 6, UTC),
    "nested": {"list": [1, "a", Decimal("2")]},
}


@pytest.fixture
def rabbit(rabbitmq):
    with connect(rabbitmq.url(), password="guest") as node:
        yield node


@pytest.fixture
def active(activemq):
    with connect(activemq.url(), password="guest") as node:
        yield node


@pytest.fixture
def channel(rabbitmq):
    """Another program's."""
    with pika.BlockingConnection(pika.ConnectionParameters("127.0.0.1", rabbitmq.base)) as link:
        channel = link.channel()
        channel.confirm_delivery()
        yield channel


@pytest.fixture
def runner(node, private_home):
    with Runner(node, private_home) as runner:
        yield runner


def new(node):
    return node.create_queue(f"bridged-{uuid4().hex}")


def declared(channel, rabbit, **arguments):
    name, given = f"bridged-{uuid4().hex}", arguments.items()
    arguments = {f"x-{key.replace('_', '-')}": value for key, value in given}
    channel.queue_declare(name, durable=True, arguments=arguments)
    return rabbit.open(name)


def test_every_pair_of_kinds_carries_bytes_and_types(node, rabbit, active, serve, private_home):
    bodies = [bytes(range(256)), b"", "é\r\n😀"]
    with ExitStack() as stack:
        hub = stack.enter_context(connect(node.location + "-hub"))
        remote = stack.enter_context(stack.enter_context(serve(hub)).connect())
        runner, ways = stack.enter_context(Runner(node, private_home)), []
        for number, (near, far) in enumerate(product((node, remote, rabbit, active), repeat=2)):
            source, target = new(near), new(far)
            sent = [Message(each, label="l", properties=PROPERTIES) for each in bodies]
            ways.append((source, target, sent, source.send_many(sent)))
            runner.add(source, target, name=str(number))
        assert eventually(lambda: {each.status.carried for each in runner.bridges.reports()} == {3})
        for source, target, sent, ids in ways:
            came = list(target.browse())
            assert ([each.id for each in came], source.depth()) == (ids, 0)
            assert list(map(essence, came)) == list(map(essence, sent)), (source, target)


def essence(message):
    typed = {name: (type(value), value) for name, value in message.properties.items()}
    return message.body, message.content_type, message.label, typed


def test_a_failing_target_uses_up_no_delivery_limit(runner, node, rabbit, channel):
    source = declared(channel, rabbit, queue_type="quorum", delivery_limit=1)
    target = node.create_queue("small", max_bytes=3)
    source.send_many(["a", "too long", "c"])
    runner.add(source, target)
    fails_again_and_again(runner, 4)
    target.configure(max_bytes=None)
    runner.reaches(BridgeState.RUNNING, carried=3)
    assert texts(target) == ["a", "too long", "c"]
    with pytest.raises(UnsafeLook):
        check_ends(node, Bridge(End(source.address, rabbit.location), End("small"), "n = 1"))


def fails_again_and_again(runner, times):
    for _ in range(times):
        before = runner.fails("is full")
        assert eventually(lambda before=before: runner.status().error_at > before.error_at)


@pytest.mark.parametrize("limit", [0, 2])
def test_a_batch_that_is_held_too_long_goes_back_unharmed(
    runner, node, rabbit, channel, monkeypatch, limit
):
    monkeypatch.setattr(intakes, "HOLD_SECONDS", 0)
    source = declared(channel, rabbit, queue_type="quorum", delivery_limit=limit)
    target = node.create_queue("small", max_bytes=1)
    source.send_many(["aa", "bb", "cc"])
    runner.add(source, target)
    fails_again_and_again(runner, 5)
    target.configure(max_bytes=None)
    runner.reaches(BridgeState.RUNNING, carried=3, backlog=0)
    assert texts(target) == ["aa", "bb", "cc"]


def test_ending_a_bridge_never_drops_what_it_holds(node, rabbit, channel, private_home):
    source = declared(channel, rabbit, queue_type="quorum", delivery_limit=0)
    source.send_many(["aa", "bb"])
    with Runner(node, private_home) as runner:
        runner.add(source, node.create_queue("small", max_bytes=1))
        runner.fails("is full")
    assert [each.text for each in source.receive_many(3, 10)] == ["aa", "bb"]


def test_a_batch_that_the_broker_has_taken_back_does_not_cross_twice(runner, node, start_broker):
    flags = "-rabbit consumer_timeout 1000 -rabbit channel_tick_interval 100"
    with (
        start_broker("RabbitMQ", RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS=flags) as hasty,
        connect(hasty.url(), password="guest") as rabbit,
    ):
        source = rabbit.create_queue(
            "source", queue_type="quorum", arguments={"x-delivery-limit": 1}
        )
        target = node.create_queue("small", max_bytes=1)
        source.send_many(["aa", "bb", "cc"])
        runner.add(source, target)
        logs = hasty.folder / "log"
        assert eventually(lambda: any("timed out" in f.read_text() for f in logs.glob("*.log")))
        fails_again_and_again(runner, 3)
        target.configure(max_bytes=None)
        runner.reaches(BridgeState.RUNNING, carried=3, backlog=0)
        runner.switch(False)
    assert texts(target) == ["aa", "bb", "cc"]


def test_a_loop_through_activemq_comes_to_rest_and_keeps_the_route(runner, node, orders, active):
    far, route = new(active), (Hop("shop: é", 1.5),)
    node.actions.deliver(orders, [Message("a", id="first", route=route)])
    runner.add(orders, far)
    runner.add(far, orders, name="back")
    assert "circle" in runner.reaches(BridgeState.STUCK, carried=MOST_PASSES).error
    assert (orders.peek().route, orders.peek().properties, far.depth()) == (route, {}, 0)


def test_what_a_full_broker_confirms_is_not_sent_again(runner, orders, rabbit, channel):
    target = declared(channel, rabbit, max_length_bytes=4, overflow="reject-publish")
    orders.send_many(["a", "b", "cc", "dd", "ee"])
    runner.add(orders, target)
    runner.reaches(BridgeState.WAITING, carried=3)
    assert [target.receive(10).text for _ in range(5)] == ["a", "b", "cc", "dd", "ee"]
    runner.reaches(BridgeState.RUNNING, carried=5, backlog=0)


def test_a_refused_message_is_tried_once_even_by_a_new_runner(
    node, rabbit, active, channel, private_home
):
    source, target = declared(channel, rabbit, queue_type="quorum", delivery_limit=1), new(active)
    source.send_many(["a", Message("b", label="odd", properties={"JMSXGroupSeq": "x"})])
    with Runner(node, private_home) as runner:
        runner.add(source, target)
        error = runner.reaches(BridgeState.STUCK, carried=1, backlog=1).error
        assert "“odd”" in error
        assert "JMSXGroupSeq" in error
    with Runner(node, private_home) as runner:
        runner.reaches(BridgeState.STUCK)
        time.sleep(0.3)
        assert source.receive(10).text == "b"
        runner.reaches(BridgeState.RUNNING, carried=1)


def test_a_selector_looks_again_only_after_a_change(runner, node, orders, rabbit, channel):
    source = rabbit.create_queue(f"bridged-{uuid4().hex}", arguments=QUORUM)
    source.send_many(Message(str(n), properties={"n": n}) for n in range(30))
    assert "redelivered" in check_ends(
        node, Bridge(End(source.address, rabbit.location), End("orders"), "n > 0")
    )
    runner.add(source, orders, "n > 0")
    runner.reaches(BridgeState.RUNNING, carried=29, backlog=0)
    time.sleep(0.5)
    source.send("late", properties={"n": 1})
    runner.reaches(BridgeState.RUNNING, carried=30, backlog=0)
    assert texts(orders) == [*map(str, range(1, 30)), "late"]
    assert source.receive(10).delivery_count <= 10


def test_a_loop_of_messages_without_ids_comes_to_rest(runner, rabbit, channel):
    one, other = new(rabbit), new(rabbit)
    channel.basic_publish("", one.address, b"a")
    runner.add(one, other)
    runner.add(other, one, name="back")
    assert "circle" in runner.reaches(BridgeState.STUCK, carried=MOST_PASSES).error


@pytest.mark.parametrize("id", [None, "theirs"])
def test_a_lifetime_without_a_time_of_sending_starts_on_arrival(
    runner, orders, rabbit, channel, id
):
    source = new(rabbit)
    channel.basic_publish(
        "", source.address, b"a", pika.BasicProperties(message_id=id, expiration="60000")
    )
    runner.add(source, orders)
    runner.reaches(BridgeState.RUNNING, carried=1)
    assert orders.depth() == 1
    assert orders.peek().id


@pytest.mark.parametrize("kind", ["rabbitmq", "activemq"])
def test_a_broker_that_is_killed_between_two_bridges_loses_nothing(
    runner, node, orders, kind, request, monkeypatch
):
    monkeypatch.setattr(logging.getLogger("pika"), "propagate", False)
    broker, arrivals = request.getfixturevalue(kind), node.create_queue("arrivals")
    with connect(broker.url(), password="guest") as far:
        middle, sent = new(far), orders.send_many(["x"] * 3000)
        new(far)  # RabbitMQ may forget its newest queue when it is killed
        runner.add(orders, middle)
        runner.add(middle, arrivals, name="on")
        assert eventually(arrivals.depth)
        time.sleep(random.uniform(0, 0.1))
        broker.kill()
        try:
            sent += orders.send_many(["y"] * 10)
            runner.fails("At the target")
        finally:
            broker.start()
        assert eventually(lambda: {each.id for each in arrivals.browse(max_body=0)} == set(sent))
    assert list(dict.fromkeys(each.id for each in arrivals.browse(max_body=0))) == sent
