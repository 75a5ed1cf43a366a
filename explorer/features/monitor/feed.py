"""Arrivals on all open nodes, newest first. Watching takes nothing from a queue."""

from collections import OrderedDict, deque
from collections.abc import Iterable, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from PySide6.QtCore import QModelIndex, QRect
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QWidget

from engine import Arrived, Capability, Message, QueueKind, Unrouted
from engine.api.routes import Route, route
from engine.api.routing import exchange_in
from engine.model.address import PRIVATE, TOPIC
from engine.model.wording import counted
from engine.operations.recording import Misses
from explorer.features.monitor.watch_list import WatchList
from explorer.shared.cells import preview, title
from explorer.state.commands import Commands
from explorer.state.open_node import OpenNode
from explorer.state.updates import PREVIEW_BYTES, RECENT_ARRIVALS, Update
from explorer.state.workspace import Shown, Workspace
from explorer.text.brokers import exchange_name
from explorer.text.watching import misses_text, unrouted_text, way_text
from explorer.text.wording import clock_text, one_line
from explorer.widgets.basics import ElidedLabel, column, row, search_box, tool_button
from explorer.widgets.icons import icon
from explorer.widgets.table import Table
from explorer.widgets.table_model import Column, KeyedModel

_LONG_BODIES_BYTES = 256 * 2**20  # of taps' copies, which cannot be read again from their node
_NO_QUEUE = "No queue"
_COPY = "This is a copy, made as it arrived."


class Arrival(NamedTuple):
    """One row of the feed: a message that arrived on an open node."""

    key: int  # falls with time, so that the newest sorts first
    open_node: OpenNode
    event: Arrived

    def mentions(self, words: list[str]) -> bool:
        """Whether its queue, routing key, label or body has each of these casefolded words."""
        message = self.event.message
        place = f"{self.open_node.name}\\{self.event.queue}"
        fate = _NO_QUEUE if isinstance(self.event, Unrouted) else ""
        text = f"{place}\n{fate}\n{message.routing_key or ''}\n{message.label}\n".casefold()
        try:
            text += message.body.decode(message.charset, "ignore").casefold()
        except (LookupError, ValueError):
            text += message.body.decode(errors="ignore").casefold()
        return all(word in text for word in words)


class FeedModel(KeyedModel):
    """The rows of the feed, newest first."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__((Column("Time", 8, muted=True), Column("Queue", 11), Column("Message", 0)))
        self._workspace = workspace
        self.arrivals: list[Arrival] = []
        self._coming: list[Arrival] = []

    def add(self, oldest_first: Sequence[Arrival], afresh: bool = False) -> None:
        """Puts arrivals at the top, or with `afresh` in place of all rows."""
        fresh = oldest_first[::-1]
        kept = 0 if afresh else RECENT_ARRIVALS - len(fresh)
        self._coming = [*fresh, *self.arrivals[:kept]]
        keys = np.array([arrival.key for arrival in fresh], np.int64)
        self.set_keys(np.concatenate([keys, self.keys[:kept]]))

    def take_rows(self) -> None:
        self.arrivals = self._coming

    def cells(self, row: int) -> Sequence[str]:
        _, open_node, event = self.arrivals[row]
        message = event.message
        queue = event.queue
        if isinstance(event, Unrouted):
            queue = _NO_QUEUE
        elif (exchange := exchange_in(queue)) is not None:
            queue = exchange_name(exchange)
        elif queue.startswith((f"{PRIVATE}\\", f"{TOPIC}\\")):  # but a node's name stays
            queue = queue.rpartition("\\")[2]
        if open_node is not self._workspace.open_node:
            queue += f" on {open_node.name}"
        summary = one_line(message.label) or preview(message) or title(message)
        if way := way_text(event):
            summary = f"{one_line(way)}: {summary}"
        return clock_text(message.arrived_at), one_line(queue), summary


class FeedTable(Table):
    """The feed's table, which marks in red what no queue took."""

    rows: FeedModel

    def paint_cell(self, painter: QPainter, rect: QRect, row: int, section: int, text: str) -> None:
        is_lost = section == 1 and isinstance(self.rows.arrivals[row].event, Unrouted)
        self.paint_text(painter, rect, section, text, "danger" if is_lost else None)


class LongBodies:
    """The latest tapped messages whose bodies are too long for a row, by their rows' keys."""

    def __init__(self) -> None:
        self.messages: OrderedDict[int, Message] = OrderedDict()
        self._bytes = 0

    def shortened(self, key: int, event: Arrived) -> Arrived:
        """The event as its row keeps it. A long body stays here, while there is room."""
        message = event.message
        if message.size <= PREVIEW_BYTES:
            return event
        self.messages[key] = message
        self._bytes += message.size
        while self._bytes > _LONG_BODIES_BYTES or len(self.messages) > RECENT_ARRIVALS:
            self._bytes -= self.messages.popitem(last=False)[1].size
        return replace(event, message=replace(message, body=b"", headers_only=True))


