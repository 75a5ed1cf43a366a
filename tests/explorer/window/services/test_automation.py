import json
import os
import sys

import pytest
from PySide6.QtWidgets import QSystemTrayIcon

from engine.service.alerts import ALERTS, Alert, Measure
from engine.service.definitions.supervisor import Register
from engine.service.triggers.model import TRIGGERS, Forward, Notify, Run, Trigger, When
from explorer.state.workspace import Folder
from explorer.widgets.theme import THEME
from tests.explorer.window.driver import cells, pixels


def page_of(ui, name):
    ui.go(None)
    page = ui.page(name.title())
    ui.turn_to(page)
    return page


def marks(ui, where):
    return [each.badge for each in ui.item(where).concerns]


def notifications(ui):
    shown = []
    ui.window.automation.desktop.shown.connect(lambda *each: shown.append(each))
    return shown


def create(ui, page, **fields):
    ui.click(page.new)
    dialog = ui.dialog()
    ui.fill_in(vars(dialog), **fields)
    return dialog


def test_a_forward_is_made_edited_switched_and_deleted(ui, node, orders):
    archive = node.create_queue("archive")
    page = page_of(ui, "triggers")
    ui.reads(page.table.empty, "No triggers yet")
    dialog = create(ui, page, queue="orders", selector="a = = 1", action="Move", target="orders")
    ui.refused(dialog, "character 5")
    ui.fill(dialog.selector, "")
    ui.refused(dialog, "cannot be forwarded to itself")
    ui.fill(dialog.target, "archiv")
    ui.refused(dialog, "archiv")
    ui.fill(dialog.target, "archive")
    ui.submit(dialog)
    ui.shows(page.table, 0, "Move on orders")
    ui.shows(page.table, 1, "Running")
    orders.send("a")
    ui.shows(page.firings, 2, "Moved 1 message to “archive”.")
    assert archive.receive().text == "a"

    ui.row(page.table, 0)
    ui.press("Return", page.table)
    dialog = ui.dialog()
    ui.fill_in(vars(dialog), name="<b>Batch", when="At a depth", level=2)
    ui.submit(dialog)
    ui.shows(page.table, 3, "Depth 2")
    assert [(each.name, each.value) for each in TRIGGERS.read(node)] == [
        ("<b>Batch", Trigger("orders", Forward("archive"), When.DEPTH, 2))
    ]
    ui.row(page.table, 0)
    for caption, state in (("Turn Off", "Off"), ("Turn On", "Running")):
        ui.push(page, caption)
        ui.shows(page.table, 1, state)
    ui.press("Del", page.table)
    ui.confirm("“<b>Batch”")
    ui.shows(page.table, 0)
    assert (node.definitions("trigger"), node.claimant("triggers")) == ({}, None)


def test_a_failing_program_shows_why(ui, orders):
    page = page_of(ui, "triggers")
    arguments = "-c\nraise SystemExit(input())\n"
    fields = {"action": "Run", "program": sys.executable, "arguments": arguments}
    ui.submit(create(ui, page, queue="orders", **fields))
    ui.shows(page.table, 1, "Running")
    orders.send("<b>no card</b>")
    ui.shows(page.table, 1, "Failing")
    ui.row(page.table, 0)
    ui.reads(page.problem, "It exited with 1. <b>no card</b>")
    assert marks(ui, None) == ["1 trigger failing"]
    ui.reads(ui.window.automation.notice.accessibleDescription, "no card")
    ui.push(page, "Turn Off")
    ui.sees(lambda: marks(ui, None), [])


def test_someone_elses_trigger_waits_for_approval(start, node, orders, node_path):
    orders.send("a")
    TRIGGERS.save(node, "theirs", Trigger("orders", Run((sys.executable, "-c", "'a b'"), True)))
    node.define("trigger", "torn", "{")
    ui = start(node_path)
    page = page_of(ui, "triggers")
    ui.shows(page.table, 1, "Awaits approval", "Malformed")
    assert marks(ui, None) == ["1 trigger to approve", "1 trigger failing"]
    ui.row(page.table, 0)
    ui.click(page.approve)
    prompt = ui.dialog()
    assert prompt.particulars.toPlainText().splitlines()[:3] == [
        f"Program: {sys.executable}",
        "Argument 1 of 2: -c",
        "Argument 2 of 2: 'a b'",
    ]
    ui.press("Return", prompt.focusWidget())
    ui.sees(ui.dialogs, [])
    assert (node.claimant("triggers"), orders.depth()) == (None, 1)
    ui.click(page.approve)
    ui.submit(ui.dialog())
    ui.shows(page.table, 1, "Running", "Malformed")
    ui.sees(lambda: orders.info().size, 0)


