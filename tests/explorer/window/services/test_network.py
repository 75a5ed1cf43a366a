import pytest
from PySide6.QtWidgets import QApplication

from engine.service.channels.pairing import join
from explorer.widgets.theme import THEME
from tests.engine.service.channels.network import Site
from tests.engine.support import texts
from tests.explorer.window.driver import cells, pixels, rows


@pytest.fixture
def head(tmp_path, private_home):
    with Site(tmp_path / "head.mq", private_home) as head:
        head.node.create_queue("bills", label="<b>Billing</b>")
        head.node.create_queue("stock")
        yield head.start()


def network(ui):
    ui.go(None)
    ui.turn_to(ui.page("Network"))
    return ui.page("Network")


@pytest.fixture
def page(ui, head):
    page = network(ui)
    ui.click(page.join)
    dialog = ui.dialog()
    ui.fill(dialog.invitation, "nonsense")
    ui.refused(dialog, "not a whole invitation")
    ui.fill(dialog.invitation, head.invite())
    ui.press("Return", dialog.invitation)
    ui.shows(page.channels.table, 1, "Running")
    return page


def test_the_directory_sends_and_an_arrival_shows_its_route(ui, page, head):
    directory = page.directory
    ui.fill(directory.search, "billing")
    ui.sees(lambda: rows(directory.table), [("head\\bills", "queue", "<b>Billing</b>", "")])
    ui.row(directory.table, 0)
    ui.click(directory.send)
    dialog = ui.dialog()
    ui.until(lambda: "head\\stock" in dialog.address.completer().model().stringList())
    ui.fill(dialog.body.text, "pay")
    ui.submit(dialog)
    assert texts(head.gets("bills", 1)) == ["pay"]
    ui.shows(ui.feed.table, 1, "head\\bills")
    head.node.open("shop\\orders").send("paid")
    ui.go("orders")
    ui.inspect(0)
    assert ui.properties()["Route"][1] == "head → here"


def test_a_channel_shows_its_trouble_and_is_steered(ui, page, head, node):
    channels = page.channels
    ui.reads(page.map.accessibleDescription, "shop to head: up, cost 1.")
    assert pixels(page.map, THEME.colors.second_series) == 0
    head.stop()
    node.open("head\\bills").send("waits")
    ui.row(channels.table, 0)
    ui.reads(channels.problem, "refused the connection")
    ui.reads(page.map.accessibleDescription, "down, cost 1, 1 waiting at shop.")
    assert pixels(page.map, THEME.colors.second_series) > 50
    ui.click(channels.pause)
    ui.shows(channels.table, 1, "Paused")
    ui.click(channels.edit)
    dialog = ui.dialog()
    ui.fill(dialog.may_send, "orders, bill*")
    dialog.cost.setValue(5)
    ui.submit(dialog)
    ui.shows(channels.table, 3, "5")
    ui.shows(channels.table, 4, "orders, bill*")
    head.start()
    ui.click(channels.pause)
    ui.shows(channels.table, 2, "0")
    assert texts(head.gets("bills", 1)) == ["waits"]
    assert cells(page.routes, 2) == ["shop → head"]
    ui.click(channels.remove)
    ui.confirm("Remove the link to “head”?")
    ui.reads(channels.table.empty, "No links yet")


def test_channels_stop_with_a_read_only_or_closed_node(ui, page, head):
    open_node = ui.workspace.open_node
    ui.workspace.set_read_only(open_node, True)
    ui.shows(page.channels.table, 1, "Not running")
    assert not page.join.isEnabled()
    ui.workspace.set_read_only(open_node, False)
    ui.shows(page.channels.table, 1, "Running")
    ui.workspace.close(open_node)
    head.reaches("shop", "awaits a call")


def test_an_invitation_and_the_report_queue_are_made_in_the_window(start, head, node, private_home):
    ui = start(head.path)
    page = network(ui)
    ui.click(page.invite)
    dialog = ui.dialog()
    ui.click(dialog.ok)
    ui.click(dialog.copy)
    assert join(node, private_home, QApplication.clipboard().text()).name == "head"
    ui.click(dialog.cancel)
    ui.shows(page.channels.table, 1, "Awaits a call")
    ui.click(page.reports)
    dialog = ui.dialog()
    ui.fill(dialog.queue, "stock")
    ui.submit(dialog)
    assert head.node.settings().report_queue == "stock"
