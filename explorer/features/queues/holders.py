"""Who has a queue open, and which of its messages are locked, staged or delayed."""

import time
from collections.abc import Callable
from dataclasses import replace

from engine import Access, Held, HeldState, Opener
from engine.model.wording import counted
from explorer.shared.cells import title
from explorer.shared.live_list import LiveList
from explorer.state.open_node import OpenNode
from explorer.state.workspace import Shown, Workspace
from explorer.text.wording import duration_text, one_line, time_text
from explorer.widgets.basics import ElidedLabel, button, column, row
from explorer.widgets.dialog import Confirmation
from explorer.widgets.table_model import Column, ListModel

MOST_SHOWN = 1000
HELD_NOTES = {
    HeldState.LOCKED: "Locked: it was received in a transaction that is still open.",
    HeldState.STAGED: "Staged: it arrives when its transaction commits.",
    HeldState.DELAYED: "Delayed: it has not arrived yet.",
}
_ACCESS_NAMES = {
    Access.SEND: "send",
    Access.PEEK: "peek",
    Access.RECEIVE: "receive",
    Access.ALL: "send and receive",
}


def held_identity(held: Held) -> object:
    """What tells a held message from others, from one reading of the list to the next."""
    return held.queue, held.state, held.message.id, held.message.key


def age(since: float) -> str:
    """The time since that moment, in words."""
    return duration_text(max(0, round(time.time() - since)))


class HeldList(LiveList[Held]):
    """The Held tab: a queue's locked, staged and delayed messages. It can release a holder."""

    WHEN_EMPTY = (
        "private",
        "Nothing is held",
        "Delayed messages, and those in an open transaction, are listed here.",
    )

    def __init__(self, workspace: Workspace) -> None:
        columns = (
            Column("State", 8),
            Column("Message", 22),
            Column("Held by", 34),
            Column("For", 8, numeric=True),
            Column("Due", 0, muted=True),
        )
        super().__init__(workspace, ListModel(columns, _held_cells, held_identity), "Held messages")
        self.release = button("Release Holder…", self._ask_to_release)
        self._hint = ElidedLabel("muted")
        bar = row(self._hint, self.release, margins=(14, 8, 12, 4))
        self.setLayout(column(bar, self.table, spacing=0))
        self.table.chosen.connect(self._choose)

    def reader(self) -> tuple[OpenNode, Callable[[], list[Held]]] | None:
        open_node, info = self.workspace.open_node, self.workspace.info
        if not (open_node and info):
            return None
        return open_node, lambda: open_node.open(info).held(MOST_SHOWN)

    def describe(self) -> None:
        selected = self.selected
        self.release.setEnabled(bool(selected and selected.holder))
        cut = len(self.model.items) >= MOST_SHOWN
        self._hint.setText(
            f"Up to {MOST_SHOWN:,} of each state are listed."
            if cut
            else "These belong to the queue, but cannot be received now."
        )
        shown = self.workspace.shown
        if shown and shown.note in HELD_NOTES.values() and not selected:
            self.workspace.show(replace(shown, note="It is no longer held."))

    def _choose(self, row: int) -> None:
        held, open_node = self.model.items[row], self.workspace.open_node
        self.describe()
        if open_node:
            self.workspace.show(Shown(open_node, held.queue, held.message, HELD_NOTES[held.state]))

    def _ask_to_release(self) -> None:
        held, open_node = self.selected, self.workspace.open_node
        if not (held and open_node and (holder := held.holder)):
            return

        def done(count: int) -> None:
            self.workspace.said.emit(f"Released {held.who}; {counted(count)} went back.")

        prompt = Confirmation(
            self,
            "Release",
            lambda: open_node.changes.run(lambda: open_node.node.release(holder), done),
        )
        here = sum(each.holder == holder for each in self.model.items)
        prompt.ask(
            f"Release the transaction of {held.who}, with {counted(here)} in “{held.queue}”?",
            "In every queue, what it has locked goes back in place and what it has staged is "
            "dropped. Its commit will then fail.",
        )
        prompt.open()


class OpenerList(LiveList[Opener]):
    """The Open By tab: who has the queue open, and what for."""

    WHEN_EMPTY = (
        "client",
        "Nobody has this queue open",
        "Programs that send or receive are listed here. Looking does not count.",
    )

    def __init__(self, workspace: Workspace) -> None:
        columns = (Column("Who", 38), Column("Open to", 26), Column("Since", 0, muted=True))
        super().__init__(workspace, ListModel(columns, _opener_cells, lambda each: each), "Openers")
        self.setLayout(column(self.table))

    def reader(self) -> tuple[OpenNode, Callable[[], list[Opener]]] | None:
        open_node, info = self.workspace.open_node, self.workspace.info
        return (open_node, lambda: open_node.open(info).openers()) if open_node and info else None


def _held_cells(held: Held) -> tuple[str, ...]:
    due = time_text(held.due_at) if held.due_at else ""
    return held.state.value, title(held.message), one_line(held.who or ""), age(held.since), due


def _opener_cells(opener: Opener) -> tuple[str, ...]:
    access = _ACCESS_NAMES[opener.access]
    if opener.exclusive:
        access += ", exclusively"
    return one_line(opener.who), access, f"{time_text(opener.since, False)} ({age(opener.since)})"
