from explorer.home import own_node_path
from explorer.widgets.theme import THEME
from tests.explorer.window.driver import elsewhere, pixels

SENDER = """
import sys, engine
with engine.connect(sys.argv[1]) as node:
    for number in range(3):
        node.open("orders").send(f"body {number}", label=f"outside {number}")
"""


def test_create_send_watch_read_ping_and_find_it_all_after_a_restart(start, node, node_path):
    ui = start()
    own = ui.workspace.open_node.name
    assert ui.workspace.open_node.node.location == str(own_node_path())
    ui.reads(ui.content.overview.table.empty, "no queues yet")
    ui.open_node(node_path)
    ui.go(None, own)
    ui.create("orders")
    ui.reads(ui.list.empty, "No messages")
    depth, rates = ui.until(lambda: ui.window.charts.plots)

    dialog = ui.compose("Hello", label="first", priority=7)
    ui.add_value(dialog.properties, "qty", "integer", "3")
    ui.add_value(dialog.properties, "urgent", "boolean", "true")
    ui.submit(dialog)
    ui.lists("first")

    elsewhere(SENDER, own_node_path())
    labels = ("first", "outside 0", "outside 1", "outside 2")
    ui.counts("orders", 4)
    ui.lists(*labels)
    ui.shows(ui.feed.table, 2, *reversed(labels))
    ui.sees(ui.window.charts.depth_now.text, "4")
    ui.until(lambda: pixels(depth, THEME.colors.accent) > 20)
    ui.until(lambda: pixels(rates, THEME.colors.accent) > 20)

    ui.go(None, "shop")
    ui.row(ui.feed.table, 3)
    ui.sees(ui.list.selected_rows, [0])
    assert ui.tree.currentItem().text(0) == "orders"
    ui.sees(ui.body, "Hello")
    ui.view("hex")
    assert "48 65 6c 6c 6f" in ui.body()
    shown = ui.properties()
    assert (shown["qty"], shown["urgent"]) == (("integer", "3"), ("boolean", "true"))
    assert shown["Priority"] == ("header", "7")

    ui.tool("Ping")
    ping = ui.dialog()
    ui.reads(ping.status, "answered 20 of 20")
    assert ping.figures["Loss"].text() == "0%"
    assert all(ping.figures[name].text().endswith("s") for name in ("Min", "Mean", "Max"))
    assert pixels(ping.plot, THEME.colors.accent) > 20
    ui.click(ping.cancel)

    ui.menu("View", "Activity")
    ui.list.setColumnWidth(1, 234)
    ui.press("Ctrl+Q")
    assert not ui.window.isVisible()

    ui = start()
    assert [open_node.name for open_node in ui.workspace.open_nodes] == [own, "shop"]
    ui.lists(*labels)
    assert ui.tree.currentItem().text(0) == "orders"
    assert not ui.window.charts.isVisible()
    assert ui.list.columnWidth(1) == 234
    ui.menu("View", "Reset Layout")
    assert ui.window.charts.isVisible()
