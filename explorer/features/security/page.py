"""A node's Security tab: its users above the certificates that it trusts."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSplitter

from engine import MessagingError
from engine.service import trust
from engine.service.definitions.kinds import Stored
from engine.service.users import User, Users
from explorer.features.security.certificates import TrustedCertificates
from explorer.features.security.user_editor import UserEditor
from explorer.home import home
from explorer.shared.definition_page import DefinitionPage
from explorer.state.open_node import OpenNode
from explorer.state.tasks import Task
from explorer.state.updates import Update
from explorer.state.workspace import Workspace
from explorer.text.security import rights_text, state_text
from explorer.text.wording import one_line
from explorer.widgets.basics import button, column, row
from explorer.widgets.dialog import Confirmation, Dialog
from explorer.widgets.table_model import Column, ListModel
from explorer.widgets.tinted_table import TintedTable

_COLUMNS = (Column("User", 20), Column("State", 16), Column("Rights", 0))


class SecurityPage(DefinitionPage[Stored[User]]):
    """The Security tab. Only an administrator sees the users, and can change anything."""

    NOUN = "user"

    def __init__(self, workspace: Workspace) -> None:
        model = ListModel[Stored[User]](_COLUMNS, _cells, lambda each: each.name)
        super().__init__(workspace, TintedTable(model, "Users", 1, _tint))
        self._open_node: OpenNode | None = None  # whose users are shown
        self._administers = False
        self._reads: list[Task] = []
        self.approve = button("Approve…", self._ask_to_approve)
        self.certificates = TrustedCertificates(workspace)
        self.summary.setText("Who may log in while the node is served")
        splitter = QSplitter(Qt.Orientation.Vertical)
        splitter.setHandleWidth(1)
        splitter.setChildrenCollapsible(False)
        splitter.addWidget(self.table)
        splitter.addWidget(self.certificates)
        splitter.setSizes([5000, 4000])
        buttons = row(self.new, self.edit, self.approve, self.delete, spacing=4)
        top = row(self.summary, buttons, margins=(14, 8, 12, 4))
        self.setLayout(column(top, self.problem, splitter, spacing=0))

    @property
    def writable(self) -> bool:
        return self._administers and super().writable

    def listen(self, open_node: OpenNode) -> None:
        open_node.updated.connect(self._follow)

    def fill(self, open_node: OpenNode) -> None:
        for each in self._reads:
            each.cancel()
        if open_node is not self._open_node:
            self._open_node, self._administers = open_node, False
            self.table.list.set_items([])
            self.certificates.table.list.set_items([])
        node, read = open_node.node, open_node.queries.run
        self._reads = [
            read(lambda: Users(node, home()).all(), self._present, self._show_error, self),
            read(lambda: trust.trusted(node), self.certificates.present, self._show_error, self),
        ]

    def editor(self, open_node: OpenNode, stored: Stored[User] | None) -> Dialog:
        editor = UserEditor(self, open_node, stored)
        editor.accepted.connect(self.refresh)  # the node tells nothing of the approval
        return editor

    def remove(self, open_node: OpenNode, name: str) -> None:
        Users(open_node.node, home()).remove(name)

    def describe(self) -> None:
        super().describe()
        user = self.selected.value if self.selected else None
        self.approve.setEnabled(self.writable and bool(user and not user.approved))
        self.certificates.allow_changes(self.writable)

    def _follow(self, update: Update) -> None:
        if update.configured:
            self.refresh()

    def _present(self, users: dict[str, User]) -> None:
        self._administers = True
        hint = "Programs and people need a login to use this node over the network."
        listed = [Stored(name, "", user) for name, user in users.items()]
        self.table.present(listed, "client", "No users yet", hint)
        self.describe()

    def _show_error(self, error: MessagingError) -> None:
        self._administers = False
        self.table.present([], "private", "The users cannot be shown", str(error))
        self.describe()

    def _ask_to_approve(self) -> None:
        open_node, seen = self.workspace.open_node, self.selected
        if open_node and seen and (user := seen.value):

            def approve() -> None:
                Users(open_node.node, home()).save(seen.name, user)

            prompt = Confirmation(
                self,
                "Approve",
                lambda: open_node.changes.run(approve, lambda _: self.refresh(), None, self),
            )
            prompt.ask(
                f"Let “{one_line(seen.name)}” log in to {open_node.name}?",
                "You did not save this user here, so someone else may know its password. "
                f"Its rights: {rights_text(user)}.",
            )
            prompt.open()


def _cells(stored: Stored[User]) -> tuple[str, str, str]:
    user = stored.value or User()
    return one_line(stored.name), state_text(user), rights_text(user)


def _tint(stored: Stored[User]) -> str | None:
    return None if stored.value and stored.value.approved else "second_series"
