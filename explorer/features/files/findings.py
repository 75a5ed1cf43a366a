"""Lists the damage that a check of a node has found."""

from PySide6.QtWidgets import QPlainTextEdit, QWidget

from engine import Finding
from engine.model.wording import counted
from explorer.widgets.basics import label
from explorer.widgets.dialog import Dialog

_MOST_SHOWN = 1000
_FOR_MESSAGES = (
    "A damaged message is never delivered. Have it sent again, or take it from a backup, "
    "and then delete the dead letter."
)
_FOR_THE_FILE = "Export what can still be read, keep the file, and restore a backup."


class FindingsDialog(Dialog):
    """What is damaged, and what to do about it."""

    def __init__(self, parent: QWidget, node: str, findings: list[Finding]) -> None:
        super().__init__(parent, "Check Node", None)
        self.text = QPlainTextEdit("\n\n".join(map(str, findings[:_MOST_SHOWN])))
        self.text.setReadOnly(True)
        self.text.setTabChangesFocus(True)
        self.text.setAccessibleName("What is damaged")
        advice = _FOR_MESSAGES if all(each.id is not None for each in findings) else _FOR_THE_FILE
        self.lay_out(
            label(f"Found {counted(len(findings), 'fault')} in “{node}”", "strong", wrap=True),
            label(advice, "muted", wrap=True),
            self.text,
        )
        self.prefer_size(640, 320)
