from datetime import timedelta

import pytest
from PySide6.QtCore import Qt

from engine import Capability, Message
from engine.operations import transfer
from explorer.features.transfer import clipboard
from explorer.home import connect_to
from explorer.state.workspace import Folder
from explorer.text.wording import time_text
from tests.explorer import brokers
from tests.explorer.brokers import BROWSE_CAP, LIMITED, drained, filled
from tests.explorer.window.connections.test_connections import own_name
from tests.explorer.window.driver import cells, rows
from tests.explorer.window.messages.test_groups import group_by
from tests.explorer.window.transfer.test_administering import drop_on
from tests.support.failed import AT, nservicebus

CONTROL = Qt.KeyboardModifier.ControlModifier


@pytest.fixture
def on(start):
    """The window, at a broker or at one of its queues."""
    drivers = []

    def on(node, address=None):
        drivers.append(ui := start(node.location))
        ui.until(lambda: ui.workspace.open_node and ui.workspace.open_node.name == node.name)
        ui.settle()
        ui.go(address)
        ui.panel, ui.bar = ui.content.messages.load_panel, ui.content.messages.snapshot_bar
        return ui

    yield on
    assert [ui.window.problem.text() for ui in drivers] == [""] * len(drivers)


def tabs(widget):
    return [widget.tabText(at) for at in range(widget.count()) if widget.isTabVisible(at)]


def test_what_a_broker_lacks_is_hidden_or_gives_the_reason(on, rabbit):
    ui = on(rabbit)
    assert [each for each in Folder if ui.item(each)] == [Folder.QUEUES, Folder.EXCHANGES]
    assert tabs(ui.content.tabs) == [
        *("Queues", "Exchanges", "Virtual Hosts", "Clients", "Trash", "Log", "Alerts")
    ]
    ui.reads(ui.feed.table.empty, "Nothing on this broker is watched")
    ui.tool("New Queue")
    dialog = ui.dialog()
    ui.fill_in(vars(dialog) | dialog.limits, name="a;b", kind="Quorum", max_messages=5)
    ui.submit_and_follow(dialog)
    assert rabbit.open("a;b").info().settings.max_messages == 5
    assert tabs(ui.content.tabs) == ["Messages", "Routing", "Consumers"]
    for id, needs in (("topic.new", "TOPICS"), ("transaction.begin", "TRANSACTIONS")):
        action, reason = ui.window.commands[id], rabbit.why_not(Capability[needs])
        assert (action.isEnabled(), action.toolTip(), action.statusTip()) == (False, reason, reason)
    ui.tool("Properties")
    dialog = ui.dialog()
    assert ("Type", "quorum") in rows(dialog.table)
    ui.click(dialog.cancel)
    dialog = ui.compose("x")
    assert "Reports" not in tabs(dialog.tabs)
    ui.submit(dialog)
    ui.counts("a;b", 1)
    titles = {each.title for each in ui.content.overview.table.list.columns}
    assert titles & {"Consumers", "Oldest", "Dead"} == {"Consumers"}
    ui.go(None, own_name(ui))
    assert "wait for the commit" in ui.window.commands["transaction.begin"].toolTip()


def test_a_stream_offers_nothing_that_takes_messages_out(on, rabbit):
    filled(rabbit, "events", "ab", queue_type="stream")
    ui = on(rabbit, "events")
    ui.until(ui.panel.count.isEnabled)
    assert "redelivered" not in ui.panel.text()
    for id in ("queue.purge", "message.receive", "selection.delete", "selection.move_to"):
        action = ui.window.commands[id]
        assert (action.isEnabled(), "stream" in action.toolTip()) == (False, True)


def test_a_new_queue_does_not_get_the_list_of_its_deleted_namesake(on, rabbit):
    queue = filled(rabbit, "work", "ab")
    ui = on(rabbit, "work")
    ui.until(ui.panel.count.isEnabled)
    ui.click(ui.panel.load)
    ui.reads(ui.bar, "2 of 2 messages")
    open_node = ui.workspace.open_node
    queue.delete()
    ui.until(lambda: "work" not in open_node.infos)
    rabbit.create_queue("work")
    ui.until(lambda: "work" in open_node.infos)
    ui.go("work")
    ui.until(lambda: ui.workspace.load.unsafe is not None)
    ui.reads(ui.panel, "0 messages, not loaded")


