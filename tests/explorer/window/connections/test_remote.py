import sys

import pytest
from PySide6.QtTest import QTest

from engine import connect
from engine.model.rights import Right
from engine.network.remote import client, connection
from explorer.state import offline_nodes, open_node
from explorer.state.workspace import Folder
from tests.explorer.window.driver import LEFT, PLAIN
from tests.support.served import PASSWORD, USER, freeze, server_process


@pytest.fixture(autouse=True)
def _eager(monkeypatch):
    monkeypatch.setattr(offline_nodes, "RETRY_MILLISECONDS", 50)
    monkeypatch.setattr(open_node, "_RETRY_SECONDS", 0.05)


@pytest.fixture
def served(orders, node, serve):
    return serve(node)


def states(ui):
    items = map(ui.tree.topLevelItem, range(ui.tree.topLevelItemCount()))
    return {item.text(0): [each.badge for each in item.concerns] for item in items}


def has_state(ui, name, *badges):
    ui.sees(lambda: states(ui).get(name), list(badges))


def select_last(ui):
    item = ui.tree.topLevelItem(ui.tree.topLevelItemCount() - 1)
    QTest.mouseClick(ui.tree.viewport(), LEFT, PLAIN, ui.tree.visualItemRect(item).center())


def form(ui, served, **values):
    ui.menu("File", "Add Connection")
    dialog = ui.dialog()
    usual = {"host": "127.0.0.1", "port": served.port, "user": USER, "password": PASSWORD}
    ui.fill_in(vars(dialog.form), **usual | values)
    return dialog


def add(ui, served, **values):
    ui.submit(form(ui, served, **values))
    ui.go("orders", "shop")
    return ui


def test_a_remote_node_is_tested_added_and_used(start, served, orders):
    ui = start()
    dialog = form(ui, served, password="wrong")
    ui.refused(dialog, "password is wrong")
    ui.fill(dialog.form.password, PASSWORD)
    ui.click(dialog.test)
    ui.reads(dialog.outcome, "“shop” answered in")
    ui.submit(dialog)
    ui.go("orders", "shop")
    orders.send("x", label="live")
    ui.send(label="from the window")
    ui.lists("live", "from the window")
    ui.inspect(0)
    ui.sees(ui.body, "x")
    assert not ui.window.commands["page.triggers"].isEnabled()
    assert not ui.window.commands["node.back_up"].isEnabled()
    assert ui.item(Folder.OUTGOING).isHidden()
    assert not ui.window.problem.text()


@pytest.mark.parametrize("tab", ["triggers", "network", "server"])
def test_a_tab_that_a_remote_node_lacks_gives_way_to_its_queues(start, served, tab):
    ui = start()
    ui.turn_to(ui.page(tab.title()))
    ui.submit(form(ui, served))
    ui.shows(ui.content.overview.table, 0, "orders")
    assert ui.content.overview.isVisible()
    ui.until(lambda: ui.workspace.open_node.queries.idle)
    assert not ui.window.problem.text()
    assert not ui.page("Server").problem.text()


def test_without_a_keyring_it_asks_at_each_start_and_saves_no_password(start, served, tmp_path):
    ui = start()
    dialog = form(ui, served)
    ui.reads(dialog.hint, "no system keyring")
    assert dialog.form.remember.isHidden()
    ui.submit(dialog)
    ui.press("Ctrl+Q")
    ui = start()
    has_state(ui, "shop", "needs a password")
    dialog = ui.dialog()
    ui.fill(dialog.form.password, PASSWORD)
    ui.submit(dialog)
    has_state(ui, "shop")
    ui.press("Ctrl+Q")
    files = [each for each in (tmp_path / "home").rglob("*") if each.is_file()]
    assert [each for each in files if PASSWORD.encode() in each.read_bytes()] == []


def test_a_node_that_is_down_stays_and_comes_back_by_itself(start, served, orders, keyring):
    ui = start()
    dialog = form(ui, served)
    ui.until(dialog.form.remember.isVisible)
    ui.fill(dialog.form.remember, True)
    ui.submit(dialog)
    ui.go("orders", "shop")
    served.stop()
    has_state(ui, "shop", "offline")
    ui.reads(ui.window.queues.trouble.reason, "refused")
    orders.send(label="meanwhile")
    served.start()
    ui.lists("meanwhile")
    assert (states(ui)["shop"], ui.window.queues.trouble.isHidden()) == ([], True)
    ui.press("Ctrl+Q")
    served.stop()
    for _ in range(2):
        ui.window.close()
        ui = start()
        has_state(ui, "shop", "offline")
    served.start()
    has_state(ui, "shop")
    assert list(keyring.values()) == [PASSWORD]


