"""The rows of the tree, and how they are painted."""

from typing import cast

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QRect, QSize, Qt
from PySide6.QtGui import QColor, QFont, QPainter
from PySide6.QtWidgets import (
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTreeWidget,
    QTreeWidgetItem,
)

from engine import QueueInfo, QueueKind
from engine.api.routing import Exchange
from engine.model.address import SYSTEM
from explorer.features.tree.marks import Concern, NodeMarks, reach_concern
from explorer.state.offline_nodes import OfflineNode
from explorer.state.workspace import Folder, Place
from explorer.text.brokers import count_text, exchange_rates
from explorer.widgets import icons
from explorer.widgets.table_model import LEFT, RIGHT
from explorer.widgets.theme import THEME

_FOLDER_ICONS = {
    Folder.QUEUES: "folder",
    Folder.EXCHANGES: "folder",
    Folder.PUBLIC: "public",
    Folder.PRIVATE: "private",
    Folder.TOPICS: "topic",
    Folder.OUTGOING: "send",
    Folder.SYSTEM: "system",
}
_PART_NAMES = {QueueKind.JOURNAL: "Journal", QueueKind.DEADLETTER: "Dead letters"}
_LEAST_NAME_PIXELS = 64
_GAP_PIXELS = 8
_ELIDE = Qt.TextElideMode.ElideRight


def short_name(info: QueueInfo) -> str:
    """A queue's name in the tree, where the rows above it tell the rest."""
    is_elsewhere = info.kind is QueueKind.OUTGOING
    return _PART_NAMES.get(info.kind) or (info.address if is_elsewhere else info.name)


class Item(QTreeWidgetItem):
    """The row of an open node, a folder, a queue or an exchange."""

    def __init__(self, place: Place, name: str, marks: NodeMarks) -> None:
        super().__init__([name])
        self.place = place
        self.marks = marks
        self.location = place.open_node.node.location
        self.order = name.casefold()
        self.exchange: Exchange | None = None  # as it was last read

    @property
    def info(self) -> QueueInfo | None:
        """The row's queue as it is now, or None for a node or a folder."""
        return self.place.open_node.infos.get(self.place.address or "")

    @property
    def concerns(self) -> list[Concern]:
        """What the row warns of, including what is hidden below it."""
        return self.marks.of(self.place, self.isExpanded())


class OfflineItem(QTreeWidgetItem):
    """The row of a node that is not open."""

    def __init__(self, offline_node: OfflineNode) -> None:
        super().__init__([offline_node.name])
        self.offline_node = offline_node
        self.location = offline_node.location

    @property
    def concerns(self) -> list[Concern]:
        """Why the node is not open."""
        return [reach_concern(self.offline_node.error)]


