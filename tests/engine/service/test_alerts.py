import pytest

from engine import connect
from engine.service.alerts import ALERTS, QUIET_SECONDS, Alert, AlertWatch, Measure, Situation
from tests.engine.support import eventually


class Lookout:
    def __init__(self, node, clock):
        self.situation, self.news = Situation(), []
        self.watch = AlertWatch(node, self._changed, clock)

    def raised(self):
        return [(each.name, each.queue) for each in self.situation.breaches]

    def look(self):
        self.watch.look()
        return self.raised()

    def _changed(self, situation, started):
        self.news += [(each.name, each.queue) for each in started]
        self.situation = situation


@pytest.fixture
def node(node_path, clock):
    with connect(node_path, clock=clock) as node:
        yield node


@pytest.fixture
def shared_watcher(node, clock):
    shared_watcher = Lookout(node, clock)
    with shared_watcher.watch:
        yield shared_watcher


def test_the_watch_follows_definitions_and_depths(node, orders, shared_watcher):
    shared_watcher.watch.start()
    ALERTS.save(node, "deep", Alert(Measure.DEPTH, 2, "ORDERS"))
    orders.send_many(list("ab"))
    assert eventually(lambda: shared_watcher.raised() == [("deep", "orders")])
    orders.receive()
    assert eventually(lambda: shared_watcher.raised() == [])


def test_a_flapping_alert_is_news_once(node, orders, shared_watcher, clock):
    ALERTS.save(node, "deep", Alert(Measure.DEPTH, 1))
    for seconds, told in ((0, 1), (1, 1), (QUIET_SECONDS - 1, 1), (QUIET_SECONDS, 2)):
        clock.advance(seconds)
        orders.send()
        assert shared_watcher.look() == shared_watcher.look() == [("deep", "orders")]
        orders.receive()
        assert (shared_watcher.look(), len(shared_watcher.news)) == ([], told)


def test_an_age_is_due_when_the_oldest_message_reaches_it(node, orders, shared_watcher, clock):
    ALERTS.save(node, "slow", Alert(Measure.AGE, 300))
    assert shared_watcher.watch.look() is None
    orders.send(priority=0)
    clock.advance(100)
    orders.send(priority=9)
    assert (shared_watcher.watch.look(), shared_watcher.raised()) == (pytest.approx(200), [])
    clock.advance(201)
    assert shared_watcher.look() == [("slow", "orders")]


def test_dead_letters_count_for_their_queue_and_not_as_a_depth(node, orders, shared_watcher):
    node.create_queue("calm")
    ALERTS.save(node, "any", Alert(Measure.DEAD_LETTERS, 1))
    ALERTS.save(node, "deep", Alert(Measure.DEPTH, 1))
    ALERTS.save(node, "named", Alert(Measure.DEAD_LETTERS, 1, "orders"))
    orders.send()
    with node.transaction() as transaction:
        transaction.reject(orders.receive(transaction=transaction))
    assert shared_watcher.look() == [("any", "orders"), ("named", "orders")]


def test_bad_alerts_are_shown_and_stop_no_other(node, orders, shared_watcher):
    node.define("alert", "bad", '{"measure": "depth", "limit": -1}')
    without_queue = {"absent": "absent", "foreign": "elsewhere\\orders", "label": "LABEL:"}
    node.create_queue("another")  # so that the label is ambiguous
    for name, queue in (without_queue | {"sound": "orders"}).items():
        ALERTS.save(node, name, Alert(Measure.DEPTH, 1, queue))
    orders.send()
    assert shared_watcher.look() == [("sound", "orders")]
    assert shared_watcher.situation.without_queue == set(without_queue)
    assert "The limit must be above 0" in shared_watcher.situation.alerts[1].problem
