"""An operator has 200,000 messages, 3,000 of them dead, and must mend and replay the bad ones."""

import gzip

from engine import Message
from tests.engine.operations.support import ids
from tests.explorer.window.driver import cells

TOTAL, FLAWED, LATE = 200_000, 2000, 1000


def order(number):
    currency = "EUOR" if number < FLAWED else "EUR"
    body = f'{{"order": {number}, "total": 1.10, "currency": "{currency}"}}\r\n'.encode()
    wrapped = gzip.compress(body) if number < FLAWED and number % 2 else body
    return Message(wrapped, properties={"n": number}, express=True)


def test_the_bad_ones_are_found_mended_and_replayed_and_none_is_lost(
    node, orders, start, node_path
):
    sent = orders.send_many(map(order, range(TOTAL)))
    for count, reason in ((FLAWED, "Unknown currency"), (LATE, "The bank was down")):
        with node.transaction() as transaction:
            for message in orders.receive_many(count, transaction=transaction):
                transaction.reject(message, reason)
    ui = start(node_path)
    ui.sees(lambda: ui.badges("orders"), ["197,000", "3,000 dead"])
    ui.go("orders;deadletter")
    groups = ui.content.messages.groups
    ui.shows(groups.table, 0, "Unknown currency\norders", "The bank was down\norders")
    ui.shows(groups.table, 1, "2,000", "1,000")

    ui.row(groups.table, 1)
    ui.click(groups.replay)
    ui.confirm("1,000 messages")
    ui.shows(groups.table, 0, "Unknown currency\norders")

    ui.fill(ui.content.messages.bar.text, "euor")
    ui.reads(ui.content.messages.bar.status.count, "2,000 found")
    ui.inspect(1)
    ui.reads(ui.body, '"currency": "EUOR"')
    ui.press("Ctrl+A", ui.list)
    ui.press("Del", ui.list)  # a slip
    ui.confirm("2,000 messages")
    ui.says("Deleted 2,000 messages")
    ui.until(ui.window.commands["undo"].isEnabled)
    ui.reads(ui.window.commands["undo"], "delete 2,000 messages")
    ui.press("Ctrl+Z")
    ui.confirm("delete 2,000 messages")
    ui.sees(ui.list.model().rowCount, FLAWED)

    ui.inspect(0)
    ui.press("Ctrl+A", ui.list)
    ui.press("F2")
    dialog = ui.dialog()
    ui.fill(dialog.sought, "EUOR")
    ui.fill(dialog.replacement, "EUR")
    ui.reads(dialog.count, "2,000 of 2,000 messages will change")
    ui.submit(dialog)
    ui.says("Mended 2,000 messages")
    ui.sees(lambda: ui.badges("orders"), ["200,000"])

    assert ids(orders)[:-FLAWED] == sent[FLAWED + LATE :] + sent[FLAWED : FLAWED + LATE]
    mended = list(orders.browse(offset=TOTAL - FLAWED))
    assert [(each.properties["n"], each.delivery_count, each.reason) for each in mended] == [
        (number, 0, None) for number in range(FLAWED)
    ]
    expected = '{"order": %d, "total": 1.10, "currency": "EUR"}\r\n'
    assert (mended[0].text, gzip.decompress(mended[1].body).decode()) == (
        expected % 0,
        expected % 1,
    )


def test_deleting_one_of_five_equal_bodies_in_a_sorted_list_spares_the_rest(ui, orders):
    sent = orders.send_many(["same"] * 5)
    ui.sees(ui.list.model().rowCount, 5)
    for first in (sent[0], sent[4]):
        ui.heading(ui.list, 0)
        ui.sees(lambda: cells(ui.list, 0)[0], first.rpartition("\\")[2])
        ui.until(lambda: not ui.list.model().loading)
    ui.inspect(1)
    ui.press("Del", ui.list)
    ui.confirm("1 message")
    ui.sees(lambda: ids(orders), [*sent[:3], sent[4]])
