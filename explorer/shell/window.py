"""The main window: where the panes, menus and toolbar go."""

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QCloseEvent, QKeySequence, QResizeEvent
from PySide6.QtWidgets import QDockWidget, QMainWindow, QWidget

from explorer.features.automation.automation import Automation
from explorer.features.connections.closing import ask_to_close, losses
from explorer.features.inspector.pane import InspectorPane
from explorer.features.monitor.charts import Charts
from explorer.features.monitor.feed import Feed
from explorer.features.monitor.firehose import offer_to_turn_off
from explorer.features.monitor.jobs import JobStrip
from explorer.features.network.watch import watch_networks
from explorer.features.tree.tree import TreePane
from explorer.shell import catalog
from explorer.shell.dragging import Dragging
from explorer.shell.middle import Middle
from explorer.shell.pane import ContentPane
from explorer.state.commands import Commands
from explorer.state.memory import Memory, Piece
from explorer.state.workspace import Workspace
from explorer.widgets.basics import column, panel, plain_title
from explorer.widgets.icons import logo
from explorer.widgets.lazy_page import LazyPage
from explorer.widgets.notices import Banner

if TYPE_CHECKING:
    from explorer.features.messages.listing import MessageList

_LEFT, _RIGHT = Qt.DockWidgetArea.LeftDockWidgetArea, Qt.DockWidgetArea.RightDockWidgetArea
_STATUS_MILLISECONDS = 8000
_NARROW_PIXELS = 720


