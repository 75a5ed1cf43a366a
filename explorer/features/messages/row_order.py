"""Which keys the message list has, and in what order: it searches, sorts, and then keeps up."""

from array import array
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QObject, Signal

from engine import MessagingError, Queue, QueueInfo
from engine.bodies import Choice
from engine.operations.filters import Filter, matching, search
from engine.operations.grouping.tally import places_in
from engine.operations.sorting import Order, Shift, Sort
from explorer.features.messages import shifts
from explorer.features.messages.shifts import Carry
from explorer.state.open_node import OpenNode
from explorer.state.tasks import Task
from explorer.widgets.basics import delay
from explorer.widgets.table_model import NO_KEYS, Keys

_ARRIVALS_AT_A_TIME = 5000
_SHOWING_MILLISECONDS = 200  # each repaint takes time from the search


class RowSource(NamedTuple):
    """What is listed: a queue, the filter, and how its bodies are read."""

    open_node: OpenNode
    info: QueueInfo
    filter: Filter
    choice: Choice

    def open(self) -> Queue:
        """Opens the queue to read its list, on a worker."""
        return self.open_node.listed(self.info)


class RowOrder(QObject):
    """The keys of the message list, in the order of its rows.

    They are the filter's `matches`, or those of them that it has been narrowed to.

    One task at a time works on the keys. Moves wait for it, and may overlap with its reads.
    """

    changed = Signal(object)  # a Carry
    source_changed = Signal()
    matched = Signal()  # `matches` may have changed, after the search
    progressed = Signal()
    rearranged = Signal()
    loaded = Signal()
    failed = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.keys = NO_KEYS
        self.matches = NO_KEYS  # in queue order
        self.sort: Sort | None = None
        self.incomplete = False
        self.sorted_share: float | None = None  # while it is sorting
        self.source: RowSource | None = None
        self._task: Task | None = None
        self._pages: list[Keys] | None = None  # while it is searching
        self._only: Keys | None = None
        self._placed_only: Keys | None = None  # what `_only` was when the rows last followed it
        self._order: Order | None = None
        self._moves: dict[int, bool] = {}  # whether each is ready now
        self._placing: dict[int, bool] = {}
        self._showing = delay(self, self._show_progress, _SHOWING_MILLISECONDS)

    @property
    def loading(self) -> bool:
        """Whether a search or a sort is under way."""
        return self._pages is not None or self.sorted_share is not None

    @property
    def is_searching(self) -> bool:
        """Whether more matches may still be found."""
        return self._pages is not None

    @property
    def is_narrowed(self) -> bool:
        """Whether only some of the matches get a row."""
        return self._only is not None

    @property
    def is_sorted(self) -> bool:
        """Whether the keys are sorted by a field, rather than in queue order."""
        return self._order is not None

    @property
    def found(self) -> int:
        """How many messages match so far, including those not shown yet."""
        return len(self.matches) if self._pages is None else sum(map(len, self._pages))

    def awaits(self, key: int) -> bool:
        """Whether a message has become ready, but has not been given its row yet."""
        return self._moves.get(key, self._placing.get(key, False))

    def start(self, source: RowSource | None) -> None:
        """Empties the list, and starts to fill it from another source."""
        self.source, self._order, self.matches = source, None, NO_KEYS
        self.reload()
        self._show(NO_KEYS)
        self.source_changed.emit()

    def reload(self) -> None:
        """Searches the source again. The present rows stay until there are better ones."""
        self._abandon()
        self._moves, self.incomplete = {}, False
        if source := self.source:
            self._pages = []
            self._task = source.open_node.queries.stream(
                lambda: search(source.open(), source.filter, source.choice),
                self._add_page,
                self._finish_search,
                self._fail,
                self,
            )
        self.progressed.emit()

    def read_as(self, choice: Choice) -> None:
        """Changes how bodies are read, and searches again if that could change the rows."""
        if self.source and choice != self.source.choice:
            self.source = self.source._replace(choice=choice)
            if self.source.filter.reads_bodies or self.sort:
                self.reload()
            self.source_changed.emit()

    def narrow(self, only: Keys | None, anew: bool) -> None:
        """Gives rows only to the matches among these ascending keys, or with None to all.

        Unless it is `anew`, the keys are an update of the last ones, and the rows only shift.
        """
        if only is self._only:
            return
        self._only = only
        if anew:
            self.sort_by(self.sort)
        else:
            self._place_moves()

    def sort_by(self, sort: Sort | None) -> None:
        """Sorts the keys, or with None puts them in queue order."""
        self.sort = sort
        if self._pages is None:
            self._arrange()

    def stop(self) -> None:
        """Stops the search or the sort.

        A search keeps what it has found; a sort gives way to queue order.
        """
        if self._pages is not None:
            self.incomplete = True
            self._finish_search()
        elif self.loading:
            self.sort_by(None)

    def move(self, moves: dict[int, bool]) -> None:
        """Adds and removes rows. `moves` says for each key whether its message is ready now."""
        self._moves |= moves
        self._place_moves()

    def _abandon(self) -> None:
        if self._task:
            self._task.cancel()
        self._task = self._pages = self.sorted_share = None
        self._moves, self._placing = self._placing | self._moves, {}

    def _show(self, keys: Keys, carry: Carry | None = None) -> None:
        old, self.keys = self.keys, keys
        self.changed.emit(carry or shifts.by_key(old, keys))

    def _add_page(self, page: "array[int]") -> None:
        if page and self._pages is not None:
            self._pages.append(np.frombuffer(page, np.int64))
            if not len(self.matches):
                self._show_progress()
            else:
                self._show_soon()

    def _show_soon(self) -> None:
        if not self._showing.isActive():
            self._showing.start()

    def _show_progress(self) -> None:
        """Shows what has been found. A list that is read anew stays until there is more to show."""
        if self._pages and self.found > len(self.matches) and not self.is_sorted:
            self.matches = np.concatenate(self._pages)
            self._pages = [self.matches]
            if not self.is_narrowed:
                self._show(self.matches)
        self.progressed.emit()

    def _finish_search(self) -> None:
        self.matches = np.concatenate([NO_KEYS, *(self._pages or ())])
        if self.sort or self.is_sorted or self.is_narrowed:
            self._arrange()
        else:
            self._abandon()
            self._finish_loading(self.matches)

    def _fail(self, error: MessagingError) -> None:
        self.stop()
        self.failed.emit(error)

    def _arrange(self) -> None:
        source, sort, old, matches, only = (
            self.source,
            self.sort,
            self.keys,
            self.matches,
            self._only,
        )
        if source is None:
            return

        def work() -> Iterator[float | tuple[Order | None, Keys, Carry]]:
            keys = matches if only is None else _among(matches, only)
            if sort is None:
                yield None, keys, shifts.reshuffled(old, keys, slice(None))
                return
            order = Order(source.open(), sort, source.choice)
            yield from order.arrange(keys)
            yield order, order.keys, shifts.reshuffled(old, keys, order.sources)

        def take(news: float | tuple[Order | None, Keys, Carry]) -> None:
            if isinstance(news, tuple):
                before = self._order.sort if self._order else None
                self._abandon()
                self._order, self._placed_only = news[0], only
                self._finish_loading(*news[1:])
                if sort != before:
                    self.rearranged.emit()
            else:
                self.sorted_share = news
                self._show_soon()

        self._abandon()
        self.sorted_share = 0.0
        self._task = source.open_node.queries.stream(work, take, None, self._fail, self)
        self.progressed.emit()

    def _finish_loading(self, keys: Keys, carry: Carry | None = None) -> None:
        self._show(keys, carry)
        self._place_moves()
        self.loaded.emit()
        self.matched.emit()

    def _place_moves(self) -> None:
        source, order, keys, only = self.source, self._order, self.keys, self._only
        is_behind = self._moves or (only is not None and only is not self._placed_only)
        if self._task or not (source and is_behind):
            return
        gone = [key for key, is_ready in self._moves.items() if not is_ready]
        ready = [key for key, is_ready in self._moves.items() if is_ready]
        if not (source.filter or order or self.is_narrowed):
            self._moves = {}
            keys, shift = shifts.in_queue_order(keys, gone, ready)
            self._take_shift((keys, keys, shift))
            return
        ready, later = ready[:_ARRIVALS_AT_A_TIME], ready[_ARRIVALS_AT_A_TIME:]
        self._placing, self._moves = self._moves, dict.fromkeys(later, True)
        old_matches, self._placed_only = self.matches, only

        def work() -> tuple[Keys, Keys, Shift]:
            fitting, wanted = ready, source.filter
            if wanted:
                fitting = matching(source.open(), wanted, ready, source.choice).tolist()
            leaving = [*gone, *set(ready).difference(fitting)]
            matches, shift = shifts.in_queue_order(old_matches, leaving, fitting)
            if only is None and order is None:
                return matches, matches, shift
            if only is not None:
                leaving, fitting = _differences(np.sort(keys), _among(matches, only))
            if order is None:
                return matches, *shifts.in_queue_order(keys, leaving, fitting)
            shift = order.change(leaving, fitting)
            return matches, order.keys, shift

        self._task = source.open_node.queries.run(work, self._take_shift, self._fail_to_place, self)

    def _take_shift(self, result: tuple[Keys, Keys, Shift]) -> None:
        self.matches, keys, shift = result
        self._task, self._placing = None, {}
        if keys is not self.keys:
            self._show(keys, shifts.along(shift))
        self._place_moves()
        self.matched.emit()

    def _fail_to_place(self, error: MessagingError) -> None:
        self._abandon()  # the next move tries again
        self.failed.emit(error)


def _among(keys: Keys, ascending: Keys) -> Keys:
    return keys[places_in(ascending, keys) >= 0]


def _differences(old: Keys, new: Keys) -> tuple[list[int], list[int]]:
    """The keys that only the old have, and those that only the new have. Both are ascending."""
    return old[places_in(new, old) < 0].tolist(), new[places_in(old, new) < 0].tolist()
