"""Commands that open the lab."""

from typing import TYPE_CHECKING

from PySide6.QtWidgets import QWidget

from explorer.state.commands import Command

if TYPE_CHECKING:
    from explorer.features.lab.window import LabWindow


def _lab(window: QWidget) -> "LabWindow":
    from explorer.features.lab.window import open_lab

    return open_lab(window)


# fmt: off
COMMANDS = (
    Command("lab.lessons", "&Learn with Lessons", lambda window, _: _lab(window), icon="learn",
            key="F1", tip="Watch messages travel through real queues, step by step"),
    Command("lab.file", "&Open Lesson File…", lambda window, _: _lab(window).ask_for_lesson(),
            tip="Play a lesson that a teacher wrote"),
)
# fmt: on
