"""Searches every queue of a node, with its dead letters and journals."""

from array import array
from collections.abc import Callable, Iterator
from contextlib import suppress

from PySide6.QtWidgets import QWidget

from engine import MessagingError, QueueInfo, QueueNotFound
from engine.model.wording import counted
from engine.operations.field_names import Absence, FieldSample, absent_from_all, sample_fields
from engine.operations.filters import holding_messages, search_all
from explorer.features.brokers.unseen import UnseenQueues
from explorer.features.messages.filter_bar import FilterBar
from explorer.features.messages.found import FoundModel
from explorer.state.open_node import OpenNode
from explorer.state.query import Query
from explorer.state.tasks import Latest
from explorer.state.workspace import Place, Shown, Workspace
from explorer.text.fields import absence_text
from explorer.widgets.basics import ElidedLabel, button
from explorer.widgets.dialog import Dialog
from explorer.widgets.table import Table

_SAMPLED_QUEUES = 50
_SAMPLED_MESSAGES = 100  # of each


class NodeSearch(Dialog):
    """The Search Whole Node dialog. On a broker it searches only the loaded lists."""

    def __init__(
        self,
        parent: QWidget,
        workspace: Workspace,
        open_node: OpenNode,
        use: Callable[[Query], object],
    ) -> None:
        """`use` filters the window's message list."""
        super().__init__(parent, f"Search {open_node.name}", None)
        self._workspace = workspace
        self._open_node = open_node
        self._use = use
        self._search = Latest(open_node.queries, self)
        self._searching = self._incomplete = False
        self._matched: set[str] = set()
        self._absence: Absence | None = None
        self.bar = FilterBar(workspace.preferences, margin=0)
        self.model = FoundModel(open_node)
        self.table = Table(self.model, "Messages found", framed=True)
        self.summary = ElidedLabel("muted")
        self.reveal = button("&Open Message", lambda: self._reveal(self._row()))
        self.in_queue = button("Show in &Queue", self._show_in_queue)
        self.in_queue.setToolTip("List this queue's matches in the window, to act on them")
        parts: list[QWidget] = [self.bar, self.table, self.summary]
        if not open_node.has_live_lists:
            self.unseen = UnseenQueues(workspace, open_node)
            self.unseen.loaded.connect(self._start)
            self.unseen.loaded.connect(self._describe)
            self.finished.connect(self.unseen.stop)
            parts.append(self.unseen)
        self.lay_out(*parts, footer=(self.reveal, self.in_queue))
        self.bar.changed.connect(self._start)
        self.bar.text.entered.connect(self._learn_vocabulary)
        self.bar.status.stop_asked.connect(self._stop)
        self.bar.status.again_asked.connect(self._start)
        self.model.shifted.connect(self._describe)
        self.table.selectionModel().selectionChanged.connect(self._describe)
        self.table.opened.connect(self._reveal)
        workspace.preferences.zone_changed.connect(self.model.reword)
        open_node.closing.connect(self.close)
        self.finished.connect(self._stop)
        self._describe()
        self.prefer_size(960, 540)
        self.bar.text.setFocus()

    def _queues(self) -> list[QueueInfo]:
        open_node = self._open_node
        loaded = (
            open_node.infos[address] for address, load in open_node.loads.items() if load.snapshot
        )
        infos = holding_messages(open_node.infos.values()) if open_node.has_live_lists else loaded
        return sorted(infos, key=lambda info: info.address.casefold())

    def _scope(self) -> str:
        loads = [each for each in self._open_node.loads.values() if each.snapshot]
        count = counted(sum(each.count for each in loads))
        return f"Only what is loaded is searched: {count} of {counted(len(loads), 'queue')}."

    def _start(self) -> None:
        open_node, wanted = self._open_node, self.bar.filter
        infos = {info.address: info for info in self._queues()}
        choices = {address: self._workspace.choice(open_node, address) for address in infos}

        def add(found: tuple[str, "array[int]"]) -> None:
            address, keys = found
            if keys:
                self._matched.add(address)
                self.model.add(infos[address], choices[address], keys)

        def finish() -> None:
            self._finish()
            if not self._matched:
                self._search.run(
                    lambda: absent_from_all(open_node.node, choices, wanted.selector),
                    self._explain,
                    failed=self.fail,
                )

        self._search.cancel()
        self._searching, self._incomplete, self._matched = bool(wanted), False, set()
        self._absence = None
        self.problem.say("")
        self.model.clear()
        if wanted:
            self._search.run(
                lambda: search_all(open_node.node, choices, wanted), add, finish, self._fail
            )

    def _finish(self) -> None:
        self._searching = False
        self.model.show_all()

    def _explain(self, absence: Absence) -> None:
        self._absence = absence
        self._describe()

    def _stop(self) -> None:
        self._search.cancel()
        self._incomplete = self._searching
        self._finish()

    def _fail(self, error: MessagingError) -> None:
        self._stop()
        self.fail(error)

    def _learn_vocabulary(self) -> None:
        open_node, infos = self._open_node, self._queues()[:_SAMPLED_QUEUES]

        def samples() -> Iterator[FieldSample]:
            for info in infos:
                with suppress(QueueNotFound):
                    yield sample_fields(open_node.open(info), count=_SAMPLED_MESSAGES)

        open_node.queries.stream(samples, self.bar.text.learn, None, self.fail, self)

    def _row(self) -> int:
        return self.table.currentIndex().row()

    def _reveal(self, row: int) -> None:
        if message := self.model.message(row):
            self._workspace.reveal(Shown(self._open_node, self.model.info(row).address, message))

    def _show_in_queue(self) -> None:
        address = self.model.info(self._row()).address
        if address not in self._open_node.infos:
            self.fail(f"“{address}” has been deleted.")
            return
        self._workspace.go(Place(self._open_node, address=address))
        self._use(self.bar.query)

    def _describe(self) -> None:
        found, empty = self.model.found, self.table.empty
        for each in (self.reveal, self.in_queue):
            each.setEnabled(bool(self.table.selected_ranges()))
        where = f"{counted(found)} in {counted(len(self._matched), 'queue')}"
        scope = "" if self._open_node.has_live_lists else self._scope()
        self.summary.setText(". ".join(filter(None, (where if found else "", scope))))
        if self.bar.filter:
            self.bar.status.show_found(found, self._searching, self._incomplete)
        else:
            self.bar.status.hide_all()
        if found or self._searching:
            empty.hide()
        elif self._incomplete:
            empty.say("search", "Nothing found so far", "Later messages may match.")
        elif self.bar.filter:
            hint = absence_text(self._absence) if self._absence else "Change the filter."
            empty.say("search", "No message matches", hint)
        elif scope:
            empty.say("search", "Search the loaded lists", "A search reads nothing from a broker.")
        else:
            empty.say("search", "Search all queues", "Dead letters and journals are searched too.")
