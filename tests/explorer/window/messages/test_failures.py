from PySide6.QtGui import QGuiApplication

from engine import Message
from tests.explorer.window.driver import rows
from tests.support import failed


def test_the_inspector_shows_the_failure_first_with_find_and_copy(ui, orders):
    marks = failed.nservicebus(text="<b>Order</b> 17") | {"x-death": [failed.death("wait")]}
    orders.send_many([Message("a", properties=marks), "b", "c"])
    ui.sees(lambda: len(ui.list.model().keys), 3)
    ui.inspect(0)
    view = ui.inspector.failure
    assert ui.inspector.tabs.currentWidget() is view
    assert (view.exception.text(), view.text.text()) == (
        "System.TimeoutException",
        "<b>Order</b> 17",
    )
    assert view.facts.text().startswith("In “sales”  ·  2026-03-0")
    assert view.trace.text() == marks["NServiceBus.ExceptionInfo.StackTrace"]
    [(queue, reason, count, _, exchange, key)] = rows(view.deaths)
    assert (queue, reason, count, exchange, key) == (
        "wait",
        "rejected",
        "1",
        "shop",
        "order.placed",
    )

    ui.press("Ctrl+F", view.trace)
    ui.fill(view.find_bar.words, "pipeline.invoke")
    ui.sees(lambda: view.trace.pages.between(*view.trace.selection), "Pipeline.Invoke")
    ui.press("Ctrl+C", view.trace)
    assert QGuiApplication.clipboard().text() == "Pipeline.Invoke"
    ui.click(view.copy)
    assert QGuiApplication.clipboard().text().endswith(failed.DOTNET_FRAMES)

    ui.inspect(1)
    assert ui.inspector.tabs.currentWidget() is ui.inspector.body
    assert not ui.inspector.tabs.isTabVisible(0)


def test_the_prompt_lists_the_targets_and_takes_a_choice_and_a_limit(ui, node, orders):
    sales, audit = node.create_queue("sales"), node.create_queue("audit")
    marks = [
        failed.rebus(),
        failed.spring("shop", "k"),
        failed.rebus("gone"),
        *[failed.rebus()] * 2,
    ]
    orders.send_many(Message("a", properties=each) for each in marks)
    ui.sees(lambda: len(ui.list.model().keys), 5)
    ui.inspect(0)
    ui.press("Ctrl+A", ui.list)
    ui.press("F9", ui.list)
    prompt = ui.dialog()
    ui.sees(lambda: rows(prompt.table), [("3", "sales"), ("2", "Nowhere: they stay here")])
    assert "“gone”" in prompt.note.text()
    [choice] = prompt.choices.values()
    ui.until(choice.isVisible)
    ui.fill(choice, "audit")
    ui.fill(prompt.rate, "fast")
    assert not prompt.ok.isEnabled()
    ui.fill(prompt.rate, "1000")
    ui.fill(prompt.first, "2")
    assert sorted(rows(prompt.table)) == [("1", "audit"), ("1", "sales")]
    ui.confirm("Replay 2 messages")
    ui.says("Replayed 2 messages")
    assert [each.depth() for each in (orders, sales, audit)] == [3, 1, 1]


def test_an_edit_goes_to_the_origin_without_the_failure(ui, node, orders):
    sales = node.create_queue("sales")
    orders.send("a", properties=failed.rebus())
    ui.sees(lambda: len(ui.list.model().keys), 1)
    ui.inspect(0)
    ui.press("F2", ui.list)
    dialog = ui.dialog()
    assert dialog.address.text() == "sales"
    ui.click(dialog.ok)
    ui.submit(dialog)
    assert sales.peek().properties == {"rbs2-msg-type": "Shop.PlaceOrder, Shop"}
    assert orders.depth() == 0


def test_a_fault_in_the_user_s_conventions_is_told(start, node_path, orders, own_conventions):
    own_conventions('[Billing]\nwen = "error"')
    ui = start(node_path)
    ui.go("orders")
    ui.reads(ui.window.problem, "perhaps “when” is meant (at line 2)")
