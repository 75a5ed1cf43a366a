from uuid import uuid4

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from engine import Message
from engine.brokers.driver import RawMessage
from engine.protocols.amqp.head import Head
from explorer.features.messages.fitting import fitting_fields, survey
from explorer.state.preferences import settings_file
from tests.support import failed


def chosen(messages):
    return " ".join(map(str, fitting_fields(survey(messages), 100, lambda _: 1)))


def from_rabbit(**headers):
    return Message(b"{}", **{"exchange": "", "routing_key": "work", "express": True} | headers)


def celery(n):
    own = {"task": f"shop.task{n % 2}", "argsrepr": "()", "id": str(uuid4()), "retries": n % 3}
    return from_rabbit(properties=failed.celery() | own, priority=0, reply_to="replies")


def failure(n):
    return from_rabbit(properties=failed.nservicebus(text=f"Order {n}"))


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda n: from_rabbit(), "@size @body"),
        (lambda n: from_rabbit(exchange="shop", sent_at=1.0), "@routing_key @size @sent_at @body"),
        (celery, "task retries @size @body"),
        (
            lambda n: Message(
                label="a", priority=n % 9, properties={"a": n % 2, "b": n % 2, "c": 1}
            ),
            "@label a @priority @size @body",
        ),
        (
            failure,
            "@failure @failure_text @origin NServiceBus.EnclosedMessageTypes "
            "@size @failed_at @body",
        ),
    ],
)
def test_the_columns_are_what_the_messages_have(make, expected):
    assert chosen([make(n) for n in range(40)]) == expected


def test_columns_stay_put_until_messages_have_something_important(ui, orders):
    assert ui.titles() == ["Id", "Size", "Body"]
    orders.send("a")
    ui.sees(ui.titles, ["Id", "Size", "Arrived", "Body"])
    ui.inspect(0)
    widths = [ui.list.columnWidth(section) for section in range(3)]
    orders.send("b" * 5000, type="other", properties={"n": 1})
    ui.sees(ui.list.model().rowCount, 2)
    assert [ui.list.columnWidth(section) for section in range(3)] == widths
    orders.send("c", label="urgent", priority=9)
    ui.sees(ui.titles, ["Id", "Label", "Priority", "Size", "Arrived", "Body"])
    ui.lists("urgent", "", "")
    assert ui.list.selected_rows() == [1]
    assert not ui.workspace.preferences.of(ui.workspace.info).widths


def test_failures_fit_a_small_window_and_headings_have_tips(ui, orders):
    ui.window.resize(1280, 800)
    text = "The operation has timed out while waiting for the stock of an order"
    orders.send("x" * 300, properties=failed.nservicebus(text=text))
    ui.lists_under("Failure text", text)
    assert {"Failure", "Origin", "Failed", "Body"} < set(ui.titles())
    ui.sees(ui.list.horizontalScrollBar().maximum, 0)
    tip = ui.list.model().headerData(1, Qt.Orientation.Horizontal, Qt.ItemDataRole.ToolTipRole)
    assert "Failure" in tip


def test_saved_columns_and_widths_win_until_they_are_reset(start, orders, node_path):
    released = (
        '{"columns":[{"origin":"body","name":"$.total","path":[["$",0],["total",0]]},'
        '{"origin":"header","name":"body"},{"origin":"header","name":"notes"}],'
        '"widths":{"total":201,"Body":77}}'
    )
    settings_file().setValue(f"queues/{orders.info().guid}", released)
    orders.send('{"total": 5}', label="a")
    ui = start(node_path)
    ui.go("orders")
    ui.lists_under("$.total", "5")
    assert ui.titles() == ["$.total", "Body", "Notes"]
    assert (ui.list.columnWidth(0), ui.list.columnWidth(1)) == (201, 77)
    ui.menu("View", "Choose Columns")
    ui.pick(ui.until(QApplication.activePopupWidget), "Reset Columns")
    ui.lists("a")
    ui.list.horizontalHeader().resizeSection(ui.section("Label"), 222)
    ui.go(None)
    ui.go("orders")
    assert ui.list.columnWidth(ui.section("Label")) == 222


def test_a_rabbitmq_queue_shows_nothing_that_nobody_set(start, rabbit):
    rabbit.create_queue("work")
    rabbit.driver.publish("work", [RawMessage(bytes(Head()), b'{"n": 1}')])
    ui = start(rabbit.location)
    ui.until(lambda: ui.workspace.open_node and ui.workspace.open_node.name == rabbit.name)
    ui.go("work")
    ui.click(ui.content.messages.load_panel.load)
    ui.sees(ui.titles, ["Size", "Body"])
    ui.inspect(0)
    assert set(ui.properties()) == {"Exchange", "Routing key", "Body"}


def test_a_queue_that_fills_in_view_gets_its_property_columns(ui, orders):
    orders.send("first", properties={"region": "EU"})
    ui.section("Arrived")
    orders.send_many(Message("x", properties={"region": each}) for each in ["EU", "US"] * 5)
    ui.until(lambda: "region" in ui.titles())


def test_the_current_row_outlasts_a_new_column(ui, orders):
    orders.send_many(["a", "b", "c"])
    ui.row(ui.list, 1)
    orders.send("d", label="the first label")
    ui.section("Label")
    assert ui.list.currentIndex().row() == 1
    ui.row(ui.list, 3, Qt.KeyboardModifier.ShiftModifier)
    assert ui.list.selected_rows() == [1, 2, 3]
