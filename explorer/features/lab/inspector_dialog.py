"""The explorer's own inspector, for the messages of a lesson."""

from contextlib import ExitStack

from PySide6.QtWidgets import QDialog, QWidget

from engine import Node
from engine.lab.scene import Piece
from explorer.features.inspector.commands import SAVE
from explorer.features.inspector.inspector import Inspector
from explorer.state.commands import Commands
from explorer.state.open_node import OpenNode
from explorer.state.tasks import Tasks
from explorer.state.workspace import Shown, Workspace
from explorer.widgets.basics import column, plain_title
from explorer.widgets.notices import Banner

_NOTES = {
    "locked": "Locked: a consumer holds it, and has not finished with it.",
    "staged": "Staged: it arrives when its transaction commits.",
    "delayed": "Delayed: it arrives when it falls due.",
}


class InspectorDialog(QDialog):
    """A dialog that holds the inspector, with a workspace of its own."""

    def __init__(self, parent: QWidget, player_thread: Tasks) -> None:
        super().__init__(parent)
        self._player_thread = player_thread
        self.workspace = Workspace(self)
        self.inspector = Inspector(self.workspace, Commands(self, self.workspace, [SAVE], {}))
        self.problem = Banner("error", closable=True)
        self.setLayout(column(self.problem, self.inspector, spacing=0))
        self.resize(760, 440)
        self.workspace.failed.connect(self.problem.say)
        self.finished.connect(lambda: self.workspace.show(None))

    def inspect(self, node: Node, piece: Piece) -> None:
        """Shows one of the lesson's messages, which lies on `node`."""
        open_node, note = self._open_node_to(node), _NOTES.get(piece.state, "")
        self.problem.say("")
        self.workspace.show(Shown(open_node, piece.address, piece.message, note))
        self.setWindowTitle(plain_title(f"{piece.address} on {node.name}"))
        self.show()
        self.activateWindow()

    def _open_node_to(self, node: Node) -> OpenNode:
        """Wraps a node without starting it: it stays the player's, read on the player's thread."""
        open_node = OpenNode(node, ExitStack(), True, None)
        open_node.queries = self._player_thread
        return open_node