def test_a_dialog_grows_to_show_the_whole_of_an_error(on, rabbit):
    ui = on(rabbit)
    ui.tool("New Queue")
    dialog = ui.dialog()
    dialog.fail("A long complaint. " * 20)
    banner = dialog.problem
    ui.until(lambda: banner.height() >= banner.heightForWidth(banner.width()) > 60)
    ui.click(dialog.cancel)


def test_nothing_but_loading_reads_from_rabbitmq(on, rabbit):
    orders, other = filled(rabbit, "orders", "abcd"), filled(rabbit, "other", "ab")
    ui = on(rabbit, "other")
    ui.reads(ui.panel, "marks them as redelivered")
    assert "not loaded" in ui.window.commands["message.peek"].toolTip()
    ui.go("orders")
    ui.until(ui.panel.count.isEnabled)
    ui.fill(ui.panel.count, 2)
    ui.click(ui.panel.load)
    ui.lists("a", "b")
    ui.reads(ui.bar, "2 of 4 messages, as of")
    ui.press("Ctrl+K")
    ui.sees(ui.body, "a")
    ui.turn_to(ui.inspector.related)
    ui.reads(ui.inspector.related.table.empty, "No related message is loaded")
    ui.press("Ctrl+Shift+G")
    search = ui.dialog()
    ui.fill(search.bar.text, "n > 0")
    ui.reads(search.summary, "2 messages in 1 queue. Only what is loaded")
    ui.click(search.cancel)
    ui.send("e", label="e")
    ui.reads(ui.bar, "has changed since")
    assert (drained(orders), drained(other)) == ("a'b'cde", "ab")


def test_a_loaded_list_is_mended_like_any_other(on, rabbit, tmp_path):
    orders, archive = filled(rabbit, "orders", "abcde"), rabbit.create_queue("archive")
    with connect_to(None) as own:
        kept = own.create_queue("kept")
        ui = on(rabbit, "orders")
        ui.click(ui.panel.load)
        ui.inspect(1)
        ui.press("Del", ui.list)
        ui.reads(ui.dialog().detail, "from a copy on this computer")
        ui.confirm("1 message")
        ui.lists("a", "c", "d", "e")
        ui.reads(ui.bar, "4 of 4 messages")
        assert "changed" not in ui.bar.text()
        ui.inspect(1)
        assert drop_on(ui, clipboard.pack(ui.workspace.selection()), "kept", own.name)
        ui.lists("a", "d", "e")
        assert drained(kept) == "c"
    ui.inspect(1)
    ui.press("Ctrl+X", ui.list)
    ui.go("archive")
    ui.press("Ctrl+V", ui.tree)
    ui.counts("archive", 1)
    ui.go("orders")
    ui.lists("a", "e")
    ui.inspect(0)
    ui.press("F2")
    dialog = ui.dialog()
    ui.fill(dialog.headers.fields["label"], "z")
    ui.click(dialog.ok)
    ui.submit(dialog)
    ui.reads(ui.bar, "has changed since")
    ui.click(ui.bar.refresh)
    ui.lists("e", "z")
    ui.heading(ui.list, ui.section("Label"))
    ui.heading(ui.list, ui.section("Label"))
    ui.lists("z", "e")
    ui.menu("File", "Export Messages")
    ui.choose_file(tmp_path / "out.jsonl")
    ui.says("Exported 2 messages")
    ui.tool("Purge")
    ui.confirm("2 messages")
    ui.reads(ui.panel, "0 messages, not loaded")
    ui.press("Ctrl+Shift+I")
    ui.choose_file(tmp_path / "out.jsonl")
    ui.submit(ui.dialog())
    ui.counts("orders", 2)
    assert (drained(orders), drained(archive)) == ("ez", "d")


def test_missing_and_ambiguous_messages_are_counted(on, rabbit):
    twins = brokers.with_twins(rabbit)
    ui = on(rabbit, "twins")
    ui.click(ui.panel.load)
    ui.lists("x", "x", "y")
    assert twins.receive(key=list(twins.browse())[2].key).label == "y"
    ui.inspect(0)
    ui.row(ui.list, 2, CONTROL)
    ui.press("Del", ui.list)
    ui.confirm("2 messages")
    ui.reads(ui.window.jobs.shortfall, "already gone. Skipped 1 message as ambiguous")
    assert twins.depth() == 2


