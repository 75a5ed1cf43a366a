"""What the Triggers, Alerts, Bridges and Security tabs share: definitions, and their buttons."""

from collections.abc import Sequence
from typing import Any, Generic, TypeVar

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence, QShortcut, QShowEvent
from PySide6.QtWidgets import QPushButton, QSplitter, QWidget

from engine.service.definitions.kinds import Stored
from explorer.state.open_node import OpenNode
from explorer.state.workspace import Workspace
from explorer.text.wording import one_line
from explorer.widgets.basics import ElidedLabel, button, column, label, panel, row
from explorer.widgets.dialog import Confirmation, Dialog
from explorer.widgets.notices import Banner
from explorer.widgets.page import Page
from explorer.widgets.table import Table
from explorer.widgets.tinted_table import TintedTable

S = TypeVar("S", bound=Stored[Any])


class DefinitionPage(Page, Generic[S]):
    """A table of the selected node's definitions of one kind, with New, Edit and Delete."""

    NOUN: str

    def __init__(self, workspace: Workspace, table: TintedTable[S]) -> None:
        super().__init__()
        self.workspace = workspace
        self.table = table
        self.summary = ElidedLabel("muted")
        self.problem = Banner("error")  # of the selected one
        self.new = button("New…", lambda: self._edit(None))
        self.edit = button("Edit…", self._edit_selected)
        self.delete = button("Delete…", self._ask_to_delete)
        self.first_stop = table
        table.picked.connect(self.describe)
        table.opened.connect(self.edit.click)
        for key, target in ((Qt.Key.Key_Insert, self.new), (Qt.Key.Key_Delete, self.delete)):
            shortcut = QShortcut(QKeySequence(key), table)
            shortcut.setContext(Qt.ShortcutContext.WidgetShortcut)
            shortcut.activated.connect(target.click)
        workspace.for_each_open_node(self.listen)
        workspace.place_changed.connect(self.refresh)
        workspace.mode_changed.connect(self.refresh)

    def lay_out(self, more: Sequence[QPushButton], title: str, results: Table) -> None:
        """Lays out the page, with more buttons, and a table of results beneath."""
        heading = row(label(title, "strong"), margins=(8, 10, 8, 2))
        splitter = QSplitter(Qt.Orientation.Vertical)
        splitter.setHandleWidth(1)
        splitter.setChildrenCollapsible(False)
        splitter.addWidget(panel(column(self.table, self.problem, spacing=0)))
        splitter.addWidget(panel(column(heading, results, spacing=0)))
        splitter.setSizes([4000, 5000])
        self.arrange(more, splitter)

    def arrange(self, more: Sequence[QPushButton], *body: QWidget) -> None:
        """Lays out the page, with more buttons, and these widgets beneath."""
        buttons = row(self.new, self.edit, *more, self.delete, spacing=4)
        top = row(self.summary, buttons, margins=(14, 8, 12, 4))
        self.setLayout(column(top, *body, spacing=0))

    def listen(self, open_node: OpenNode) -> None:
        """Connects the signals of a node that tell when to `refresh`."""
        raise NotImplementedError

    def fill(self, open_node: OpenNode) -> None:
        """Puts the node's definitions in the table."""
        raise NotImplementedError

    def editor(self, open_node: OpenNode, stored: S | None) -> Dialog:
        """The dialog that edits a definition, or with None creates one."""
        raise NotImplementedError

    def remove(self, open_node: OpenNode, name: str) -> None:
        """Deletes a definition, on a worker."""
        raise NotImplementedError

    def trouble(self, stored: S) -> str:
        """What is wrong with a definition, or ""."""
        return stored.problem

    @property
    def selected(self) -> S | None:
        """The selected definition, if any."""
        return self.table.selected_item()

    @property
    def writable(self) -> bool:
        """Whether the user may change the definitions."""
        return self.workspace.is_writable

    def refresh(self) -> None:
        """Fills the table anew, if it is in view."""
        if self.isVisible() and self.workspace.open_node:
            self.fill(self.workspace.open_node)
            self.describe()

    def describe(self) -> None:
        """Brings the buttons and the banner into line with the selected row."""
        self.problem.say(one_line(self.trouble(self.selected)) if self.selected else "")
        self.new.setEnabled(self.writable)
        for each in (self.edit, self.delete):
            each.setEnabled(self.writable and self.selected is not None)

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()

    def _edit_selected(self) -> None:
        self._edit(self.selected)

    def _edit(self, stored: S | None) -> None:
        if self.workspace.open_node:
            self.editor(self.workspace.open_node, stored).open()

    def _ask_to_delete(self) -> None:
        if (open_node := self.workspace.open_node) and (stored := self.selected):
            prompt = Confirmation(
                self,
                "Delete",
                lambda: open_node.services.change(lambda: self.remove(open_node, stored.name)),
            )
            question = f"Delete the {self.NOUN} “{one_line(stored.name)}”?"
            prompt.ask(question, "This cannot be undone. No message is touched.")
            prompt.open()
