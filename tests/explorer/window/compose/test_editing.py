import base64
import gzip
from decimal import Decimal

import pytest
from msgspec.structs import replace
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from engine import Acknowledge, Message
from tests.engine.operations.support import EVERY_TYPE
from tests.explorer.window.driver import rows

TEXT = "\ufeffa\u00a0b\r\nc\u2028d\ne\0".encode() + b"\xff" + b" and some more words\r\n" * 9
PROPERTIES = EVERY_TYPE | {"lines": "a\r\nb\n", "nan": float("nan"), "odd\nname": {"b": b"\1"}}


def edit(ui, row=0):
    ui.inspect(row)
    ui.press("F2")
    return ui.dialog()


def review(ui, dialog):
    ui.click(dialog.ok)
    ui.until(lambda: dialog.ok.isEnabled())
    assert dialog.comparison.isVisible(), dialog.problem.text()
    return dialog.comparison


def resend(ui, dialog):
    review(ui, dialog)
    ui.submit(dialog)


def type_at_start(ui, dialog, text):
    ui.press("Ctrl+Home", dialog.body.text)
    QApplication.clipboard().setText(text)
    ui.press("Ctrl+V", dialog.body.text)


def as_given(message):
    return repr(replace(message, id="", key=0, sent_at=0.0, arrived_at=0.0))


def kill_all(ui, queue):
    count = queue.depth()
    with queue.node.transaction() as transaction:
        for message in queue.receive_many(count, transaction=transaction):
            transaction.reject(message)
    ui.go("orders;deadletter")
    ui.sees(ui.list.model().rowCount, count)


@pytest.mark.parametrize("body", [TEXT, bytes(range(256))], ids=["text", "bytes"])
def test_resending_unedited_changes_no_byte_header_or_type(ui, node, orders, body):
    node.create_queue("admin")
    orders.send(
        body,
        content_type="text/plain" if body is TEXT else "",
        label="two\nlines\u00a0",
        correlation_id="",
        properties=PROPERTIES,
        time_to_live=600.123456789,
        extension=b"\0\1",
        app_specific=7,
        express=True,
        priority=0,
        admin_queue="admin",
        acknowledge=Acknowledge.NACK_RECEIVE,
    )
    old = orders.peek()
    dialog = edit(ui)
    comparison = review(ui, dialog)
    assert "byte for byte" in comparison.verdict.text()
    assert not len(comparison.properties.changed)
    ui.submit(dialog)
    (new,) = orders.browse()
    assert (as_given(new), new.id == old.id) == (as_given(old), False)


def test_one_changed_character_is_shown_sent_and_undone(ui, orders):
    id = orders.send(TEXT, content_type="text/plain; charset=utf-8", properties=PROPERTIES)
    dialog = edit(ui)
    assert "␀ is U+0000, ② is the invalid byte FF" in dialog.body.summary.text()
    QTest.keyClicks(dialog.body.text, "X")
    comparison = review(ui, dialog)
    assert [rows(comparison.body)[each] for each in comparison.body.changed] == [
        ("a\u00a0b", "Xa\u00a0b")
    ]
    assert orders.peek().id == id
    ui.submit(dialog)
    assert [each.body for each in orders.browse()] == [TEXT.replace(b"a", b"Xa", 1)]
    assert repr(orders.peek().properties) == repr(PROPERTIES)
    ui.until(ui.window.commands["undo"].isEnabled)
    ui.press("Ctrl+Z")
    if ui.dialogs():
        ui.confirm()
    ui.sees(lambda: [each.id for each in orders.browse()], [id])


def test_editing_part_of_a_nested_value_keeps_the_types_of_the_rest(ui, orders):
    orders.send("x", label="old", properties={"deep": [1, Decimal("2.0"), {"b": b"\1", "n": 1}]})
    dialog = edit(ui)
    ui.fill(dialog.properties.rows[0].value, '[5, "2.0", {"b": "01", "n": 1.0}]')
    ui.fill(dialog.headers.fields["label"], "new")
    resend(ui, dialog)
    assert orders.peek().label == "new"
    assert repr(orders.peek().properties["deep"]) == repr(
        [5, Decimal("2.0"), {"b": b"\1", "n": 1.0}]
    )


def test_a_dead_letter_goes_home_in_its_layers(ui, node, orders):
    orders.send(base64.b64encode(gzip.compress(b'"qty": 3}')))
    kill_all(ui, orders)
    dialog = edit(ui)
    type_at_start(ui, dialog, "{")
    resend(ui, dialog)
    assert gzip.decompress(base64.b64decode(orders.peek().body)) == b'{"qty": 3}'
    assert node.open("orders;deadletter").depth() == 0


def test_a_character_that_the_encoding_lacks_is_pointed_at(ui, orders):
    orders.send("café", content_type="text/plain; charset=latin-1")
    dialog = edit(ui)
    type_at_start(ui, dialog, "5 € ")
    ui.refused(dialog, "has no character “€”")
    assert dialog.body.text.typed() == "5 € café"
    QTest.keyClicks(dialog.body.text, "EUR")
    resend(ui, dialog)
    assert orders.peek().body == b"5 EUR caf\xe9"


