"""Every command of the menus and every queue, found by a few letters."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QAction, QKeyEvent, QKeySequence, QPainter
from PySide6.QtWidgets import QMenu, QMenuBar, QWidget

from explorer.state.open_node import OpenNode
from explorer.state.workspace import Place, Workspace
from explorer.widgets.basics import search_box
from explorer.widgets.dialog import Dialog
from explorer.widgets.table import Table
from explorer.widgets.table_model import Column, ListModel

_MOVING_KEYS = (Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_PageUp, Qt.Key.Key_PageDown)
_MOST_FOUND = 500


class PaletteEntry(NamedTuple):
    """A command or a queue that the palette offers."""

    name: str
    where: str  # a menu or a node
    key: str
    enabled: bool
    run: Callable[[], object]


class _Entries(Table):
    def __init__(self) -> None:
        columns = (
            Column("Name", 0),
            Column("Where", 22, muted=True),
            Column("Key", 14, True, True),
        )
        self.entries = ListModel[PaletteEntry](columns, _cells)
        super().__init__(self.entries, "Commands and queues", framed=True)
        self.horizontalHeader().hide()
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)

    def paint_cell(self, painter: QPainter, rect: QRect, row: int, section: int, text: str) -> None:
        color = None if self.entries.items[row].enabled else "faint"
        self.paint_text(painter, rect, section, text, color)


class Palette(Dialog):
    """The Command Palette dialog, which runs a command or goes to a queue."""

    def __init__(self, window: QWidget, workspace: Workspace) -> None:
        super().__init__(window, "Command Palette", "Go")
        bar = window.findChild(QMenuBar)
        self._all = [*_commands(bar.actions() if bar else (), ""), *_queues(workspace)]
        self._texts = [(each.name.casefold(), each.where.casefold()) for each in self._all]
        self.search = search_box("Type a command or a queue")
        self.table = _Entries()
        self.lay_out(self.search, self.table)
        self.prefer_size(640, 460)
        self.search.setFocus()
        self.search.textChanged.connect(self._narrow)
        self.table.chosen.connect(self._follow)
        self.table.opened.connect(self.submit)
        self._narrow("")

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in _MOVING_KEYS:
            self.table.keyPressEvent(event)
            event.accept()
        else:
            super().keyPressEvent(event)

    def _narrow(self, typed: str) -> None:
        ranks = _ranks(typed, self._texts)
        best = sorted(ranks, key=lambda at: (ranks[at], not self._all[at].enabled))
        self.table.entries.set_items([self._all[at] for at in best[:_MOST_FOUND]])
        self._follow(0)
        if best:
            self.table.choose(0)
            self.table.empty.hide()
        else:
            self.table.empty.say("search", "Nothing matches", "Try fewer letters.")

    def _follow(self, row: int) -> None:
        items = self.table.entries.items
        self.ok.setEnabled(bool(items) and items[row].enabled)

    def submit(self) -> None:
        for row in self.table.selected_rows():
            if (entry := self.table.entries.items[row]).enabled:
                self.accept()
                entry.run()


def _ranks(typed: str, texts: Sequence[tuple[str, str]]) -> dict[int, int]:
    """How loosely each matching entry matches, by its position. 0 is exactly."""
    words = typed.casefold().split()
    phrase = " ".join(words)
    scattered = re.compile("".join(f"[^{c}]*+{c}" for c in map(re.escape, "".join(words)))).match
    every_word = re.compile("".join(f"(?=.*{re.escape(word)})" for word in words)).match
    ranks = {}
    for at, (name, where) in enumerate(texts):
        if phrase in name:
            ranks[at] = 0 if name == phrase else 1 if name.startswith(phrase) else 2
        elif every_word(f"{name} {where}"):
            ranks[at] = 3
        elif scattered(name):
            ranks[at] = 4
    return ranks


def _commands(actions: Sequence[QAction], where: str) -> Iterator[PaletteEntry]:
    for action in actions:
        name = re.sub("&(.)", r"\1", action.text()).removesuffix("…")
        if isinstance(menu := action.menu(), QMenu):
            yield from _commands(menu.actions(), name)
        elif action.isVisible() and not action.isSeparator():
            key = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
            state = ", on" if action.isChecked() else ""
            if not action.isEnabled():
                state = ", unavailable"
            yield PaletteEntry(name, where + state, key, action.isEnabled(), action.trigger)


def _queues(workspace: Workspace) -> Iterator[PaletteEntry]:
    for open_node in workspace.open_nodes:
        where = f"Queue on {open_node.name}"
        # A journal or dead letters that are not in use have no row in the tree to go to.
        listed = [
            info.address
            for info in open_node.infos.values()
            if info.depth or not (info.parent and info.kind.is_part)
        ]
        for address in sorted(listed, key=str.casefold):
            yield PaletteEntry(
                address, where, "", True, partial(_go, workspace, open_node, address)
            )


def _go(workspace: Workspace, open_node: OpenNode, address: str) -> None:
    workspace.go(Place(open_node, address=address))
    workspace.page_asked.emit("Messages")


def _cells(entry: PaletteEntry) -> tuple[str, str, str]:
    return entry.name, entry.where, entry.key
