"""What the editors of triggers, alerts, bridges and users share."""

from collections.abc import Callable
from typing import Any

from PySide6.QtWidgets import QWidget

from engine import MessagingError, QueueKind
from engine.model.address import usable_name
from engine.service.definitions.kinds import Stored
from explorer.state.open_node import OpenNode
from explorer.text.wording import one_line
from explorer.widgets.dialog import Dialog
from explorer.widgets.fields import Text


class DefinitionEditor(Dialog):
    """A form that creates or replaces one named definition. Subclasses give `saving`."""

    def __init__(
        self, parent: QWidget, open_node: OpenNode, noun: str, stored: Stored[Any] | None
    ) -> None:
        title = f"{noun} {one_line(stored.name)}" if stored else f"New {noun}"
        super().__init__(parent, title, "Save")
        self.open_node = open_node
        self.replacing = stored.name if stored else None
        self.name = Text(self.replacing, "Optional")
        if stored and stored.problem:
            self.problem.say(f"Saving replaces a malformed definition. {stored.problem}")
        open_node.closing.connect(self.reject)

    def saving(self) -> Callable[[], object]:
        """Reads the form, and returns the work of storing it."""
        raise NotImplementedError

    def submit(self) -> None:
        try:
            work = self.saving()
        except MessagingError as error:
            self.fail(error)
            return
        self.set_busy(True)
        self.open_node.services.change(work, lambda _: self.accept(), self.fail, self)

    def chosen_name(self, otherwise: str) -> str:
        """The name that was typed, or else one made from `otherwise`."""
        return self.name.text().strip() or usable_name(otherwise)

    def queue_field(self, address: str | None, hint: str) -> Text:
        """A field for an address, which suggests every queue that holds messages."""
        holders = [
            info.address
            for info in self.open_node.infos.values()
            if not (info.kind is QueueKind.TOPIC or info.settings.target)
        ]
        return Text(address, hint, None, holders)

    def fit(self) -> None:
        """Resizes the dialog after rows have come or gone."""
        if layout := self.layout():
            layout.activate()
            width = max(self.width() if self.isVisible() else 0, self.minimumWidth())
            self.resize(width, max(layout.totalHeightForWidth(width), self.minimumHeight()))


def whole(number: float) -> float:
    """A number without its ".0", for a field."""
    return int(number) if number == int(number) else number
