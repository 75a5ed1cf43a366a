import socket

import pytest
from PySide6.QtWidgets import QApplication

from engine.model.errors import ConnectionLost
from engine.model.rights import Right
from engine.service.serving import Serving
from engine.service.serving_state import served_at
from engine.service.users import Users
from tests.engine.network.stomp.client import Client
from tests.explorer.window.driver import cells


@pytest.fixture
def page(ui):
    ui.go(None)
    ui.turn_to(ui.page("Server"))
    return ui.page("Server")


def switch_on(ui, page, port=0):
    page.port.setValue(port)
    ui.fill(page.switch, True)


def test_the_switch_serves_until_it_is_turned_off(ui, page, node, private_home):
    ui.reads(page.state, "Off.")
    switch_on(ui, page)
    ui.reads(page.notice, "no login yet")
    endpoint = served_at(node)
    assert page.state.text() == f"Served on 127.0.0.1:{endpoint.port}, for this machine only."
    assert endpoint.fingerprint in page.fingerprint.text()
    assert not page.port.isEnabled()
    Users(node, private_home).add("till", "secret-word")
    ui.sees(page.notice.text, "")
    ui.fill(page.program.language, "Python (QueueScope)")
    ui.click(page.program.copy)
    assert f'"queuescope://till@127.0.0.1:{endpoint.port}"' in QApplication.clipboard().text()
    ui.fill(page.switch, False)
    ui.sees(lambda: served_at(node), None)
    ui.until(page.fingerprint.isHidden)


def test_a_taken_port_is_explained(ui, page, node):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        page.port.setValue(taken.getsockname()[1])
        ui.click(page.switch)
        ui.reads(page.problem, "Address already in use")
    assert not page.switch.isChecked()
    switch_on(ui, page)
    ui.reads(page.state, "Served on")
    assert page.problem.text() == ""


@pytest.mark.parametrize("how", ["closed", "read-only"])
def test_the_server_stops_with_its_link(ui, page, node, how):
    switch_on(ui, page)
    ui.until(lambda: served_at(node))
    if how == "closed":
        ui.workspace.close(ui.workspace.open_node)
    else:
        ui.workspace.set_read_only(ui.workspace.open_node, True)
    ui.sees(lambda: served_at(node), None)


def test_it_shows_and_ends_the_connections_of_another_server(ui, page, node, private_home):
    with Serving(node, private_home, "127.0.0.1", 0) as serving:
        serving.logins.add("<b>app", "secret-word", admin=True)
        ui.reads(page.state, f"{serving.endpoint.port} by ")
        assert (page.switch.isChecked(), page.switch.isEnabled()) == (True, False)
        client = Client(serving.endpoint.port, login="<b>app", passcode="secret-word")
        with client.wire:
            client.subscribe("/queue/orders", ack="client")
            client.subscribe("/topic/prices", id="p")
            ui.turn_to(clients := ui.page("Clients"))
            ui.fill(clients.filter, "STOMP")
            notes = ["client ack", "auto ack"]
            ui.sees(lambda: [each.cells.notes for each in clients.model.items], notes)
            assert cells(clients.table, 0) == ["<b>app", "<b>app"]
            ui.row(clients.table, 1)
            ui.click(clients.dismiss)
            ui.confirm("<b>app at 127.0.0.1")
            ui.shows(clients.table, 0)
            with pytest.raises(ConnectionLost, match="closed"):
                client.take()
    ui.turn_to(page)
    ui.until(page.switch.isEnabled)
    assert not page.switch.isChecked()


def test_the_snippet_uses_a_queue_that_the_login_may_use(ui, page, node, private_home):
    users, panel = Users(node, private_home), page.program
    users.add("till", "secret-word")
    users.grant("till", "ord*", Right.SEND)
    ui.fill(panel.queue, "orders")
    ui.reads(panel.notice, "“till” needs more rights on “orders”: receive.")
    ui.fill(panel.queue, "")
    for right, queue in ((Right.RECEIVE, "orders"), (Right.MANAGE, "ordhello")):
        users.grant("till", "ord*", right)
        page._refresh()
        ui.reads(panel.code.toPlainText, f'"/queue/{queue}"')
        assert not panel.notice.text()
