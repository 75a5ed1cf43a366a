"""Each command is declared once, and feeds the menus, the toolbar, context menus and its key."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QAbstractItemView, QMenu, QToolBar, QWidget

from explorer.look.icons import icon
from explorer.state.workspace import Workspace
from explorer.widgets.basics import attach_menu

SEPARATOR = "-"


@dataclass(frozen=True)
class Command:
    id: str
    text: str
    run: Callable[[QWidget, Workspace], object]
    enabled: Callable[[Workspace], object] = lambda _: True
    icon: str | None = None
    key: str | None = None
    tip: str = ""
    short_text: str | None = None  # for the toolbar
    checked: Callable[[Workspace], bool] | None = None
    caption: Callable[[Workspace], str] | None = None  # where the text depends on the moment


class Commands(QObject):
    def __init__(
        self,
        window: QWidget,
        workspace: Workspace,
        declared: Iterable[Command],
        context_menus: Mapping[str, Sequence[str]],
    ) -> None:
        super().__init__(window)
        self._window = window
        self._workspace = workspace
        self._context_menus = context_menus
        self._actions: dict[str, tuple[Command, QAction]] = {}
        for command in declared:
            self._add(command)
        for signal in (
            workspace.place_changed,
            workspace.shown_changed,
            workspace.updated,
            workspace.transaction_changed,
            workspace.selection_changed,
            workspace.mode_changed,
            workspace.jobs.started,
            workspace.jobs.ended,
        ):
            signal.connect(self.refresh)
        self.refresh()

    def __getitem__(self, id: str) -> QAction:
        return self._actions[id][1]

    def refresh(self) -> None:
        for command, action in self._actions.values():
            action.setEnabled(bool(command.enabled(self._workspace)))
            if command.checked:
                action.setChecked(command.checked(self._workspace))
            if command.caption:
                action.setText(command.caption(self._workspace))

    def fill(self, container: QMenu | QToolBar, ids: Iterable[str]) -> None:
        for id in ids:
            if id == SEPARATOR:
                container.addSeparator()
            else:
                container.addAction(self[id])

    def attach_menu(self, view: QAbstractItemView, name: str | Callable[[], str]) -> None:
        """Gives a view the context menu of that name, with the commands that apply just then."""

        def fill(menu: QMenu) -> None:
            ids = self._context_menus[name if isinstance(name, str) else name()]
            self.fill(menu, (id for id in ids if id == SEPARATOR or self[id].isEnabled()))

        attach_menu(view, fill)

    def _add(self, command: Command) -> None:
        if command.id in self._actions:
            raise ValueError(f"two commands are called {command.id}")
        action = QAction(command.text, self)
        action.setCheckable(command.checked is not None)
        action.setAutoRepeat(False)  # a key that is held down must not drain a queue
        action.setStatusTip(command.tip)
        if command.icon:
            action.setIcon(icon(command.icon))
        if command.short_text:
            action.setIconText(command.short_text)
        tip = command.tip or action.iconText()
        if command.key:
            action.setShortcut(QKeySequence(command.key))
            tip += f" ({action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)})"
        action.setToolTip(tip)
        action.triggered.connect(lambda: self._run(command))
        self._actions[command.id] = (command, action)

    def _run(self, command: Command) -> None:
        command.run(self._window, self._workspace)
        self.refresh()