def test_a_wrong_login_waits_for_the_user(start, served):
    ui = add(start(), served)
    served.logins.set_password(USER, "another")
    has_state(ui, "shop", "wrong login")
    ui.click(ui.window.queues.trouble.log_in)
    dialog = ui.dialog()
    ui.fill(dialog.form.password, "another")
    ui.submit(dialog)
    has_state(ui, "shop")
    assert served.passcodes[1:] in (["another"], [PASSWORD, "another"])


def test_a_changed_certificate_waits_to_be_trusted(start, served):
    ui = add(start(), served, tls=True)
    served.stop()
    served.start("second")
    has_state(ui, "shop", "changed certificate")
    ui.click(ui.window.queues.trouble.log_in)
    dialog = ui.dialog()
    ui.fill(dialog.form.password, PASSWORD)
    ui.refused(dialog, "another certificate")
    assert served.passcodes == [PASSWORD]
    ui.click(dialog.trust)
    has_state(ui, "shop")


def test_a_remembered_file_stays_while_it_is_missing_until_it_is_removed(start, tmp_path):
    path, away = tmp_path / "depot.mq", tmp_path / "away.mq"
    connect(path).close()
    start(path).press("Ctrl+Q")
    path.rename(away)
    ui = start()
    has_state(ui, "depot", "offline")
    away.rename(path)
    has_state(ui, "depot")
    ui.press("Ctrl+Q")
    path.unlink()
    ui = start()
    select_last(ui)
    ui.reads(ui.content.overview.table.empty, "depot is not open")
    ui.click(ui.window.queues.trouble.remove)
    ui.press("Ctrl+Q")
    assert "depot" not in states(start())


def test_a_queue_that_cannot_be_read_says_why(start, served, orders):
    orders.send("secret")
    served.logins.add("clerk", PASSWORD)
    served.logins.grant("clerk", "orders", Right.SEND)
    ui = add(start(), served, user="clerk")
    ui.reads(ui.list.empty, "cannot be read")
    assert "peek" in ui.list.empty.text()
    served.logins.grant("clerk", "orders", Right.PEEK)
    ui.lists("")
    assert not ui.content.messages.bar.problem.text()


def test_a_move_to_a_remote_node_is_undone_through_the_open_connection(start, served, orders):
    ui = start()
    own = ui.workspace.open_node.name
    ui.create("outbox")
    ui.send(label="travelling")
    add(ui, served)
    ui.go("outbox", own)
    ui.inspect(0)
    ui.press("Ctrl+X", ui.list)
    ui.go("orders", "shop")
    ui.press("Ctrl+V", ui.tree)
    ui.lists("travelling")
    ui.go("outbox", own)
    ui.until(ui.window.commands["undo"].isEnabled)
    ui.press("Ctrl+Z")
    ui.confirm("move 1 message")
    ui.lists("travelling")
    ui.sees(orders.depth, 0)  # the copy goes only after the original is back
    assert served.passcodes == [PASSWORD]


def test_outgoing_queues_have_a_folder_once_there_is_one(ui, node):
    assert ui.item(Folder.OUTGOING).isHidden()
    node.define("node", "branch", "{}")
    node.open(r"branch\orders").send("x")
    ui.counts(r"branch\orders", 1)
    item = ui.item(r"branch\orders")
    assert (item.text(0), item.parent().text(0)) == (r"branch\orders", "Outgoing Queues")
    assert (item.parent().isHidden(), item.parent().isExpanded()) == (False, False)
    node.open(r"branch\bills").send_many(["y", "z"])
    ui.counts(Folder.OUTGOING, 3)


@pytest.mark.skipif(sys.platform == "win32", reason="it has no SIGSTOP")
def test_a_frozen_node_stalls_neither_other_nodes_nor_quitting(
    start, orders, node_path, tmp_path, monkeypatch
):
    monkeypatch.setenv("QUEUESCOPE_PASSWORD", PASSWORD)
    for module in (connection, client):
        monkeypatch.setattr(module, "SILENCE_SECONDS", 3600)  # so that any wait fails the test
    connect(tmp_path / "depot.mq").close()
    with server_process(node_path) as (process, url):
        ui = start(url)
        own = ui.workspace.open_nodes[0].name
        has_state(ui, "shop")
        ui.go("orders", "shop")
        freeze(process)
        ui.press("Ctrl+R")
        ui.press("Ctrl+G")
        ui.reads(ui.dialog().problem, "Timed out")
        ui.go(None, own)
        ui.create("local")
        ui.press("Ctrl+Q")
        ui = start(tmp_path / "depot.mq")
        assert states(ui) == {own: [], "shop": ["connecting"], "depot": []}
        ui.press("Ctrl+Q")
