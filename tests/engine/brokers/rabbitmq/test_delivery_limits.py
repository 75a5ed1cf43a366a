import signal
import subprocess
import sys
from contextlib import closing
from dataclasses import replace

import pytest
from pika import spec

from engine import connect
from engine.model import errors
from engine.operations import transfer
from engine.operations.undo import undo
from tests.support.broker_process import IS_RABBITMQ_4
from tests.support.rabbit_peer import ScriptedPeer
from tests.support.rabbit_witness import Witness, until

KILLED = """
import os, sys
from engine import connect
from engine.brokers.rabbitmq import driver

driver._PAGE_MESSAGES = 5
node = connect(sys.argv[1], password="guest", spend_delivery=True)
pages = node.driver.look(sys.argv[2], None)
next(pages)
os._exit(0)
"""


KILLED_HOLDING = """
import os, sys
from engine import connect

node = connect(sys.argv[1], password="guest")
node.driver.hold(for_a_job=True).take(sys.argv[2], 3, 0)
os._exit(0)
"""


def limited(limit):
    """With a limit of 0, only a queue whose dead letters are kept can be read."""
    return dropping(limit) | ({} if limit else {"x-dead-letter-exchange": "amq.fanout"})


def dropping(limit):
    return {"x-queue-type": "quorum", "x-delivery-limit": limit}


@pytest.fixture(autouse=True)
def dead(witness):
    witness.channel.queue_bind(name := witness.queue(), "amq.fanout")
    yield name
    witness.channel.queue_delete(name)


@pytest.fixture
def spender(witness):
    with connect(witness.url, password="guest", spend_delivery=True) as node:
        yield node


def numbers(messages):
    return [int(each.body) for each in messages]


@pytest.mark.parametrize(
    ("limit", "counts"),
    [(0, [0, 0]), (1, [0, 0, 0]), (2, [0, 1, 0, 1]), (5, [0, 1, 2, 0, 1, 2, 0])],
)
def test_looks_leave_every_message_half_of_its_limit(witness, spender, limit, counts):
    queue = spender.open(witness.queue(7, limited(limit)))
    for count in counts:
        assert [(int(each.body), each.delivery_count) for each in queue.browse()] == [
            (number, count) for number in range(7)
        ]
    assert witness.numbers(queue.address) == list(range(7))


@pytest.mark.skipif(not IS_RABBITMQ_4, reason="Only RabbitMQ 4 has a limit by default")
def test_a_default_quorum_queue_outlasts_more_looks_than_its_limit(witness, spender):
    queue = spender.open(witness.queue(2, {"x-queue-type": "quorum"}))
    assert max(each.delivery_count for _ in range(22) for each in queue.browse()) == 10
    assert witness.numbers(queue.address) == [0, 1]


def test_shallow_looks_and_deletions_keep_the_order_until_half_is_used(witness, spender):
    queue = spender.open(witness.queue(30, limited(20)))
    keys = [each.key for each in queue.browse()]
    assert transfer.delete(queue, [keys[4]]).done == 1
    assert numbers(queue.browse(limit=2)) == [0, 1]
    assert witness.numbers(queue.address) == [n for n in range(30) if n != 4]


def spend(queue, count):
    with queue.node.transaction() as transaction:
        queue.receive_many(count, transaction=transaction)
        transaction.rollback()


def test_messages_with_no_delivery_left_outlast_a_look(witness, spender):
    queue = spender.open(witness.queue(4, limited(0) | {"x-delivery-limit": 1}))
    spend(queue, 4)
    assert [each.delivery_count for each in queue.browse(limit=3)] == [1, 1, 1]
    assert sorted(witness.numbers(queue.address)) == [0, 1, 2, 3]


def test_a_look_stops_at_a_message_that_a_break_would_drop(witness, spender):
    queue = spender.open(witness.queue(4, dropping(1)))
    spend(queue, 1)
    with pytest.raises(errors.UnsafeLook, match=r"no delivery left.* dead-letter exchange"):
        queue.load()
    assert numbers(queue.browse()) == [1, 2, 3, 0]


@pytest.mark.parametrize("exchange", [None, "missing", "amq.direct"])
def test_no_look_begins_where_a_break_could_drop_any_message(witness, spender, dead, exchange):
    name = witness.queue(2, dropping(0))
    witness.channel.queue_bind(dead, "amq.direct", "some")
    if exchange:
        witness.policy(name, {"dead-letter-exchange": exchange})
    with pytest.raises(errors.UnsafeLook, match=r"limit of 0.* move all") as refusal:
        spender.open(name).load()
    assert refusal.value.agree is None
    witness.policy(name, {"dead-letter-exchange": "amq.fanout"}, priority=1)
    assert numbers(spender.open(name).browse()) == [0, 1]


