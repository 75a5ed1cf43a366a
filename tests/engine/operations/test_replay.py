import pytest

from engine import InvalidAddress, InvalidSetting, Message, Progress, QueueNotFound
from engine.operations import dead_letters
from engine.operations.dead_letters import replay
from engine.operations.mending import Mend, mend
from engine.operations.undo import redo, undo
from tests.support import failed

pytestmark = pytest.mark.contract

KEPT = [
    (failed.nservicebus(), {"NServiceBus.MessageId", "NServiceBus.EnclosedMessageTypes"}),
    (failed.masstransit(), {"MT-Fault-Address"}),
    (failed.spring(), {"__TypeId__"}),
    (failed.rebus(), {"rbs2-msg-type"}),
]


class Waits(Progress):
    """Notes how many had gone before each wait, which takes no time."""

    def __init__(self, stop_at=None):
        super().__init__()
        self.counts, self.seconds, self.stop_at = [], [], stop_at

    def wait(self, seconds):
        self.counts.append(self.done)
        self.seconds.append(seconds)
        if self.done == self.stop_at:
            self.cancel()
        return self.cancelled


@pytest.fixture
def error(node):
    return node.create_queue("error")


@pytest.fixture
def sales(node):
    return node.create_queue("sales")


def seen(queue):
    return [(each.id, each.body, each.properties) for each in queue.browse()]


def fill(queue, *properties):
    queue.send_many([Message(str(n), properties=each) for n, each in enumerate(properties)])


@pytest.mark.on_brokers
def test_each_returns_without_its_failure_and_undo_brings_that_back(node, error, sales):
    fill(error, *(properties | {"qty": 3} for properties, _ in KEPT))
    before = seen(error)
    expected = [
        (id, body, {name: properties[name] for name in (*kept, "qty")})
        for (id, body, properties), (_, kept) in zip(before, KEPT, strict=True)
    ]
    assert replay(error).done == 4
    assert (seen(error), seen(sales)) == ([], expected)
    assert undo(node).done == 4
    assert (seen(error), seen(sales)) == (before, [])
    assert redo(node).done == 4
    assert (seen(error), seen(sales)) == ([], expected)


@pytest.mark.on_brokers
def test_a_missing_origin_is_named_and_holds_up_no_other(node, error, sales):
    fill(error, failed.nservicebus("gone"), failed.nservicebus("gone"), failed.rebus())
    with pytest.raises(QueueNotFound, match="“gone”"):
        replay(error)
    assert [[each.text for each in queue.browse()] for queue in (error, sales)] == [
        ["0", "1"],
        ["2"],
    ]
    assert "gone" not in [each.address for each in node.describe()]


def test_rabbitmq_s_dead_letter_returns_in_any_node(error, sales):
    death = failed.death() | {"original-expiration": "60000"}
    fill(error, failed.celery() | {"x-death": [death], "x-first-death-queue": "sales"})
    replay(error)
    back = sales.peek()
    assert back.properties == failed.celery() | {"retries": 0}
    assert (back.exchange, back.routing_key, back.time_to_live) == ("shop", "order.placed", 60)


def test_a_journal_s_copy_returns_as_it_is(node, error, sales):
    error.configure(journal=True)
    fill(error, failed.nservicebus())
    before = seen(error)
    error.receive()
    replay(node.open("error;journal"))
    assert (seen(error), seen(sales)) == (before, [])


def test_without_exchanges_the_user_names_the_queue(error, sales):
    fill(error, failed.spring("shop", "order.placed"))
    with pytest.raises(InvalidAddress, match=r"no exchanges\. Choose one of “sales”"):
        replay(error)
    with pytest.raises(InvalidAddress, match="None of these messages came from “sails”"):
        replay(error, to="sails")
    assert replay(error, to="sales").done == 1
    assert sales.peek().routing_key == "order.placed"


def test_the_first_few_go_at_a_rate_in_spells_and_can_be_stopped(error, sales, monkeypatch):
    monkeypatch.setattr(dead_letters, "_HOLD_SECONDS", 0.375)  # a spell of 3
    fill(error, *[failed.nservicebus()] * 9)
    progress = replay(error, None, Waits(), first=5, rate=8)
    assert (progress.counts, progress.done, progress.total) == ([0, 2, 3], 5, 5)
    progress = replay(error, None, Waits(stop_at=1), rate=0.001)
    assert (progress.done, progress.seconds[-1]) == (1, pytest.approx(1000, abs=100))
    assert [each.text for each in sales.browse()] == list("012345")


@pytest.mark.parametrize("bad", [{"rate": 0}, {"rate": float("nan")}, {"first": -1}])
def test_a_bad_limit_changes_nothing(error, sales, bad):
    fill(error, failed.nservicebus())
    with pytest.raises(InvalidSetting):
        replay(error, **bad)
    assert error.depth() == 1


def test_mending_sends_each_to_its_origin_without_its_failure(error, sales):
    fill(error, failed.rebus(), {})
    mend(error, None, Mend(setting={"fixed": True}))
    assert sales.peek().properties == {"rbs2-msg-type": "Shop.PlaceOrder, Shop", "fixed": True}
    assert error.peek().properties == {"fixed": True}


def test_an_error_queue_s_name_tells_the_origin_where_the_framework_names_it_so(node, sales):
    error = node.create_queue("sales_error")
    fill(error, {"MT-Fault-ExceptionType": "Shop.Missing", "qty": 1})
    assert dead_letters.holds_failures(error)
    assert replay(error).done == 1
    assert [each.properties for each in sales.browse()] == [{"qty": 1}]


def test_the_user_names_the_queue_for_a_failure_without_an_origin(error, sales):
    fill(error, {"x-exception-message": "No stock", "qty": 1})
    with pytest.raises(InvalidAddress, match="do not say where they failed"):
        replay(error)
    assert replay(error, to=sales.address).done == 1
    assert [each.properties for each in sales.browse()] == [{"qty": 1}]
