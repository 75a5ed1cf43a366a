import pytest
from PySide6.QtWidgets import QApplication

from explorer.state.workspace import Folder
from explorer.widgets.fields import Fixed

PARTS = {"orders": 3, "orders;journal": 2, "orders;deadletter": 1}


def test_the_filter_finds_names_and_labels_and_keeps_the_selection(ui, node):
    node.create_queue("billing", label="Invoices")
    ui.until(lambda: ui.item("billing"))
    ui.press("Ctrl+E")
    ui.fill(QApplication.focusWidget(), "INVO")
    assert (ui.item("billing").isHidden(), ui.item("orders").isHidden()) == (False, True)
    assert ui.workspace.info.address == "orders"
    ui.fill(ui.window.queues.filter, "late")
    ui.reads(ui.tree.empty, "No queue matches")
    node.open("billing").configure(label="Late payers")
    ui.sees(ui.item("billing").isHidden, False)


def test_a_private_queue_goes_in_its_folder(ui):
    ui.go(Folder.PRIVATE)
    ui.context(ui.tree, "New Queue")
    dialog = ui.dialog()
    ui.fill(dialog.name, "jobs")
    ui.submit_and_follow(dialog)
    assert ui.item("private$\\jobs").parent() is ui.item(Folder.PRIVATE)


def test_a_bad_or_taken_name_is_refused_with_the_cause(ui, node):
    ui.press("Ctrl+N")
    dialog = ui.dialog()
    for name, words in (("", "at least one"), ("a;b", "cannot contain"), ("ORDERS", "already")):
        ui.fill(dialog.name, name)
        ui.refused(dialog, words)
    assert len(node.list_queues()) == 1


@pytest.mark.parametrize("name", ["<b>x</b> a&b it's %_", "a/b [*] 🦉"])
def test_an_odd_name_is_shown_as_typed_and_can_be_managed(ui, node, name):
    ui.create(name)
    assert ui.tree.currentItem().text(0) == name
    assert name in ui.window.windowHandle().title()
    ui.send(label=name)
    ui.lists(name)
    ui.tool("Properties")
    dialog = ui.dialog()
    assert name in dialog.windowHandle().title()
    ui.click(dialog.cancel)
    ui.press("Del", ui.tree)
    assert ui.dialog().question.textFormat().name == "PlainText"
    ui.confirm(name)
    ui.sees(lambda: node.exists(name), False)


def test_properties_change_only_what_was_edited(ui, orders):
    ui.press("Alt+Return")
    dialog = ui.dialog()
    assert orders.info().format_name in [each.text() for each in dialog.findChildren(Fixed)]
    orders.configure(max_deliveries=7)
    ui.fill_in(dialog.form.fields, label="Web shop", base_priority=-5, max_messages="many")
    ui.refused(dialog, "must be a number")
    ui.fill_in(dialog.form.fields, max_messages=10, max_bytes=2)
    ui.submit(dialog)
    now = orders.info().settings
    assert (now.label, now.base_priority, now.max_deliveries) == ("Web shop", -5, 7)
    assert (now.max_messages, now.max_bytes) == (10, 2 * 2**20)
    ui.reads(ui.content.summary, "Web shop")


@pytest.mark.parametrize("command", ["Purge", "Delete"])
def test_the_prompt_names_queue_and_live_count_and_enter_cancels(ui, orders, command):
    orders.send("one")
    ui.menu("Queue", command)
    prompt = ui.dialog()
    ui.reads(prompt.question, "1 message")
    orders.send("two")
    ui.reads(prompt.question, "2 messages")
    assert "shop\\orders" in prompt.question.text()
    ui.press("Return", prompt.focusWidget())
    assert not ui.dialogs()
    ui.send()  # changes run in order, so a purge would be over by now
    assert orders.depth() == 3


@pytest.mark.parametrize("way", ["menu", "toolbar", "key"])
def test_purging_a_part_changes_only_that_part(ui, node, orders, way):
    orders.configure(journal=True)
    orders.send_many(["x"] * 6)
    orders.receive_many(2)
    with node.transaction() as transaction:
        transaction.reject(orders.receive(transaction=transaction))
    left = dict(PARTS)
    for part in ("orders;journal", "orders", "orders;deadletter"):
        ui.go(part)
        ui.counts(part, PARTS[part])
        {
            "menu": lambda: ui.menu("Queue", "Purge"),
            "toolbar": lambda: ui.tool("Purge"),
            "key": lambda: ui.press("Ctrl+Shift+P"),
        }[way]()
        ui.confirm(f"{part}”", f"{PARTS[part]} message")
        ui.counts(part, 0)
        ui.lists()
        left[part] = 0
        assert {each: node.open(each).depth() for each in PARTS} == left


def test_del_means_the_queue_only_in_the_tree(ui, node, orders):
    orders.send("x")
    ui.inspect(0)
    ui.press("Del", ui.list)
    ui.reads(ui.dialog().question, "Delete 1 message from")
    ui.press("Return", ui.dialog())
    ui.until(lambda: not ui.dialogs())
    ui.press("Del", ui.tree)
    ui.confirm("orders", "1 message")
    ui.sees(lambda: ui.item("orders"), None)
    assert ui.tree.currentItem() is ui.item(None)
    assert not node.exists("orders")


