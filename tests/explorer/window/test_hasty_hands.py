"""What the random clicks and keys of tests/faults have found."""

from PySide6.QtTest import QTest

from tests.explorer.window.driver import LEFT


def test_a_double_click_confirms_once(ui, orders):
    orders.send("x")
    ui.counts("orders", 1)
    ui.tool("Purge")
    prompt, answers = ui.dialog(), []
    prompt.finished.connect(answers.append)
    for _ in range(2):  # both are waiting by the time that a busy window gets to them
        QTest.mouseClick(prompt.ok, LEFT)
    ui.counts("orders", 0)
    assert answers == [prompt.DialogCode.Accepted]
