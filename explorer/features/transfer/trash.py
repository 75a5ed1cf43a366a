"""What can still be undone or redone, for how long, and how much room it takes."""

import time
from collections.abc import Callable
from typing import Any

from PySide6.QtWidgets import QWidget

from engine import Action, InvalidSetting, Verb
from engine.model.wording import counted
from explorer.features.transfer import history
from explorer.shared.live_list import LiveList
from explorer.state.open_node import OpenNode
from explorer.state.workspace import Workspace
from explorer.text.wording import duration_text, one_line, recent_time_text, size_text
from explorer.widgets.basics import ElidedLabel, button, column, label, row
from explorer.widgets.dialog import Dialog, form
from explorer.widgets.fields import BYTES, SECONDS, Amount
from explorer.widgets.table_model import Column, ListModel


class TrashPage(LiveList[Action]):
    """The Trash tab, which undoes, redoes and discards a node's actions."""

    WHEN_EMPTY = (
        "delete",
        "The Trash is empty",
        "What you delete, purge, move, edit or receive waits here, so that it can be undone.",
    )

    def __init__(self, workspace: Workspace) -> None:
        columns = (
            Column("Action", 0),
            Column("By", 8, muted=True),
            Column("When", 15, muted=True),
            Column("Size", 8, numeric=True),
            Column("Kept for", 8, numeric=True, muted=True),
        )
        super().__init__(workspace, ListModel(columns, _cells, lambda each: each.id), "Trash")
        self.total = ElidedLabel("muted")
        self.undo = button("Undo…", lambda: self._undo_or_redo(undo=True))
        self.redo = button("Redo…", lambda: self._undo_or_redo(undo=False))
        self.restore = button("Restore Copies…", self._restore_copies)
        self.forget = button("Discard…", lambda: self._empty(self.selected_items()))
        self.empty = button("Empty Trash…", lambda: self._empty(list(self.model.items)))
        self.settings = button("Settings…", self._configure)
        buttons = row(
            self.undo, self.redo, self.restore, self.forget, self.empty, self.settings, spacing=4
        )
        self.setLayout(
            column(row(self.total, buttons, margins=(14, 8, 12, 4)), self.table, spacing=0)
        )
        self.table.picked.connect(self.describe)
        self.table.opened.connect(self._open)

    def reader(self) -> tuple[OpenNode, Callable[[], list[Action]]] | None:
        open_node = self.workspace.open_node
        return (open_node, open_node.node.actions.reversible) if open_node else None

    def describe(self) -> None:
        open_node = self.workspace.open_node
        actions, selected = self.model.items, self.selected_items()
        count, size = sum(a.trashed for a in actions), sum(a.trashed_bytes for a in actions)
        self.total.setText(f"{counted(count)}, {size_text(size)}")
        free = bool(
            open_node and not open_node.node.read_only and not self.workspace.jobs.busy(open_node)
        )
        own = [each for each in selected if free and each.verb is not Verb.MOVE_IN]
        self.undo.setEnabled(any(each.can_reverse(undo=True) for each in own))
        self.redo.setEnabled(any(each.can_reverse(undo=False) for each in own))
        self.restore.setEnabled(bool(own) and selected[0].has_copies)
        self.forget.setEnabled(free and bool(selected))
        self.empty.setEnabled(free and bool(actions))
        self.settings.setEnabled(free)

    def _open(self) -> None:
        (self.undo if self.undo.isEnabled() else self.redo).click()

    def _undo_or_redo(self, undo: bool) -> None:
        if self.workspace.open_node:
            history.undo_or_redo(
                self, self.workspace, self.workspace.open_node, self.selected_items()[0], undo
            )

    def _restore_copies(self) -> None:
        if open_node := self.workspace.open_node:
            history.restore_copies(self, self.workspace, open_node, self.selected_items()[0])

    def _empty(self, actions: list[Action]) -> None:
        if self.workspace.open_node:
            history.empty_trash(self, self.workspace, self.workspace.open_node, actions)

    def _configure(self) -> None:
        if self.workspace.open_node:
            TrashSettingsDialog(self, self.workspace.open_node).open()


def _cells(action: Action) -> tuple[str, ...]:
    summary = one_line(action.state_prefix + action.summary)
    left = duration_text(max(0, round((action.final_at or 0) - time.time())))
    return (
        summary[0].upper() + summary[1:],
        one_line(action.user),
        recent_time_text(action.at),
        size_text(action.trashed_bytes),
        left,
    )


class TrashSettingsDialog(Dialog):
    """Sets how long, and how much, a node's Trash keeps."""

    def __init__(self, parent: QWidget, open_node: OpenNode) -> None:
        super().__init__(parent, f"Trash of {open_node.name}", "Save")
        self._open_node = open_node
        settings = open_node.settings
        self.time = Amount("The time", round(settings.trash_days * SECONDS["days"]), "7", SECONDS)
        self.room = Amount("The size", settings.trash_max_bytes, "No limit", BYTES)
        self.lay_out(
            form(("&Keep for", self.time), ("&At most", self.room)),
            label("Past either limit, the oldest actions become final.", "muted"),
        )

    def submit(self) -> None:
        try:
            seconds, size = self.time.value(), self.room.value()
        except InvalidSetting as error:
            self.fail(error)
            return
        node, days = self._open_node.node, None if seconds is None else seconds / SECONDS["days"]
        settings: dict[str, Any] = {"trash_days": days, "trash_max_bytes": size}  # the node checks
        self.set_busy(True)
        self._open_node.changes.run(
            lambda: node.configure(**settings),
            lambda _: self.accept(),
            self.fail,
            self,
        )
