"""The ready messages of one queue. It holds all their keys, and reads only the rows in view."""

from array import array
from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import Signal

from engine import Message, MessagingError, QueueInfo
from engine.bodies import AUTOMATIC, Choice
from engine.operations.fields import Field
from engine.operations.filters import Filter, matching, search
from explorer.messages.cells import USUAL_FIELDS, column_of
from explorer.messages.rows import Rows
from explorer.state.link import Link
from explorer.state.tasks import Task
from explorer.state.updates import Update
from explorer.widgets.basics import delay
from explorer.widgets.table_model import NO_KEYS, KeyedModel, Keys

_ROWS_AROUND = 60  # read on each side of those in view, so that scrolling finds them there


class MessageModel(KeyedModel):
    rows_read = Signal()
    loaded = Signal()
    failed = Signal(object)

    def __init__(self) -> None:
        super().__init__(list(map(column_of, USUAL_FIELDS)))
        self.link: Link | None = None
        self.info: QueueInfo | None = None
        self.filter = Filter()
        self.fields: Sequence[Field] = USUAL_FIELDS
        self.choice = AUTOMATIC
        self.loading = False
        self._rows: Rows | None = None
        self._wanted: list[int] = []
        self._loader: Task | None = None
        self._checker: Task | None = None
        self._pages: list[Keys] = []
        self._moves: dict[int, Message | None] = {}  # held back while the keys are loading
        self._unchecked: set[int] = set()  # arrivals whose bodies the filter has yet to see
        self._soon = delay(self, self._read_wanted)

    def show(self, link: Link | None, info: QueueInfo | None, wanted: Filter) -> None:
        self.link, self.info, self.filter = link, info, wanted
        self._start_rows()
        self._load()
        self.set_keys(NO_KEYS)

    def set_fields(self, fields: Sequence[Field], choice: Choice) -> None:
        """The view must be given the matching columns."""
        read_anew, self.fields, self.choice = choice != self.choice, fields, choice
        self._start_rows()
        if read_anew and self.filter.reads_bodies:
            self._load()

    def take(self, update: Update) -> None:
        if self.info is None:
            return
        if update.complete:
            self._load()
        elif self.info.address in update.emptied | update.refilled:
            self.show(self.link, self.info, self.filter)
        elif moves := update.moves.get(self.info.address):
            self._moves.update(moves)
            if not self.loading:
                self.set_keys(self._moved(self.keys))

    def message(self, row: int) -> Message | None:
        """None until it has been read, which this asks for."""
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
        if self.link and self.info:
            self._rows = Rows(self.link, self.info, self.fields, self.choice, self)
            self._rows.read.connect(self._take_rows)
            self._rows.failed.connect(self.failed)

    def _load(self) -> None:
        link, info, wanted, choice = self.link, self.info, self.filter, self.choice
        for task in filter(None, (self._loader, self._checker)):
            task.cancel()
        self._pages, self._moves, self._unchecked, self._checker = [], {}, set(), None
        self.loading = bool(link and info)
        if link and info:
            self._loader = link.queries.stream(
                lambda: search(link.open(info), wanted, choice),
                self._add_page,
                self._finish_loading,
                self._fail,
                self,
            )

    def _add_page(self, page: "array[int]") -> None:
        if page:
            self._pages.append(np.frombuffer(page, np.int64))
            # Each showing costs in proportion to the rows, so they get rarer as the list grows.
            if sum(map(len, self._pages)) > (4 if len(self.keys) > 10_000 else 1) * len(self.keys):
                self._pages = [np.concatenate(self._pages)]
                self.set_keys(self._pages[0])

    def _finish_loading(self) -> None:
        pages, self._pages, self.loading = self._pages, [], False
        self.set_keys(self._moved(np.concatenate([NO_KEYS, *pages])))
        self.loaded.emit()

    def _fail(self, error: MessagingError) -> None:
        self._finish_loading()
        self.failed.emit(error)

    def _moved(self, keys: Keys) -> Keys:
        """Applying a move twice does no harm, so moves may overlap with the loading."""
        moves, self._moves = self._moves, {}
        ready = [message for message in moves.values() if message]
        if self.filter.reads_bodies:
            self._unchecked = self._unchecked.difference(moves) | {each.key for each in ready}
            self._check_arrivals()
            ready = []
        elif self.filter:
            ready = list(filter(self.filter.matches, ready))
        if rows := self._rows:
            rows.remember([*ready[-_ROWS_AROUND:], *(each for each in ready if each.key in rows)])
        return _with(_without(keys, list(moves)), [message.key for message in ready])

    def _check_arrivals(self) -> None:
        link, info, wanted, choice = self.link, self.info, self.filter, self.choice
        if self._checker or not (link and info and self._unchecked):
            return
        keys = list(self._unchecked)

        def take(matches: Sequence[int]) -> None:
            still_here = self._unchecked.intersection(matches)
            self._unchecked.difference_update(keys)
            self._checker = None
            self.set_keys(_with(self.keys, list(still_here)))
            self._check_arrivals()

        self._checker = link.queries.run(
            lambda: matching(link.open(info), wanted, keys, choice), take, self.failed.emit, self
        )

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


def _without(keys: Keys, gone: list[int]) -> Keys:
    touched = np.array(gone, np.int64)
    rows = np.searchsorted(keys, touched)
    known = rows < len(keys)
    known[known] = keys[rows[known]] == touched[known]
    return np.delete(keys, rows[known]) if known.any() else keys


def _with(keys: Keys, new: list[int]) -> Keys:
    added = np.sort(np.array(new, np.int64))
    return np.insert(keys, np.searchsorted(keys, added), added) if new else keys
