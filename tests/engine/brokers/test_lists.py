"""What is the same on both brokers, and unlike on a local node."""

import stat

import pytest

from engine import Capability, Message, NothingToUndo, Unsupported, connect
from engine.operations.transfer import delete, move
from engine.operations.undo import undo
from tests.engine.operations.support import keys
from tests.engine.support import texts

pytestmark = pytest.mark.on_brokers


def test_when_told_to_it_reads_only_on_load(node, orders, other, clock):
    orders.send_many("abc" + each for each in "123")
    node.loads_by_itself = False
    assert (keys(orders), orders.peek(), orders.snapshot()) == ([], None, None)
    assert not other.open("orders").receive().redelivered
    snapshot = orders.load(limit=1)
    assert (snapshot.at, snapshot.count, snapshot.depth, snapshot.is_cut) == (
        clock.now,
        1,
        2,
        False,
    )
    assert texts(other.open("orders").receive_many(9)) == ["abc2", "abc3"]
    assert texts(node.open("orders").browse()) == ["abc2"]


def test_keys_outlast_other_looks(orders):
    orders.send_many("abcd" + each for each in "1234")
    listed = keys(orders)
    orders.receive()
    orders.send("later")
    assert [orders.peek().key for _ in range(5)] == [listed[1]] * 5
    assert delete(orders, listed[2:]).done == 2
    assert texts(orders.browse()) == ["abcd2", "later"]


def test_a_job_says_how_many_lay_beyond_the_list(node, orders, tmp_path):
    orders.send_many(Message("x", properties={"n": n}) for n in range(5))
    node.loads_by_itself = False
    orders.load(limit=2)
    outcome = delete(orders, "n >= 0")
    assert (outcome.done, outcome.unlisted, orders.depth()) == (2, 3, 3)


def test_what_it_lacks_is_refused_with_the_reason(node, orders, tmp_path):
    uses = {
        Capability.TOPICS: lambda: node.create_topic("prices"),
        Capability.TEMPORARY_QUEUES: lambda: orders.request("x"),
        Capability.SETTINGS: lambda: orders.configure(journal=True),
        Capability.TRACING: orders.openers,
        Capability.SCHEDULER: orders.unschedule,
        Capability.HOSTING: lambda: node.back_up(tmp_path / "copy"),
        Capability.ROUTING: lambda: node.routing,
        Capability.TRANSACTIONS: lambda: orders.send("x", transaction=node.transaction()),
    }
    for capability in uses.keys() - node.capabilities:
        with pytest.raises(Unsupported, match=node.why_not(capability)):
            uses[capability]()
    assert orders.depth() == 0


def test_the_copies_are_private_and_go_in_time(node, orders, clock, private_home):
    orders.send(bytes(2**20))
    orders.purge()
    (ledger,) = (private_home / "brokers").iterdir()
    assert (stat.S_IMODE(ledger.stat().st_mode), ledger.stat().st_size > 2**20) == (0o600, True)
    clock.advance(7 * 86400)
    with pytest.raises(NothingToUndo):
        undo(node)
    assert ledger.stat().st_size < 2**18


def test_nothing_is_removed_unless_its_copy_is_kept(node, orders, private_home):
    orders.send("x")
    (ledger,) = (private_home / "brokers").iterdir()
    ledger.write_bytes(b"damaged" * 1000)
    for removal in (orders.purge, orders.delete, lambda: delete(orders, None)):
        with pytest.raises(Exception, match=ledger.name):
            removal()
    assert texts(orders.browse()) == ["x"]


def test_a_move_from_a_local_node_is_undone_there(orders, tmp_path):
    with connect(tmp_path / "near.mq") as near:
        source = near.create_queue("source")
        source.send_many(["a", "b"])
        move(source, orders)
        assert (undo(near).done, texts(source.browse()), orders.depth()) == (2, ["a", "b"], 0)
