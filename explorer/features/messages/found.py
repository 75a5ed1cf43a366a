"""The messages that a search of several queues has found, queue by queue."""

from array import array
from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from engine import Message, QueueInfo
from engine.bodies import Choice
from explorer.features.messages.rows import Rows
from explorer.shared.cells import column_of, header_field
from explorer.state.open_node import OpenNode
from explorer.widgets.basics import delay
from explorer.widgets.table_model import NO_KEYS, Column, KeyedModel

_ROWS_AROUND = 60
_SHOWING_MILLISECONDS = 200
_FIELDS = [header_field(name) for name in ("id", "label", "body", "arrived_at", "notes")]
_GONE = ["", "(no longer there)", *[""] * (len(_FIELDS) - 2)]


@dataclass
class _Section:
    info: QueueInfo
    first_row: int
    rows: Rows
    keys: "array[int]" = field(default_factory=lambda: array("q"))


class FoundModel(KeyedModel):
    """The rows of a search of a whole node.

    Rows are only ever added at the end, so each one's number serves as its key.
    """

    def __init__(self, open_node: OpenNode) -> None:
        super().__init__([Column("Queue", 17, names=True), *map(column_of, _FIELDS)])
        self._open_node = open_node
        self._sections: list[_Section] = []
        self._soon = delay(self, self.show_all, _SHOWING_MILLISECONDS)

    @property
    def found(self) -> int:
        """How many messages have been found, including those not shown yet."""
        return sum(len(each.keys) for each in self._sections)

    def clear(self) -> None:
        """Removes all rows."""
        self.set_keys(NO_KEYS)
        for section in self._sections:
            section.rows.deleteLater()
        self._sections = []

    def add(self, info: QueueInfo, choice: Choice, keys: "array[int]") -> None:
        """Adds messages that were found in a queue. Their rows appear shortly."""
        if not self._sections or self._sections[-1].info is not info:
            rows = Rows(self._open_node, info, _FIELDS, choice, self)
            rows.read.connect(self.repaint)
            self._sections.append(_Section(info, self.found, rows))
        self._sections[-1].keys += keys
        if not len(self.keys):
            self.show_all()
        elif not self._soon.isActive():
            self._soon.start()

    def show_all(self) -> None:
        """Gives a row at once to all that has been found."""
        self.set_keys(np.arange(self.found, dtype=np.int64))

    def reword(self) -> None:
        """Formats the cells anew, as after a change of time zone."""
        for section in self._sections:
            section.rows.forget_cells()
        self.repaint()

    def info(self, row: int) -> QueueInfo:
        """The queue of a row's message."""
        return self._place(row)[0].info

    def message(self, row: int) -> Message | None:
        """A row's message, or None until it has been read."""
        section, at = self._place(row)
        return section.rows.message(section.keys[at])

    def cells(self, row: int) -> Sequence[str] | None:
        section, at = self._place(row)
        rows, key = section.rows, section.keys[at]
        cells = _GONE if rows.is_gone(key) else rows.cells(key)
        if rows.lacks(key) and not rows.is_reading:
            around = section.keys[max(0, at - _ROWS_AROUND) : at + _ROWS_AROUND]
            rows.fetch(list(filter(rows.lacks, around)))
        return (section.info.address, *cells) if cells else None

    def _place(self, row: int) -> tuple[_Section, int]:
        section = self._sections[bisect(self._sections, row, key=lambda each: each.first_row) - 1]
        return section, row - section.first_row
