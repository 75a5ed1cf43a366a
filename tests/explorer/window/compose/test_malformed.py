from tests.explorer.window.compose.test_editing import edit, review, type_at_start


def texts(queue):
    return [each.text for each in queue.browse()]


def test_an_edit_that_breaks_json_waits_for_the_user_to_insist(ui, orders):
    orders.send('{"qty": 3}')
    dialog = edit(ui)
    for _ in range(2):  # insisting once does not cover a later edit
        type_at_start(ui, dialog, "[")
        ui.click(dialog.ok)
        ui.reads(dialog.problem, "not well-formed JSON at line 1")
        assert not dialog.ok.isEnabled()
        ui.fill(dialog.anyway, True)
        ui.push(dialog, "Back")
    ui.fill(dialog.body.text, "[3]")
    review(ui, dialog)
    assert (dialog.problem.text(), dialog.anyway.isVisible()) == ("", False)
    ui.push(dialog, "Back")
    ui.fill(dialog.body.text, "[3")
    ui.click(dialog.ok)
    ui.reads(dialog.problem, "cut short")
    ui.press("Escape", dialog.back)
    ui.push(ui.dialog(), "Cancel")  # rather than discard the edit
    ui.fill(dialog.anyway, True)
    ui.submit(dialog)
    assert texts(orders) == ["[3"]


def test_mending_many_names_the_first_fault(ui, orders):
    orders.send_many(["plain 1", '{"qty": 1}'])
    ui.inspect(1)
    ui.press("Ctrl+A")
    ui.press("F2")
    dialog = ui.dialog()
    ui.fill(dialog.sought, "1")
    ui.fill(dialog.replacement, "one")
    ui.reads(dialog.count, "1 of 2 messages will change. Left: 1 whose body would no longer be")
    ui.reads(dialog.fault, "JSON at line 1, column 9")
    ui.fill(dialog.anyway, True)
    ui.reads(dialog.count, "2 of 2 messages will change.")
    ui.submit(dialog)
    ui.says("Mended 2 messages")
    assert texts(orders) == ["plain one", '{"qty": one}']


def test_send_holds_back_what_is_not_of_its_declared_type(ui, orders):
    dialog = ui.compose("<a><b></a>")
    ui.fill(dialog.body.content_type, "application/xml")
    for _ in range(2):
        ui.refused(dialog, "the end tag </b> is expected")
    assert orders.depth() == 0
    ui.fill(dialog.anyway, True)
    ui.submit(dialog)
    assert texts(orders) == ["<a><b></a>"]
