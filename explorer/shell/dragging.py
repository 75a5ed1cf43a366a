"""Dragging messages from the list to a queue or the desktop, and files the other way."""

from PySide6.QtCore import QEvent, QMimeData, QObject, Qt
from PySide6.QtGui import QDrag, QDragMoveEvent, QDropEvent, QGuiApplication
from PySide6.QtWidgets import QWidget

from engine import QueueInfo
from explorer.features.transfer import clipboard
from explorer.features.transfer.actions import carry
from explorer.features.tree.items import Item
from explorer.features.tree.tree import QueueTree
from explorer.shared.destination import takes
from explorer.state.open_node import OpenNode
from explorer.state.workspace import Workspace
from explorer.widgets.icons import icon
from explorer.widgets.table import Table

_COPY, _MOVE = Qt.DropAction.CopyAction, Qt.DropAction.MoveAction
_COPY_KEYS = Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.AltModifier


class Dragging(QObject):
    """Handles drags and drops between the list, the tree and the desktop.

    A drag moves, or with Ctrl or from a read-only node, copies. The desktop gets a copy.
    """

    def __init__(self, workspace: Workspace, table: Table, tree: QueueTree) -> None:
        super().__init__(table)
        self._workspace = workspace
        self._table = table
        self._tree = tree
        self._viewports = table.viewport(), tree.viewport()
        table.allow_drags()
        table.drag_asked.connect(self._prepare)
        for viewport in self._viewports:
            viewport.setAcceptDrops(True)
            viewport.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.DragLeave:
            self._tree.aim_at(None)
        elif event.type() == QEvent.Type.DragEnter:
            event.accept()  # or no move would follow; each says whether its place will do
        elif isinstance(event, QDropEvent) and isinstance(watched, QWidget):
            self._consider(watched, event)
        else:
            return False
        return True

    def _prepare(self) -> None:
        if selection := self._workspace.selection():
            clipboard.with_file(selection, False, self._start)

    def _start(self, data: QMimeData) -> None:
        if QGuiApplication.mouseButtons() & Qt.MouseButton.LeftButton:
            drag = QDrag(self._table)
            drag.setMimeData(data)
            drag.setPixmap(icon("message", "accent").pixmap(28, 28))
            drag.exec(_COPY | _MOVE, _MOVE)

    def _consider(self, viewport: QWidget, event: QDropEvent) -> None:
        data, point = event.mimeData(), event.position().toPoint()
        item = self._tree.itemAt(point) if viewport is self._viewports[1] else None
        found, paths = clipboard.unpack(self._workspace, data), clipboard.files_in(data)
        selection = found[0] if found else None
        moving = bool(
            selection
            and not selection.open_node.node.read_only
            and not event.modifiers() & _COPY_KEYS
        )
        target = self._target(viewport, item)
        if not (target and (selection or paths) and takes(*target, selection, moving)):
            self._tree.aim_at(None)
            event.ignore()
            return
        event.setDropAction(_MOVE if moving else _COPY)
        event.accept()
        is_hovering = isinstance(event, QDragMoveEvent)
        self._tree.aim_at(item if is_hovering else None)
        if is_hovering:
            return
        if selection:
            carry(self._workspace, selection, *target, moving)
        else:
            clipboard.send_files(self._workspace, *target, paths)

    def _target(self, viewport: QWidget, item: object) -> tuple[OpenNode, QueueInfo] | None:
        if isinstance(item, Item):
            return (item.place.open_node, item.info) if item.info else None
        open_node, info = self._workspace.open_node, self._workspace.info
        return (open_node, info) if open_node and info and viewport is self._viewports[0] else None