def test_the_next_job_restores_what_a_kill_made_the_broker_drop(witness, rabbit, private_home):
    source, target = witness.queue(5, dropping(0)), witness.queue()
    subprocess.run([sys.executable, "-c", KILLED_HOLDING, witness.url, source], check=True)
    moved = transfer.move(rabbit.open(source), rabbit.open(target))
    assert (moved.done, len(moved.doubtful)) == (5, 3)
    assert witness.numbers(target) == [3, 4, 0, 1, 2]
    assert not list(private_home.glob("brokers/*.spent-*"))


@pytest.mark.parametrize("is_dead_lettered", [False, True])
def test_a_break_loses_and_doubles_nothing_that_is_held(witness, driver, dead, is_dead_lettered):
    name = witness.queue(3, limited(0) if is_dead_lettered else dropping(0))
    with driver.hold(for_a_job=True) as hold:
        (first, _), *_ = hold.take(name, 3, 0)
        hold.commit([first])
        assert driver.restore_dropped() == []  # since the hold is alive
        hold._reader.connection.close()
    full, empty = (dead, name) if is_dead_lettered else (name, dead)
    until(lambda: witness.depth(full) == 2)
    assert (sorted(witness.numbers(full)), witness.depth(empty)) == ([1, 2], 0)


@pytest.mark.parametrize("limit", [0, 1, 2])
def test_chosen_messages_are_deleted_moved_and_brought_back(witness, spender, limit):
    queue, other = (spender.open(witness.queue(n, limited(limit))) for n in (0, 2))
    witness.send(queue.address, *(b"%d" % n for n in range(10, 18)), headers={"CC": ["nowhere"]})
    keys = [each.key for each in queue.browse(limit=5)]
    assert transfer.delete(queue, [keys[3]]).done == 1
    assert transfer.move(queue, other, [keys[1], keys[4]]).done == 2
    assert sorted(numbers(queue.browse())) == [10, 12, 15, 16, 17]
    assert (undo(spender).done, undo(spender).done) == (2, 1)
    assert sorted(witness.numbers(queue.address)) == list(range(10, 18))
    assert sorted(witness.numbers(other.address)) == [0, 1]


def test_a_receive_by_selector_keeps_what_it_passes_over(witness, spender):
    queue = spender.open(witness.queue(3, limited(0)))
    witness.send(queue.address, b"3", correlation_id="wanted")
    assert queue.receive(correlation_id="wanted").body == b"3"
    assert witness.numbers(queue.address) == [0, 1, 2]


def test_a_copy_of_high_priority_is_not_listed_beside_its_original(witness, spender):
    queue = spender.open(witness.queue(3, limited(1)))
    witness.send(queue.address, b"3", priority=9)
    assert sorted(numbers(queue.browse())) == sorted(witness.numbers(queue.address)) == [0, 1, 2, 3]


def test_being_killed_amid_a_look_loses_nothing_that_had_a_delivery_left(witness, spender):
    queue = witness.queue(12, limited(2))
    subprocess.run([sys.executable, "-c", KILLED, witness.url, queue], check=True)
    until(lambda: witness.depth(queue) == 12)
    assert sorted(numbers(spender.open(queue).browse())) == list(range(12))
    assert sorted(witness.numbers(queue)) == list(range(12))


def test_messages_with_no_delivery_left_are_held_one_at_a_time(witness, spender, monkeypatch):
    monkeypatch.setattr("engine.brokers.rabbitmq.driver._PAGE_MESSAGES", 1)
    queue = witness.queue(6, limited(0))
    assert [witness.depth(queue) for _ in spender.driver.look(queue, None)] == [5] * 6