class Feed(QWidget):
    """The Arrivals pane, which can be filtered, paused and cleared."""

    def __init__(self, workspace: Workspace, commands: Commands) -> None:
        super().__init__()
        self._workspace = workspace
        self._recent: deque[Arrival] = deque(maxlen=RECENT_ARRIVALS)
        self._long_bodies = LongBodies()
        self._keys = count(-1, -1)
        self._seen = self._while_paused = 0
        self._misses = Misses()
        self._paused_after = 0  # the key of the last arrival before the pause
        self.model = FeedModel(workspace)
        self.table = FeedTable(self.model, "Arrivals")
        self.watches = WatchList(workspace, commands)
        self.filter = search_box("Filter arrivals")
        self.pause = tool_button("pause", "Pause the feed", self._toggle_pause)
        self.pause.setCheckable(True)
        self.status = ElidedLabel("muted")
        clear = tool_button("clear", "Clear the feed", self._clear)
        self.setLayout(
            column(
                self.watches,
                row(self.filter, self.pause, clear, spacing=2, margins=(8, 2, 6, 6)),
                self.table,
                row(self.status, margins=(10, 4, 10, 4)),
                spacing=0,
            )
        )
        self.filter.textChanged.connect(self._refill)
        self.table.clicked.connect(self._clicked)
        self.table.opened.connect(self._jump)
        workspace.updated.connect(self._take)
        workspace.watches.arrived.connect(self._take_copies)
        workspace.watches.changed.connect(self._describe)
        workspace.open_node_removed.connect(self._forget)
        workspace.place_changed.connect(self.model.repaint)
        workspace.place_changed.connect(self._describe)
        self._describe()

    def _take(self, open_node: OpenNode, update: Update) -> None:
        if not (update.arrived or update.missed):
            return
        # A journal's copies would echo every receive, and a recording's every tapped arrival.
        echoes = {each.address for each in update.infos if each.kind is QueueKind.JOURNAL}
        echoes |= self._workspace.watches.recorded_into(open_node)
        events = [event for event in update.arrivals if event.queue not in echoes]
        fresh = [
            Arrival(key, open_node, event) for event, key in zip(events, self._keys, strict=False)
        ]
        arrived = update.arrived - (len(update.arrivals) - len(events))
        self._add(fresh, arrived, Misses(update.missed))

    def _take_copies(self, open_node: OpenNode, events: list[Arrived], misses: Misses) -> None:
        fresh = [
            Arrival(key, open_node, self._long_bodies.shortened(key, event))
            for event, key in zip(events[-RECENT_ARRIVALS:], self._keys, strict=False)
        ]
        self._add(fresh, len(events), misses)

    def _add(self, fresh: list[Arrival], arrived: int, misses: Misses) -> None:
        self._recent.extend(fresh)
        self._seen += arrived
        self._misses += misses
        if self.pause.isChecked():
            self._while_paused += arrived
        elif matching := self._matching(fresh):
            self.model.add(matching)
        self._describe()

    def _matching(self, arrivals: Iterable[Arrival]) -> list[Arrival]:
        words = self.filter.text().casefold().split()
        return [each for each in arrivals if each.mentions(words)] if words else list(arrivals)

    def _refill(self) -> None:
        newest = self._paused_after if self.pause.isChecked() else -(2**62)
        self.model.add(self._matching(each for each in self._recent if each.key >= newest), True)
        self._describe()

    def _toggle_pause(self) -> None:
        paused = self.pause.isChecked()
        self.pause.setIcon(icon("play" if paused else "pause"))
        self.pause.setToolTip("Resume the feed" if paused else "Pause the feed")
        self._paused_after = self._recent[-1].key if self._recent else 0
        self._while_paused = 0
        self._refill()

    def _clear(self) -> None:
        self._recent.clear()
        self._long_bodies = LongBodies()
        self._seen = self._while_paused = 0
        self._misses = Misses()
        self._refill()

    def _forget(self, open_node: OpenNode) -> None:
        self._recent = deque(
            (each for each in self._recent if each.open_node is not open_node), RECENT_ARRIVALS
        )
        self._refill()

    def _clicked(self, index: QModelIndex) -> None:
        self._jump(index.row())

    def _jump(self, row: int) -> None:
        key, open_node, event = self.model.arrivals[row]
        if open_node.has_live_lists:
            self._workspace.reveal(Shown(open_node, event.queue, event.message))
            return
        # Many messages have no id, so the row's key tells the inspector that this is another.
        message = replace(self._long_bodies.messages.get(key, event.message), key=key)
        note = unrouted_text(event) if isinstance(event, Unrouted) else _COPY
        self._workspace.show(shown := Shown(open_node, event.queue, message, note))
        if isinstance(event, Unrouted):
            self._explain(shown, event)

    def _explain(self, shown: Shown, event: Unrouted) -> None:
        """Adds to the inspector's note why each binding missed."""
        node, message = shown.open_node.node, event.message

        def find() -> Route:
            exchange, key = exchange_in(event.queue) or "", message.routing_key or ""
            return route(node.routing.topology(), exchange, key, message.properties)

        def tell(found: Route) -> None:
            if self._workspace.shown is shown:
                note = unrouted_text(event, found)
                self._workspace.show(Shown(shown.open_node, shown.address, shown.message, note))

        shown.open_node.queries.run(find, tell, owner=self)

    def _describe(self) -> None:
        details = [counted(self._seen, "arrival")]
        if self.pause.isChecked():
            details = [f"Paused: {self._while_paused:,} more arrived"]
        if self._seen > RECENT_ARRIVALS:
            details.append(f"the last {RECENT_ARRIVALS:,} are kept")
        if missed := misses_text(self._misses):
            details.append(missed)
        is_unwatched = self._workspace.can(Capability.TAPS) and not self._workspace.watches.all
        self.status.setText(", ".join(details))
        if self.model.arrivals:
            self.table.empty.hide()
        elif self._recent and self.filter.text():
            hint = "Long or compressed bodies are not read here. Search Whole Node reads them."
            self.table.empty.say("search", "No arrival matches", hint)
        elif is_unwatched:
            hint = "Select a queue and click Watch, to see what arrives. That takes nothing."
            self.table.empty.say("peek", "Nothing on this broker is watched", hint)
        else:
            hint = "Messages appear here as they arrive, from any program. Click one to see it."
            self.table.empty.say("receive", "Waiting for arrivals", hint)
