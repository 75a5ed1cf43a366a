"""Commands on the window itself."""

from typing import TYPE_CHECKING, cast

from PySide6.QtWidgets import QWidget

from explorer.features.help.commands import open_manual
from explorer.state.commands import Command
from explorer.state.workspace import Workspace
from explorer.widgets.theme import THEME

if TYPE_CHECKING:
    from explorer.shell.window import MainWindow


def _appearance(choice: str, text: str) -> Command:
    return Command(
        f"look.{choice}",
        text,
        lambda window, workspace: THEME.choose(choice),
        checked=lambda _: THEME.choice == choice,
    )


def _open_palette(window: QWidget, workspace: Workspace) -> None:
    from explorer.shell.palette import Palette

    Palette(window, workspace).open()


def _open_manual(window: QWidget, workspace: Workspace) -> None:
    open_manual(window, workspace.tasks, cast("MainWindow", window).manual_page())


def _about(window: QWidget, workspace: Workspace) -> None:
    from explorer.shell.help import AboutDialog

    AboutDialog(window).open()


def _open_log(window: QWidget, workspace: Workspace) -> None:
    from explorer.shell.help import LogDialog

    LogDialog(window, workspace.tasks).show()


# fmt: off
COMMANDS = (
    Command("quit", "&Quit", lambda window, _: window.close(), key="Ctrl+Q"),
    Command("palette", "Command &Palette…", _open_palette,
            icon="search", key="Ctrl+Shift+K", tip="Find any command or queue by a few letters"),
    _appearance("system", "Follow the &System"),
    _appearance("light", "&Light"),
    _appearance("dark", "&Dark"),
    Command("manual", "&Manual", _open_manual, key="Shift+F1",
            tip="Read about the pane that you are in, or search the manual"),
    Command("log", "Open &Log", _open_log, tip="See the unexpected errors that QueueScope has met"),
    Command("about", "&About QueueScope", _about),
)
# fmt: on
