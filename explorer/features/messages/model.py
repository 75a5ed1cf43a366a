"""The ready messages of one queue. It holds all their keys, and reads only the rows in view."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import Signal

from engine import Message, QueueInfo
from engine.bodies import AUTOMATIC, Choice
from engine.operations.filters import Filter
from engine.operations.sorting import rows_among
from engine.query.fields import Field
from explorer.features.messages.fitting import PLAIN
from explorer.features.messages.row_order import RowOrder, RowSource
from explorer.features.messages.rows import Rows
from explorer.features.messages.shifts import Carry, unmoved
from explorer.shared.cells import column_of
from explorer.state.open_node import OpenNode
from explorer.state.updates import Update
from explorer.widgets.basics import delay
from explorer.widgets.table_model import KeyedModel, Keys

_ROWS_AROUND = 60  # read on each side of those in view, so that scrolling finds them there


class MessageModel(KeyedModel):
    """The rows of the message list. `RowOrder` keeps their keys, and `Rows` their cells."""

    rows_read = Signal()
    failed = Signal(object)

    def __init__(self) -> None:
        super().__init__(list(map(column_of, PLAIN)))
        self.open_node: OpenNode | None = None
        self.info: QueueInfo | None = None
        self.filter = Filter()
        self.fields: Sequence[Field] = PLAIN
        self.choice = AUTOMATIC
        self.row_order = RowOrder(self)
        self.carry: Carry = unmoved  # while the rows shift: where they go
        self._rows: Rows | None = None
        self._wanted: list[int] = []
        self._soon = delay(self, self._read_wanted)
        self.row_order.changed.connect(self._take_keys)
        self.row_order.failed.connect(self.failed)

    @property
    def loading(self) -> bool:
        """Whether a search or a sort is under way."""
        return self.row_order.loading

    def show(self, open_node: OpenNode | None, info: QueueInfo | None, wanted: Filter) -> None:
        """Lists the messages of a queue that match the filter, or none without a queue."""
        self.open_node, self.info, self.filter = open_node, info, wanted
        self._start_rows()
        self.row_order.start(
            RowSource(open_node, info, wanted, self.choice) if open_node and info else None
        )

    def set_fields(self, fields: Sequence[Field], choice: Choice) -> None:
        """Chooses the fields shown and how bodies are read. Give the view matching columns."""
        self.fields, self.choice = fields, choice
        self._start_rows()
        self.row_order.read_as(choice)

    def reword(self) -> None:
        """Formats the cells anew, as after a change of time zone."""
        if self._rows:
            self._rows.forget_cells()
        self.repaint()

    def take(self, update: Update) -> None:
        """Applies what an update says of the listed queue."""
        if self.info is None:
            return
        is_reloaded = (
            self.open_node
            and not self.open_node.has_live_lists
            and self.info.address in update.refilled
        )
        if update.complete or is_reloaded:  # the selection and the scroll position stay
            self.row_order.reload()
        elif self.info.address in update.emptied | update.refilled:
            self.show(self.open_node, self.info, self.filter)
        elif (moves := update.moves.get(self.info.address)) and (rows := self._rows):
            ready = [message for message in moves.values() if message]
            rows.remember([*ready[-_ROWS_AROUND:], *(each for each in ready if each.key in rows)])
            self.row_order.move({key: message is not None for key, message in moves.items()})

    def rows_of(self, keys: Keys) -> NDArray[np.intp]:
        if not (self.row_order.is_sorted and len(keys)):
            return super().rows_of(keys)
        return np.flatnonzero(self.keys == keys) if len(keys) == 1 else rows_among(self.keys, keys)

    def message(self, row: int) -> Message | None:
        """A row's message, or None until it has been read, which this asks for."""
        self.cells(row)
        return self._rows.message(int(self.keys[row])) if self._rows else None

    def cells(self, row: int) -> Sequence[str] | None:
        if self._rows is None:
            return None
        key = int(self.keys[row])
        cells = self._rows.cells(key)
        if self._rows.lacks(key):
            self._wanted.append(row)
            self._soon.start()
        return cells

    def _start_rows(self) -> None:
        if self._rows:
            self._rows.deleteLater()
        self._rows, self._wanted = None, []
        if self.open_node and self.info:
            self._rows = Rows(self.open_node, self.info, self.fields, self.choice, self)
            self._rows.read.connect(self._take_rows)
            self._rows.failed.connect(self.failed)

    def _take_keys(self, carry: Carry) -> None:
        self.carry = carry
        # `rows_of` copes with any order, so the keys need not be sorted.
        self.set_keys(self.row_order.keys)
        self.carry = unmoved

    def _read_wanted(self) -> None:
        rows = self._rows
        if rows is None or rows.is_reading:
            return
        wanted, self._wanted = self._wanted[-200:], []  # the newest wishes win
        around = {row // _ROWS_AROUND + step for row in wanted for step in (-1, 0, 1)}
        keys = [
            key
            for block in around - {-1}
            for key in self.keys[block * _ROWS_AROUND : (block + 1) * _ROWS_AROUND].tolist()
            if rows.lacks(key)
        ]
        if keys:
            rows.fetch(keys)

    def _take_rows(self) -> None:
        self.repaint()
        self.rows_read.emit()
        self._soon.start()
