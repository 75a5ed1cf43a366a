import threading

import pytest

from engine import Message, Missed
from engine.operations import transfer, undo
from engine.service.triggers import waiting
from engine.service.triggers.model import Notify, Outcome, Trigger, When
from tests.engine.support import eventually

FIRST = "A message is waiting in “orders”: "


def test_every_arrival_fires_even_if_it_is_taken_at_once_but_no_earlier_one(orders, runner):
    orders.send(label="earlier", properties={"amount": 500})
    runner.add(Notify(), selector="amount > 100")
    orders.send(label="small", properties={"amount": 5})
    orders.send(label="big", properties={"amount": 500})
    assert [each.delivery_count for each in orders.receive_many(9)] == [1, 1, 1]
    runner.notices("1 matching message arrived in “orders”: big")


def test_a_selector_reads_the_body_of_an_arrival_and_of_one_that_returns(node, orders, runner):
    orders.send({"amount": 500}, label="big")
    transaction = node.transaction()
    orders.receive(transaction=transaction)
    runner.add(Notify(), selector="$.amount > 100", when=When.FIRST)
    orders.send({"amount": 5}, label="small")
    transaction.rollback()
    first = "A matching message is waiting in “orders”: "
    runner.notices(first + "big")
    orders.purge()
    orders.send({"amount": 900}, label="bigger")
    runner.notices(first + "big", first + "bigger")


def test_the_first_fires_again_only_after_the_queue_was_empty(node, orders, runner):
    runner.add(Notify(), when=When.FIRST)
    orders.send(label="a")
    orders.send(label="b")
    orders.receive_many(2)
    orders.send(label="c")
    transaction = node.transaction()
    orders.receive(transaction=transaction)
    transaction.rollback()
    orders.purge()
    orders.send(label="d")
    runner.notices(*(FIRST + each for each in "acd"))


def test_each_first_has_its_notice_even_if_the_trigger_learns_of_them_at_once(orders, runner):
    runner.add(Notify(), when=When.FIRST)
    (running,) = runner.supervisor._running.values()
    caught_up = threading.Event()
    running._fired = lambda firing: (runner.firings.append(firing), caught_up.wait(60))
    for label in "abc":
        orders.send(label=label)
        assert eventually(lambda: runner.firings)
        orders.receive()
    caught_up.set()
    runner.notices(*(FIRST + each for each in "abc"))


def test_what_waited_while_no_one_ran_triggers_is_a_first(orders, runner):
    orders.send(label="old")
    runner.add(Notify(), when=When.FIRST)
    runner.notices(FIRST + "old")


def test_an_undone_delete_is_a_first(node, orders, runner):
    orders.send(label="a")
    transfer.delete(orders, None)
    runner.add(Notify(), when=When.FIRST)
    undo.undo(node)
    runner.notices(FIRST + "a")


def test_a_depth_counts_matches_and_is_rearmed_below(orders, runner):
    runner.add(Notify(), when=When.DEPTH, depth=3, selector="JMSType = 'x'")
    orders.send_many([Message(type="x")] * 2 + [Message(type="y")] * 5)
    orders.send_many([Message(type="x")] * 2)
    orders.receive()
    orders.send(type="x")  # it has not been below 3
    orders.receive_many(2, selector="JMSType = 'x'")
    orders.send(type="x")
    runner.notices(*["“orders” has reached 3 matching messages."] * 2)


def test_a_trigger_outlives_its_queue(node, orders, runner):
    runner.add(Notify())
    orders.delete()
    runner.fails("“orders” has been deleted.")
    again = node.create_queue("orders")
    assert eventually(lambda: runner.texts(Outcome.DONE) == ["Started again."])
    again.send(label="back")
    runner.notices("1 message arrived in “orders”: back")


def test_a_topic_is_refused_in_words(node, runner):
    runner.add(Notify(), queue=node.create_topic("prices").address)
    runner.fails("Use one of its subscriptions.")


def test_missed_arrivals_are_reported(orders, runner, monkeypatch):
    with orders.watch() as watcher:
        kind = type(watcher)
    poll = kind.poll
    monkeypatch.setattr(kind, "poll", lambda *given: (e := poll(*given)) and [Missed(7), *e])
    runner.add(Notify())
    orders.send(label="next")
    runner.notices("1 message arrived in “orders”: next")
    runner.fails("It fell behind, and missed 7 messages.")


def test_after_missed_events_the_depth_is_read_anew(orders):
    counted = waiting.WaitingMessages(orders, Trigger("orders", Notify(), When.DEPTH, 2))
    orders.send_many([b"", b""])
    assert not counted.reached
    counted.note(Missed(2))
    assert counted.reached


@pytest.mark.parametrize("backlog", [0, 3000])
def test_a_tally_keeps_queue_order_though_it_knows_few_keys(orders, monkeypatch, backlog):
    monkeypatch.setattr(waiting, "SPARE_KEYS", 100)
    orders.send_many([b""] * backlog)
    with orders.watch() as watcher:
        counted = waiting.WaitingMessages(orders, Trigger("orders", Notify()))
        orders.send_many([b""] * 500)
        expected, popped = [each.key for each in orders.browse()], []
        while len(popped) < len(expected):
            while events := watcher.poll():
                for event in events:
                    counted.note(event)
            keys = counted.pop(70)
            assert [each.key for each in orders.receive_many(len(keys))] == keys != []
            popped += keys
    assert popped == expected