def test_a_read_only_node_runs_nothing_and_the_tree_says_so(ui, node, private_home):
    Register(node, TRIGGERS, private_home).save("tell", Trigger("orders", Notify()))
    page = page_of(ui, "triggers")
    ui.shows(page.table, 1, "Running")
    ui.row(page.table, 0)
    ui.workspace.set_read_only(ui.workspace.open_node, True)
    ui.shows(page.table, 1, "Not running")
    assert marks(ui, None) == ["triggers not running"]
    buttons = (page.new, page.edit, page.approve, page.switch, page.delete)
    assert not any(each.isEnabled() for each in buttons)
    assert node.claim("triggers")
    ui.reads(page.summary, f"process {os.getpid()}) is running this node's triggers")
    assert marks(ui, None) == []


def test_an_alert_marks_the_tree_and_notifies_once(ui, orders):
    shown, notice = notifications(ui), ui.window.automation.notice
    page = page_of(ui, "alerts")
    dialog = create(ui, page, count="0", name="Backlog")
    ui.refused(dialog, "above 0")
    ui.fill(dialog.count, "2")
    ui.submit(dialog)
    ui.shows(page.table, 1, "Quiet")
    assert pixels(ui.tree, THEME.colors.danger) == 0
    orders.send_many(list("ab"))
    ui.shows(page.breaches, 2, "“orders” has 2 messages or more.")
    assert pixels(ui.tree, THEME.colors.danger) > 0
    assert (marks(ui, "orders"), marks(ui, Folder.PUBLIC)) == (["alert"], [])
    ui.go(Folder.PUBLIC)
    ui.press("Left", ui.tree)
    assert marks(ui, Folder.PUBLIC) == ["alert"]

    ui.click(notice)
    assert (page.isVisible(), notice.isVisible()) == (True, False)
    ui.row(page.breaches, 0, double=True)
    assert ui.workspace.place.address == "orders"
    orders.send()
    orders.purge()
    ui.sees(lambda: marks(ui, "orders"), [])
    assert shown == [("Backlog on shop", "“orders” has 2 messages or more.")]


def test_a_storm_is_summed_up(ui, node):
    shown, pause = notifications(ui), ui.window.automation.desktop.pause
    pause.setInterval(600_000)
    ALERTS.save(node, "any", Alert(Measure.DEPTH, 1))
    page = page_of(ui, "alerts")
    for count, name in enumerate("abcd", 1):
        node.create_queue(name).send()
        ui.sees(lambda: len(cells(page.breaches, 0)), count)
    assert len(shown) == 1
    pause.start(0)
    ui.sees(lambda: shown[1:], [("any on shop", "“d” has 1 message or more.\nAnd 2 more.")])


@pytest.mark.skipif(sys.platform != "linux", reason="Other desktops have a tray")
def test_the_desktop_gets_no_markup(ui, tmp_path, monkeypatch):
    client, told = tmp_path / "gdbus", tmp_path / "told"
    client.write_text(
        f"#!{sys.executable}\nimport json, os, sys\n"
        f"with open('{told}.new', 'w') as file: json.dump(sys.argv, file)\n"
        f"os.rename('{told}.new', '{told}')\n"
    )
    client.chmod(0o700)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert not QSystemTrayIcon.isSystemTrayAvailable()
    ui.window.automation.desktop._deliver("it's", '<a href="x">&')
    ui.until(told.exists)
    title, text = map(json.loads, json.loads(told.read_text())[-5:-3])
    assert (title, text) == ("it's", '&lt;a href="x"&gt;&amp;')
