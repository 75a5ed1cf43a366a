"""One broker plays a cluster here. `scripts/prove cluster` kills the nodes of a real one."""

from functools import partial
from uuid import uuid4

import pytest

from engine import Message, connect
from engine.brokers.rabbitmq.membership import Cluster
from engine.model import errors
from engine.network import failover
from engine.operations import transfer
from engine.operations.undo import undo
from tests.engine.support import eventually
from tests.support.broker_process import PASSWORD
from tests.support.fronts import Front, through


@pytest.fixture(params=["rabbitmq", "activemq"])
def broker(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def fronts(broker):
    with Front(broker) as one, Front(broker) as other:
        yield one, other


def via(broker, *fronts, password=PASSWORD):
    return connect(through(broker.url(), *fronts), password=password)


def filled(node, count):
    queue = node.create_queue(uuid4().hex)
    queue.send_many([Message(b"%d" % number) for number in range(count)])
    return queue


def test_a_dead_host_is_passed_over_and_then_all_are_named(broker, fronts):
    one, other = fronts
    one.die()
    with via(broker, one, other) as node:
        queue = filled(node, 1)
        assert (node.host_in_use, queue.receive().body) == (other.place, b"0")
        other.die()
        with pytest.raises(errors.ConnectionRefused, match=f"{other.place}.*{one.place}"):
            node.ping()


@pytest.mark.parametrize("fault", [Front.die, Front.fall_silent])
def test_a_connection_leaves_a_host_that_fails_and_does_not_return(
    broker, fronts, fault, monkeypatch
):
    one, other = fronts
    with via(broker, one, other) as node:
        queue = filled(node, 2)
        assert (node.host_in_use, other.main.calls, other.web.calls) == (one.place, 0, 0)
        fault(one)
        with monkeypatch.context() as patch:
            patch.setattr(failover, "QUICK_SECONDS", 0.3)
            assert queue.depth() == 2
            node.ping()
        calls = one.main.calls
        assert [each.body for each in queue.receive_many(2)] == [b"0", b"1"]
        assert (node.host_in_use, one.main.calls) == (other.place, calls)


def test_the_trash_of_one_host_is_found_with_more_in_any_order(broker, fronts, orders):
    one, other = sorted(fronts, key=lambda each: each.place)
    with via(broker, other) as node:
        name = (queue := filled(node, 2)).address
        assert transfer.move(queue, orders).done == 2
    with via(broker, one, other) as node, via(broker, other, one) as turned:
        assert (node.guid, node.name) == (turned.guid, turned.name)
        assert (undo(node).done, turned.open(name).depth(), orders.depth()) == (2, 2, 0)
    with via(broker, one) as alone:
        alone.open(name).purge()  # which makes a newer Trash
    with via(broker, one, other) as later:
        assert later.guid == node.guid != alone.guid


def test_a_wrong_password_goes_to_one_host_only(rabbitmq):
    with Front(rabbitmq) as one, Front(rabbitmq) as other:
        with pytest.raises(errors.WrongLogin):
            via(rabbitmq, one, other, password="wrong")
        assert (one.main.calls, other.main.calls, other.web.calls) == (1, 0, 0)


@pytest.mark.parametrize("is_undo", [False, True])
def test_a_move_whose_host_dies_is_finished_at_another(rabbitmq, monkeypatch, is_undo):
    with Front(rabbitmq) as one, Front(rabbitmq) as other, via(rabbitmq, one, other) as node:
        source, target, publish = filled(node, 40), filled(node, 0), node.driver.publish
        work = partial(transfer.move, source, target)
        if is_undo:
            work()
            work, source, target = partial(undo, node), target, source

        def publish_and_die(*arguments):
            publish(*arguments)
            one.die()

        monkeypatch.setattr(node.driver, "publish", publish_and_die)
        with pytest.raises(errors.ConnectionLost):
            work()
        assert eventually(lambda: source.depth() == 40)
        progress = work()
        assert (source.depth(), progress.skipped, progress.doubtful) == (0, 0, [])
        assert [int(each.body) for each in target.browse()] == list(range(40))


@pytest.mark.parametrize(
    ("name", "nodes", "belongs"),
    [
        ("shop", ["rabbit@a"], True),
        ("rabbit@b.example.org", ["rabbit@a", "rabbit@b"], True),
        ("rabbit@pod-1", ["rabbit@pod-0.mq.svc", "rabbit@pod-1.mq.svc"], True),
        ("two@desk", ["one@localhost", "two@localhost"], True),
        ("rabbit@c", ["rabbit@a", "rabbit@b"], False),
        ("rabbit@desk", ["rabbit@localhost"], False),
    ],
)
def test_the_nodes_of_an_unnamed_cluster_are_known_by_their_own_names(name, nodes, belongs):
    assert Cluster("shop", frozenset(nodes)).has(name) == belongs
