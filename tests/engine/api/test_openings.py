"""Access, exclusive receivers, and what ends with its owner."""

import pytest

from engine import Access, AccessDenied, InvalidSetting, QueueNotFound, SharingViolation
from tests.engine.support import contents, texts

pytestmark = pytest.mark.contract


@pytest.mark.parametrize(
    ("access", "allowed"),
    [
        ("send", {"send"}),
        ("peek", {"peek", "browse", "held"}),
        ("receive", {"peek", "browse", "held", "receive", "purge"}),
    ],
)
def test_a_handle_does_only_what_it_was_opened_for(node, orders, access, allowed):
    queue = node.open("orders", access=access)
    for verb in allowed:
        getattr(queue, verb)()
    for verb in {"send", "peek", "browse", "held", "receive", "purge", "delete"} - allowed:
        with pytest.raises(AccessDenied, match=f"only to {access}"):
            getattr(queue, verb)()


@pytest.mark.parametrize("how", [{"access": "write"}, {"access": "send", "exclusive": True}])
def test_a_senseless_way_of_opening_is_refused(node, orders, how):
    with pytest.raises(InvalidSetting):
        node.open("orders", **how)


def test_an_exclusive_receiver_keeps_out_receivers_only(node, orders, other):
    alias = other.create_queue("alias", target="orders")
    with node.open("orders", exclusive=True) as sole:
        theirs = other.open("orders")
        theirs.send_many(["a", "b"])
        assert theirs.peek().text == sole.receive().text == "a"
        for rival in (theirs, alias, orders):
            with pytest.raises(SharingViolation, match="exclusively"):
                rival.receive()
    assert theirs.receive().text == "b"
    with pytest.raises(SharingViolation, match="for receiving"):
        node.open("orders", exclusive=True)


def test_a_forgotten_handle_does_not_stay_exclusive(node, orders):
    node.open("orders", exclusive=True)
    assert orders.receive() is None


def test_the_openers_are_listed_until_they_close(node, orders, other, clock):
    assert orders.openers() == []
    first, second = (node.open("orders", access="send") for _ in range(2))
    sole = other.open("orders", access=Access.RECEIVE, exclusive=True)
    first.close()
    assert [(each.access, each.exclusive, each.since) for each in sole.openers()] == [
        (Access.SEND, False, clock.now),
        (Access.RECEIVE, True, clock.now),
    ]
    second.close()
    other.close()
    assert orders.openers() == []
    with pytest.raises(AccessDenied, match="closed"):
        first.send("x")


def test_anyone_may_send_to_a_temporary_queue_but_only_its_creator_receives(node, other):
    with node.create_temporary_queue() as mine:
        theirs = other.open(mine.address)
        theirs.send("x")
        with pytest.raises(AccessDenied, match="creator"):
            theirs.receive()
        theirs.close()
        assert (mine.info().temporary, mine.receive().text) == (True, "x")
    assert not node.exists(mine.address)


def test_all_that_is_temporary_ends_with_its_connection(node, other):
    prices = node.create_topic("prices")
    before = node.describe()
    other.create_temporary_queue()
    other.open("prices").subscribe()
    topic = node.open(other.create_temporary_topic().address)
    other.open(topic.address).subscribe("durable")
    other.close()
    assert node.describe() == before
    prices.send("to nobody")
    with pytest.raises(QueueNotFound):
        topic.send("x")


def test_the_dead_letters_of_a_temporary_queue_outlast_it(node, clock):
    with node.create_temporary_queue() as queue:
        queue.send("x", time_to_live=1)
        clock.advance(2)
    assert texts(contents(node, "system$;deadletter")) == ["x"]
