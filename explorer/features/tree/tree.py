"""Nodes, their folders and their queues, with live counts and a filter."""

import time
from bisect import bisect
from typing import cast

from PySide6.QtCore import QEvent, QModelIndex, QPersistentModelIndex, QRect, QSignalBlocker
from PySide6.QtGui import QColor, QHelpEvent, QPainter
from PySide6.QtWidgets import QStyleOptionViewItem, QToolTip, QTreeWidget, QTreeWidgetItem, QWidget

from engine import QueueInfo, QueueKind
from engine.api.routing import Exchange
from explorer.features.queues.queue_table import pace_text, use_of
from explorer.features.tree.exchanges import ExchangeWatch
from explorer.features.tree.items import Item, ItemPainter, OfflineItem, short_name
from explorer.features.tree.marks import NodeMarks
from explorer.features.tree.trouble import TroubleStrip
from explorer.state.offline_nodes import OfflineNode
from explorer.state.open_node import OpenNode
from explorer.state.rates import Pace
from explorer.state.updates import Update
from explorer.state.workspace import Folder, Place, Workspace
from explorer.text.brokers import exchange_name, exchange_rates
from explorer.widgets import icons
from explorer.widgets.basics import column, plain_tip, row, search_box
from explorer.widgets.notices import EmptyState
from explorer.widgets.theme import THEME


