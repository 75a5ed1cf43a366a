import gzip

import pytest

from engine.operations.template_folder import TemplateFolder
from explorer.home import templates_path
from tests.engine.operations.support import EVERY_TYPE


def save_as(ui, dialog, name):
    ui.submenu(dialog.templates, "Save as Template")
    prompt = ui.dialog()
    ui.fill(prompt.name, name)
    ui.submit(prompt)
    ui.until(lambda: name in dialog.templates.names)


def test_ordinary_text_is_sent_as_typed(ui, orders):
    ui.send("{{counter}} {{nope", label="{{uuid}}")
    assert (orders.peek().text, orders.peek().label) == ("{{counter}} {{nope", "{{uuid}}")


def test_a_template_is_saved_loaded_previewed_sent_and_deleted(ui, orders):
    dialog = ui.compose("<b>{{counter}}</b>", label="Order {{counter 100}}")
    ui.add_value(dialog.properties, "n", "integer", "{{counter}}")
    save_as(ui, dialog, "order")
    ui.click(dialog.cancel)
    dialog = ui.compose()
    ui.until(lambda: dialog.templates.names)
    ui.submenu(dialog.templates, "order")
    ui.until(dialog.is_template.isChecked)
    ui.turn_to(dialog.preview)
    ui.reads(dialog.preview.text.toPlainText, "Order 101\nn: 2  (integer)\n<b>2</b>")
    ui.submenu(dialog.templates, "Delete", "order")
    ui.confirm("Delete the template “order”?")
    ui.sees(TemplateFolder(templates_path()).names, [])
    ui.fill(dialog.copies, 2)
    ui.submit(dialog)
    assert [(each.text, each.label, repr(each.properties)) for each in orders.browse()] == [
        ("<b>1</b>", "Order 100", "{'n': 1}"),
        ("<b>2</b>", "Order 101", "{'n': 2}"),
    ]


def test_a_mistake_in_a_template_is_named_and_nothing_is_sent(ui, orders):
    dialog = ui.compose("a\nb {{nope}}")
    ui.fill(dialog.is_template, True)
    ui.refused(dialog, "line 2, column 3")
    assert orders.depth() == 0


@pytest.mark.parametrize(
    "body", ["{{a}}\u00a0\r\nb", gzip.compress(b"x"), {"k": b"\1"}], ids=["text", "bytes", "map"]
)
def test_a_message_used_as_a_template_gives_the_same_message(ui, orders, body):
    orders.send(body, label="{{", properties=EVERY_TYPE, time_to_live=60)
    ui.inspect(0)
    ui.context(ui.list, "Use as Template")
    dialog = ui.dialog()
    save_as(ui, dialog, "copy")
    ui.submit(dialog)
    old, new = (
        (each.body, each.content_type, each.label, each.time_to_live, repr(each.properties))
        for each in orders.browse()
    )
    assert new == old


def test_the_generator_sends_its_count(ui, orders):
    ui.menu("Message", "Generate Traffic")
    dialog = ui.dialog()
    ui.fill(dialog.pace.rate, "fast")
    ui.refused(dialog, "must be a number")
    ui.fill(dialog.pace.rate, 5000)
    ui.fill(dialog.pace.count, 50)
    ui.submit(dialog)
    ui.says("Sent 50 messages to “orders”.")
    assert [each.label for each in orders.browse()] == [f"Test {n}" for n in range(1, 51)]


def test_the_generator_runs_until_it_is_stopped(ui, orders):
    ui.menu("Message", "Generate Traffic")
    ui.submit(ui.dialog())
    ui.until(lambda: orders.depth() > 1)
    (row,) = ui.window.jobs.rows.values()
    ui.click(row.cancel)
    ui.until(lambda: not ui.workspace.jobs.running)
    ui.says(f"Sent {orders.depth()} messages")


def test_the_consumer_warns_and_then_removes_and_rejects(ui, node, orders):
    orders.send_many(["x"] * 12)
    ui.menu("Message", "Test Consumer")
    dialog = ui.dialog()
    assert "removes messages" in dialog.warning.text()
    ui.fill(dialog.selector, "qty >")
    ui.refused(dialog, "selector")
    ui.fill(dialog.selector, "")
    ui.fill(dialog.pace.rate, 1000)
    ui.fill(dialog.pace.count, 10)
    ui.fill(dialog.percent, 30)
    ui.fill(dialog.failure, "are rejected")
    ui.submit(dialog)
    ui.says("Received 10 messages from “orders”: 7 removed, 3 rejected.")
    assert (orders.depth(), node.open("orders;deadletter").depth()) == (2, 3)
