"""The queues of a broker that a search has not seen: names them, and loads them when asked."""

from collections import deque
from contextlib import suppress
from typing import NamedTuple

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget
from shiboken6 import isValid

from engine import Capability, MessagingError, Progress, QueueInfo, QueueNotFound
from engine.model.wording import counted
from explorer.features.brokers.loader import load_queue
from explorer.shared.costly_looks import READS_AGAIN
from explorer.state.load import FIRST_MESSAGES, Load
from explorer.state.open_node import OpenNode
from explorer.state.workspace import Workspace
from explorer.text.wording import one_line
from explorer.widgets.basics import button, label, row
from explorer.widgets.dialog import Dialog
from explorer.widgets.fields import Switch
from explorer.widgets.table import Table
from explorer.widgets.table_model import Column, ListModel

_NAMED = 5


class _Remark(NamedTuple):
    queue: str
    text: str


class UnseenQueues(QWidget):
    """A bar that says which queues a search leaves out, with a button to load them."""

    loaded = Signal()

    def __init__(self, workspace: Workspace, open_node: OpenNode) -> None:
        super().__init__()
        self._workspace, self._open_node = workspace, open_node
        self._waiting: deque[tuple[QueueInfo, bool]] = deque()  # with whether its cost is accepted
        self._is_busy = False
        self.words = label(role="muted", wrap=True)
        self.details = button("Show &All…", self._show_all)
        self.load = button("&Load Them…", self._survey)
        layout = row(self.words, self.details, self.load)
        layout.setStretch(0, 1)
        self.setLayout(layout)
        workspace.load_changed.connect(self._describe)
        open_node.updated.connect(self._describe)
        self._describe()

    def stop(self) -> None:
        """Loads no further queue."""
        self._waiting.clear()

    def _holding(self) -> list[tuple[QueueInfo, Load]]:
        infos = sorted(self._open_node.infos.values(), key=lambda info: info.address.casefold())
        loads = self._open_node.loads
        return [
            (info, loads.get(info.address) or Load())
            for info in infos
            if info.known("depth") != 0 or info.is_stream
        ]

    def _unloaded(self) -> list[QueueInfo]:
        return [info for info, load in self._holding() if not (load.snapshot or load.running)]

    def _left_out(self) -> list[_Remark]:
        remarks = (_Remark(info.address, _why_left_out(load)) for info, load in self._holding())
        return [each for each in remarks if each.text]

    def _describe(self) -> None:
        left_out = self._left_out()
        names = _listed([f"“{each.queue}”" for each in left_out])
        self.words.setText(
            f"Left out, wholly or in part: {names}." if names else "No queue is left out."
        )
        self.details.setEnabled(bool(left_out))
        self.load.setEnabled(not self._is_busy and bool(self._unloaded()))

    def _show_all(self) -> None:
        dialog = Dialog(self.window(), "Queues Left Out", None)
        dialog.lay_out(_table(self._left_out()))
        dialog.prefer_size(720, 360)
        dialog.open()

    def _survey(self) -> None:
        open_node, infos = self._open_node, self._unloaded()

        def costs() -> dict[str, str]:
            found = {}
            for info in infos:
                with suppress(QueueNotFound):
                    found[info.address] = open_node.open(info).why_unsafe_to_load()
            return found

        def fail(error: MessagingError) -> None:
            self._set_busy(False)
            self.words.setText(str(error))

        self._set_busy(True)
        open_node.waits.run(costs, lambda found: self._ask(infos, found), fail, self)

    def _ask(self, infos: list[QueueInfo], costs: dict[str, str]) -> None:
        open_node = self._open_node
        for address in costs.keys() & open_node.infos.keys():
            open_node.loads.setdefault(address, Load()).unsafe = costs[address]
        infos = [info for info in infos if info.address in costs]

        def start(agreed: bool) -> None:
            self._waiting.extend(
                (info, bool(costs[info.address]))
                for info in infos
                if agreed or not costs[info.address]
            )
            self._load_next()

        self._set_busy(False)
        if open_node.can(Capability.HARMLESS_LOOKS) or all(info.is_stream for info in infos):
            start(agreed=False)
        else:
            prompt = _Prompt(self.window(), costs)
            prompt.accepted.connect(lambda: start(prompt.costly.value()))
            prompt.open()

    def _load_next(self, last: Progress | None = None) -> None:
        if last and last.cancelled:
            self.stop()
        if not self._waiting:
            self._set_busy(False)
            self.loaded.emit()
            return
        self._set_busy(True)
        info, agreed = self._waiting.popleft()
        load = self._open_node.loads.get(info.address)
        if load and (load.running or load.snapshot):  # the window has loaded it meanwhile
            self._load_next()
        else:
            load_queue(self._workspace, self._open_node, info, FIRST_MESSAGES, agreed, self._ended)

    def _ended(self, progress: Progress) -> None:
        if isValid(self):  # the job outlives the dialog
            self._load_next(progress)

    def _set_busy(self, is_busy: bool) -> None:
        self._is_busy = is_busy
        self._describe()


class _Prompt(Dialog):
    """Asks before loading, and apart from that for the queues where a look has a cost."""

    def __init__(self, parent: QWidget, costs: dict[str, str]) -> None:
        super().__init__(parent, "Load Queues", "Load")
        costly = [name for name, cost in costs.items() if cost]
        self.question = label(f"Load {counted(len(costs), 'queue')} to search?", "strong", True)
        marks = (
            f"Up to {FIRST_MESSAGES:,} messages of each are read. RabbitMQ marks them as "
            "redelivered, and consumers wait for them meanwhile."
        )
        self.costly = Switch(f"&Include {counted(len(costly), 'queue')} where a look has a cost")
        # Queues with the same limit differ only in their names.
        alike: dict[str, list[str]] = {}
        for name in costly:
            alike.setdefault(costs[name].removeprefix(f"“{name}”"), []).append(f"“{name}”")
        sentences = [
            f"{'Each of ' if len(names) > 1 else ''}{_listed(names)}{cost}"
            for cost, names in alike.items()
        ]
        self.costs = label("\n\n".join([*sentences, READS_AGAIN]), "muted", True)
        self.lay_out(self.question, label(marks, "muted", True), self.costly, self.costs)
        for each in (self.costly, self.costs):
            each.setVisible(bool(costly))
        if len(costly) == len(costs):
            self.ok.setEnabled(False)
            self.costly.toggled.connect(self.ok.setEnabled)
        self.setMinimumWidth(520)

    def submit(self) -> None:
        self.accept()


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
    return ", ".join(names[:_NAMED]) + more


def _why_left_out(load: Load) -> str:
    if not load.snapshot:
        return load.failure or ("A look has a cost." if load.unsafe else "It is not loaded.")
    if load.is_partial:
        return f"Only the first {load.count:,} of {counted(load.depth)} are loaded."
    return ""


def _table(remarks: list[_Remark]) -> Table:
    model = ListModel[_Remark](
        (Column("Queue", 24), Column("Why", 0)), lambda each: [*map(one_line, each)]
    )
    model.set_items(remarks)
    return Table(model, "Queues left out", framed=True)
