import json
import sqlite3
from contextlib import closing

import pytest

from engine import Missed


@pytest.fixture
def once_watching(node, orders, monkeypatch):
    """Runs an action right after the verb has made its watcher."""

    def arrange(action):
        for kind in (type(node), type(orders)):

            def watch(self, original=kind.watch, **options):
                watcher = original(self, **options)
                action(watcher)
                return watcher

            monkeypatch.setattr(kind, "watch", watch)

    return arrange


def test_watch_sees_what_is_taken_at_once(cli, node, orders, once_watching):
    other = node.create_queue("other")
    once_watching(lambda _: (other.send("a"), orders.send("b"), orders.receive()))
    seen = [(each["queue"], each["body"]) for each in cli.json("watch", "--count", 2)]
    assert seen == [("other", "a"), ("orders", "b")]
    assert cli.text("watch", "orders", "--count", 1).endswith("  b\n")
    assert other.depth() == 2


def test_watch_reports_what_it_missed(cli, once_watching):
    once_watching(lambda watcher: setattr(watcher, "poll", lambda _: [Missed(12)]))
    assert cli.json("watch", "--timeout", 0) == [{"event": "missed", "count": 12}]
    assert "Missed 12 arrivals" in cli.text("watch", "--timeout", 0)


def test_watch_fails_only_if_the_count_is_not_reached(cli, orders):
    assert cli("watch", "--timeout", 0.01) == b""
    assert "0 of 2 messages" in cli.error("watch", "--timeout", 0.01, "--count", 2)


def test_watch_ends_with_its_queue(cli, orders, once_watching):
    once_watching(lambda _: orders.delete())
    assert "“orders” was deleted" in cli.error("watch", "orders")


def test_ping_shows_each_trip_and_a_summary(cli, node):
    *trips, summary = cli.json("ping", "--count", 3, "--interval", 0)
    times = [each["seconds"] for each in trips]
    assert (summary["min"], summary["max"], summary["loss"]) == (min(times), max(times), 0)
    assert summary["trips"] == len(trips) == 3
    assert cli.text("ping", "--count", 1).endswith("loss 0%\n")


def test_ping_gives_the_cause_when_the_node_is_stuck(cli, node, node_path):
    with closing(sqlite3.connect(node_path)) as rival:
        rival.execute("BEGIN IMMEDIATE")
        result = cli.run("ping", "--count", 1, "--timeout", 0.05, "--json")
    trip, summary = map(json.loads, result.output.splitlines())
    assert (result.status, trip["seconds"], summary["loss"]) == (1, None, 1)
    assert result.errors == f"queuescope: {trip['error']}\n"
