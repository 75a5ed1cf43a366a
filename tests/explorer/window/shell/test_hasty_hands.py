"""What the random clicks and keys of tests/faults have found."""

from PySide6.QtTest import QTest

from tests.explorer.window.driver import LEFT, elsewhere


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


def test_workers_may_report_while_what_they_work_for_is_deleted():
    script = """if True:
        import sys, threading
        from PySide6.QtCore import QCoreApplication
        from shiboken6 import delete
        from explorer.state.tasks import Tasks
        sys.setswitchinterval(0.0005)
        application = QCoreApplication()
        current = Tasks(None, application)
        def report():
            while tasks := current:
                tasks.post(None, int)
        for _ in range(3):
            threading.Thread(target=report).start()
        for _ in range(10_000):
            old, current = current, Tasks(None, application)
            delete(old)
        current = None
        print("survived")
    """
    assert elsewhere(script) == "survived\n"
