from uuid import uuid4

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from engine.api.routing import Binding
from explorer.state.workspace import Folder, Place
from tests.explorer.window.driver import rows


def test_sending_to_an_exchange_in_the_tree_shows_the_route_while_typing(start, rabbit):
    orders, name = rabbit.create_queue("orders"), uuid4().hex
    rabbit.routing.create_exchange(name, "topic")
    rabbit.routing.bind(Binding(name, "orders", "eu.*"))
    ui = start(rabbit.location)
    ui.until(lambda: ui.workspace.open_node and ui.workspace.open_node.name == rabbit.name)
    place = Place(ui.workspace.open_node, Folder.EXCHANGES, exchange=name)
    item = ui.until(lambda: ui.tree.item_at(place))
    assert [text for text, _ in ui.tree.itemDelegate()._badges(item, None)] == ["0/s"]
    ui.tree.scrollToItem(item)
    QTest.mouseClick(
        ui.tree.viewport(), Qt.MouseButton.LeftButton, pos=ui.tree.visualItemRect(item).center()
    )
    ui.turn_to(ui.content.pages["Exchanges"])
    page = ui.page("Exchanges")
    ui.sees(lambda: rows(page.bindings), [("orders", "eu.*", "")])

    dialog = ui.compose("hello")
    ui.fill(dialog.routing_key, "us.a")
    miss = (name, "orders", "eu.*", "no", "Word 1 is “us”, not “eu”.")
    ui.sees(lambda: rows(dialog.route.table), [miss])
    ui.refused(dialog, "No queue took the message")
    ui.fill(dialog.routing_key, "eu.a")
    ui.reads(dialog.route.summary, "It reaches 1 queue: “orders”.")
    ui.submit(dialog)
    message = orders.receive(5)
    assert (message.text, message.exchange, message.routing_key) == ("hello", name, "eu.a")

    ui.click(page.delete)
    ui.confirm(name)
    ui.until(lambda: not ui.tree.item_at(place))
    assert ui.workspace.place == Place(place.open_node, Folder.EXCHANGES)
