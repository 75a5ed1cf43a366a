from decimal import Decimal

import pytest

from engine import Acknowledge, BodyKind
from engine.model.limits import MAX_BODY_BYTES


def test_every_header_reaches_the_message(ui, node, orders):
    node.create_queue("admin")
    headers = {
        "label": "all",
        "priority": 9,
        "correlation_id": "c-1",
        "type": "order",
        "reply_to": "admin",
        "app_specific": 42,
        "time_to_live": 600,
        "time_to_reach_queue": 300,
        "dead_letter": False,
        "admin_queue": "admin",
        "journal": True,
        "trace": True,
    }
    dialog = ui.compose("{}", extension="00 ff", express="Express", **headers)
    ui.fill(dialog.body.content_type, "application/json")
    for box in dialog.headers.acknowledge.values():
        ui.fill(box, True)
    ui.submit(dialog)
    message = orders.peek()
    assert {name: getattr(message, name) for name in headers} == headers
    assert (message.extension, message.express) == (b"\0\xff", True)
    assert (message.content_type, message.acknowledge) == ("application/json", Acknowledge.ALL)


def test_properties_keep_their_types(ui, orders):
    typed = {"integer": 1, "float": 1.0, "string": "1", "decimal": Decimal(1), "bytes": b"\1"}
    dialog = ui.compose()
    for kind in typed:
        ui.add_value(dialog.properties, kind, kind, "01" if kind == "bytes" else "1")
    ui.submit(dialog)
    assert repr(orders.peek().properties) == repr(typed)


def test_copies_go_to_a_format_name(ui, orders):
    dialog = ui.compose("x")
    ui.fill(dialog.address, orders.info().format_name)
    ui.fill(dialog.copies, 2500)
    ui.press("Ctrl+Return", dialog.body.text)
    ui.says("Sent 2,500 messages")
    ui.counts("orders", 2500)


def test_stopping_copies_reports_the_true_count(ui, orders):
    dialog = ui.compose("x")
    ui.fill(dialog.copies, 10_000_000)
    ui.click(dialog.ok)
    ui.until(orders.depth)
    ui.push(dialog, "Stop")
    ui.reads(dialog.problem, "Stopped.")
    assert f" {orders.depth():,} of 10,000,000" in dialog.problem.text()


def test_typed_text_keeps_its_line_ends_and_no_break_spaces(ui, orders):
    dialog = ui.compose("a\u00a0b\nc")
    ui.press("Shift+Return", dialog.body.text)
    ui.fill(dialog.body.line_end, "CRLF")
    ui.submit(dialog)
    assert orders.peek().body == "a\u00a0b\r\nc\r\n".encode()


@pytest.mark.parametrize(
    ("choice", "kind"), [("File", BodyKind.BYTES), ("Java object", BodyKind.OBJECT)]
)
def test_a_file_is_sent_shown_and_saved_unaltered(ui, orders, tmp_path, choice, kind):
    body = bytes(range(256)) + b"\r\n\xc2\xa0"
    (tmp_path / "in.bin").write_bytes(body)
    dialog = ui.compose()
    ui.fill(dialog.body.kind, choice)
    ui.push(dialog, "Browse")
    ui.choose_file(tmp_path / "in.bin")
    ui.submit(dialog)
    assert (orders.peek().body, orders.peek().kind) == (body, kind)
    ui.inspect(0)
    ui.reads(ui.body, "08 09 0a 0b 0c 0d 0e 0f")
    ui.press("Ctrl+S")
    ui.choose_file(tmp_path / "out.bin")
    ui.says("Saved")
    assert (tmp_path / "out.bin").read_bytes() == body


def test_hex_map_stream_and_no_body_can_be_written_and_read(ui, orders):
    for kind, write in (
        ("Hex", lambda body: ui.fill(body.hex, "00 ff")),
        ("Map", lambda body: ui.add_value(body.map, "qty", "integer", 3)),
        ("Stream", lambda body: ui.add_value(body.stream, None, "float", 1.5)),
        ("None", lambda body: None),
    ):
        dialog = ui.compose()
        ui.fill(dialog.body.kind, kind)
        write(dialog.body)
        ui.submit(dialog)
    assert [each.value for each in orders.browse()] == [b"\0\xff", {"qty": 3}, [1.5], None]
    for row, words in enumerate(("00 ff", "qty | 3 | integer", "0 | 1.5 | float")):
        ui.inspect(row)
        ui.reads(ui.body, words)
    ui.inspect(3)
    ui.reads(ui.inspector.body.empty, "No body")


def test_a_full_queue_leaves_the_dialog_as_typed_for_another_try(ui, orders):
    ui.configure(max_messages=1)
    orders.send("first")
    dialog = ui.compose("typed", label="second")
    ui.refused(dialog, "full")
    orders.receive()
    ui.submit(dialog)
    assert (orders.peek().text, orders.peek().label) == ("typed", "second")


def test_a_bad_property_is_named_and_nothing_is_sent(ui, orders):
    dialog = ui.compose("typed")
    ui.add_value(dialog.properties, "qty", "integer", "three")
    ui.refused(dialog, "“qty” is not a valid integer")
    assert (dialog.body.text.toPlainText(), orders.depth()) == ("typed", 0)


def test_an_oversized_missing_or_open_node_file_is_refused(ui, orders, tmp_path, node_path):
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(MAX_BODY_BYTES + 1)
    dialog = ui.compose(label="typed")
    ui.fill(dialog.body.kind, "File")
    for path, words in (
        (tmp_path / "huge", "100 MiB"),
        (tmp_path / "missing", "Cannot read"),
        (node_path, "open node"),
    ):
        ui.fill(dialog.body.file, path)
        ui.refused(dialog, words)
    assert (dialog.headers.fields["label"].text(), orders.depth()) == ("typed", 0)


def test_an_open_dialog_keeps_its_queue_when_the_selection_moves(ui, node, orders):
    other = node.create_queue("other")
    dialog = ui.compose("x")
    ui.go("other")
    ui.submit(dialog)
    assert (orders.depth(), other.depth()) == (1, 0)


def test_escape_asks_before_it_throws_a_typed_body_away(ui, orders):
    dialog = ui.compose("a long draft")
    ui.press("Escape", dialog.body.text)
    ui.until(lambda: len(ui.dialogs()) == 2)
    assert dialog.isVisible()
    assert dialog.body.text.toPlainText() == "a long draft"
