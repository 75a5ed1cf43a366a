import pytest

from engine import (
    Capability,
    HeldState,
    InvalidSetting,
    Message,
    MessageClass,
    MessageNotFound,
    TransactionAborted,
)
from tests.engine.support import contents, counts, eventually, reap, texts

pytestmark = pytest.mark.contract


@pytest.fixture
def transaction(node):
    return node.transaction()


def test_a_commit_takes_effect_across_queues_and_topics_at_once(node, orders, other):
    invoices, prices = node.create_queue("invoices"), node.create_topic("prices")
    queues = [other.open(each.address) for each in (orders, invoices, prices.subscribe("audit"))]
    orders.send("x")
    with node.transaction() as transaction:
        order = orders.receive(transaction=transaction)
        for target in (invoices, prices):
            target.send(order.body, transaction=transaction)
        assert list(map(counts, queues)) == [(0, 1, 0, 0), (0, 0, 1, 0), (0, 0, 1, 0)]
        assert [queue.receive() for queue in queues] == [None] * 3
    assert list(map(counts, queues)) == [(0, 0, 0, 0), (1, 0, 0, 0), (1, 0, 0, 0)]


def test_an_exception_drops_the_sends_and_puts_messages_back_in_place(node, orders):
    def fail():
        with node.transaction() as transaction:
            orders.receive(transaction=transaction, id=ids[1])
            orders.send("dropped", transaction=transaction)
            orders.send("d")
            raise KeyError

    ids = orders.send_many(["a", "b", "c"])
    with pytest.raises(KeyError):
        fail()
    assert (counts(orders), orders.info().size) == ((4, 0, 0, 0), 4)
    taken = orders.receive_many(9)
    assert (texts(taken), [each.delivery_count for each in taken]) == (list("abcd"), [1, 2, 1, 1])


def test_a_transaction_larger_than_a_chunk_keeps_its_order(orders, transaction):
    ids = orders.send_many(["x"] * 2500, transaction=transaction)
    transaction.commit()
    for end in (transaction.rollback, transaction.commit):
        assert [each.id for each in orders.receive_many(9999, transaction=transaction)] == ids
        end()
    assert (counts(orders), orders.info().size) == ((0, 0, 0, 0), 0)


def test_a_transactional_queue_keeps_commit_order_and_makes_all_recoverable(node, transaction):
    queue = node.create_queue("ledger", transactional=True)
    queue.send("last", priority=9, express=True, transaction=transaction)
    queue.send_many([Message("first", priority=0, express=True), Message("second", priority=8)])
    transaction.commit()
    assert texts(queue.browse()) == ["first", "second", "last"]
    assert not any(message.express for message in queue.browse())


def test_what_is_held_shows_who_has_held_it_since_when(orders, transaction, clock):
    orders.send_many(["locked", Message("delayed", delay=5)])
    orders.receive(transaction=transaction)
    orders.send("staged", transaction=transaction)
    locked, staged, delayed = orders.held()
    assert [locked.state, staged.state, delayed.state] == list(HeldState)
    assert (locked.holder, locked.since, delayed.due_at) == (staged.holder, clock.now, clock() + 5)
    assert locked.who.startswith(orders.node.actions.user)
    assert transaction.held() == [locked, staged]


def test_releasing_a_hung_holder_makes_its_commit_fail(orders, other, transaction):
    orders.send("x")
    orders.receive(transaction=transaction)
    orders.send("dropped", transaction=transaction)
    holder = orders.held()[0].holder
    assert [other.release(each) for each in (holder, holder, 2**70)] == [1, 0, 0]
    assert counts(orders) == (1, 0, 0, 0)
    for use in (lambda: orders.send("y", transaction=transaction), transaction.commit):
        with pytest.raises(TransactionAborted):
            use()
    assert orders.receive(transaction=transaction).redelivered
    transaction.commit()
    assert counts(orders) == (0, 0, 0, 0)


@pytest.mark.on_brokers(Capability.TRANSACTIONS)
def test_closing_a_connection_rolls_back(node, orders, other, transaction):
    orders.send("x")
    orders.receive(transaction=transaction)
    orders.send("dropped", transaction=transaction)
    node.close()
    if Capability.LIVE_LISTS not in node.capabilities:  # a broker notices in its own time
        eventually(lambda: counts(other.open("orders"))[0])
    assert counts(other.open("orders")) == (1, 0, 0, 0)


@pytest.mark.usefixtures("local_only")
@pytest.mark.parametrize("held_before", [False, True])
def test_what_a_thread_locks_while_its_connection_closes_comes_back(
    node, orders, other, transaction, monkeypatch, held_before
):
    def receive_late(*_):
        assert theirs.receive(transaction=transaction)

    theirs = node.open("orders")
    other.open("orders").send("x")
    if held_before:
        theirs.send("y", transaction=node.transaction())
    node.store.housekeeper.stop()
    monkeypatch.setattr(node.store.housekeeper, "catch_up", receive_late)
    node.close()
    assert other.open("orders").receive().redelivered


@pytest.mark.on_brokers(Capability.TRANSACTIONS)
def test_a_transaction_belongs_to_its_connection(orders, other):
    with pytest.raises(InvalidSetting, match="another connection"):
        orders.send("x", transaction=other.transaction())


@pytest.mark.on_brokers(Capability.TRANSACTIONS)
def test_a_transaction_ends_only_its_own_holds(node, orders, transaction):
    orders.send_many(["mine", "theirs"])
    rival = node.transaction()
    mine, theirs = (orders.receive(transaction=each) for each in (transaction, rival))
    for end in (transaction.commit, transaction.rollback):
        with pytest.raises(MessageNotFound):
            end([mine, theirs])
    with pytest.raises(MessageNotFound):
        transaction.reject(theirs)
    assert counts(orders) == (0, 2, 0, 0)


def test_a_rollback_forgets_a_rejection(node, orders, transaction):
    orders.send("x")
    transaction.reject(orders.receive(transaction=transaction))
    transaction.rollback()
    orders.receive(transaction=transaction)
    transaction.commit()
    assert contents(node, "orders;deadletter") == []


def test_a_purge_spares_locked_and_staged_messages(node, orders, transaction, clock):
    orders.send_many(["locked", "ready", Message("delayed", delay=5)])
    orders.receive(transaction=transaction)
    staging = node.transaction()
    orders.send("staged", transaction=staging)
    assert orders.purge() == 2
    reap(node, clock)
    assert (counts(orders), orders.info().size) == ((0, 1, 1, 0), 12)
    staging.commit()
    transaction.rollback()
    assert texts(orders.browse()) == ["locked", "staged"]


@pytest.mark.parametrize(
    ("end", "text", "outcome"),
    [
        ("commit", "staged", MessageClass.NACK_BAD_DST_Q),
        ("rollback", "locked", MessageClass.NACK_Q_DELETED),
    ],
)
def test_what_was_held_in_a_deleted_queue_is_dead_lettered(
    node, orders, transaction, clock, end, text, outcome
):
    orders.send("locked")
    orders.receive(transaction=transaction)
    orders.send("staged", transaction=transaction)
    orders.delete()
    reap(node, clock)
    getattr(transaction, end)()
    (dead,) = contents(node, "system$;deadletter")
    assert (dead.text, dead.message_class, dead.destination) == (text, outcome, "orders")