class QueueTree(QTreeWidget):
    """The tree of nodes, folders and queues. Its current row is the workspace's place."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._items: dict[Place, Item] = {}
        self._offline_items: dict[OfflineNode, OfflineItem] = {}
        self._exchange_watches: dict[OpenNode, ExchangeWatch] = {}
        self._filter = ""
        self._aim: QTreeWidgetItem | None = None
        self.setAccessibleName("Nodes and queues")
        self.setHeaderHidden(True)
        self.setUniformRowHeights(True)
        self.setIndentation(18)
        self.setItemDelegate(ItemPainter(self))
        self.empty = EmptyState(self.viewport())
        self.currentItemChanged.connect(self._picked)
        self.itemExpanded.connect(self._watch_if_expanded)
        self.itemCollapsed.connect(self._watch_if_expanded)
        workspace.routing_changed.connect(self._read_exchanges)
        workspace.open_node_added.connect(self._add_node)
        workspace.open_node_removed.connect(self._remove_node)
        workspace.offline_nodes.added.connect(self._add_offline_node)
        workspace.offline_nodes.changed.connect(self._repaint)
        workspace.offline_nodes.removed.connect(self._remove_offline_node)
        workspace.updated.connect(self._take)
        workspace.place_changed.connect(self._follow_place)

    def item_at(self, place: Place) -> Item | None:
        """The row of a place, if it has one."""
        return self._items.get(place)

    def aim_at(self, item: QTreeWidgetItem | None) -> None:
        """NodeMarks where a drag would drop."""
        self._aim = item
        self.viewport().update()

    def set_filter(self, text: str) -> None:
        """Shows only the queues whose name or label has this text."""
        self._filter = text.strip().casefold()
        nodes = [item for place, item in self._items.items() if not (place.folder or place.address)]
        with QSignalBlocker(self):
            found = [self._apply_filter(node) for node in nodes]
        if self._filter and not any(found):
            self.empty.say("search", "No queue matches", "The filter looks at names and labels.")
        else:
            self.empty.hide()

    def drawRow(
        self,
        painter: QPainter,
        option: QStyleOptionViewItem,
        index: QModelIndex | QPersistentModelIndex,
    ) -> None:
        item, rect, colors = self.itemFromIndex(index), self.visualRect(index), THEME.colors
        if item.isSelected() or item is self._aim:
            painter.save()
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(
                QColor(colors.accent if self.hasFocus() or item is self._aim else colors.selection)
            )
            painter.setBrush(QColor(colors.selection))
            whole = QRect(4, rect.y() + 1, self.viewport().width() - 9, rect.height() - 3)
            painter.drawRoundedRect(whole.toRectF().translated(0.5, 0.5), 5, 5)
            painter.restore()
        if item.childCount():
            arrow = QRect(rect.x() - 13, rect.center().y() - 5, 12, 12)
            icons.draw(painter, arrow, "down" if item.isExpanded() else "next", colors.muted)
        self.itemDelegate().paint(painter, option, index)

    def viewportEvent(self, event: QEvent) -> bool:
        if event.type() != QEvent.Type.ToolTip or not isinstance(event, QHelpEvent):
            return super().viewportEvent(event)
        item = self.itemAt(event.pos())
        if isinstance(item, Item | OfflineItem):
            info = item.info if isinstance(item, Item) else None
            tip = f"{info.path}\n{info.label}".strip() if info else item.location
            open_node = item.place.open_node if isinstance(item, Item) else None
            if info and open_node and not (open_node.has_live_lists or open_node.trouble):
                tip += f"\n{_traffic(open_node, info)}"
            if isinstance(item, Item) and item.exchange:
                tip = _exchange_tip(item.exchange)
            tip = "\n".join([tip, *(each.explanation for each in item.concerns)])
            QToolTip.showText(event.globalPos(), plain_tip(tip), self)
        return True

    def _picked(self, item: Item | OfflineItem | None) -> None:
        if isinstance(item, OfflineItem):
            self._workspace.go(None, item.offline_node)
        elif item:
            self._workspace.go(item.place)

    def _follow_place(self) -> None:
        place, offline_node = self._workspace.place, self._workspace.offline_node
        item: QTreeWidgetItem | None = None
        if place:
            item = self._items.get(place)
        elif offline_node:
            item = self._offline_items.get(offline_node)
        if place and not item and (info := self._workspace.info):
            item = self._add_queue(place.open_node, info)
        if item and item is not self.currentItem():
            with QSignalBlocker(self):
                self.setCurrentItem(item)
            self.scrollToItem(item)

    def _add_node(self, open_node: OpenNode) -> None:
        marks = NodeMarks(open_node)
        marks.changed.connect(self.viewport().update)
        node = self._items[Place(open_node)] = Item(Place(open_node), open_node.name, marks)
        self._add_at_the_top(node)
        node.setExpanded(True)
        for folder in Folder.all_of(open_node):
            place = Place(open_node, folder)
            item = self._items[place] = Item(place, folder.value, marks)
            node.addChild(item)
            item.setExpanded(folder not in (Folder.OUTGOING, Folder.SYSTEM))
            item.setHidden(_is_unused(item))
        if Place(open_node, Folder.EXCHANGES) in self._items:
            watch = self._exchange_watches[open_node] = ExchangeWatch(open_node, marks)
            watch.read.connect(self._take_exchanges)
            watch.refresh()

    def _watch_if_expanded(self, item: Item) -> None:
        watch = self._exchange_watches.get(item.place.open_node)
        if watch and item.place.folder is Folder.EXCHANGES:
            watch.set_wanted(item.isExpanded())

    def _read_exchanges(self) -> None:
        for watch in self._exchange_watches.values():
            watch.refresh()

    def _take_exchanges(self, open_node: OpenNode, exchanges: list[Exchange]) -> None:
        if not (folder := self.item_at(Place(open_node, Folder.EXCHANGES))):
            return
        current = {
            Place(open_node, Folder.EXCHANGES, exchange=each.name): each for each in exchanges
        }
        listed = {cast(Item, folder.child(row)).place for row in range(folder.childCount())}
        gone = listed - current.keys()
        if self._workspace.place in gone:
            self._workspace.go(folder.place)
        with QSignalBlocker(self):
            for place in gone:
                folder.removeChild(self._items.pop(place))
            for place, exchange in current.items():
                if place not in listed:
                    item = self._items[place] = Item(
                        place, exchange_name(exchange.name), folder.marks
                    )
                    folder.insertChild(self._position(folder, item), item)
                self._items[place].exchange = exchange
        if self._filter and listed != current.keys():
            self.set_filter(self._filter)
        self.viewport().update()

    def _add_offline_node(self, offline_node: OfflineNode) -> None:
        self._offline_items[offline_node] = OfflineItem(offline_node)
        self._add_at_the_top(self._offline_items[offline_node])

    def _add_at_the_top(self, item: Item | OfflineItem) -> None:
        def rank(row: int) -> int:
            return self._workspace.rank(cast(Item, self.topLevelItem(row)).location)

        rows = range(self.topLevelItemCount())
        self.insertTopLevelItem(bisect(rows, self._workspace.rank(item.location), key=rank), item)

    def _remove_offline_node(self, offline_node: OfflineNode) -> None:
        with QSignalBlocker(self):
            self.takeTopLevelItem(self.indexOfTopLevelItem(self._offline_items.pop(offline_node)))
            self._follow_place()

    def _repaint(self) -> None:
        self.viewport().update()

    def _remove_node(self, open_node: OpenNode) -> None:
        self._exchange_watches.pop(open_node, None)
        with QSignalBlocker(self):
            self.takeTopLevelItem(self.indexOfTopLevelItem(self._items[Place(open_node)]))
        self._items = {
            place: item for place, item in self._items.items() if place.open_node is not open_node
        }

    def _take(self, open_node: OpenNode, update: Update) -> None:
        known = len(self._items)
        with QSignalBlocker(self):
            for address in sorted(update.deleted, key=len, reverse=True):  # children first
                item = self._items.pop(Place(open_node, address=address), None)
                if item and (parent := item.parent()):
                    parent.removeChild(item)
            for info in update.infos:
                if self._is_worth_a_row(info):
                    self._add_queue(open_node, info)
                journal = open_node.infos.get(f"{info.address};journal")
                if journal and info.settings.journal:
                    self._add_queue(open_node, journal)
            if not self._filter and (outgoing := self.item_at(Place(open_node, Folder.OUTGOING))):
                outgoing.setHidden(_is_unused(outgoing))
        if self._filter and (update.configured or update.deleted or len(self._items) != known):
            self.set_filter(self._filter)
        self.viewport().update()

    @staticmethod
    def _is_worth_a_row(info: QueueInfo) -> bool:
        """Whether a queue gets a row. A journal and dead letters do once they are in use."""
        return not (info.parent and info.kind.is_part and not info.depth)

    def _add_queue(self, open_node: OpenNode, info: QueueInfo) -> Item:
        place = Place(open_node, address=info.address)
        if place not in self._items:
            above = open_node.infos.get(info.parent or "")
            folder = Folder.of(info) or Folder.SYSTEM
            parent = (
                self._add_queue(open_node, above)
                if above
                else self._items[Place(open_node, folder)]
            )
            item = self._items[place] = Item(place, short_name(info), parent.marks)
            parent.insertChild(self._position(parent, item), item)
            if info.kind is QueueKind.SUBSCRIPTION:
                parent.setExpanded(True)
        return self._items[place]

    @staticmethod
    def _position(parent: Item, item: Item) -> int:
        def order(row: int) -> str:
            return cast(Item, parent.child(row)).order

        count = parent.childCount()
        if not count or order(count - 1) <= item.order:  # as when a whole node is loaded
            return count
        return bisect(range(count), item.order, key=order)

    def _apply_filter(self, item: Item, parent_matches: bool = False) -> bool:
        info = item.info
        label = info.label.casefold() if info else ""
        own = bool(info or item.exchange) and self._filter in f"{item.order}\n{label}"
        children = [item.child(row) for row in range(item.childCount())]
        below = [self._apply_filter(each, own) for each in children if isinstance(each, Item)]
        shown = (not self._filter or own or parent_matches or any(below)) and not _is_unused(item)
        if item.isHidden() == shown:
            item.setHidden(not shown)
        if self._filter and any(below) and not own:
            item.setExpanded(True)
        return shown


def _traffic(open_node: OpenNode, info: QueueInfo) -> str:
    pace = open_node.rates.paces(time.monotonic()).get(info.address, Pace())
    rates = f"{pace_text(pace.arriving)} in and {pace_text(pace.leaving)} out a second"
    return ", ".join([*use_of(info), "rates unknown" if "arrived" in info.unknown else rates])


def _exchange_tip(exchange: Exchange) -> str:
    coming, going = exchange_rates(exchange)
    return f"{exchange_name(exchange.name)}\n{exchange.type}, {coming} in and {going} out a second"


def _is_unused(item: Item) -> bool:
    """Whether this is an empty Outgoing Queues folder, which is hidden."""
    return item.place.folder is Folder.OUTGOING and not item.childCount()


class TreePane(QWidget):
    """The Queues pane: the tree, with its filter above and any trouble below."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.setMinimumWidth(190)
        self.tree = QueueTree(workspace)
        self.trouble = TroubleStrip(workspace)
        self.filter = search_box("Filter queues")
        self.filter.textChanged.connect(self.tree.set_filter)
        top = row(self.filter, margins=(8, 8, 8, 0))
        self.setLayout(column(top, self.tree, self.trouble, spacing=6))
