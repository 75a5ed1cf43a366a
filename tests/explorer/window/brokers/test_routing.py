import json

import pytest
from PySide6.QtTest import QTest

from engine.api.flows import Kind, Stop
from engine.api.routing import Binding
from explorer.state.workspace import Folder
from tests.explorer.window.driver import LEFT, PLAIN, cells, rows
from tests.support.rabbit_witness import Witness


@pytest.fixture
def ui(start, rabbit):
    rabbit.create_queue("orders", arguments={"x-dead-letter-exchange": "<b>gone"})
    rabbit.routing.create_exchange("shop", "topic")
    rabbit.routing.bind(Binding("shop", "orders", "eu.*"))
    ui = start(rabbit.location)
    ui.until(lambda: ui.workspace.open_node and ui.workspace.open_node.name == rabbit.name)
    return ui


def colors(page):
    return {box.title: box.color for box in page.view.graph.boxes}


def test_the_graph_tells_why_a_message_did_not_arrive(ui, rabbit, rabbitmq):
    with Witness(rabbitmq, rabbit.routing.host) as witness:
        witness.channel.basic_consume("orders", print)
        witness.channel.basic_publish("shop", "us.a", b"dropped")
        witness.channel.basic_publish("shop", "us.a", b"returned", mandatory=True)
        ui.go("orders")
        ui.turn_to(ui.content.pages["Routing"])
        page = ui.page("Routing")
        ui.reads(page.warnings, "go nowhere: there is no exchange “<b>gone”")
        assert not ui.window.inspector.isVisible()

        ui.fill(page.key, "us.a")
        ui.reads(page.verdict, "It misses “orders”. It reaches no queue.")
        miss = ("shop", "orders", "eu.*", "no", "Word 1 is “us”, not “eu”.")
        ui.sees(lambda: rows(page.steps), [miss])
        assert (colors(page)["shop"], colors(page)["orders"]) == ("accent", "faint")
        ui.fill(page.key, "eu.a")
        ui.sees(lambda: colors(page)["orders"], "accent")

        ui.reads(page.unrouted, "1 dropped and 1 returned to the publisher")
        ui.reads(page.unrouted, "Sent by guest at 127.0.0.1 (2).")
        ui.reads(page.view.accessibleDescription, "The client “")
    ui.workspace.routing_changed.emit()
    assert "unroutable" in ui.until(lambda: ui.item(Folder.EXCHANGES).concerns)[0].badge

    spot = page.view.rect_of(Stop(Kind.EXCHANGE, "shop")).center().toPoint()
    QTest.mouseDClick(page.view.viewport(), LEFT, PLAIN, spot)
    assert ui.workspace.exchange == "shop"
    assert page.isVisible()
    ui.sees(lambda: {"shop", "orders"} <= colors(page).keys(), True)
    assert page.key.text() == "eu.a"
    ui.reads(page.verdict, "It reaches 1 queue: “orders”.")


def test_a_virtual_host_is_exported_and_compared_with_a_file(ui, rabbit, tmp_path):
    ui.menu("File", "Export Definitions")
    ui.choose_file(path := tmp_path / "shop.json")
    ui.says("Exported 3 definitions to shop.json.")
    rabbit.create_queue("new")
    ui.menu("Broker", "Compare Definitions")
    dialog = ui.dialog()
    ui.click(dialog.file)
    ui.choose_file(path)
    ui.reads(dialog.summary, "1 difference: 1 only here.")
    assert rows(dialog.table) == [("only here", "queue", "new", "", "")]

    path.write_text(json.dumps({"queues": [{"name": each, "vhost": each} for each in "ab"]}))
    ui.click(dialog.file)
    ui.choose_file(path)
    ui.reads(dialog.table.empty, "The file has several virtual hosts")
    ui.fill(dialog.host, "b")
    ui.sees(lambda: cells(dialog.table, 2), ["new", "orders", "b"])
    ui.reads(dialog.summary, "“policies” (not known there)")
