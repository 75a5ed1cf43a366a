"""What comes of a message: delay, expiry, acknowledgements, replies and history."""

from engine import Acknowledge
from tests.explorer.window.driver import cells


def test_a_delayed_message_is_held_and_arrives_by_itself(ui):
    ui.send(label="tomorrow", delay=86400)
    ui.send(label="soon", delay=0.2)
    ui.lists("soon")
    ui.shows(ui.page("Held").table, 1, "tomorrow")
    ui.row(ui.page("Held").table, 0)
    ui.reads(ui.inspector.note, "Delayed")


def test_an_expired_message_is_a_dead_letter_with_its_reason(ui):
    ui.send(label="stale", time_to_live=0.05)
    ui.sees(lambda: ui.badges("orders"), ["0", "1 dead"])
    ui.go("orders;deadletter")
    ui.inspect(0)
    ui.reads(ui.inspector.note, "expired")


def test_the_time_to_reach_the_queue_runs_out_in_a_slow_transaction(ui):
    ui.press("Ctrl+T")
    ui.send(label="slow", time_to_reach_queue=0.000001)
    ui.press("Ctrl+Shift+T")
    ui.go("orders;deadletter")
    ui.inspect(0)
    ui.reads(ui.inspector.note, "reach")


def test_a_rejected_message_is_a_dead_letter_with_its_reason(ui, orders):
    orders.send(label="wrong")
    ui.inspect(0)
    ui.context(ui.list, "Reject This Message")
    ui.confirm("wrong", "orders")
    ui.go("orders;deadletter")
    ui.lists_under("Failure", "An operator rejected it.")


def test_acknowledgements_and_the_source_journal_follow_a_send(ui, node):
    node.create_queue("admin")
    dialog = ui.compose(label="watched", admin_queue="admin", journal=True)
    for flag in (Acknowledge.ARRIVAL, Acknowledge.RECEIVE):
        ui.fill(dialog.headers.acknowledge[flag], True)
    ui.submit(dialog)
    ui.tool("Receive")
    ui.go("admin")
    ui.lists_under("Notes", "It reached its queue", "It was received")
    ui.go("system$;journal")
    ui.lists("watched")


def test_reply_answers_the_request_and_related_jumps_between_them(ui, node, orders):
    answers = node.create_queue("answers")
    request = orders.send(label="price?", reply_to="answers")
    ui.inspect(0)
    ui.tool("Reply")
    ui.submit(ui.dialog())
    assert answers.peek().correlation_id == request
    ui.counts("answers", 1)
    related = ui.inspector.related.table
    for relation, label in (("A reply", "Re: price?"), ("The request", "price?")):
        ui.shows(related, 0, relation)
        ui.row(related, 0, double=True)
        ui.lists(label)
        ui.sees(ui.list.selected_rows, [0])


def test_waiting_for_a_reply_shows_it(ui, node, orders):
    dialog = ui.compose("price?")
    ui.fill(dialog.wait_for_reply, True)
    ui.click(dialog.ok)
    ui.until(orders.depth)
    node.reply(orders.receive(), "42")
    ui.sees(ui.body, "42")
    assert not ui.dialogs()


def test_giving_up_on_a_reply_ends_its_temporary_queue(ui, node, orders):
    dialog = ui.compose("price?")
    ui.fill(dialog.wait_for_reply, True)
    ui.click(dialog.ok)
    replies = ui.until(orders.peek).reply_to
    ui.click(dialog.cancel)
    ui.sees(lambda: node.exists(replies), False)


def test_the_history_follows_a_traced_message(ui):
    ui.send(trace=True)
    ui.counts("orders", 1)
    ui.press("Ctrl+T")
    ui.tool("Receive")
    ui.counts("orders", 0)
    ui.menu("Transaction", "Roll Back")
    ui.counts("orders", 1)
    ui.tool("Receive")
    table = ui.inspector.history.table
    ui.reads(ui.inspector.note, "You received")
    ui.turn_to(table)
    ui.sees(lambda: cells(table, 2)[-4:], ["locked", "rolled back", "locked", "received"])
    assert cells(table, 2)[0] == "sent"