@pytest.mark.parametrize(("limit", "count"), [(0, 5), (1, 60)])
def test_a_look_that_is_cancelled_drops_nothing(witness, spender, monkeypatch, limit, count):
    monkeypatch.setattr("engine.brokers.rabbitmq.driver._PAGE_MESSAGES", count // 2)
    queue = witness.queue(count, limited(limit))
    with closing(spender.driver.look(queue, None)) as pages:
        next(pages)
    left = witness.drain(queue)
    assert sorted(int(body) for *_, body in left) == list(range(count))
    assert not any(method.redelivered for method, *_ in left)


def test_ctrl_c_waits_until_a_copy_has_replaced_its_original(witness, spender, monkeypatch):
    queue, publisher = spender.open(witness.queue(3, limited(0))), spender.driver._publisher
    publish = publisher.publish_again

    def interrupted(*arguments):
        publish(*arguments)
        signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(publisher, "publish_again", interrupted)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job has none
    with pytest.raises(KeyboardInterrupt):
        queue.load()
    assert signal.signal(signal.SIGINT, before) is signal.default_int_handler
    assert witness.numbers(queue.address) == [1, 2, 0]


def test_consent_from_an_error_covers_that_queue_alone(witness, rabbit):
    one, other = (rabbit.open(witness.queue(1, limited(4))) for _ in range(2))
    with pytest.raises(errors.UnsafeLook, match=r"uses 1 of .* 4 .* changes the order") as refusal:
        one.load()
    refusal.value.agree()
    assert one.peek().delivery_count == 0
    with pytest.raises(errors.UnsafeLook):
        other.load()


def test_no_look_begins_that_could_not_publish_again(witness, spender):
    queue = witness.queue(2, limited(1))
    full = witness.queue(2, limited(1) | {"x-max-length": 2, "x-overflow": "reject-publish"})
    user = witness.add_user("administrator")
    witness.put(f"permissions/{witness.host}/{user}", configure="", write="", read=".*")
    url = witness.url.replace("guest", user, 1)
    with (
        connect(url, password="guest", spend_delivery=True) as reader,
        pytest.raises(errors.UnsafeLook, match="may not write"),
    ):
        reader.open(queue).load()
    with pytest.raises(errors.UnsafeLook, match="is full"):
        spender.open(full).load()
    spender.read_only = True
    with pytest.raises(errors.UnsafeLook, match="read-only"):
        spender.open(queue).load()
    assert not any(method.redelivered for method, *_ in witness.drain(queue) + witness.drain(full))


def test_rabbitmq_4_3_gets_all_back_by_a_nack_and_needs_no_consent(rabbitmq, witness):
    name = witness.queue(5, limited(20))
    with (
        ScriptedPeer(rabbitmq, "4.3.5") as peer,
        connect(peer.url(witness.url), password="guest") as rabbit,
    ):
        queue = rabbit.open(name)
        keys = {int(each.body): each.key for each in queue.browse()}
        assert transfer.delete(queue, [keys[2]]).done == 1
    steps = (spec.Basic.Consume, spec.Basic.Nack, spec.Basic.Publish, spec.Channel.Close)
    heard = [each for methods in peer.heard for each in methods if isinstance(each, steps)]
    script = " ".join(type(each).__name__ for each in heard)
    assert script.count("Consume Nack Close") == 2
    assert "Consume Close" not in script
    assert "Publish" not in script
    assert all(each.multiple and each.requeue for each in heard if isinstance(each, steps[1]))
    assert sorted(witness.numbers(name)) == [0, 1, 3, 4]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"x-delayed-retry-type": "disabled"}, None),
        ({"x-delayed-retry-type": "all"}, "hide the messages"),
        ({"x-delayed-retry-type": "returned"}, "hide the messages"),
        ({"x-delivery-limit": 0}, "limit of 0"),
    ],
)
def test_what_a_look_still_costs_on_rabbitmq_4_3(witness, driver, arguments, words):
    classic = driver._profiles.read(witness.queue())
    cost = replace(classic, type="quorum", version=(4, 3), arguments=arguments).why_unsafe
    assert words in cost if words else not cost


def test_a_release_that_counts_only_for_those_who_may_configure_is_named(rabbitmq, witness):
    def as_in_4_2_6(method):
        if isinstance(method, spec.Queue.Declare):
            method.passive = False  # so the real broker asks for that right too
        return method

    name, user = witness.queue(3), witness.add_user("management")
    witness.put(f"permissions/{witness.host}/{user}", configure="", write="", read=".*")
    with (
        ScriptedPeer(rabbitmq, "4.2.6", as_in_4_2_6) as peer,
        connect(peer.url(witness.url).replace("guest", user, 1), password="guest") as rabbit,
    ):
        queue = rabbit.open(name)
        with pytest.raises(errors.AccessDenied, match=r"configure right .* 4\.2\.7"):
            queue.load()


@pytest.mark.skipif(not IS_RABBITMQ_4, reason="RabbitMQ 3.10 has no default queue type")
def test_a_new_queue_has_the_default_type_of_its_virtual_host(rabbitmq):
    with Witness(rabbitmq) as own, connect(own.url, password="guest") as rabbit:
        own.put(f"vhosts/{own.host}", default_queue_type="quorum")
        assert ("Type", "quorum") in rabbit.create_queue("plain").info().traits
        assert ("Type", "classic") in rabbit.create_queue("own", queue_type="classic").info().traits
        own.queue(name="plain")  # as the application declares it


def test_a_plain_send_does_not_overtake_messages_without_a_priority(witness, rabbit):
    queue = rabbit.open(witness.queue(2, {"x-max-priority": 9}))
    queue.send(b"2")
    assert witness.numbers(queue.address) == [0, 1, 2]