class MainWindow(QMainWindow):
    """The window. It builds the workspace and the panes, which meet only in the workspace."""

    def __init__(self, location: str | None = None) -> None:
        super().__init__()
        self._may_abandon = False
        self.workspace = workspace = Workspace(self)
        self._memory = Memory(workspace, self)
        self.commands = commands = Commands(
            self, workspace, catalog.COMMANDS, catalog.CONTEXT_MENUS
        )
        self.problem = Banner("error", closable=True)
        self.queues = TreePane(workspace)
        self.content = ContentPane(workspace, commands, catalog.TABS)
        self.inspector = InspectorPane(workspace, commands)
        self.feed = Feed(workspace, commands)
        self.charts = Charts(workspace)
        self.transaction = LazyPage(partial(_transaction_panel, workspace, commands), "concepts")
        self.jobs = JobStrip(workspace)
        self.automation = Automation(workspace, self)
        watch_networks(workspace)
        workspace.open_node_added.connect(partial(offer_to_turn_off, self, workspace))
        self._arrange()
        self.content.list_built.connect(self._adopt_list)
        if self._memory.has_queue and not location:  # then the list is part of the first screen
            self.content.list_page.build()
        self._memory.restore_look()  # only now, or each change of parent would style all anew
        self.commands.refresh()
        self._add_menus()
        self.setWindowIcon(logo())
        self._default_layout = {name: save() for name, (save, _) in self._pieces().items()}
        self._memory.restore_layout(self._pieces())
        workspace.failed.connect(self.problem.say)
        workspace.said.connect(self._say)
        self.queues.tree.currentItemChanged.connect(self._dismiss_problem)
        for signal in (
            workspace.place_changed,
            workspace.transaction_changed,
            workspace.shown_changed,
            workspace.mode_changed,
            self.content.tabs.currentChanged,
        ):
            signal.connect(self._follow)
        self._follow()
        self._memory.restore_nodes(location)
        self.queues.tree.setFocus()

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self._may_abandon and (lost := losses(self.workspace, self.workspace.open_nodes)):
            event.ignore()
            ask_to_close(self, lost, self.close_anyway)
        elif self.isVisible():
            self._memory.close()
            self.hide()
            self.workspace.shut_down()

    def resizeEvent(self, event: QResizeEvent) -> None:
        """Drops the toolbar's words, rather than its last buttons, when room is short."""
        roomy = self.width() >= self._toolbar_width
        styles = Qt.ToolButtonStyle
        self.toolbar.setToolButtonStyle(
            styles.ToolButtonTextBesideIcon if roomy else styles.ToolButtonIconOnly
        )

    def close_anyway(self) -> None:
        """Closes the window without asking about what would be lost."""
        self._may_abandon = True
        self.close()

    def manual_page(self) -> str:
        """The page of the manual that describes the pane which the user is in."""
        open_node, focused = self.workspace.open_node, self.focusWidget()
        if open_node is None:
            return "index"
        feed_page = "window" if open_node.has_live_lists else "watching"
        panes = {self.inspector: "bodies", self.feed: feed_page, self.charts: "window"}
        for pane, page in {**panes, self.transaction: self.transaction.manual}.items():
            if focused and pane.isAncestorOf(focused):
                return page
        tab = self.content.tabs.currentWidget()
        if isinstance(tab, LazyPage) and tab is not self.content.list_page:
            return tab.manual
        if not open_node.has_live_lists:
            return "brokers"
        return "finding" if self.content.lists_messages else "window"

    def _arrange(self) -> None:
        self._splitter = Middle(self.content, self.inspector)
        middle = column(self.problem, self._splitter, self.jobs, spacing=0)
        middle.setStretch(1, 1)
        self._transaction_dock = self._dock("Transaction", self.transaction, _RIGHT)
        self._transaction_dock.setFeatures(QDockWidget.DockWidgetFeature.DockWidgetMovable)
        feed = self._dock("Arrivals", self.feed, _RIGHT)
        self.workspace.watches.started.connect(feed.show)
        self.workspace.watches.started.connect(feed.raise_)
        charts = self._dock("Activity", self.charts, _RIGHT)
        tree = self._dock("Queues", self.queues, _LEFT)
        tree.setTitleBarWidget(QWidget())
        # Last, since the Tab key goes round in this order, and pages built later join its end.
        self.setCentralWidget(panel(middle))
        self._docks = (tree, feed, charts)
        self.resize(QSize(1440, 900).boundedTo(self.screen().availableSize() * 0.95))
        widths = [self.width() * 18 // 100, self.width() * 25 // 100]
        self.resizeDocks([tree, feed], widths, Qt.Orientation.Horizontal)
        self.resizeDocks(
            [self._transaction_dock, feed, charts], [230, 470, 350], Qt.Orientation.Vertical
        )
        self.statusBar().setSizeGripEnabled(False)
        if self.width() < _NARROW_PIXELS:  # the View menu brings them back
            feed.hide()
            charts.hide()

    def _dock(self, title: str, widget: QWidget, area: Qt.DockWidgetArea) -> QDockWidget:
        dock = QDockWidget(title, self)
        dock.setObjectName(title)
        dock.setWidget(widget)
        features = QDockWidget.DockWidgetFeature
        dock.setFeatures(features.DockWidgetClosable | features.DockWidgetMovable)
        self.addDockWidget(area, dock)
        return dock

    def _add_menus(self) -> None:
        menus = {title: self.menuBar().addMenu(title) for title in catalog.MENUS}
        for title, ids in catalog.MENUS.items():
            self.commands.fill(menus[title], ids)
        view = menus["&View"]
        view.addActions([dock.toggleViewAction() for dock in self._docks])
        view.addAction("&Reset Layout").triggered.connect(self._reset_layout)
        view.addSeparator()
        for text, key, start in (
            ("Filter &Queues", "Ctrl+E", self.queues.filter.setFocus),
            ("&Find in Messages or Body", "Ctrl+F", self._find),
        ):
            action = view.addAction(text)
            action.setShortcut(QKeySequence(key))
            action.triggered.connect(start)
        self.toolbar = self.addToolBar("Toolbar")
        self.toolbar.setObjectName("Toolbar")
        self.toolbar.setMovable(False)
        self.toolbar.setIconSize(QSize(16, 16))
        self.toolbar.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.toolbar.toggleViewAction().setVisible(False)
        self.commands.fill(self.toolbar, catalog.TOOLBAR)
        self._toolbar_width = self.toolbar.sizeHint().width()
        tree = self.queues.tree
        self.commands.attach_menu(tree, self._tree_menu)
        for id in (*catalog.TREE_COMMANDS, *catalog.LIST_COMMANDS):
            self.commands[id].setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        tree.addActions([self.commands[id] for id in catalog.TREE_COMMANDS])

    def _adopt_list(self, messages: "MessageList") -> None:
        self.dragging = Dragging(self.workspace, messages.table, self.queues.tree)
        messages.groups.switch.toggled.connect(self._splitter.make_room)
        messages.table.addActions([self.commands[id] for id in catalog.LIST_COMMANDS])

    def _tree_menu(self) -> str:
        if self.workspace.exchange is not None:
            return "exchange"
        return "queue" if self.workspace.info else "node"

    def _find(self) -> None:
        focused = self.focusWidget()
        if focused and self.inspector.isAncestorOf(focused) and not self.workspace.compared:
            self.inspector.find_in_body()
        else:
            self.content.messages.bar.text.setFocus()

    def _pieces(self) -> dict[str, Piece]:
        return {
            "window": (self.saveGeometry, self.restoreGeometry),
            "docks": (self.saveState, self.restoreState),
            **self._splitter.pieces(),
        }

    def _reset_layout(self) -> None:
        for name, (_, restore) in self._pieces().items():
            if name != "window":
                restore(self._default_layout[name])
        self._follow()

    def _dismiss_problem(self) -> None:
        self.problem.say("")

    def _say(self, text: str) -> None:
        self._dismiss_problem()
        self.statusBar().showMessage(text, _STATUS_MILLISECONDS)

    def _follow(self) -> None:
        open_node, info = self.workspace.open_node, self.workspace.info
        subject = info.path if info else open_node.name if open_node else None
        mode = " (read-only)" if open_node and open_node.node.read_only else ""
        self.setWindowTitle(
            plain_title(f"{subject}{mode} – QueueScope") if subject else "QueueScope"
        )
        self._transaction_dock.setVisible(bool(open_node and open_node.transaction))
        self.inspector.setVisible(
            self.content.leads_to_messages or self.workspace.shown is not None
        )


def _transaction_panel(workspace: Workspace, commands: Commands) -> QWidget:
    from explorer.features.monitor.transaction import TransactionPanel

    return TransactionPanel(workspace, commands)