def test_dead_letters_are_grouped_and_replayed(on, rabbit):
    brokers.with_dead_letters(rabbit, orders="ab", bills="c").send("alive", label="d")
    ui = on(rabbit, "dead")
    ui.click(ui.panel.load)
    groups = ui.content.messages.groups
    ui.shows(groups.table, 1, "3", "1")
    ui.row(groups.table, 0, double=True)
    ui.shows(groups.table, 0, "rejected", "orders", "bills", "(missing)")
    ui.row(groups.table, 1)
    ui.click(groups.replay)
    ui.confirm("Replay 2 messages")
    ui.lists("c", "d")
    ui.inspect(0)
    ui.press("F9")
    ui.confirm("Replay 1 message")
    ui.lists("d")
    assert [drained(rabbit.open(each)) for each in ("orders", "bills")] == ["ab", "c"]


def test_four_clicks_lead_from_an_error_queue_to_the_replay_of_one_kind(on, rabbit):
    origins = [rabbit.create_queue(name) for name in ("sales", "billing")]
    errors = rabbit.create_queue("error")
    errors.send_many(
        Message(
            str(n),
            properties=nservicebus(
                origins[n % 2].address,
                "Shop.Late" if n % 25 else "Shop.Lost",
                f"Order {n}",
                AT + timedelta(minutes=n),
            ),
        )
        for n in range(500)
    )
    ui = on(rabbit, "error")
    groups = ui.content.messages.groups
    ui.click(ui.panel.load)
    ui.shows(groups.table, 0, "Shop.Late\nOrder #", "Shop.Lost\nOrder #")
    ui.shows(groups.table, 1, "480", "20")
    assert cells(groups.table, 3) == [time_text(AT.timestamp() + 60 * n)[:16] for n in (1, 0)]
    ui.row(groups.table, 1)
    ui.click(groups.replay)
    ui.confirm("20 messages")
    ui.shows(groups.table, 1, "480")
    assert [[int(each.text) for each in queue.receive_many(99)] for queue in origins] == [
        list(range(first, 500, 50)) for first in (0, 25)
    ]
    ui.sees(ui.list.model().rowCount, 480)


def test_groups_say_what_is_not_loaded(on, rabbit):
    filled(rabbit, "work", "abc")
    ui = on(rabbit, "work")
    ui.until(ui.panel.count.isEnabled)
    ui.fill(ui.panel.count, 2)
    ui.click(ui.panel.load)
    ui.lists("a", "b")
    groups = group_by(ui, "n")
    ui.reads(groups.note, "leave out 1 message")
    ui.click(ui.bar.load_all)
    ui.shows(groups.table, 0, "97", "98", "99")
    ui.sees(groups.note.text, "")


def test_a_queue_where_a_look_has_a_cost_can_be_moved_instead(on, rabbit):
    payments = filled(rabbit, "payments", "abc", **LIMITED)
    ui = on(rabbit, "payments")
    ui.reads(ui.panel, "delivery limit of 2")
    ui.click(ui.panel.rescue)
    ui.submit_and_follow(ui.dialog())
    ui.lists("a", "b", "c")
    assert ui.workspace.can(Capability.HOSTING)
    brokers.wait_for(payments, 0)


def test_each_look_that_costs_a_delivery_is_asked_for(on, rabbit):
    filled(rabbit, "payments", "abc", **LIMITED)
    ui = on(rabbit, "payments")
    ui.reads(ui.panel, "delivery limit of 2")
    ui.click(ui.panel.load)
    ui.reads(ui.dialog().detail, "changes the order")
    ui.click(ui.dialog().cancel)
    ui.click(ui.panel.load)
    ui.confirm("Load the messages of “payments”")
    ui.lists("a", "b", "c")
    assert {each.delivery_count for each in ui.workspace.load.queue.browse()} == {0}
    ui.inspect(1)
    ui.press("Del", ui.list)
    ui.confirm("1 message")
    ui.lists("a", "c")
    ui.click(ui.bar.refresh)
    ui.confirm("Load the messages of “payments”")
    ui.until(lambda: ui.workspace.load.snapshot.count == 2)


