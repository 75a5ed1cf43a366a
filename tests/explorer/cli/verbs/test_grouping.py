import pytest

from engine import Message
from tests.support.failed import AT, nservicebus


@pytest.fixture
def filled(orders):
    regions = ["US", "EU", "EU", 1, "1", "EU"]
    orders.send_many(
        Message({"total": 2.5 * (n % 2)}, properties={"region": region, "n": n})
        for n, region in enumerate(regions)
    )
    orders.send("plain")
    return orders


def counts(records):
    return [(each["value"], each["count"]) for each in records]


def test_groups_come_largest_first_and_nothing_is_taken(cli, filled):
    records = cli.json("group", "orders", "--by", "region")
    assert counts(records) == [("EU", 3), ("US", 1), (1, 1), ("1", 1), (None, 1)]
    times = [each.arrived_at for each in filled.browse("region = 'EU'")]
    assert [records[0][name] for name in ("share", "first", "last")] == [3 / 7, *times[::2]]
    heading, *lines = cli.text("group", "orders", "--by", "region").splitlines()
    assert heading.split() == ["COUNT", "SHARE", "FIRST", "LAST", "region"]
    assert lines[0].split()[:2] == ["3", "43%"]
    assert [line.split()[-1] for line in lines] == ["EU", "US", "1", "“1”", "(missing)"]
    assert filled.depth() == 7


def test_pairs_are_counted_among_the_matches(cli, filled):
    options = ("--by", "region", "--by", "$.total", "--selector", "n > 0", "--count", 2)
    assert counts(cli.json("group", "orders", *options)) == [(["EU", 2.5], 2), (["EU", 0.0], 1)]
    assert cli("group", "orders", "--by", "n", "--selector", "n > 9") == b""


def test_failures_are_counted_by_the_pattern_of_their_text(cli, orders):
    orders.send_many(Message("x", properties=nservicebus(text=f"Order {n}")) for n in range(3))
    [record] = cli.json("group", "orders", "--by", "@failure_text")
    assert (record["value"], record["count"], record["first"]) == ("Order #", 3, AT.timestamp())


def test_mistakes_are_named(cli, orders):
    assert "@label" in cli.error("group", "orders", "--by", "@lable")
    assert "--by" in cli.error("group", "orders")
    assert "once or twice" in cli.error("group", "orders", "--by=a", "--by=b", "--by=c")
    assert cli.error("group", "orders", "--by", "a", "--selector", "a =")
