"""A table that reads its rows from a node, and keeps them current while it is in view."""

import time
from collections.abc import Callable
from typing import Generic, TypeVar

from PySide6.QtCore import QTimer
from PySide6.QtGui import QHideEvent, QShowEvent

from engine import QueueNotFound
from explorer.state.open_node import OpenNode
from explorer.state.tasks import Task
from explorer.state.workspace import Workspace
from explorer.widgets.page import Page
from explorer.widgets.table import Table
from explorer.widgets.table_model import ListModel

T = TypeVar("T")


class LiveList(Page, Generic[T]):
    """The base of the tabs that list something of a node. Subclasses give `reader`.

    It reads again when its node changes, and each second for the ages it shows.
    """

    WHEN_EMPTY: tuple[str, str, str]  # an icon, a title and a hint
    least_rest = 0.0  # the seconds between two reads

    def __init__(self, workspace: Workspace, model: ListModel[T], name: str) -> None:
        super().__init__()
        self.workspace = workspace
        self.model = model
        self.table = Table(model, name)
        self.first_stop = self.table
        self._task: Task | None = None
        self._stale = False
        self._asked_at = 0.0
        self._rest = QTimer(self)
        self._rest.setSingleShot(True)
        self._rest.timeout.connect(self._go_on)
        self._clock = QTimer(self)
        self._clock.setInterval(1000)
        self._clock.timeout.connect(self.refresh)
        workspace.updated.connect(self.refresh)
        workspace.mode_changed.connect(self.refresh)
        workspace.jobs.ended.connect(self.refresh)
        workspace.place_changed.connect(self.restart)

    def reader(self) -> tuple[OpenNode, Callable[[], list[T]]] | None:
        """The node to ask and the function that reads the rows on a worker, or None for no rows."""
        raise NotImplementedError

    def present(self, items: list[T]) -> None:
        """Shows the rows that have been read."""
        self.model.set_items(items)
        if items:
            self.table.empty.hide()
        else:
            self.table.empty.say(*self.WHEN_EMPTY)
        self.describe()

    def describe(self) -> None:
        """Updates what stands around the table. It is called when the rows have changed."""

    def selected_items(self) -> list[T]:
        """The items of the selected rows."""
        return [self.model.items[row] for row in self.table.selected_rows()]

    @property
    def selected(self) -> T | None:
        """The first selected item, if any."""
        return next(iter(self.selected_items()), None)

    def restart(self) -> None:
        """Empties the table and reads it anew, as when the user goes elsewhere."""
        if self._task:
            self._task.cancel()
        self._task = None
        self._rest.stop()
        self.model.set_items([])
        self.describe()
        self.refresh()

    def refresh(self) -> None:
        """Reads the rows again if they are in view, after any read that is under way."""
        self._stale = self._task is not None
        if self.isVisible() and not self._stale and (reader := self.reader()):
            open_node, read = reader
            if open_node.trouble:  # the tree says so, and an update tells when it is back
                return
            self._asked_at = time.monotonic()
            self._task = open_node.queries.run(read, self._take, self._fail, self)

    def showEvent(self, event: QShowEvent) -> None:
        self._clock.start()
        self.describe()  # or its buttons would be enabled until the first rows come
        self.refresh()

    def hideEvent(self, event: QHideEvent) -> None:
        self._clock.stop()

    def _take(self, items: list[T]) -> None:
        self.present(items)
        # A costly read earns a longer rest, so that steady traffic cannot keep a core busy.
        rest = max((time.monotonic() - self._asked_at) * 5, self.least_rest)
        self._rest.start(round(rest * 1000))

    def _go_on(self) -> None:
        self._task = None
        if self._stale:
            self.refresh()

    def _fail(self, error: Exception) -> None:
        self._task = None
        self.report(error)

    def report(self, error: Exception) -> None:
        """Tells the user that a read failed, unless the queue has just been deleted."""
        if not isinstance(error, QueueNotFound):
            self.workspace.failed.emit(error)