def test_an_undo_asks_before_it_searches_a_queue_with_a_limit(on, rabbit):
    orders, held = filled(rabbit, "orders", "a"), filled(rabbit, "held", "z", **LIMITED)
    transfer.move(orders, held)
    ui = on(rabbit, "orders")
    ui.until(ui.window.commands["undo"].isEnabled)
    ui.press("Ctrl+Z")
    ui.confirm("Undo")
    ui.confirm("Search the queue")
    ui.says("Undid the move")
    assert (drained(orders), drained(held)) == ("a", "z'")


def test_a_search_names_the_queues_that_it_has_not_seen_and_loads_them(on, rabbit):
    filled(rabbit, "orders", "ab")
    filled(rabbit, "payments", "c", **LIMITED)
    rabbit.create_queue("empty")
    ui = on(rabbit)
    ui.counts("payments", 1)
    ui.press("Ctrl+Shift+G")
    search = ui.dialog()
    ui.fill(search.bar.text, "n > 0")
    ui.reads(search.unseen.words, "in part: “orders”, “payments”.")
    for is_included, found in ((False, "2 messages in 1 queue"), (True, "3 messages in 2 queues")):
        ui.click(search.unseen.load)
        ui.until(lambda: len(ui.dialogs()) == 2)
        prompt = ui.dialog()
        ui.reads(prompt.costs, "“payments” is a quorum queue with a delivery limit of 2")
        if is_included:
            ui.click(prompt.costly)
        ui.submit(prompt)
        ui.reads(search.summary, found)
        ui.reads(search.unseen.words, "No queue" if is_included else "in part: “payments”.")
    ui.click(search.cancel)


def test_exchanges_bindings_and_virtual_hosts(on, rabbit):
    rabbit.create_queue("orders")
    ui = on(rabbit)
    page = ui.page("Exchanges")

    def answer(button, **values):
        ui.click(button)
        ui.fill_in((dialog := ui.dialog()).fields, **values)
        ui.submit(dialog)

    answer(page.new, Name="shop", Type="topic")
    ui.sees(lambda: rows(page.table)[:1], [("shop", "topic", "durable", "0", "0", "0")])
    ui.row(page.table, 0)
    answer(page.bind, **{"To": "orders", "Routing key": "eu.*"})
    ui.sees(lambda: rows(page.bindings), [("orders", "eu.*", "")])
    ui.row(page.bindings, 0)
    ui.click(page.unbind)
    ui.confirm("“orders” from “shop” for the key “eu.*”")
    ui.sees(lambda: rows(page.bindings), [])
    ui.click(page.delete)
    ui.confirm("“shop” with 0 bindings")
    ui.until(lambda: "shop" not in cells(page.table, 0))
    hosts, name = ui.page("Virtual Hosts"), f"{rabbit.guid} & co"
    answer(hosts.new, Name=name)
    ui.until(lambda: name in cells(hosts.table, 0))
    ui.row(hosts.table, cells(hosts.table, 0).index(name), double=True)
    ui.until(lambda: ui.workspace.open_node.name.endswith(name))
    ui.press("Ctrl+W")
    ui.go(None, rabbit.name)
    ui.turn_to(hosts)
    ui.until(lambda: name in cells(hosts.table, 0))
    ui.row(hosts.table, cells(hosts.table, 0).index(name))
    ui.click(hosts.delete)
    ui.confirm(name)
    ui.until(lambda: name not in rabbit.routing.virtual_hosts())


def test_activemq_loads_by_itself_and_after_own_actions(on, active):
    orders = filled(active, "orders", "abc")
    filled(active, "deep", "abcdefghij")
    ui = on(active, "orders")
    ui.lists("a", "b", "c")
    ui.send(label="d")
    ui.lists("a", "b", "c", "d")
    ui.inspect(0)
    ui.press("Del", ui.list)
    ui.confirm("1 message")
    ui.lists("b", "c", "d")
    ui.until(ui.window.commands["undo"].isEnabled)
    ui.press("Ctrl+Z")
    ui.confirm("Undo")
    ui.lists("b", "c", "d", "a")
    orders.receive()
    ui.reads(ui.bar, "has changed since")
    ui.lists("b", "c", "d", "a")
    ui.go("deep")
    ui.reads(ui.bar, f"cut the list short, at {BROWSE_CAP} of 10 messages")
