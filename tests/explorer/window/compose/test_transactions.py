import pytest

from engine import TransactionAborted


@pytest.fixture
def pending(ui, orders):
    """The window's transaction has staged “new”, and locked “old”."""
    orders.send(label="old")
    ui.lists("old")
    ui.tool("Transaction")
    ui.send(label="new")
    ui.tool("Receive")
    ui.shows(ui.window.transaction.page.table, 2, "old", "new")
    ui.reads(ui.inspector.note, "Locked")
    ui.lists()
    return ui.window.transaction.page


def test_commit_publishes_and_removes_together(ui, pending):
    ui.click(pending.commit)
    ui.lists("new")
    assert not pending.isVisible()
    ui.reads(ui.inspector.note, "You received")


def test_roll_back_drops_and_puts_back(ui, pending):
    ui.click(pending.roll_back)
    ui.lists("old")
    ui.sees(ui.inspector.note.text, "")


def test_a_staged_message_is_not_called_staged_after_a_roll_back(ui, pending):
    ui.row(pending.table, 1)
    ui.reads(ui.inspector.note, "Staged")
    ui.click(pending.roll_back)
    ui.reads(ui.inspector.note, "not sent")


@pytest.mark.parametrize("key", ["Ctrl+Q", "Ctrl+W"])
def test_closing_asks_first_and_then_rolls_back(ui, pending, orders, key):
    ui.press(key)
    ui.press("Return", ui.dialog().focusWidget())
    assert pending.isVisible()
    ui.press(key)
    ui.confirm("shop")
    ui.sees(lambda: [each.label for each in orders.browse()], ["old"])


def test_a_hung_holder_is_seen_and_released_and_its_commit_fails(ui, node, orders):
    orders.send(label="stuck")
    hung = node.transaction()
    with node.open("orders", access="receive", exclusive=True) as queue:
        queue.receive(transaction=hung)
        ui.turn_to(ui.page("Open By"))
        ui.until(
            lambda: "exclusive" in [each.cells.notes for each in ui.page("Open By").model.items]
        )
        ui.shows(ui.page("Held").table, 0, "locked")
        ui.row(ui.page("Held").table, 0)
        ui.click(ui.page("Held").release)
        ui.confirm("1 message", "orders")
        ui.until(lambda: "Locked" not in ui.inspector.note.text())
        ui.lists("stuck")
        with pytest.raises(TransactionAborted):
            hung.commit()


def test_the_windows_own_commit_fails_after_a_release(ui, pending, node, orders):
    node.release(orders.held()[0].holder)
    ui.until(lambda: "released it" in pending.table.empty.text())
    ui.click(pending.commit)
    ui.reads(ui.window.problem, "released")
    ui.lists("old")
    assert not pending.isVisible()
