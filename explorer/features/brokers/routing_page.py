"""What the tabs for exchanges and for virtual hosts share."""

from collections.abc import Callable
from typing import TypeVar

from PySide6.QtWidgets import QLayout, QWidget

from engine import Capability, MessagingError
from engine.api.routing import Routing
from explorer.shared.live_list import LiveList
from explorer.state.open_node import OpenNode
from explorer.widgets.dialog import Confirmation, Dialog, form

T = TypeVar("T")
Change = Callable[[Routing], object]


class RoutingPage(LiveList[T]):
    """A live list of a broker's exchanges or virtual hosts, with prompts that change them."""

    def read(self, routing: Routing) -> list[T]:
        """Reads the rows from the broker, on a worker."""
        raise NotImplementedError

    def reader(self) -> tuple[OpenNode, Callable[[], list[T]]] | None:
        open_node = self.workspace.open_node
        if open_node is None or not open_node.can(Capability.ROUTING):
            return None
        return open_node, lambda: self.read(open_node.node.routing)

    def report(self, error: Exception) -> None:
        self.model.set_items([])
        self.table.empty.say("alert", "They cannot be listed", str(error))
        self.describe()

    def changed(self, report: str) -> None:
        """Reports a change in the status bar, and reads the rows again."""
        self.workspace.said.emit(report)
        self.workspace.routing_changed.emit()
        self.refresh()

    def confirm(self, verb: str, question: str, detail: str, change: Change, report: str) -> None:
        """Asks the user, and then makes the change and shows `report`."""
        if not (open_node := self.workspace.open_node):
            return

        def confirmed() -> None:
            open_node.changes.run(
                lambda: change(open_node.node.routing), lambda _: self.changed(report)
            )

        prompt = Confirmation(self, verb, confirmed)
        prompt.ask(question, detail)
        prompt.open()

    def ask(
        self,
        title: str,
        verb: str,
        rows: list[tuple[str, QWidget | QLayout]],
        read: Callable[[], tuple[Change, str]],
    ) -> None:
        """Opens a form with these rows, and makes the change when it is submitted.

        `read` gives the change that the fields ask for, and the words for its success.
        """
        if open_node := self.workspace.open_node:
            _ChangeDialog(self, open_node, title, verb, rows, read).open()


class _ChangeDialog(Dialog):
    def __init__(
        self,
        page: RoutingPage[T],
        open_node: OpenNode,
        title: str,
        verb: str,
        rows: list[tuple[str, QWidget | QLayout]],
        read: Callable[[], tuple[Change, str]],
    ) -> None:
        super().__init__(page, title, verb)
        self._changed, self._open_node, self._read = page.changed, open_node, read
        self.fields = {caption.replace("&", ""): field for caption, field in rows}
        self.lay_out(form(*rows), None)
        self.setMinimumWidth(520)
        self.focusNextChild()
        open_node.closing.connect(self.close)

    def submit(self) -> None:
        try:
            change, report = self._read()
        except MessagingError as error:
            self.fail(error)
            return

        def done(_: object) -> None:
            self._changed(report)
            self.accept()

        node = self._open_node.node
        self.set_busy(True)
        self._open_node.changes.run(lambda: change(node.routing), done, self.fail, self)
