from uuid import uuid4

import numpy as np

from explorer.state.rates import SPAN_SECONDS, Series
from explorer.state.workspace import Folder
from tests.explorer.window.brokers.test_brokers import on, tabs  # noqa: F401

ADVISORY = "destinationType=Topic,destinationName=ActiveMQ.Advisory.MessageDelivered.Queue."


def test_a_topic_is_made_subscribed_to_and_read(on, active):  # noqa: F811
    ui = on(active, Folder.TOPICS)
    ui.menu("Queue", "New Topic")
    ui.fill_in(vars(dialog := ui.dialog()), name=(name := uuid4().hex))
    ui.submit_and_follow(dialog)
    assert tabs(ui.content.tabs) == ["Subscriptions", "Held"]
    ui.menu("Queue", "New Subscription")
    ui.fill_in(vars(dialog := ui.dialog()), name=f"{name}:audit")
    ui.submit_and_follow(dialog)
    ui.go(topic := f"topic$\\{name}")
    ui.send("hello", label="first")
    ui.counts(audit := f"{topic}\\{name}:audit", 1)
    ui.go(audit)
    ui.lists("first")
    ui.inspect(0)
    for id in ("message.receive", "selection.delete", "selection.move_to", "queue.purge"):
        action = ui.window.commands[id]
        assert (action.isEnabled(), "Only its own program" in action.toolTip()) == (False, True)
    ui.go(topic)
    ui.menu("Queue", "Delete")
    ui.reads(ui.dialog().detail, "Also deleted: 1 subscription. This is final.")
    ui.confirm("with 1 message")
    ui.until(lambda: not ui.item(topic))
    assert active.describe([topic, audit]) == []


def test_a_tab_stays_among_places_of_one_kind(on, active):  # noqa: F811
    one, other = (active.create_queue(uuid4().hex).address for _ in range(2))
    ui = on(active, one)
    ui.turn_to(held := ui.content.pages["Held"])
    ui.go(other)
    assert held.isVisible()
    ui.go(active.create_topic(uuid4().hex).address)
    assert ui.content.overview.isVisible()
    ui.go(Folder.TOPICS)
    assert not ui.content.tabs.tabBar().isVisible()


def test_a_slow_flow_is_not_rounded_to_none(on, active, monkeypatch):  # noqa: F811
    ui = on(active, Folder.TOPICS)
    slow = Series(*[np.full(SPAN_SECONDS + 1, 0.4)] * 3)
    monkeypatch.setattr(ui.workspace.open_node.rates, "series", lambda *_: slow)
    ui.go(None)
    ui.sees(ui.window.charts.arrived.text, "0.4 in")


def test_a_scheduled_message_is_seen_and_deleted(on, active):  # noqa: F811
    queue = active.create_queue(uuid4().hex)
    queue.send("first body", label="first", delay=3600)
    queue.send("second body", label="second", delay=7200)
    ui = on(active, queue.address)
    ui.sees(lambda: tabs(ui.content.tabs)[:2], ["Messages", "Held (2)"])
    ui.turn_to(ui.content.pages["Held"])
    held = ui.page("Held")
    ui.shows(held.table, 0, "first", "second")
    ui.row(held.table, 0)
    ui.sees(ui.body, "first body")
    ui.click(held.delete)
    ui.reads(ui.dialog().detail, "This is final.")
    ui.confirm("Delete 1 scheduled message")
    ui.shows(held.table, 0, "second")
    assert [each.message.label for each in queue.held()] == ["second"]


def test_a_withheld_body_is_not_called_empty(on, active):  # noqa: F811
    queue = active.create_queue(f"reported.{uuid4().hex}")
    ui = on(active, queue.address)
    ui.press("Ctrl+Shift+A")
    ui.until(lambda: active.driver._jolokia.read(ADVISORY + queue.address, "ConsumerCount"))
    queue.send("withheld", label="first")
    ui.until(ui.feed.table.model().rowCount)
    ui.row(ui.feed.table, 0)
    ui.reads(ui.inspector.body.empty, "The body is not available")
