"""Asks whether someone else's trigger or bridge may run, and shows all that it would do."""

from collections.abc import Callable

from PySide6.QtWidgets import QPlainTextEdit, QWidget

from engine.service.definitions.supervisor import Entry, Register, T
from explorer.state.open_node import OpenNode
from explorer.text.wording import one_line
from explorer.widgets.basics import column, label, panel
from explorer.widgets.dialog import Dialog
from explorer.widgets.theme import fixed_font

_WARNING = (
    "You did not save it here, or it has been changed since. Once approved, it acts with all of "
    "your rights whenever you have this node open."
)


class ApprovalPrompt(Dialog):
    """Asks whether a trigger or bridge may run. Enter cancels, just as Escape does."""

    def __init__(
        self,
        parent: QWidget,
        open_node: OpenNode,
        register: Register[T],
        entry: Entry[T],
        particulars: Callable[[T], list[str]],
    ) -> None:
        super().__init__(parent, f"Approve {register.noun.capitalize()}", "Approve")
        assert entry.value
        self._services = open_node.services
        self._approve = lambda: register.approve(entry)
        self.ok.setProperty("role", "danger")
        question = f"Let “{one_line(entry.name)}” run on {open_node.name}?"
        self.question = label(question, "strong", wrap=True)
        self.particulars = QPlainTextEdit("\n".join(particulars(entry.value)))
        self.particulars.setReadOnly(True)
        self.particulars.setTabChangesFocus(True)
        self.particulars.setFont(fixed_font())
        self.particulars.setAccessibleName("What would run")
        framed = panel(column(self.particulars, margins=(2, 2, 2, 2)), "note")
        self.lay_out(self.question, framed, label(_WARNING, "muted", wrap=True))
        self.cancel.setDefault(True)
        self.cancel.setFocus()
        self.prefer_size(620, 380)
        open_node.closing.connect(self.reject)

    def submit(self) -> None:
        self.set_busy(True)
        self._services.change(self._approve, lambda _: self.accept(), self.fail, self)
