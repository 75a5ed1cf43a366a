"""Keeps count of the messages that the filter matches, while they are found, come and go."""

import time
from collections.abc import Iterable, Iterator
from typing import Any

from PySide6.QtCore import QObject, Signal

from engine import MessagingError
from engine.operations.grouping.fields import Grouping, suggest
from engine.operations.grouping.tally import Tally, count
from engine.query.fields import Field
from explorer.features.messages.groups.summary import Summary, Wishes, summarise
from explorer.features.messages.row_order import RowOrder, RowSource
from explorer.state.tasks import Task
from explorer.widgets.basics import delay
from explorer.widgets.table_model import Keys

_REST_SECONDS = 0.2
_COUNTING_REST_SECONDS = 0.5  # each summary takes time from the count
_DEEP, _HEAD_START_MILLISECONDS = 20_000, 70
_PATIENCE_SECONDS = 3  # a recount that takes longer is shown, and can be stopped
_REST_PER_WORK = 3  # so that a deep, busy queue takes only a part of a core


class Census(QObject):
    """Tallies the matches of a `RowOrder` with one task, and sums the tally up with another.

    Both rest between rounds, except that what the user asks for is done at once.
    """

    changed = Signal()  # the summary, or whether it is counting

    def __init__(self, row_order: RowOrder, parent: QObject) -> None:
        super().__init__(parent)
        self.summary = Summary()
        self.wishes = Wishes()
        self.suggested: Grouping | None = None  # once the queue's first messages have been seen
        self.is_stopped = False
        self.failure = ""  # why it stopped by itself
        self._row_order = row_order
        self._source: RowSource | None = None
        self._fields: tuple[Field, ...] | None = None
        self._tally: Tally | None = None
        self._is_whole = False  # a tally has reached the end of a finished search
        self._asked: Keys | None = None  # the matches that were last given to be tallied
        self._returned: set[int] = set()
        self._summed: Tally | None = None
        self._counting: Task | None = None
        self._summing: Task | None = None
        self._rest = delay(self, self._work)
        row_order.source_changed.connect(self._follow_source)
        row_order.progressed.connect(self._work)
        row_order.loaded.connect(self._recover)
        row_order.matched.connect(self._work)

    @property
    def grouping(self) -> Grouping:
        """What is counted by: the user's fields, or else the suggested ones."""
        grouping = self.suggested or Grouping()
        fields = grouping.fields if self._fields is None else self._fields
        choice = self._source.choice if self._source else grouping.choice
        return Grouping(fields, grouping.clock, choice)

    @property
    def is_settled(self) -> bool:
        """Whether the summary is of all that will be counted, and of the groups now chosen."""
        is_done = self.summary.is_whole or self.is_stopped
        return is_done and self.summary.wishes.chosen == self.wishes.chosen

    def group_by(self, fields: tuple[Field, ...] | None) -> None:
        """Counts by other fields: by none for only the times, and for None as suggested."""
        before, self._fields = self.grouping, fields
        if self.grouping != before:
            self.wishes = Wishes()
            self._restart()

    def wish(self, **changes: Any) -> None:
        """Changes some of the `Wishes`, and sums up anew."""
        if (wishes := self.wishes._replace(**changes)) != self.wishes:
            self.wishes = wishes
            self.sum_up_now()
            self.changed.emit()

    def sum_up_now(self) -> None:
        """Renews the summary without a rest."""
        self._summed = None
        self._rest.stop()
        self._work()

    def read_again(self, keys: Iterable[int]) -> None:
        """Notes messages whose fields may have changed, since they were delivered and came back."""
        if self.grouping.fields and not self.is_stopped:
            self._returned.update(keys)
            self._work()

    def stop(self) -> None:
        """Stops counting, and keeps what has been counted."""
        if self._counting:
            self._counting.cancel()
        self._counting, self._asked, self.is_stopped = None, None, True
        self.sum_up_now()
        self.changed.emit()

    def resume(self) -> None:
        """Goes on from where it was stopped."""
        self.is_stopped, self.failure = False, ""
        self.sum_up_now()
        self.changed.emit()

    def _follow_source(self) -> None:
        old, new = self._source, self._row_order.source
        self._source = new
        if not (old and new and old.info.guid == new.info.guid):
            self.suggested, self.wishes = None, Wishes()
        self._restart()
        if new and new.info.depth > _DEEP:  # or the count would hold up the list's first rows
            self._rest.start(_HEAD_START_MILLISECONDS)

    def _restart(self) -> None:
        for task in (self._counting, self._summing):
            if task:
                task.cancel()
        self._counting = self._summing = self._tally = self._asked = None
        self._is_whole = self.is_stopped = False
        self._returned, self.failure = set(), ""
        self.summary = Summary(grouping=self.grouping)
        self.sum_up_now()
        self.changed.emit()

    def _work(self) -> None:
        if (source := self._source) and not self._rest.isActive():
            self._count(source)
            self._sum_up(source)

    def _count(self, source: RowSource) -> None:
        keys, is_final = self._row_order.matches, not self._row_order.is_searching
        is_news = keys is not self._asked or self._returned or (is_final and not self._is_whole)
        if self._counting or self.is_stopped or not is_news or not (len(keys) or is_final):
            return
        tasks = source.open_node.waits  # it may take long, and the list's rows need the pool
        if self.suggested is None and len(keys):
            self._counting = tasks.run(
                lambda: suggest(source.open(), keys.data), self._take_suggestion, self._fail, self
            )
            return
        grouping, known, returned = self.grouping, self._tally, list(self._returned)
        self._asked, self._returned, began = keys, set(), time.monotonic()

        def work() -> Iterator[Tally]:
            valid = known.without(returned) if known and returned else known
            return count(source.open(), grouping, keys, valid)

        def take(tally: Tally) -> None:
            if tally.keys is keys:
                self._counting, self._is_whole = None, self._is_whole or is_final
            elif self._is_whole and time.monotonic() - began > _PATIENCE_SECONDS:
                self._is_whole, self._summed = False, None
            if tally.keys is keys or not self._tally or len(tally.keys) > len(self._tally.keys):
                self._tally = tally
            if self._is_whole and not self.summary.is_whole:
                self._rest.stop()
            self._work()

        self._counting = tasks.stream(work, take, None, self._fail, self)

    def _take_suggestion(self, grouping: Grouping) -> None:
        self.suggested = grouping
        self._restart()

    def _sum_up(self, source: RowSource) -> None:
        tally, wishes, last = self._tally, self.wishes, self.summary
        if self._summing or tally is None or tally is self._summed:
            return
        self._summed, is_whole, began = tally, self._is_whole, time.monotonic()

        def work() -> Summary:
            return summarise(source.open(), tally, wishes, last.values())

        def take(summary: Summary) -> None:
            self._summing, self.summary = None, summary._replace(is_whole=is_whole)
            if self._summed is None or self._is_whole != is_whole:  # someone waits for the next
                self._work()
            else:
                least = _REST_SECONDS if is_whole else _COUNTING_REST_SECONDS
                rest = max(least, _REST_PER_WORK * (time.monotonic() - began))
                self._rest.start(round(1000 * rest))
            self.changed.emit()

        self._summing = source.open_node.queries.run(work, take, self._fail_to_sum, self)

    def _fail(self, error: MessagingError) -> None:
        self.failure = str(error)
        self.stop()

    def _recover(self) -> None:
        """Tries again once the list has been read anew, as when a lost node is back."""
        if self.failure:
            self.resume()

    def _fail_to_sum(self, error: MessagingError) -> None:
        self._summing = self._tally = None
        self._is_whole = False
        self._fail(error)
