"""What a feature declares: commands and tabs. `Commands` turns the commands into Qt's actions."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from PySide6.QtCore import QEvent, QObject
from PySide6.QtGui import QAction, QHelpEvent, QKeySequence, QMouseEvent
from PySide6.QtWidgets import QAbstractItemView, QMenu, QToolBar, QToolTip, QWidget

from engine import Capability, QueueInfo
from explorer.state.conditions import Condition, has_node
from explorer.state.open_node import OpenNode
from explorer.state.selection import Selection
from explorer.state.workspace import Workspace
from explorer.widgets.basics import attach_menu
from explorer.widgets.icons import icon

SEPARATOR = "-"

Run = Callable[[QWidget, Workspace], object]


@dataclass(frozen=True)
class Command:
    """Something that the user can do: one entry for the menus, toolbar, palette and keyboard.

    A feature lists it in the `COMMANDS` of its commands.py, and shell/catalog.py puts its id in a
    menu. `run` is called with the window and the workspace.
    """

    id: str
    text: str  # "&" marks the letter that picks it in a menu
    run: Run
    enabled: Condition = lambda _: True
    icon: str | None = None
    key: str | None = None
    tip: str = ""
    short_text: str | None = None  # for the toolbar
    checked: Callable[[Workspace], bool] | None = None
    caption: Callable[[Workspace], str] | None = None  # where the text depends on the moment
    needs: Capability | None = None
    hindrance: Callable[[Workspace], str] = lambda _: ""  # another reason that is worth telling

    def refusal(self, workspace: Workspace) -> str:
        """Why the command cannot run now, in words for the user, or ""."""
        if self.needs and workspace.open_node and not workspace.can(self.needs):
            return workspace.open_node.node.why_not(self.needs)
        return self.hindrance(workspace)


@dataclass(frozen=True)
class Tab:
    """A tab of a place, such as a node or a queue, which is built when it is first shown.

    A feature lists it in the `TABS` of its commands.py, and shell/catalog.py says which kinds of
    place have it. They share one page, which is known by its `title`.
    """

    id: str
    title: str
    needs: Capability | None
    load: Callable[[Workspace], QWidget]  # imports the page's module, and builds the page
    manual: str  # the page of the manual that describes it, such as "bridges"
    menu_text: str = ""  # with `icon`, for the command that leads to a node's tab
    icon: str | None = None
    offered: Condition = lambda _: True
    caption: Callable[[Workspace], str] | None = None  # what it reads, if not its title
    hides_inspector: bool = False  # unless that shows a message

    def is_offered(self, workspace: Workspace) -> bool:
        """Whether the selected place has this tab."""
        return (not self.needs or workspace.can(self.needs)) and bool(self.offered(workspace))

    def command(self) -> Command:
        """The command that leads to this tab of the selected node. It has the tab's id."""
        return Command(
            self.id,
            self.menu_text or self.title,
            lambda _, workspace: workspace.page_asked.emit(self.title),
            has_node,
            self.icon,
            needs=self.needs,
        )


def on_queue(action: Callable[[QWidget, Workspace, OpenNode, QueueInfo], object]) -> Run:
    """Passes a command the queue that is selected as it starts, whatever is selected later."""

    def run(window: QWidget, workspace: Workspace) -> None:
        if workspace.open_node and workspace.info:
            action(window, workspace, workspace.open_node, workspace.info)

    return run


def on_selection(action: Callable[[QWidget, Workspace, Selection], object]) -> Run:
    """Passes a command the messages that are selected as it starts, whatever arrives later."""

    def run(window: QWidget, workspace: Workspace) -> None:
        if selection := workspace.selection():
            action(window, workspace, selection)

    return run


class Commands(QObject):
    """A window's actions, one for each command, kept in step with the workspace."""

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
        self._refusals: dict[QAction, str] = {}
        for command in declared:
            self._add(command)
        for signal in (
            workspace.place_changed,
            workspace.shown_changed,
            workspace.updated,
            workspace.transaction_changed,
            workspace.selection_changed,
            workspace.load_changed,
            workspace.mode_changed,
            workspace.jobs.started,
            workspace.jobs.ended,
        ):
            signal.connect(self.refresh)
        self.refresh()

    def __getitem__(self, id: str) -> QAction:
        return self._actions[id][1]

    def refresh(self) -> None:
        """Enables, checks and words each action for the workspace as it is now."""
        for command, action in self._actions.values():
            refusal = command.refusal(self._workspace)
            action.setEnabled(not refusal and bool(command.enabled(self._workspace)))
            if refusal != self._refusals.get(action):
                self._refusals[action] = refusal
                action.setStatusTip(refusal or command.tip)
                action.setToolTip(refusal or _tip(command, action))
            if command.checked:
                action.setChecked(command.checked(self._workspace))
            if command.caption:
                action.setText(command.caption(self._workspace))

    def eventFilter(self, menu: QObject, event: QEvent) -> bool:
        """Shows why an entry is disabled, which a menu does not do by itself."""
        if not (isinstance(event, QHelpEvent | QMouseEvent) and isinstance(menu, QMenu)):
            return False
        spot = event.pos() if isinstance(event, QHelpEvent) else event.position().toPoint()
        action = menu.actionAt(spot)
        if not (action and (refusal := self._refusals.get(action))):
            return False
        action.showStatusText(self._window)
        if isinstance(event, QHelpEvent):
            QToolTip.showText(event.globalPos(), refusal, menu, menu.actionGeometry(action))
        return isinstance(event, QHelpEvent)

    def fill(self, container: QMenu | QToolBar, ids: Iterable[str]) -> None:
        """Adds the commands with these ids to a menu or toolbar. "-" is a separator."""
        if isinstance(container, QMenu):
            container.installEventFilter(self)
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
        if command.icon:
            action.setIcon(icon(command.icon))
        if command.short_text:
            action.setIconText(command.short_text)
        if command.key:
            action.setShortcut(QKeySequence(command.key))
        action.triggered.connect(lambda: self._run(command))
        self._actions[command.id] = (command, action)

    def _run(self, command: Command) -> None:
        command.run(self._window, self._workspace)
        self.refresh()


def _tip(command: Command, action: QAction) -> str:
    key = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
    tip = command.tip or action.iconText()
    return f"{tip} ({key})" if key else tip