def test_another_format_is_saved_changed_elsewhere_and_wrapped_again(ui, orders, tmp_path):
    orders.send(gzip.compress(bytes(range(256))))
    dialog, path = edit(ui), tmp_path / "inside.bin"
    ui.push(dialog, "Save Unwrapped Body")
    ui.choose_file(path)
    ui.sees(dialog.body.file.text, str(path))
    path.write_bytes(path.read_bytes()[::-1])
    resend(ui, dialog)
    assert gzip.decompress(orders.peek().body) == bytes(range(256))[::-1]


def test_a_failed_send_keeps_all_and_the_original_may_stay(ui, node, orders):
    other = node.create_queue("other")
    orders.send("text")
    dialog = edit(ui)
    type_at_start(ui, dialog, "new ")
    ui.fill(dialog.address, "nowhere")
    review(ui, dialog)
    ui.refused(dialog, "nowhere")
    ui.push(dialog, "Back")
    ui.fill(dialog.address, "other")
    ui.fill(dialog.replacing, False)
    resend(ui, dialog)
    assert (orders.peek().text, other.peek().text) == ("text", "new text")


def test_a_message_that_has_left_meanwhile_can_be_sent_as_new(ui, orders):
    orders.send("text")
    dialog = edit(ui)
    review(ui, dialog)
    orders.receive()
    ui.refused(dialog, "Someone else has taken")
    assert orders.depth() == 0
    ui.submit(dialog)
    assert orders.peek().text == "text"


def test_three_thousand_dead_letters_are_mended_and_returned_in_one_go(ui, node, orders):
    flawed = (Message(f"{n}\u00a0EUOR\r\n", properties=PROPERTIES) for n in range(3000))
    orders.send_many([*flawed, "sound"])
    kill_all(ui, orders)
    ui.inspect(0)
    ui.press("Ctrl+A")
    ui.press("F2")
    dialog = ui.dialog()
    assert not dialog.ok.isEnabled()
    for field, text in ((dialog.sought, "EUOR"), (dialog.replacement, "EUR"), (dialog.name, "v")):
        ui.fill(field, text)
    ui.fill(dialog.kind, "set to integer")
    ui.reads(dialog.count, "not a valid integer")
    ui.fill(dialog.value, 2)
    ui.reads(dialog.count, "3,000 of 3,001 messages will change. Left: 1 without that text.")
    assert rows(dialog.preview)[1:3] == [("0\u00a0EUOR", "0\u00a0EUR"), ("", "v: 2  (integer)")]
    ui.submit(dialog)
    ui.says("Mended 3,000 messages, now in their queues. Left 1 without that text.")
    assert [(each.body, repr(each.properties)) for each in orders.browse()] == [
        (f"{n}\u00a0EUR\r\n".encode(), repr(PROPERTIES | {"v": 2})) for n in range(3000)
    ]
    assert len(node.actions.reversible()) == node.open("orders;deadletter").depth() == 1


def test_a_read_only_node_offers_no_change(ui, orders):
    orders.send("x")
    ui.inspect(0)
    ids = ("message.edit", "message.template", "traffic.generate", "traffic.consume")
    assert all(ui.window.commands[id].isEnabled() for id in ids)
    ui.menu("File", "Read-Only")
    assert not any(ui.window.commands[id].isEnabled() for id in ids)


def test_a_thousand_properties_survive_even_before_all_have_a_row(ui, orders):
    properties = {f"p{number}": Decimal(number) for number in range(1000)}
    id = orders.send("x", properties=properties)
    resend(ui, edit(ui))
    assert (repr(orders.peek().properties), orders.peek().id == id) == (repr(properties), False)


def test_escape_asks_before_it_throws_an_edit_away(ui, orders):
    orders.send("x", properties={"a": "b"})
    dialog = edit(ui)
    ui.fill(dialog.properties.rows[0].value, "c")
    ui.press("Escape", dialog.properties.rows[0].value)
    ui.confirm("Discard")
    assert (ui.dialogs(), orders.peek().properties) == ([], {"a": "b"})


@pytest.mark.parametrize("shape", [dict, lambda entries: list(entries.values())])
def test_a_map_or_stream_is_edited_as_json_and_keeps_its_types(ui, orders, shape):
    entries = {"name": "old\u2028", "price": Decimal("1.10"), "raw": b"\1", "ratio": 1.5, "n": 3}
    orders.send(shape(entries))
    dialog = edit(ui)
    text = dialog.body.text.toPlainText()
    dialog.body.text.setPlainText(text[:-1])
    ui.refused(dialog, "not valid JSON")
    changed = text.replace("old", "new").replace('"01"', '"02"').replace("1.5", "2")
    dialog.body.text.setPlainText(changed)
    resend(ui, dialog)
    entries |= {"name": "new\u2028", "raw": b"\2", "ratio": 2.0}
    assert repr(orders.peek().value) == repr(shape(entries))
