import signal
import threading

import httpx
import psutil
import pytest
from msgspec.structs import replace

from engine import AccessDenied, Arrived, BlindSpots, ConnectionLost, Missed, QueueNotFound, connect
from engine.brokers.access import HttpApi
from engine.brokers.rabbitmq.routing import RabbitRouting
from engine.brokers.rabbitmq.taps import queue, tap
from tests.engine.brokers.rabbitmq.taps.support import (
    arrivals_until,
    bodies_until,
    events_until,
    watching_process,
)
from tests.support.rabbit_witness import until


def blind_spots(watcher):
    events = events_until(watcher, lambda each: isinstance(each, BlindSpots))
    return " ".join(next(each for each in events if isinstance(each, BlindSpots)).reasons)


def missed(watcher):
    events = events_until(watcher, lambda each: isinstance(each, Missed))
    return [each.count for each in events if isinstance(each, Missed)]


def limited_user(witness, **rights):
    name = witness.add_user("management")
    witness.put(f"permissions/{witness.host}/{name}", **rights)
    return connect(witness.url.replace("guest@", f"{name}@"), password="guest")


@pytest.fixture
def holding_still(monkeypatch):
    """Has a tap's connection take no copies, as if its process were too slow, until it is set."""
    go, consume, receive = threading.Event(), queue.TapQueue._consume, queue.TapQueue.receive
    consuming = set()

    def late_receive(self, timeout):
        if go.is_set() and self not in consuming:
            consuming.add(self)
            consume(self)
        return receive(self, timeout)

    monkeypatch.setattr(queue.TapQueue, "_consume", lambda self: None)
    monkeypatch.setattr(queue.TapQueue, "receive", late_receive)
    monkeypatch.setattr(queue, "MOST_MESSAGES", 4)
    return go


def test_a_tap_s_copies_hide_no_unroutable_traffic(witness, rabbit, monkeypatch):
    rates = {"publish_in": 10.0, "publish_out": 12.0, "publish": 6.0}  # real ones take 10 seconds
    monkeypatch.setattr(RabbitRouting, "_rate", lambda _, listed, counter: rates[counter])
    assert rabbit.routing.topology().exchanges["x"].rate_out == 12
    with rabbit.open("q").watch():
        assert rabbit.routing.topology().exchanges["x"].rate_out == 6


def test_a_queue_keeps_all_that_its_watcher_sees(witness, rabbit):
    witness.channel.queue_bind("q", "amq.headers", arguments={"x-match": "all", "n": 1})
    with rabbit.open("q").watch() as watcher:
        assert "sent straight to the queue" in blind_spots(watcher)
        witness.publish(b"straight", "", "q")
        witness.publish(b"elsewhere", "amq.headers", headers={"n": 2})
        witness.publish(b"a", "amq.headers", headers={"n": 1})
        witness.publish(b"b", message_id="7", headers={"qty": 3}, priority=2)
        seen = arrivals_until(watcher, b"b")
    stored = list(rabbit.open("q").browse())
    assert [each.queue for each in seen] == ["q", "q"]
    assert [replace(each.message, arrived_at=0.0) for each in seen] == [
        replace(each, key=0) for each in stored[1:]
    ]
    assert witness.listed("queues", "name") == ["q"]


def test_only_a_watcher_of_a_queue_opens_a_tap(witness, rabbit):
    orders = rabbit.open("q")
    with rabbit.watch(), orders.notify(print):
        assert witness.listed("queues", "name") == ["q"]


def test_a_tap_is_not_among_the_users_queues(witness, rabbit):
    own = witness.channel.queue_declare("", exclusive=True).method.queue
    before = rabbit.routing.topology().exchanges
    with connect(witness.url, password="guest") as other, other.open("q").watch():
        assert len(witness.listed("queues", "name")) == 4
        assert [each.address for each in rabbit.describe()] == [own, "q"]
        assert rabbit.routing.route("x", "k").queues == ("q",)
        for name, exchange in rabbit.routing.topology().exchanges.items():
            assert set(map(repr, exchange.bindings)) == set(map(repr, before[name].bindings))


def test_what_no_queue_takes_is_still_returned_or_passed_to_the_alternate(witness, rabbit):
    witness.channel.exchange_declare("dead end", "fanout", internal=True)
    witness.channel.exchange_bind("dead end", "x", "on")
    witness.channel.exchange_declare("y", arguments={"alternate-exchange": "amq.fanout"})
    witness.channel.queue_bind("q", "y", "k")
    witness.channel.queue_bind(witness.queue(name="rest"), "amq.fanout")
    with rabbit.open(r"exchange$\x").watch() as watcher, rabbit.open(r"exchange$\y").watch():
        assert "only on to the exchange “dead end”" in blind_spots(watcher)
        assert not witness.publish(b"lost", key="other")
        assert not witness.publish(b"lost", key="on")
        witness.publish(b"1", "y", "other")
        witness.publish(b"seen")
        (arrival,) = arrivals_until(watcher, b"seen")
    assert (arrival.queue, arrival.message.routing_key) == (r"exchange$\x", "k")
    assert witness.numbers("rest") == [1]
    rabbit.open(r"exchange$\dead end").watch().close()


