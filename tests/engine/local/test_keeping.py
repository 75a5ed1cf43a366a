"""Messages that are received, but kept until their receiver is known to have read them."""

import pytest

from engine import InvalidSetting
from engine.operations.undo import undo
from tests.engine.support import sql
from tests.faults.world import audit


def keep(node, queue, count):
    keeper, transaction = node.transaction(), node.transaction()
    queue.receive_many(count, transaction=transaction)
    return keeper, transaction.commit_unread(keeper)


def tidy_later(node, clock):
    clock.advance(3600)
    node.tidy()
    audit(node.location)


def test_they_outlast_the_reaper_and_return_to_their_places(node, orders, clock):
    orders.send_many(["a", "b", "c"])
    orders.send("urgent", priority=9)
    keeper, keys = keep(node, orders, 3)
    keeper.let_go(keys[1:2])
    tidy_later(node, clock)
    keeper.rollback()
    tidy_later(node, clock)
    undo(node, node.actions.reversible()[0].id)
    assert [each.text for each in orders.browse()] == ["urgent", "b", "c"]


def test_a_commit_leaves_nothing_behind(node, orders, clock):
    orders.send_many(["a", "b"])
    keep(node, orders, 2)[0].commit()
    tidy_later(node, clock)
    assert node.actions.reversible() == []
    assert sql(node.location, "SELECT count(*) FROM messages") == [(0,)]


def test_they_expire_only_once_they_are_back(node, orders, clock):
    orders.send("a", time_to_live=10)
    keeper, _ = keep(node, orders, 1)
    tidy_later(node, clock)
    keeper.rollback()
    dead = node.open("orders;deadletter")
    assert dead.depth() == 0
    undo(node, node.actions.reversible()[0].id)
    assert (orders.receive(), dead.depth()) == (None, 1)


def test_they_can_return_to_a_queue_that_was_deleted_meanwhile(node, orders, clock):
    orders.send("a")
    keeper, _ = keep(node, orders, 1)
    orders.delete()
    keeper.rollback()
    tidy_later(node, clock)
    for action in reversed(node.actions.reversible()):
        undo(node, action.id)
    assert node.open("orders").receive().text == "a"


def test_a_transaction_cannot_be_its_own_keeper(node):
    transaction = node.transaction()
    with pytest.raises(InvalidSetting, match="give another"):
        transaction.commit_unread(transaction)
