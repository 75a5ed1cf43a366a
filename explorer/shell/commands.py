"""Commands on the window itself."""

from PySide6.QtWidgets import QWidget

from explorer.state.commands import Command
from explorer.state.workspace import Workspace
from explorer.widgets.theme import THEME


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
    Command("log", "Open &Log", _open_log, tip="See the unexpected errors that QueueScope has met"),
    Command("about", "&About QueueScope", _about),
)
# fmt: on
