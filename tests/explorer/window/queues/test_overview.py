from msgspec.structs import replace

from explorer.state.rates import Rates
from explorer.widgets.theme import THEME
from tests.explorer.window.driver import cells, pixels


def test_each_queue_shows_its_vitals(ui, node, orders):
    node.create_queue("idle")
    ui.go(None)
    table = ui.content.overview.table
    ui.shows(table, 0, "idle", "orders")
    flat = pixels(table.viewport(), THEME.colors.accent)
    orders.send_many([b"x"] * 1201)
    with node.transaction() as transaction:
        transaction.reject(orders.receive(transaction=transaction))
    for section, text in ((1, "1,200"), (6, "1"), (7, "1")):
        ui.shows(table, section, "0", text)
    assert cells(table, 2) == ["+0", "+1,200"]
    assert [each[-2:] for each in cells(table, 5)] == ["", " s"]
    ui.until(lambda: pixels(table.viewport(), THEME.colors.accent) > flat)


def test_sorting_follows_the_counts_and_keeps_the_selection(ui, node, orders):
    archive = node.create_queue("Archive")
    node.create_queue("bills").send_many(list("a" * 10))
    orders.send_many(list("ab"))
    ui.go(None)
    table = ui.content.overview.table
    ui.shows(table, 1, "0", "10", "2")
    ui.row(table, 1)
    ui.heading(table, 1)
    ui.shows(table, 0, "Archive", "orders", "bills")
    ui.heading(table, 1)
    ui.shows(table, 0, "bills", "orders", "Archive")
    archive.send_many(list("a" * 11))
    ui.shows(table, 0, "Archive", "bills", "orders")
    ui.context(table, "Sort by Oldest")
    ui.shows(table, 0, "Archive", "orders", "bills")
    ui.press("Return", table)
    assert ui.workspace.place.address == "bills"


def test_a_narrow_table_keeps_its_essential_columns_in_view(ui):
    ui.go(None)
    table = ui.content.overview.table
    for width, count in ((760, 8), (1400, 10)):
        table.setFixedWidth(width)
        ui.sees(table.model().columnCount, count)
        ui.sees(table.horizontalScrollBar().maximum, 0)
        assert table.columnWidth(0) > 100


def test_a_rate_is_the_mean_of_five_whole_seconds(orders):
    rates, before = Rates(), orders.info()
    rates.note(100, None, before)
    rates.start(100)
    assert rates.paces(100) == {}
    rates.note(102.5, before, replace(before, depth=40, arrived=50, departed=10))
    assert [rates.paces(now).get("orders") for now in (102.9, 103, 107.9, 108, 170)] == [
        (0, 0, 40), (10, 2, 40), (10, 2, 40), (0, 0, 40), None
    ]  # fmt: skip