def test_a_full_tap_refuses_nothing_and_fills_no_dead_letter_queue(
    witness, rabbit, holding_still, monkeypatch
):
    monkeypatch.setattr(queue.TapQueue, "shed", lambda self: 0)
    witness.channel.queue_bind(witness.queue(name="dead"), "amq.fanout")
    witness.policy(".*", {"overflow": "reject-publish", "dead-letter-exchange": "amq.fanout"})
    with rabbit.open("q").watch() as watcher:
        for number in range(20):
            assert witness.publish(b"%d" % number, headers={"CC": ["dead"], "BCC": ["dead"]})
        assert missed(watcher) == [0]  # the broker does not say how many it dropped
        holding_still.set()
        assert bodies_until(watcher, b"19") == [b"16", b"17", b"18", b"19"]
    assert (witness.numbers("q"), witness.depth("dead")) == (list(range(20)), 0)


def test_a_backlog_on_the_broker_is_purged_and_counted(witness, rabbit, holding_still):
    with rabbit.open("q").watch() as watcher:
        witness.publish(b"a")
        witness.publish(b"b")
        assert missed(watcher) == [2]


def test_copies_that_no_one_reads_are_bounded_and_counted(monkeypatch):
    monkeypatch.setattr(queue, "MOST_MESSAGES", 3)
    monkeypatch.setattr(queue, "MOST_BYTES", 10)
    backlog = tap.Backlog()
    for bodies, kept in (([b"a", b"b", b"c", b"d"], 3), ([bytes(6), bytes(6), bytes(11)], 1)):
        deliveries = [queue.Delivery(b"", 0, False, b"", b"", b"", body) for body in bodies]
        backlog.add(deliveries)
        assert backlog.take(0) == ([Missed(len(bodies) - kept)], deliveries[-kept:])


def test_an_auto_delete_exchange_goes_when_it_would_have(witness, rabbit):
    for name in ("unbound", "bound"):
        witness.channel.exchange_declare(name, auto_delete=True)
    witness.channel.queue_bind("q", "bound", "k")
    with rabbit.open(r"exchange$\unbound").watch(), rabbit.open("q").watch() as watcher:
        assert "through “bound”: it is auto-delete" in blind_spots(watcher)
        witness.channel.queue_unbind("q", "bound", "k")
        assert "bound" not in witness.listed("exchanges", "name")
    assert "unbound" in witness.listed("exchanges", "name")


def test_a_tap_follows_the_real_bindings_though_no_one_reads_it(witness, rabbit):
    def copies():
        return witness.listed("bindings", "routing_key").count("new") - 1

    with rabbit.open(r"exchange$\x").watch() as watcher, rabbit.open("q").watch():
        witness.channel.queue_bind("q", "x", "new")
        witness.channel.queue_unbind("q", "x", "k")
        until(lambda: copies() == 2 and not witness.publish(b"old"))
        assert missed(watcher) == [0]  # something may have come before the copy was made
        witness.publish(b"new", key="new")
        assert b"new" in bodies_until(watcher, b"new")


def test_a_tap_ends_with_what_it_watches(witness, rabbit):
    with rabbit.open(r"exchange$\x").watch() as watcher:
        witness.channel.exchange_delete("x")
        with pytest.raises(QueueNotFound, match="“x” was deleted"):
            events_until(watcher, lambda _: False)
        assert witness.listed("queues", "name") == ["q"]


def test_a_tap_outlasts_a_break_and_says_so(witness, rabbit):
    with rabbit.open("q").watch() as watcher:
        for connection in list(rabbit.driver._pool._connections):
            with connection._lock:
                connection._pika.abort()
        assert missed(watcher) == [0]
        until(lambda: witness.publish(b"after") and Arrived in map(type, watcher.poll(0.1)))


def test_a_broker_that_is_stopping_is_not_taken_to_have_lost_the_queue(rabbit, monkeypatch):
    orders = rabbit.open("q")
    with orders.watch() as watcher, monkeypatch.context() as stopping:
        stopping.setattr(HttpApi, "request", lambda *_, **__: httpx.Response(404))
        assert missed(watcher) == [0]
        with pytest.raises(ConnectionLost, match="stopping"):
            orders.info()


def test_a_stopped_watcher_holds_up_no_one_and_a_killed_one_leaves_nothing(witness):
    with watching_process(witness.url, "node.open('q').watch()") as process:
        psutil.Process(process.pid).suspend()
        assert witness.publish(b"a")
        assert len(witness.listed("queues", "name")) == 3
    assert process.returncode == -signal.SIGKILL
    until(lambda: witness.listed("queues", "name") == ["q"])
    assert witness.listed("bindings", "destination") == ["q", "q"]


def test_it_does_what_the_users_rights_allow(witness):
    witness.channel.queue_bind("q", "amq.direct", "k")
    own = r"^amq\.gen"
    node = limited_user(witness, configure=own, write=own, read=f"{own}|^[xq]$")
    with node, node.open("q").watch() as watcher:
        spots = blind_spots(watcher)
        assert "“amq.direct”: you have no right" in spots
        assert "may miss messages unawares" in spots
        witness.publish(b"a")
        assert bodies_until(watcher, b"a") == [b"a"]
    node = limited_user(witness, configure="", write="", read=".*")
    with node, pytest.raises(AccessDenied, match="rights on names that begin with"):
        node.open("q").watch()