def test_a_prompt_never_hits_a_later_queue_of_the_same_name(ui, node, orders):
    ui.tool("Purge")
    orders.delete()
    node.create_queue("orders").send("new")
    ui.confirm()
    ui.reads(ui.window.problem, "deleted")
    assert node.open("orders").depth() == 1


def test_a_journal_keeps_received_messages_up_to_its_quota(ui, orders):
    ui.configure(journal=True, journal_max_messages=5)
    ui.send(label="copied")
    ui.tool("Receive")
    ui.go("orders;journal")
    ui.lists("copied")
    assert orders.info().settings.journal_max_messages == 5
    assert not ui.window.commands["message.send"].isEnabled()


def test_a_transactional_queue_ignores_priority(ui):
    ui.create("ledger", transactional=True)
    ui.send(label="low", priority=0)
    ui.send(label="high", priority=9)
    ui.lists("low", "high")


def test_pauses_refuse_sending_and_receiving_until_lifted(ui, orders):
    ui.context(ui.tree, "Pause Sending")
    ui.sees(lambda: ui.badges("orders"), ["0", "paused"])
    dialog = ui.compose(label="late")
    ui.refused(dialog, "paused")
    ui.menu("Queue", "Pause Sending")
    ui.submit(dialog)
    ui.menu("Queue", "Pause Receiving")
    ui.tool("Receive")
    ui.reads(ui.window.problem, "paused")
    assert orders.depth() == 1


def test_an_alias_stands_for_its_target_wherever_that_points(ui, node, orders):
    node.create_topic("prices")
    ui.create("front", "Alias", target="ORDERS")
    ui.send(label="through")
    ui.lists("through")
    ui.tool("Peek")
    ui.sees(ui.list.selected_rows, [0])
    ui.configure(target="topic$\\prices")
    ui.sees(ui.list.isVisible, False)
    ui.reads(ui.content.overview.table.empty, "No subscriptions")
    ui.configure(target="orders")
    ui.lists("through")
    ui.press("Del", ui.tree)
    ui.confirm("front", "0 messages")
    ui.sees(lambda: ui.item("front"), None)
    assert orders.depth() == 1


def test_temporary_queues_and_topics_end_with_the_window(ui, node):
    ui.create(None, "Temporary")
    ui.menu("Queue", "New Topic")
    dialog = ui.dialog()
    ui.fill(dialog.kind, "Temporary")
    ui.submit_and_follow(dialog)
    assert sum(info.temporary for info in node.describe()) == 2
    ui.press("Ctrl+Q")
    assert not any(info.temporary for info in node.describe())


def test_subscriptions_show_their_backlog_in_the_tree(ui):
    ui.menu("Queue", "New Topic")
    dialog = ui.dialog()
    ui.fill(dialog.name, "prices")
    ui.submit_and_follow(dialog)
    for name, selector in (("all", ""), ("urgent", "JMSPriority > 6")):
        ui.context(ui.tree, "New Subscription")
        dialog = ui.dialog()
        ui.fill(dialog.name, name)
        ui.fill(dialog.selector, "a = = 1")
        ui.refused(dialog, "character 5")
        ui.fill(dialog.selector, selector)
        ui.submit_and_follow(dialog)
        ui.go("topic$\\prices")
    ui.send(label="calm")
    ui.send(label="rush", priority=9)
    ui.counts("topic$\\prices\\all", 2)
    ui.counts("topic$\\prices\\urgent", 1)
    ui.row(ui.content.overview.table, 1, double=True)
    ui.lists("rush")
    ui.go("topic$\\prices")
    ui.press("Del", ui.tree)
    ui.confirm("3 messages")
    ui.sees(ui.item(Folder.TOPICS).childCount, 0)


def test_find_takes_relations_and_acts_on_the_results_together(ui, node, orders):
    found = [node.create_queue(name, label="billing") for name in ("east", "west")]
    for queue in (orders, *found):
        queue.send("x")
    ui.counts("west", 1)
    ui.tool("Find")
    find = ui.dialog()
    ui.fill(find.criteria["created_at"][1], "soon")
    ui.refused(find, "not a valid")
    ui.fill(find.criteria["created_at"][1], "2001-01-01")
    ui.fill(find.criteria["label"][1], "bill")
    ui.click(find.ok)
    ui.shows(find.table, 0, "east", "west")
    find.pause.menu().popup(find.pause.pos())  # the button would run an event loop of its own
    ui.pick(find.pause.menu(), "Pause Sending")
    ui.shows(find.table, 4, "sending paused", "sending paused")
    ui.click(find.purge)
    ui.confirm("2 messages", "east, west")
    ui.shows(find.table, 1, "0", "0")
    ui.click(find.delete)
    ui.confirm("2 queues")
    ui.shows(find.table, 0)
    ui.fill(find.criteria["label"][0], "<>")
    ui.click(find.ok)
    ui.shows(find.table, 0, "orders")
    assert orders.depth() == 1
