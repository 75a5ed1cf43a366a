import pytest

from engine import Message, SharingViolation


@pytest.fixture
def ids(orders):
    return orders.send_many(Message(label=each, correlation_id=f"c-{each}") for each in "abc")


def call(ui, client, text):
    """The outcome that the call adds to the log."""
    known = len(client.log.items)
    ui.push(client, text)
    ui.until(lambda: len(client.log.items) > known)
    return client.log.items[-known - 1].outcome


def connect(ui, outcome="open", **options):
    ui.press("Ctrl+L")
    client = ui.dialog()
    ui.fill_in(vars(client), **options)
    assert call(ui, client, "Open Queue").startswith(outcome)
    return client


@pytest.mark.parametrize(
    ("access", "allowed", "denied"),
    [("Peek", "Peek Next", "Receive"), ("Send", "Send a Test Message", "Peek Next")],
)
def test_access_limits_the_calls(ui, ids, access, allowed, denied):
    client = connect(ui, access=access)
    assert call(ui, client, allowed) in ("a", "sent")
    assert call(ui, client, denied).startswith("AccessDenied")


def test_an_exclusive_client_shuts_others_out_until_it_closes(ui, ids, orders):
    client = connect(ui, exclusive=True)
    connect(ui, "SharingViolation")
    with pytest.raises(SharingViolation):
        orders.receive()
    ui.turn_to(page := ui.page("Open By"))
    ui.sees(lambda: [each.cells.notes for each in page.model.items], ["send", "exclusive"])
    assert call(ui, client, "Close Queue") == "closed"
    assert orders.receive().label == "a"


def test_a_cursor_walks_the_queue_and_takes_from_its_middle(ui, ids):
    client = connect(ui, mode="Automatic")
    steps = ("Peek Current", "Peek Next", "Receive Current", "Peek Current", "Peek Next")
    assert [call(ui, client, step) for step in steps] == ["a", "b", "b", "c", "no message"]
    ui.lists("a", "c")


def test_messages_are_found_by_id_and_by_correlation_id(ui, ids):
    client = connect(ui, mode="Automatic")
    ui.fill(client.wanted, ids[2])
    assert call(ui, client, "Peek It") == "c"
    ui.fill(client.by, "Correlation")
    ui.fill(client.wanted, "c-b")
    assert call(ui, client, "Receive It") == "b"
    ui.lists("a", "c")


@pytest.mark.parametrize(
    ("mode", "locked", "left"), [("Automatic", 0, "bc"), ("Client", 1, "abc"), ("Dup", 1, "bc")]
)
def test_the_mode_decides_what_closing_puts_back(ui, ids, orders, mode, locked, left):
    client = connect(ui, mode=mode)
    assert call(ui, client, "Receive") == "a"
    assert orders.info().locked == locked
    ui.click(client.cancel)
    ui.sees(lambda: orders.info().locked, 0)
    ui.lists(*left)


def test_acknowledge_reject_recover_and_poison(ui, ids):
    ui.configure(max_deliveries=2)
    client = connect(ui)
    steps = ("Receive", "Acknowledge All", "Receive", "Reject Selected")
    assert [call(ui, client, step) for step in steps] == ["a", "done", "b", "rejected"]
    steps = ("Receive", "Recover All") * 2
    assert [call(ui, client, step) for step in steps] == ["c", "done", "c (delivery 2)", "done"]
    ui.go("orders;deadletter")
    ui.lists("b", "c")


def test_a_notification_comes_once_and_a_listener_takes_all(ui, orders):
    client = connect(ui)
    assert call(ui, client, "Notify Once") == "armed"
    orders.send_many(Message(label=each) for each in "ab")
    ui.shows(client.table, 2, "a", "armed", "open")
    ui.lists("a", "b")
    ui.push(client, "Listen")
    ui.lists()
    ui.sees(lambda: [each.outcome for each in client.log.items if each.message], ["b", "a", "a"])


def test_a_listener_says_why_it_stopped(ui, orders):
    client = connect(ui)
    assert call(ui, client, "Listen") == "listening"
    orders.delete()
    ui.until(lambda: "deleted" in client.log.items[0].outcome)
    assert not client.buttons["Listen"].isChecked()


def test_a_listener_in_client_mode_loses_nothing_unacknowledged(ui, ids, orders):
    client = connect(ui)
    ui.push(client, "Listen")
    ui.sees(lambda: orders.info().locked, 3)
    ui.click(client.cancel)
    ui.lists("a", "b", "c")


def test_the_number_that_the_list_shows_stands_for_an_id(ui, ids):
    client = connect(ui)
    ui.fill_in(vars(client), wanted=ids[1].rpartition("\\")[2])
    assert call(ui, client, "Peek It") == "b"
