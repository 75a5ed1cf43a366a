import pytest

from engine import Message, connect
from engine.operations.undo import undo
from tests.engine.support import texts

DAY = 86_400
YEAR = 365 * DAY

every_ledger = pytest.mark.parametrize("reach", ["local", "rabbitmq"])


@pytest.fixture
def kept_after(node, clock):
    """How many actions the Trash has once the clock has moved."""

    def kept_after(seconds):
        clock.advance(seconds)
        if hasattr(node, "tidy"):
            node.tidy()
        return len(node.actions.reversible())

    return kept_after


def purge_one(queue):
    queue.send("a")
    queue.purge()


@every_ledger
def test_a_clock_that_leaps_and_comes_back_costs_nothing(node, orders, clock, kept_after):
    purge_one(orders)
    due = clock() + 7 * DAY
    for leap in (YEAR, 7 * DAY + 60, -YEAR, 2 * YEAR, -3 * DAY):
        assert [kept_after(leap), kept_after(2), kept_after(-leap)] == [1, 1, 1]
        assert node.actions.reversible()[0].final_at == pytest.approx(due, abs=0.01)
    assert (undo(node).done, texts(orders.browse())) == (1, ["a"])


@every_ledger
@pytest.mark.parametrize("error", [-30 * YEAR, YEAR])
def test_what_was_done_under_a_wrong_clock_gets_its_days(orders, clock, kept_after, error):
    clock.advance(error)
    purge_one(orders)
    assert [kept_after(-error), kept_after(7 * DAY - 1), kept_after(2)] == [1, 1, 0]


@every_ledger
@pytest.mark.parametrize(("days", "visits"), [(2, 5), (30, 2), (400, 2)])
def test_a_node_that_is_seldom_used_lets_go_too(orders, kept_after, days, visits):
    purge_one(orders)
    assert [kept_after(days * DAY) for _ in range(visits)] == [1] * (visits - 1) + [0]


def test_a_brief_visit_under_a_wrong_clock_costs_nothing(node_path, clock):
    with connect(node_path, clock=clock) as node:
        purge_one(node.create_queue("orders"))
    for error in (YEAR, YEAR + 2, 0, 3 * YEAR, -30 * YEAR, -5 * YEAR):
        with connect(node_path, clock=lambda error=error: clock() + error) as node:
            node.tidy()
    with connect(node_path, clock=clock) as node:
        node.tidy()
        assert undo(node).done == 1


def test_a_leap_neither_expires_nor_releases_what_is_in_the_trash(node, orders, clock, kept_after):
    orders.send_many([Message("brief", time_to_live=100), Message("later", delay=50)])
    orders.purge()
    kept_after(YEAR)
    kept_after(-YEAR)
    undo(node)
    assert texts(orders.browse()) == ["brief"]
    clock.advance(51)
    assert texts(orders.browse()) == ["brief", "later"]
