"""Arrivals on all open nodes, newest first. Watching takes nothing from a queue."""

from collections import deque
from collections.abc import Iterable, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QModelIndex
from PySide6.QtWidgets import QWidget

from engine import Arrived, QueueKind
from engine.model.address import PRIVATE, TOPIC
from engine.model.wording import counted
from explorer.shared.cells import preview, title
from explorer.state.open_node import OpenNode
from explorer.state.updates import RECENT_ARRIVALS, Update
from explorer.state.workspace import Shown, Workspace
from explorer.text.wording import clock_text, one_line
from explorer.widgets.basics import ElidedLabel, column, row, search_box, tool_button
from explorer.widgets.icons import icon
from explorer.widgets.table import Table
from explorer.widgets.table_model import Column, KeyedModel


class Arrival(NamedTuple):
    """One row of the feed: a message that arrived on an open node."""

    key: int  # falls with time, so that the newest sorts first
    open_node: OpenNode
    event: Arrived

    def mentions(self, words: list[str]) -> bool:
        """Whether its queue, label or body has each of these casefolded words."""
        message = self.event.message
        text = f"{self.open_node.name}\\{self.event.queue}\n{message.label}\n".casefold()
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
        if queue.startswith((f"{PRIVATE}\\", f"{TOPIC}\\")):  # but a node's name stays
            queue = queue.rpartition("\\")[2]
        if open_node is not self._workspace.open_node:
            queue += f" on {open_node.name}"
        summary = one_line(message.label) or preview(message) or title(message)
        return clock_text(message.arrived_at), queue, summary


class Feed(QWidget):
    """The Arrivals pane, which can be filtered, paused and cleared."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._recent: deque[Arrival] = deque(maxlen=RECENT_ARRIVALS)
        self._keys = count(-1, -1)
        self._seen = self._missed = self._while_paused = 0
        self._paused_after = 0  # the key of the last arrival before the pause
        self.model = FeedModel(workspace)
        self.table = Table(self.model, "Arrivals")
        self.filter = search_box("Filter arrivals")
        self.pause = tool_button("pause", "Pause the feed", self._toggle_pause)
        self.pause.setCheckable(True)
        self.status = ElidedLabel("muted")
        clear = tool_button("clear", "Clear the feed", self._clear)
        self.setLayout(
            column(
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
        workspace.open_node_removed.connect(self._forget)
        workspace.place_changed.connect(self.model.repaint)
        workspace.place_changed.connect(self._describe)
        self._describe()

    def _take(self, open_node: OpenNode, update: Update) -> None:
        if not (update.arrived or update.missed):
            return
        # A journal's copies would echo every receive.
        journals = {each.address for each in update.infos if each.kind is QueueKind.JOURNAL}
        events = [event for event in update.arrivals if event.queue not in journals]
        fresh = [
            Arrival(key, open_node, event) for event, key in zip(events, self._keys, strict=False)
        ]
        arrived = update.arrived - (len(update.arrivals) - len(events))
        self._recent.extend(fresh)
        self._seen += arrived
        self._missed += update.missed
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
        self._seen = self._missed = self._while_paused = 0
        self._refill()

    def _forget(self, open_node: OpenNode) -> None:
        self._recent = deque(
            (each for each in self._recent if each.open_node is not open_node), RECENT_ARRIVALS
        )
        self._refill()

    def _clicked(self, index: QModelIndex) -> None:
        self._jump(index.row())

    def _jump(self, row: int) -> None:
        _, open_node, event = self.model.arrivals[row]
        self._workspace.reveal(Shown(open_node, event.queue, event.message))

    def _describe(self) -> None:
        details = [counted(self._seen, "arrival")]
        if self.pause.isChecked():
            details = [f"Paused: {self._while_paused:,} more arrived"]
        if self._seen > RECENT_ARRIVALS:
            details.append(f"the last {RECENT_ARRIVALS:,} are kept")
        if self._missed:
            details.append(f"{self._missed:,} missed")
        if (open_node := self._workspace.open_node) and not open_node.has_live_lists:
            details = [f"{details[0]}; brokers report none"] if self._seen else []
        self.status.setText(", ".join(details))
        if self.model.arrivals:
            self.table.empty.hide()
        elif self._recent and self.filter.text():
            hint = "Long or compressed bodies are not read here. Search Whole Node reads them."
            self.table.empty.say("search", "No arrival matches", hint)
        elif open_node and not open_node.has_live_lists:
            hint = "They would have to hand the messages over. The charts show their rates."
            self.table.empty.say("receive", "Brokers report no single arrivals", hint)
        else:
            hint = "Messages appear here as they arrive, from any program. Click one to go to it."
            self.table.empty.say("receive", "Waiting for arrivals", hint)
