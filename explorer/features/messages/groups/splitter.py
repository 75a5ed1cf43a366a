"""Shares the room between the groups and the list."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QSplitter, QWidget

from explorer.features.messages.groups.panel import GroupPanel

_MOST_ROWS = 12
_MOST_OF_THE_ROOM = 0.6


class GroupSplitter(QSplitter):
    """Gives the groups the height that they need, until the user drags the line below them.

    It does not shrink while the same grouping is live, so that the list below keeps its place.
    """

    def __init__(self, groups: GroupPanel, messages: QWidget, parent: QWidget) -> None:
        super().__init__(Qt.Orientation.Vertical, parent)
        self._groups = groups
        self._is_dragged = False
        self._was_whole = False
        self._needed = 0
        self.setHandleWidth(1)
        self.setChildrenCollapsible(False)
        self.addWidget(groups)
        self.addWidget(messages)
        self.setStretchFactor(1, 1)
        self.splitterMoved.connect(self._note_drag)
        groups.changed.connect(self._follow_groups)
        groups.bar.reshaped.connect(self._follow_groups, Qt.ConnectionType.QueuedConnection)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._share()

    def _note_drag(self) -> None:
        self._is_dragged = True

    def _follow_groups(self) -> None:
        needed, is_whole = (
            self._groups.needed_height(_MOST_ROWS),
            self._groups.census.summary.is_whole,
        )
        may_shrink = not self._groups.census.grouping.fields or (is_whole and not self._was_whole)
        self._needed = needed if may_shrink else max(needed, self._needed)
        self._was_whole = is_whole
        self._share()

    def _share(self) -> None:
        height = min(self._needed, round(self.height() * _MOST_OF_THE_ROOM))
        if not (self._is_dragged or self._groups.isHidden()) and height != self._groups.height():
            self.setSizes([height, self.height() - self.handleWidth() - height])
