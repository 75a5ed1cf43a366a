import time

import pytest
from msgspec.structs import replace

from engine import AccessDenied, NodeError, Unrouted, connect
from engine.brokers.rabbitmq.taps.firehose import RabbitFirehose
from engine.operations import move
from tests.engine.brokers.rabbitmq.taps.support import (
    arrivals_until,
    events_until,
    watching_process,
)
from tests.support.fronts import Front, through


def state(witness):
    found = witness.web.get(f"vhosts/{witness.host}").json()
    return found["tracing"], found["metadata"]


def fates(arrivals):
    return [(each.message.text, each.queue, isinstance(each, Unrouted)) for each in arrivals]


def test_a_queues_watcher_sees_each_way_in_once_and_what_no_queue_took(witness, rabbit):
    witness.queue(name="other")
    witness.channel.exchange_declare("brief", auto_delete=True)
    witness.channel.queue_bind("q", "brief", "k")
    with rabbit.watch_firehose("q") as watcher:
        witness.publish(b"bound")
        witness.publish(b"brief", "brief")
        witness.publish(b"another's", "", "other")
        witness.publish(b"far off", "amq.direct")
        witness.publish(b"wrong key", key="kk")
        witness.publish(b"wrong name", "", "qq")
        witness.publish(b"straight", "", "q")
        assert sorted(fates(arrivals_until(watcher, b"straight"))) == [
            ("bound", "q", False),
            ("brief", "q", False),
            ("straight", "q", False),
            ("wrong key", r"exchange$\x", True),
            ("wrong name", "exchange$\\", True),
        ]


def test_a_traced_message_is_the_one_in_the_queue(witness, rabbit):
    properties = {
        "headers": {"qty": 3, "lines": [{"sku": b"\xff"}]},
        "timestamp": int(time.time()),
        "priority": 200,
        "delivery_mode": 2,
        "expiration": "600000",
        "message_id": "7",
        "user_id": "guest",
    }
    with rabbit.watch_firehose("q") as watcher:
        witness.publish(b"\0\xff", "", "q", **properties)
        rabbit.open("q").send("ours", label="Label")
        seen = [replace(each.message, arrived_at=0.0) for each in arrivals_until(watcher, b"ours")]
    assert seen == [replace(each, key=0, arrived_at=0.0) for each in rabbit.open("q").browse()]


def test_a_move_of_ours_is_seen_once_with_its_own_key(witness, rabbit):
    witness.publish(b"moved")
    target = rabbit.create_queue("r")
    with rabbit.watch_firehose("r") as watcher:
        move(rabbit.open("q"), target)
        (arrival,) = arrivals_until(watcher, b"moved")
    assert (arrival.message.exchange, arrival.message.routing_key) == ("x", "k")


def test_everything_is_seen_in_each_queue_that_takes_it(witness, rabbit):
    witness.channel.queue_bind(witness.queue(name="r"), "x", "#")
    with rabbit.open("q").watch(), rabbit.watch_firehose() as watcher:
        witness.publish(b"both")
        witness.publish(b"lost", "amq.direct")
        assert fates(arrivals_until(watcher, b"lost")) == [
            ("both", "q", False),
            ("both", "r", False),
            ("lost", r"exchange$\amq.direct", True),
        ]


def test_an_exchanges_watcher_sees_what_matches_no_binding(witness, rabbit):
    with rabbit.watch_firehose(r"exchange$\x") as watcher:
        witness.publish(b"bound")
        assert not witness.publish(b"lost", key="other")
        assert fates(arrivals_until(watcher, b"lost")) == [
            ("bound", r"exchange$\x", False),
            ("lost", r"exchange$\x", True),
        ]


def test_the_last_watcher_puts_the_switch_back_and_changes_nothing_else(witness, rabbit):
    described = {"description": "Shop", "tags": "a,b", "default_queue_type": "classic"}
    witness.put(f"vhosts/{witness.host}", **described)
    _, metadata = state(witness)
    with connect(witness.url, password="guest") as other:
        with rabbit.watch_firehose():
            other.watch_firehose("q")
        assert state(witness) == (True, metadata)
        assert not rabbit.firehose.is_left_on()
    assert state(witness) == (False, metadata)


def test_a_firehose_that_was_on_stays_on_and_needs_no_administrator(witness, rabbit):
    user = witness.add_user("management")
    with connect(witness.url.replace("guest@", f"{user}@"), password="guest") as node:
        with pytest.raises(AccessDenied, match="administrator tag"):
            node.watch_firehose()
        rabbit.read_only = True
        with pytest.raises(AccessDenied, match="read-only"):
            rabbit.watch_firehose()
        witness.put(f"vhosts/{witness.host}", tracing=True)
        rabbit.watch_firehose().close()
        with node.watch_firehose() as watcher:
            witness.publish(b"a")
            assert arrivals_until(watcher, b"a")
            witness.put(f"vhosts/{witness.host}", tracing=False)
            with pytest.raises(NodeError, match="turned the firehose off"):
                events_until(watcher, lambda _: False)


def test_a_read_only_connection_only_puts_the_switch_back(witness, rabbit, rabbitmq):
    with rabbit.watch_firehose():
        rabbit.read_only = True
    assert not state(witness)[0]
    witness.put(f"vhosts/{witness.host}", tracing=True)
    with pytest.raises(AccessDenied, match="read-only"):
        rabbit.firehose.turn_off()
    with (
        Front(rabbitmq) as one,
        Front(rabbitmq) as other,
        connect(through(witness.url, one, other), password="guest") as node,
    ):
        node.read_only = True
        watcher = node.watch_firehose()
        one.fall_silent()  # so that the watcher finds it off only after a break
        witness.put(f"vhosts/{witness.host}", tracing=False)
        one.die()
        with pytest.raises((AccessDenied, NodeError), match="the firehose o"):
            events_until(watcher, lambda _: False)
    assert not state(witness)[0]


def test_the_switch_of_a_node_that_is_no_longer_in_use_is_put_back(witness, rabbitmq, monkeypatch):
    # One broker plays two nodes.
    monkeypatch.setattr(RabbitFirehose, "node", lambda self: self._login.webs.current)
    with (
        Front(rabbitmq) as one,
        Front(rabbitmq) as other,
        connect(through(witness.url, one, other), password="guest") as before,
        connect(through(witness.url, other, one), password="guest") as after,
    ):
        with before.watch_firehose():
            watcher = after.watch_firehose()
        assert state(witness)[0]
        watcher.close()
        assert not state(witness)[0]


def test_the_next_connection_learns_that_a_killed_watcher_left_it_on(witness, rabbit):
    with watching_process(witness.url, "node.watch_firehose()"):
        assert not rabbit.firehose.is_left_on()
    assert rabbit.firehose.is_left_on()
    rabbit.firehose.turn_off()
    assert not state(witness)[0]
    assert not rabbit.firehose.is_left_on()