class ItemPainter(QStyledItemDelegate):
    """Paints a row's icon, name, counts and warnings.

    Reads the counts as it paints, so a change of count needs only a repaint.
    """

    def __init__(self, tree: QTreeWidget) -> None:
        super().__init__(tree)
        self._tree = tree

    def sizeHint(
        self, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex
    ) -> QSize:
        return QSize(0, self._tree.fontMetrics().height() + 11)

    def paint(
        self,
        painter: QPainter,
        option: QStyleOptionViewItem,
        index: QModelIndex | QPersistentModelIndex,
    ) -> None:
        item = self._tree.itemFromIndex(index)
        assert isinstance(item, Item | OfflineItem)
        colors, is_node = THEME.colors, not index.parent().isValid()
        rect = self._tree.visualRect(index).adjusted(2, 0, -12, 0)
        is_reachable = isinstance(item, Item) and not item.place.open_node.trouble
        name = _icon_name(item) if isinstance(item, Item) else "node"
        tint = colors.accent if is_node or item.isSelected() else colors.muted
        concerns = item.concerns
        if concerns:  # the icon says so, even where there is no room for words
            name, tint = concerns[0].icon, getattr(colors, concerns[0].color)
        icons.draw(painter, QRect(rect.x(), rect.center().y() - 7, 16, 16), name, tint)
        rect.setLeft(rect.x() + 23)
        painter.save()
        width_of = painter.fontMetrics().horizontalAdvance
        for_name = min(_LEAST_NAME_PIXELS, width_of(item.text(0)) + 8) + _GAP_PIXELS
        for text, color in self._badges(item, item.info) if isinstance(item, Item) else ():
            # A number is whole or absent, and the name comes before either.
            forms = (text, text.rpartition(" ")[2], "●" if " " in text else "")
            fitting = (each for each in forms if width_of(each) + for_name <= rect.width())
            if shown := next(fitting, ""):
                _paint_badge(painter, rect, shown, color if is_reachable else colors.faint)
        for concern in concerns:
            if width_of(concern.badge) + for_name <= rect.width():
                _paint_badge(painter, rect, concern.badge, getattr(colors, concern.color))
            elif not is_reachable:  # part of the reason is better than none
                room = rect.width() - for_name
                text = painter.fontMetrics().elidedText(concern.badge, _ELIDE, room)
                _paint_badge(painter, rect, text, getattr(colors, concern.color))
        if is_node:
            font = painter.font()
            font.setWeight(QFont.Weight.DemiBold)
            painter.setFont(font)
        painter.setPen(QColor(colors.text if is_reachable else colors.muted))
        elide = Qt.TextElideMode.ElideMiddle if is_node else _ELIDE  # brokers differ at the end
        text = painter.fontMetrics().elidedText(item.text(0), elide, rect.width())
        painter.drawText(rect, int(LEFT), text)
        painter.restore()

    @staticmethod
    def _badges(item: Item, info: QueueInfo | None) -> list[tuple[str, str]]:
        """The texts and colours at the end of a row, from right to left."""
        colors, open_node = THEME.colors, item.place.open_node
        badges = []
        if info and info.kind is not QueueKind.TOPIC:
            holder = open_node.holder_of_messages(info)
            depth = holder.depth
            alarming = info.kind is QueueKind.DEADLETTER
            color = (colors.danger if alarming else colors.text) if depth else colors.faint
            badges.append((count_text(holder, "depth"), color))
        if open_node.trouble:
            return badges
        if item.parent() is None and open_node.node.is_backup:
            badges.append(("backup", colors.second_series))
        if exchange := item.exchange:
            color = colors.text if exchange.rate_in else colors.faint
            badges.append((f"{exchange_rates(exchange)[0]}/s", color))
        if item.place.folder is Folder.OUTGOING and not item.isExpanded():
            below = (cast(Item, item.child(row)).info for row in range(item.childCount()))
            if waiting := sum(each.depth + each.locked for each in below if each):
                badges.append((f"{waiting:,}", colors.text))
        owner = SYSTEM if item.place.folder is Folder.SYSTEM else item.place.address
        dead = open_node.infos.get(f"{owner};deadletter") if owner else None
        if dead and dead.depth and not item.isExpanded():
            badges.append((f"{dead.depth:,} dead", colors.danger))
        if info and (info.settings.send_paused or info.settings.receive_paused):
            badges.append(("paused", colors.second_series))
        return badges


def _icon_name(item: Item) -> str:
    if info := item.info:
        return icons.icon_name(info)
    if item.exchange:
        return "exchange"
    if item.place.folder:
        return _FOLDER_ICONS[item.place.folder]
    if item.place.open_node.node.is_backup:
        return "save"
    return "samples" if item.place.open_node.scratch else "node"


def _paint_badge(painter: QPainter, room: QRect, text: str, color: str) -> None:
    """At the right of `room`, which shrinks by as much."""
    painter.setPen(QColor(color))
    painter.drawText(room, int(RIGHT), text)
    room.setRight(room.right() - painter.fontMetrics().horizontalAdvance(text) - _GAP_PIXELS)
