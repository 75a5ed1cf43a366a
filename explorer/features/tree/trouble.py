"""The strip under the tree that says why a node is out of reach, and what can be done."""

from PySide6.QtWidgets import QFrame, QSizePolicy

from engine import MessagingError, NodeNotFound
from engine.backends import parse_url
from engine.network.remote.errors import PasswordNeeded, WrongPort
from explorer.state.offline_nodes import OfflineNode
from explorer.state.workspace import Workspace
from explorer.text.troubles import needs_the_user, state_text
from explorer.widgets.basics import button, column, label, row

_ADVICE = {
    "needs a password": "Its password is not kept on this machine.",
    "needs consent": "It would be spoken to unencrypted, so nothing was sent.",
    "changed certificate": "It showed another certificate than before, so no password was sent.",
}


class TroubleStrip(QFrame):
    """Says why the selected node is out of reach, and offers to log in or to remove it."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.setProperty("role", "note")
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        self.title, self.reason = label(role="strong", wrap=True), label(wrap=True)
        self.reason.setMinimumWidth(1)
        self.log_in = button("Log In…", self._log_in_to_selected, "primary")
        self.remove = button("Remove", self._remove)
        buttons = row(self.log_in, self.remove, None)
        self.setLayout(
            column(self.title, self.reason, buttons, spacing=6, margins=(12, 10, 12, 10))
        )
        for signal in (workspace.place_changed, workspace.reach_changed):
            signal.connect(self._describe)
        workspace.offline_nodes.changed.connect(self._follow)
        self.hide()

    def _follow(self, offline_node: OfflineNode) -> None:
        self._describe()
        if isinstance(offline_node.error, PasswordNeeded):
            self._log_in(offline_node)

    def _describe(self) -> None:
        offline_node, open_node = self._workspace.offline_node, self._workspace.open_node
        if offline_node:
            self._say(offline_node.error)
        elif open_node and open_node.trouble:
            self._say(open_node.trouble)
        self.log_in.setVisible(
            bool(offline_node and offline_node.remote and needs_the_user(offline_node.error))
        )
        has_moved = offline_node and isinstance(offline_node.error, WrongPort)
        self.log_in.setText("Update…" if has_moved else "Log In…")
        self.remove.setVisible(bool(offline_node))
        self.setVisible(bool(offline_node or (open_node and open_node.trouble)))

    def _say(self, error: MessagingError | None) -> None:
        state = state_text(error)
        self.title.setText(state.capitalize())
        hope = "" if needs_the_user(error) else " It is tried again every few seconds."
        if isinstance(error, NodeNotFound) and not self._workspace.offline_node:
            hope = " Put it back, or close the node and open it again."
        self.reason.setText(_ADVICE.get(state) or (f"{str(error)[:300]}{hope}" if error else ""))
        self.reason.setVisible(bool(error))

    def _log_in_to_selected(self) -> None:
        if offline_node := self._workspace.offline_node:
            self._log_in(offline_node)

    def _log_in(self, offline_node: OfflineNode) -> None:
        from engine.brokers.location import BrokerLocation
        from explorer.features.connections.dialog import ConnectionDialog
        from explorer.features.connections.port_dialog import PortDialog

        old, error = offline_node.remote, offline_node.error
        if isinstance(error, WrongPort) and isinstance(old, BrokerLocation):
            PortDialog(self.window(), self._workspace, old, parse_url(error.url).port).show()
        else:
            ConnectionDialog(self.window(), self._workspace, offline_node).show()

    def _remove(self) -> None:
        if offline_node := self._workspace.offline_node:
            self._workspace.offline_nodes.remove(offline_node.location)
