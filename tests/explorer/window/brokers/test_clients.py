from explorer.state import alarms
from tests.explorer.brokers import filled
from tests.explorer.window.brokers.test_brokers import on, tabs  # noqa: F401 (a fixture)
from tests.explorer.window.driver import rows
from tests.support.activemq_witness import full_store, stomp_consumer


def test_a_hung_consumer_is_seen_and_closed(on, active, capped_activemq):  # noqa: F811
    orders = filled(active, "orders", "abc")
    with stomp_consumer(capped_activemq, "<b>billing", "orders", "n > 0"):
        ui = on(active, "orders")
        ui.until(lambda: "Consumers (1)" in tabs(ui.content.tabs))
        ui.turn_to(page := ui.page("Open By"))
        ui.fill(page.filter, "BILL")
        ui.sees(lambda: [row[1:4] for row in rows(page.table)], [("2", "2", "n > 0")])
        ui.row(page.table, 0)
        ui.menu("File", "Read-Only")
        ui.until(lambda: not page.dismiss.isEnabled())
        ui.menu("File", "Read-Only")
        ui.until(page.dismiss.isEnabled)
        ui.click(page.dismiss)
        ui.reads(ui.dialog().detail, "counts as a delivery")
        ui.confirm("<b>billing at 127.0.0.1")
        ui.says("Closed <b>billing")
        ui.until(lambda: orders.depth() == 3)


def test_an_alarm_shows_and_clears(on, active, capped_activemq, monkeypatch):  # noqa: F811
    monkeypatch.setattr(alarms, "PERIOD_SECONDS", 0.05)
    filled(active, "orders", "a")
    ui = on(active, "orders")
    with full_store(capped_activemq):
        ui.reads(ui.content.alarm, "blocked: the broker's store is full")
        assert [each.badge for each in ui.item(None).concerns] == ["blocked"]
    ui.until(ui.content.alarm.isHidden)
    assert not ui.item(None).concerns
