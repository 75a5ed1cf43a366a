from uuid import UUID

from tests.explorer.window.messages.test_inspector import show


def test_a_content_encoding_and_an_escape_are_read_in_the_list_and_the_inspector(ui, orders):
    orders.send("AT T")
    sent = b'{"carrier": "AT\\u0026T", "price": "19,90 \xa4"}'
    body = show(ui, orders, sent, properties={"amqp_content_encoding": "ISO-8859-15"})
    assert "19,90 €" in ui.body()
    ui.reads(lambda: ui.under("Body")[1], "19,90 €")
    text = body.stack.text
    ui.press("Ctrl+F", text)
    ui.fill(body.find_bar.words, "at&t")
    ui.sees(lambda: text.pages.between(*text.selection), "AT\\u0026T")
    ui.fill(ui.window.content.messages.bar.text, "at&t €")
    ui.sees(lambda: ["carrier" in each for each in ui.under("Body")], [True])


def test_a_type_guid_may_be_pasted_with_its_braces(ui, orders):
    pasted = "{55EE8F32-CCE9-11CF-B108-0020AFD61CE9}"
    ui.press("Alt+Return")
    dialog = ui.dialog()
    ui.fill_in(dialog.form.fields, type_guid=pasted)
    ui.submit(dialog)
    assert orders.info().settings.type_guid == UUID(pasted)
