"""The ready messages of one queue. It holds all their keys, and reads only the rows in view."""

from array import array
from collections import OrderedDict
from collections.abc import Iterable, Sequence

import numpy as np
from PySide6.QtCore import QTimer, Signal

from engine import Message, MessagingError, QueueInfo
from engine.selectors import compile_selector
from explorer.messages.cells import COLUMNS, cells
from explorer.state.link import Link
from explorer.state.tasks import Task
from explorer.state.updates import PREVIEW_BYTES, Update
from explorer.widgets.table_model import NO_KEYS, KeyedModel, Keys

_CACHED_ROWS = 4000
_ROWS_AROUND = 60  # read on each side of those in view, so that scrolling finds them there


class MessageModel(KeyedModel):
    rows_read = Signal()
    loaded = Signal()
    failed = Signal(object)

    def __init__(self) -> None:
        super().__init__(COLUMNS)
        self.link: Link | None = None
        self.info: QueueInfo | None = None
        self.selector = ""
        self.loading = False
        self._cache: OrderedDict[int, Message] = OrderedDict()
        self._cells: dict[int, Sequence[str]] = {}
        self._unreadable: set[int] = set()
        self._wanted: list[int] = []
        self._loader: Task | None = None
        self._reader: Task | None = None
        self._pages: list[Keys] = []
        self._moves: dict[int, Message | None] = {}  # held back while the keys are loading
        self._soon = QTimer(self)
        self._soon.setSingleShot(True)
        self._soon.timeout.connect(self._read_wanted)

    def show(self, link: Link | None, info: QueueInfo | None, selector: str = "") -> None:
        self.link, self.info, self.selector = link, info, selector
        if self._reader:
            self._reader.cancel()
        self._reader = None
        for store in (self._cache, self._cells, self._unreadable, self._wanted):
            store.clear()
        self._load()
        self.set_keys(NO_KEYS)

    def take(self, update: Update) -> None:
        if self.info is None:
            return
        if update.complete:
            self._load()
        elif self.info.address in update.emptied:
            self.show(self.link, self.info, self.selector)
        elif moves := update.moves.get(self.info.address):
            self._moves.update(moves)
            if not self.loading:
                self.set_keys(self._moved(self.keys))

    def message(self, row: int) -> Message | None:
        """None until it has been read, which this asks for."""
        key = int(self.keys[row])
        message = self._cache.get(key)
        if message:
            self._cache.move_to_end(key)
        elif key not in self._unreadable:
            self._wanted.append(row)
            self._soon.start()
        return message

    def cells(self, row: int) -> Sequence[str] | None:
        message = self.message(row)
        if message and message.key not in self._cells:
            self._cells[message.key] = cells(message)
        return self._cells[message.key] if message else None

    def _load(self) -> None:
        link, info, selector = self.link, self.info, self.selector
        if self._loader:
            self._loader.cancel()
        self._pages, self._moves = [], {}
        self.loading = bool(link and info)
        if link and info:
            self._loader = link.queries.stream(
                lambda: filter(None, link.open(info).keys(selector)),
                self._add_page,
                self._finish_loading,
                self._fail,
                self,
            )

    def _add_page(self, page: "array[int]") -> None:
        self._pages.append(np.frombuffer(page, np.int64))
        # Each showing costs in proportion to the rows, so they get rarer as the list grows.
        if sum(map(len, self._pages)) > 4 * len(self.keys):
            self.set_keys(np.concatenate(self._pages))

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
        matches = compile_selector(self.selector) or bool
        ready = [message for message in moves.values() if message and matches(message)]
        self._remember(ready[-_ROWS_AROUND:])
        self._remember([message for message in ready if message.key in self._cache])
        touched = np.fromiter(moves, np.int64, len(moves))
        rows = np.searchsorted(keys, touched)
        known = rows < len(keys)
        known[known] = keys[rows[known]] == touched[known]
        if known.any():
            keys = np.delete(keys, rows[known])
        added = np.sort(np.array([message.key for message in ready], np.int64))
        return np.insert(keys, np.searchsorted(keys, added), added) if len(added) else keys

    def _read_wanted(self) -> None:
        link, info = self.link, self.info
        if self._reader or not (link and info):
            return
        wanted, self._wanted = self._wanted[-200:], []  # the newest wishes win
        around = {row // _ROWS_AROUND + step for row in wanted for step in (-1, 0, 1)}
        keys = [
            key
            for block in around - {-1}
            for key in self.keys[block * _ROWS_AROUND : (block + 1) * _ROWS_AROUND].tolist()
            if key not in self._cache
        ]
        if keys:
            self._reader = link.queries.run(
                lambda: link.open(info).fetch(keys, max_body=PREVIEW_BYTES),
                lambda messages: self._take_rows(keys, messages),
                lambda error: self._take_rows(keys, [], error),
                self,
            )

    def _take_rows(
        self, asked: list[int], messages: list[Message], error: MessagingError | None = None
    ) -> None:
        self._reader = None
        self._remember(message for message in messages if message.key not in self._cache)
        self._unreadable.update(set(asked) - {message.key for message in messages})
        self.repaint()
        self.rows_read.emit()
        self._soon.start()
        if error:
            self.failed.emit(error)

    def _remember(self, messages: Iterable[Message]) -> None:
        for message in messages:
            self._cache[message.key] = message
            self._cells.pop(message.key, None)
        while len(self._cache) > _CACHED_ROWS:
            self._cells.pop(self._cache.popitem(last=False)[0], None)
