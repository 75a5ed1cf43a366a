"""Opens the manual. The shell declares the command, since only it knows the current pane."""

from PySide6.QtWidgets import QWidget

from explorer.state.workspace import Workspace


def open_manual(window: QWidget, workspace: Workspace, page: str) -> None:
    """Shows the manual at a page such as "bridges", in the window that has it already if any."""
    from explorer.features.help.manual import Manual
    from explorer.features.help.window import HelpWindow

    def show(manual: Manual) -> None:
        shown = window.findChild(HelpWindow) or HelpWindow(window, manual)
        shown.open_page(page)

    workspace.tasks.run(Manual, show)
