import signal
import sys
import time

import numpy as np
import pytest
from msgspec.structs import replace

from engine import NodeDamaged
from engine.network.remote import client, connection
from engine.service.alerts import ALERTS, Alert, Measure
from explorer.state import open_node
from explorer.state.rates import WHOLE_NODE, Rates
from tests.explorer.window.connections.test_remote import add, has_state
from tests.explorer.window.driver import cells, rows
from tests.support.served import PASSWORD, freeze, server_process


@pytest.fixture(autouse=True)
def _eager(monkeypatch):
    monkeypatch.setattr(open_node, "_RETRY_SECONDS", 0.05)


def started(info, smoothing=1):
    rates = Rates(smoothing)
    rates.note(100, None, info)
    rates.start(100)
    return rates


def last(values, count):
    return [None if np.isnan(each) else each for each in values[-count:]]


@pytest.mark.parametrize("smoothing", [1, 5])
def test_an_outage_is_a_gap_and_its_traffic_counts_toward_no_rate(orders, smoothing):
    before = replace(orders.info(), depth=7)
    rates = started(before, smoothing)
    rates.lose(110.5)
    assert last(rates.series("orders", 113).depth, 5) == [7, 7, None, None, None]
    after = replace(before, depth=9, arrived=5000, departed=4998)
    rates.note(120.2, before, after)
    rates.note(120.2, None, replace(after, address="new", depth=0))
    rates.regain(120.2)
    assert np.isnan(rates.paces(122)["orders"].arriving)
    assert rates.paces(127)["orders"].arriving == 0
    for address in ("orders", "new", WHOLE_NODE):
        series = rates.series(address, 130)
        assert (np.nanmax(series.arrived), np.nanmax(series.departed)) == (0, 0)
    assert last(rates.series(WHOLE_NODE, 121).depth, 12) == [7, *[None] * 9, 9, 9]


@pytest.mark.parametrize("poll_seconds", [1.03, 1.2])
def test_a_steady_flow_draws_steady_though_its_totals_move_in_steps(orders, poll_seconds):
    before = orders.info()
    rates, drawn = started(before, 5), set()
    for now in np.arange(100.4, 220, poll_seconds):
        total = int(now - 97.7) // 5 * 100
        after = replace(before, depth=int(now), arrived=total, departed=total)
        if now > 110:
            drawn |= {rates.series(each, now).arrived[-1] for each in ("orders", WHOLE_NODE)}
            drawn.add(rates.paces(now)["orders"].leaving)
        rates.note(now, before, after)
        before = after
    assert drawn == set(rates.series("orders", now).departed) == {20}
    assert rates.series("orders", now).depth[-1] == int(now)
    assert rates.paces(now + 8)["orders"].arriving == 0


def test_a_count_that_a_broker_does_not_tell_is_a_gap_too(orders):
    told = replace(orders.info(), depth=7, arrived=900)
    untold = replace(told, depth=0, arrived=0, unknown=("depth", "arrived"))
    rates = started(told)
    rates.note(102, told, untold)
    rates.note(104, untold, told)
    for address in ("orders", WHOLE_NODE):
        series = rates.series(address, 106)
        assert last(series.depth, 6) == [7, None, None, 7, 7, 7]
        assert last(series.arrived, 5) == [0, None, None, None, 0]


def test_an_offline_node_gives_no_count_or_alert_as_current(start, node, orders, serve):
    orders.send_many(["a", "b"])
    ALERTS.save(node, "deep", Alert(Measure.DEPTH, 2))
    served, ui = serve(node), start()
    add(ui, served)
    ui.until(lambda: ui.item("orders").concerns)
    served.stop()
    has_state(ui, "shop", "offline")
    assert (ui.badges("orders"), ui.item("orders").concerns) == (["?"], [])
    ui.reads(ui.content.summary, "unknown number of messages")
    ui.sees(ui.window.charts.depth_now.text, "?")
    ui.go(None)
    assert set(rows(ui.content.overview.table)[0][1:8]) == {"?"}
    ui.menu("Queue", "Alerts")
    ui.sees(lambda: cells(ui.page("Alerts").table, 1), ["Unknown"])
    orders.send_many(["c"] * 500)
    served.start()
    ui.counts("orders", 502)
    ui.sees(lambda: cells(ui.page("Alerts").table, 1), ["Raised"])
    series = ui.workspace.open_node.rates.series("orders", time.monotonic() + 3)
    assert np.nanmax(series.arrived) == 0


@pytest.mark.skipif(sys.platform == "win32", reason="it has no SIGSTOP")
def test_a_frozen_node_is_unknown_long_before_its_connection_fails(
    start, orders, node_path, monkeypatch
):
    monkeypatch.setenv("QUEUESCOPE_PASSWORD", PASSWORD)
    monkeypatch.setattr(open_node, "_SILENCE_SECONDS", 1.5)
    for module in (connection, client):
        monkeypatch.setattr(module, "SILENCE_SECONDS", 3600)
    with server_process(node_path) as (process, url):
        ui = start(url)
        has_state(ui, "shop")
        ui.go("orders", "shop")
        freeze(process)
        has_state(ui, "shop", "not answering")
        assert ui.badges("orders") == ["?"]
        process.send_signal(signal.SIGCONT)
        ui.counts("orders", 0)
        has_state(ui, "shop")
        ui.press("Ctrl+Q")


def test_a_file_that_cannot_be_read_is_unknown_too(ui, orders, monkeypatch):
    def fail(*_):
        raise NodeDamaged("The disk failed.")

    with monkeypatch.context() as patch:
        patch.setattr(ui.workspace.open_node.node, "describe", fail)
        orders.send("x")
        ui.sees(lambda: ui.badges("orders"), ["?"])
        ui.reads(ui.window.queues.trouble.reason, "The disk failed.")
    ui.counts("orders", 1)
