"""Which of a queue's messages are locked, staged or delayed."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from engine import Capability, Held, HeldState
from engine.model.wording import counted
from engine.operations import losses
from explorer.shared.cells import preview, title
from explorer.shared.live_list import LiveList
from explorer.state.open_node import OpenNode
from explorer.state.workspace import Shown, Workspace
from explorer.text.brokers import repeat_text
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
_HELD_COLUMNS: tuple[Column, ...] = (
    Column("State", 8),
    Column("Message", 22),
    Column("Held by", 34),
    Column("For", 8, numeric=True),
    Column("Due", 0, muted=True),
)
_SCHEDULED_COLUMNS = (Column("Message", 0), Column("Due", 24), Column("Repeats", 28, muted=True))
_NONE_HELD = (
    "private",
    "Nothing is held",
    "Delayed messages, and those in an open transaction, are listed here.",
)
_NONE_SCHEDULED = (
    "private",
    "Nothing is scheduled",
    "What the broker will send later is listed here.",
)


def held_identity(held: Held) -> object:
    """What tells a held message from others, from one reading of the list to the next."""
    return (
        held.queue,
        held.state,
        held.message.id,
        held.message.key,
        held.schedule and held.schedule.job,
    )


def age(since: float) -> str:
    """The time since that moment, in words."""
    return duration_text(max(0, round(time.time() - since)))


class HeldList(LiveList[Held]):
    """The Held tab: a queue's locked, staged and delayed messages.

    It can release a holder, and delete what waits in a broker's scheduler.
    """

    def __init__(self, workspace: Workspace) -> None:
        model = ListModel(_HELD_COLUMNS, _held_cells, held_identity)
        super().__init__(workspace, model, "Held messages")
        self._columns = _HELD_COLUMNS
        self.release = button("Release Holder…", self._ask_to_release)
        self.delete = button("Delete…", lambda: self._ask_to_delete(self.selected_items()))
        self.delete_all = button("Delete All…", lambda: self._ask_to_delete(self.model.items))
        self._hint = ElidedLabel("muted")
        bar = row(self._hint, self.release, self.delete, self.delete_all, margins=(14, 8, 12, 4))
        self.setLayout(column(bar, self.table, spacing=0))
        self.table.chosen.connect(self._choose)

    def reader(self) -> tuple[OpenNode, Callable[[], list[Held]]] | None:
        open_node, info = self.workspace.open_node, self.workspace.info
        if not (open_node and info):
            return None
        return open_node, lambda: open_node.open(info).held(MOST_SHOWN)

    def describe(self) -> None:
        selected = self.selected
        is_scheduler = self.workspace.can(Capability.SCHEDULER)
        columns = _SCHEDULED_COLUMNS if is_scheduler else _HELD_COLUMNS
        if columns is not self._columns:
            self._columns = columns
            self.table.set_columns(columns)
        self.WHEN_EMPTY = _NONE_SCHEDULED if is_scheduler else _NONE_HELD
        self.release.setVisible(not is_scheduler)
        self.release.setEnabled(bool(selected and selected.holder))
        for each, has_some in ((self.delete, selected), (self.delete_all, self.model.items)):
            each.setVisible(is_scheduler)
            each.setEnabled(bool(has_some and self.workspace.is_writable))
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

    def _ask_to_delete(self, chosen: Sequence[Held]) -> None:
        open_node, info = self.workspace.open_node, self.workspace.info
        jobs = [each.schedule.job for each in chosen if each.schedule]
        if not (open_node and info and jobs):
            return

        def done(count: int) -> None:
            self.workspace.said.emit(f"Deleted {counted(count, 'scheduled message')}.")
            self.refresh()

        prompt = Confirmation(
            self,
            "Delete",
            lambda: open_node.changes.run(lambda: open_node.open(info).unschedule(jobs), done),
        )
        loss = losses.of_unscheduling(len(jobs), f"“{info.address}”")
        prompt.ask(f"{loss.action}?", loss.caution)
        prompt.open()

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


def _held_cells(held: Held) -> tuple[str, ...]:
    if held.schedule:
        due = time_text(held.due_at, milliseconds=False) if held.due_at else "?"
        what = one_line(held.message.label) or preview(held.message) or title(held.message)
        return what, due, one_line(repeat_text(held.schedule))
    due = time_text(held.due_at) if held.due_at else ""
    return held.state.value, title(held.message), one_line(held.who or ""), age(held.since), due
