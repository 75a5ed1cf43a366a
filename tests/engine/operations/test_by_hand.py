"""Receiving by hand, and restoring the Trash's copies."""

from functools import partial

import pytest

from engine import Acknowledge, Departed, Departure, InvalidSetting, Message, NothingToUndo, Verb
from engine.operations.dead_letters import replay
from engine.operations.transfer import delete, edit, move
from engine.operations.undo import empty_trash, redo, restore_copies, undo
from tests.engine.conftest import BROKERS
from tests.engine.operations.support import ids, keys
from tests.engine.support import contents, drain, texts

on_every_kind = pytest.mark.parametrize("reach", ["local", "remote", *BROKERS])


def receive(queue, **where):
    with queue.node.actions.transaction() as transaction:
        return queue.receive(transaction=transaction, **where)


@on_every_kind
def test_a_receive_by_hand_is_logged_undone_and_redone(node, orders):
    sent = orders.send_many(Message(each, properties={"n": ord(each)}) for each in "abc")
    assert [receive(orders).text, receive(orders, selector="n = 99").text] == ["a", "c"]
    assert receive(orders, selector="n = 0") is None
    assert [each.summary for each in node.actions.reversible()] == [
        "receive 1 message from “orders”"
    ] * 2
    assert (undo(node).done, undo(node).done, sorted(ids(orders))) == (1, 1, sorted(sent))
    assert (redo(node).done, sorted(texts(orders.browse()))) == (1, ["b", "c"])


@on_every_kind
def test_commits_in_a_row_share_an_entry_and_a_rollback_has_none(node, orders):
    orders.send_many(list("abc"))
    transaction = node.actions.transaction()
    first, _ = orders.receive_many(2, transaction=transaction)
    transaction.commit([first])
    transaction.commit()
    orders.receive(transaction=transaction)
    transaction.rollback()
    assert [(each.verb, each.count) for each in node.actions.reversible()] == [(Verb.RECEIVE, 2)]
    assert (undo(node).done, sorted(texts(orders.browse()))) == (2, list("abc"))


@pytest.mark.parametrize("reach", ["local", "remote"])
def test_a_receive_by_hand_is_a_real_one_and_outlasts_the_reaper(node, host, clock):
    admin, orders = node.create_queue("admin"), node.create_queue("orders", journal=True)
    orders.send_many([Message("a", admin_queue="admin", acknowledge=Acknowledge.RECEIVE), "b"])
    before = list(orders.browse())
    with host.open("orders").watch() as watcher:
        receive(orders)
        causes = [each.cause for each in drain(watcher) if isinstance(each, Departed)]
    assert causes[-1] is Departure.RECEIVED
    assert (admin.depth(), texts(contents(node, "orders;journal"))) == (1, ["a"])
    clock.advance(61)
    node.tidy()
    undo(node)
    assert (list(orders.browse()), orders.info().size) == (before, 2)
    receive(orders)
    empty_trash(node)
    assert admin.depth() == 2


@on_every_kind
def test_copies_are_restored_where_an_undo_skips(node, orders, target):
    sent = orders.send_many(list("abc"))
    move(orders, target)
    target.receive()
    (action,) = node.actions.reversible()
    outcome = undo(node)
    assert (outcome.done, outcome.skipped) == (2, 1)
    assert restore_copies(node, action.id).done == 1
    assert (sorted(ids(orders)), target.depth()) == (sorted(sent), 0)
    assert node.actions.log()[0].summary.startswith("restore the copies, for 1 message: move 3")
    with pytest.raises(NothingToUndo):
        restore_copies(node, action.id)


@on_every_kind
def test_restoring_copies_takes_nothing_away(node, orders):
    orders.send("old")
    edit(orders, keys(orders)[0], Message("new"))
    restore_copies(node, node.actions.reversible()[0].id)
    assert sorted(texts(orders.browse())) == ["new", "old"]
    delete(orders, None)
    with pytest.raises(NothingToUndo, match="no copies"):
        restore_copies(node, node.actions.reversible()[0].id)


@pytest.mark.parametrize("selector", ["", " "])
def test_an_empty_selector_takes_nothing(orders, archive, selector):
    orders.send("a")
    for job in (partial(delete, orders), partial(move, orders, archive), partial(replay, orders)):
        with pytest.raises(InvalidSetting, match="empty"):
            job(selector)
    assert orders.depth() == 1
