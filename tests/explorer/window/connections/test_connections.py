import sys

import pytest

from engine import MessagingError
from engine.backends import parse_url
from engine.home import home
from engine.service.bridges.model import Bridge, End
from engine.service.bridges.register import Bridges
from explorer.features.connections import dialog
from explorer.state import offline_nodes, open_node
from tests.explorer.brokers import filled
from tests.explorer.window.connections.test_remote import has_state, select_last
from tests.support.broker_process import PASSWORD
from tests.support.fronts import Front, through
from tests.support.served import frozen


@pytest.fixture(autouse=True)
def _eager(monkeypatch):
    monkeypatch.setattr(offline_nodes, "RETRY_MILLISECONDS", 100)
    monkeypatch.setattr(open_node, "_RETRY_SECONDS", 0.1)


def own_name(ui):
    return ui.until(lambda: [each.name for each in ui.workspace.open_nodes if each.has_live_lists])[
        0
    ]


def pasted(ui, url):
    ui.menu("File", "Add Connection")
    dialog = ui.dialog()
    ui.fill(dialog.form.host, url)
    return dialog


@pytest.fixture
def dialled(monkeypatch):
    """In place of any connection, so that no other host is ever dialled."""
    urls = []

    def note(url, password):
        urls.append(url)
        raise MessagingError("Noted.")

    monkeypatch.setattr(dialog, "connect", note)
    return urls


def test_nothing_unencrypted_leaves_the_machine_without_a_tick(start, dialled):
    ui = start()
    dialog = pasted(ui, "mq.invalid")
    form = dialog.form
    ui.fill_in(vars(form), kind="RabbitMQ", user="clerk")
    assert (form.tls.value(), form.port.value(), form.consent.isVisible()) == (True, 5671, False)
    ui.refused(dialog, "Noted")
    ui.fill(form.web, "http://mq.invalid:15672")
    ui.reads(form.warning, "mq.invalid:15672")
    ui.refused(dialog, "Nothing was sent")
    ui.click(dialog.test)
    ui.fill(form.consent, True)
    ui.fill(form.tls, False)
    ui.refused(dialog, "Nothing was sent")  # the tick was for the management URL alone
    assert dialled == ["amqps://clerk@mq.invalid:5671/%2F"]
    ui.fill(form.consent, True)
    ui.refused(dialog, "Noted")
    assert dialled[1:] == [
        "amqp://clerk@mq.invalid:5672/%2F?management=http://mq.invalid:15672&unencrypted=allow"
    ]


def test_a_pasted_url_fills_the_form_but_gives_no_consent(start, dialled):
    ui = start()
    dialog = pasted(ui, "amqp://clerk:se%40cret@mq.invalid:5000/shop?ca=/a.pem&unencrypted=allow")
    form = dialog.form
    texts = (form.host, form.port, form.user, form.password, form.virtual_host, form.authority)
    assert [each.text() for each in texts] == [
        *("mq.invalid", "5000", "clerk", "se@cret", "shop", "/a.pem")
    ]
    ui.refused(dialog, "Nothing was sent")
    ui.fill(form.host, "https://clerk:secret@mq.invalid/a/long/way/down")
    ui.refused(dialog, "A URL begins with")
    assert ("secret" in form.host.text(), dialled) == (False, [])


def test_several_hosts_are_typed_with_commas_and_each_needs_tls(start, dialled):
    ui = start()
    dialog = pasted(ui, "amqp://clerk@localhost:1,[::1]:2/a-virtual-host")
    form = dialog.form
    assert (form.host.text(), form.tls.value()) == ("localhost:1, [::1]:2", False)
    ui.fill(form.host, "localhost, mq.invalid:7")
    ui.refused(dialog, "Noted")
    assert dialled == ["amqps://clerk@localhost:1,mq.invalid:7/a-virtual-host"]


