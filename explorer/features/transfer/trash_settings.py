"""How long, and how much, a node's Trash keeps."""

from typing import Any

from PySide6.QtWidgets import QWidget

from engine import InvalidSetting
from explorer.state.open_node import OpenNode
from explorer.widgets.basics import label
from explorer.widgets.dialog import Dialog, form
from explorer.widgets.fields import BYTES, SECONDS, Amount


class TrashSettingsDialog(Dialog):
    """Sets how long, and how much, a node's Trash keeps."""

    def __init__(self, parent: QWidget, open_node: OpenNode) -> None:
        super().__init__(parent, f"Trash of {open_node.name}", "Save")
        self._open_node = open_node
        settings = open_node.settings
        self.time = Amount("The time", round(settings.trash_days * SECONDS["days"]), "7", SECONDS)
        self.room = Amount("The size", settings.trash_max_bytes, "No limit", BYTES)
        self.lay_out(
            form(("&Keep for", self.time), ("&At most", self.room)),
            label("Past either limit, the oldest actions become final.", "muted"),
        )

    def submit(self) -> None:
        try:
            seconds, size = self.time.value(), self.room.value()
        except InvalidSetting as error:
            self.fail(error)
            return
        node, days = self._open_node.node, None if seconds is None else seconds / SECONDS["days"]
        settings: dict[str, Any] = {"trash_days": days, "trash_max_bytes": size}  # the node checks
        self.set_busy(True)
        self._open_node.changes.run(
            lambda: node.configure(**settings),
            lambda _: self.accept(),
            self.fail,
            self,
        )
