"""Opens the manual. The shell declares the command, since only it knows the current pane."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from explorer.state.tasks import Tasks


def open_manual(window: QWidget, tasks: Tasks, page: str) -> None:
    """Shows the manual at a page such as "bridges", in the window that has it already if any."""
    from explorer.features.help.manual import Manual
    from explorer.features.help.window import HelpWindow

    own = Qt.FindChildOption.FindDirectChildrenOnly

    def show(manual: Manual) -> None:
        shown = window.findChild(HelpWindow, options=own) or HelpWindow(window, manual)
        shown.open_page(page)

    tasks.run(Manual, show)