def test_the_heading_names_the_host_in_use(start, rabbit, rabbitmq):
    with Front(rabbitmq) as one, Front(rabbitmq) as other:
        ui = start(through(rabbit.location, one, other))
        ui.reads(ui.content.summary, f"Using {one.place}")
        one.die()
        ui.reads(ui.content.summary, f"Using {other.place}")
        ui.press("Ctrl+Q")


def test_a_broker_is_tested_added_and_asks_for_its_password_again(
    start, rabbit, monkeypatch, private_home
):
    monkeypatch.delenv("QUEUESCOPE_PASSWORD")
    filled(rabbit, "orders", "ab")
    ui = start()
    dialog = pasted(ui, rabbit.location)
    ui.fill(dialog.form.password, "wrong marker")
    ui.refused(dialog, "password")
    ui.fill(dialog.form.password, PASSWORD)
    ui.click(dialog.test)
    ui.reads(dialog.outcome, "It has 1 queue.")
    ui.submit(dialog)
    ui.counts("orders", 2)
    ui.press("Ctrl+Q")
    ui = start()
    has_state(ui, rabbit.name, "needs a password")
    dialog = ui.dialog()
    ui.fill(dialog.form.password, PASSWORD)
    ui.submit(dialog)
    has_state(ui, rabbit.name)
    ui.press("Ctrl+Q")
    files = [each for each in private_home.rglob("*") if each.is_file()]
    assert [each for each in files if b"wrong marker" in each.read_bytes()] == []


def test_a_broker_that_dies_keeps_its_list_and_comes_back(start, active, capped_activemq):
    filled(active, "orders", "ab")
    ui = start(active.location)
    has_state(ui, active.name)
    ui.go("orders", active.name)
    ui.lists("a", "b")
    capped_activemq.kill()
    try:
        has_state(ui, active.name, "offline")
        ui.fill(ui.content.messages.bar.text, "n = 98")
        ui.lists("b")
        assert not ui.window.problem.text()
        ui.press("Ctrl+Q")
        ui = start()
        has_state(ui, active.name, "offline")
        select_last(ui)
        ui.reads(ui.window.queues.trouble.reason, "refused")
    finally:
        capped_activemq.start()
    has_state(ui, active.name)
    ui.go("orders", active.name)
    ui.lists("a", "b")


@pytest.mark.skipif(sys.platform == "win32", reason="it has no SIGSTOP")
@pytest.mark.parametrize(
    ("kind", "broker"), [("rabbit", "rabbitmq"), ("active", "capped_activemq")]
)
def test_a_frozen_broker_stalls_neither_other_nodes_nor_quitting(start, kind, broker, request):
    node, broker = map(request.getfixturevalue, (kind, broker))
    filled(node, "orders", "a")
    ui = start(node.location)
    has_state(ui, node.name)
    ui.go("orders", node.name)
    with frozen(broker):
        ui.press("Ctrl+R")
        ui.go(None, own_name(ui))
        ui.create("local")
        ui.press("Ctrl+Q")
    assert not ui.window.isVisible()


def test_a_connection_with_the_stomp_port_is_updated_with_its_bridges(
    start, active, capped_activemq, node, orders
):
    filled(active, "far", "ab")
    old = active.location.replace(f":{capped_activemq.base}?", f":{capped_activemq.stomp_port}?")
    bridges = Bridges(node, home())
    bridges.save("in", Bridge(source=End("far", old), target=End("orders")))
    ui = start(node.location)
    ui.go("orders")
    ui.workspace.open_file(old)
    has_state(ui, parse_url(old).name, "wrong port")
    select_last(ui)
    strip = ui.window.queues.trouble
    ui.reads(strip.reason, f"which is {capped_activemq.base}")
    ui.click(strip.log_in)
    ui.reads((offer := ui.dialog()).bridges, "1 bridge")
    ui.submit(offer)
    has_state(ui, active.name)
    assert not ui.workspace.offline_nodes.all
    (entry,) = bridges.entries()
    assert (entry.value.source.node, entry.approved) == (active.location, True)
    ui.sees(orders.depth, 2)
