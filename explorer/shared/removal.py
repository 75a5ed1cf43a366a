"""The question before messages are deleted, with the truth about undoing it."""

from collections.abc import Callable, Sequence

from PySide6.QtWidgets import QWidget

from engine import MessagingError, QueueInfo
from engine.operations import losses
from explorer.state.open_node import OpenNode
from explorer.widgets.dialog import Confirmation


class RemovalPrompt(Confirmation):
    """A prompt before a deletion, which says whether it can be undone.

    On a broker, it cannot be confirmed until it is known whether a whole copy can be kept.
    """

    def __init__(
        self,
        parent: QWidget,
        verb: str,
        confirmed: Callable[[], object],
        open_node: OpenNode,
        infos: Sequence[QueueInfo],
        keys: Sequence[int] | None = None,
    ) -> None:
        super().__init__(parent, verb, confirmed)
        final = losses.final_if_temporary(infos) if keys is None else ""
        self._promise = final or open_node.undo_promise
        self._details = ("", "")

        def foresee() -> str:
            return (
                losses.final_if_no_copy(map(open_node.open, infos), keys) or open_node.undo_promise
            )

        if not open_node.has_live_lists:
            self._promise = "Asking whether this can be undone…"
            self.set_busy(True)
            open_node.waits.run(foresee, self._take_promise, self._refuse, self)

    def tell(self, question: str, before: str = "", after: str = "") -> None:
        """Sets the question, and the sentences before and after the one about undoing."""
        self._details = (before, after)
        self.ask(question, f"{before} {self._promise} {after}".strip())

    def _take_promise(self, promise: str) -> None:
        self._promise = promise
        self.tell(self.question.text(), *self._details)
        self.set_busy(False)
        self.adjustSize()

    def _refuse(self, error: MessagingError) -> None:
        self._take_promise("")
        self.problem.say(error)
        self.ok.setEnabled(False)
