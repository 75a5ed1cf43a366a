"""Shows how a RabbitMQ virtual host differs from another that is open, or from a file."""

from pathlib import Path

from PySide6.QtWidgets import QComboBox, QWidget

from engine import Capability, MessagingError
from engine.operations.files.text import Misencoded
from engine.service.definition_files.virtual_hosts import (
    Comparison,
    HostDifference,
    HostFile,
    SeveralHosts,
    compare_hosts,
    read_host_file,
)
from explorer.features.files.encoding_choice import EncodingChoice
from explorer.state.open_node import OpenNode
from explorer.state.tasks import Latest
from explorer.state.workspace import Workspace
from explorer.text.virtual_hosts import comparison_text, difference_cells
from explorer.text.wording import one_line
from explorer.widgets.basics import button, label, row
from explorer.widgets.dialog import Dialog, form
from explorer.widgets.fields import Fixed
from explorer.widgets.file_dialogs import ask_for_file
from explorer.widgets.table_model import Column, ListModel
from explorer.widgets.tinted_table import TintedTable

_COLUMNS = (
    Column("State", 11),
    Column("Kind", 10, muted=True),
    Column("Name", 32),
    Column("Here", 27),
    Column("There", 0),
)
_TINTS = {"only here": "accent", "only there": "second_series", "changed": "danger"}


class CompareDefinitionsDialog(Dialog):
    """Lists the queues, exchanges, bindings and policies that differ. It changes nothing."""

    def __init__(self, parent: QWidget, workspace: Workspace, open_node: OpenNode) -> None:
        super().__init__(parent, "Compare Definitions", None)
        self._open_node = open_node
        self._latest = Latest(open_node.queries, self)
        others = [
            e for e in workspace.open_nodes if e is not open_node and e.can(Capability.ROUTING)
        ]
        self._others: list[OpenNode | Path] = list(others)
        self.there, self.host, self.encoding = QComboBox(), QComboBox(), EncodingChoice()
        self.there.addItems([one_line(each.name) for each in others])
        self.there.setPlaceholderText("Another virtual host that is open, or a file")
        self.there.setAccessibleName("What to compare with")
        self.host.setPlaceholderText("Choose the virtual host")
        self.host.setAccessibleName("The file's virtual host")
        self.host.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.file = button("&File…", self._ask_for_file)
        self.again = button("Compare &Again", self._compare)
        self.summary = label(role="strong", wrap=True)
        model = ListModel[HostDifference](_COLUMNS, _cells)
        self.table = TintedTable(model, "Differences", 0, lambda each: _TINTS[each.state])
        self.table.setProperty("framed", True)
        self.details = Fixed("")  # a long row can be read to its end here
        self.details.setAccessibleName("The selected difference")
        choices = row(self.there, self.host, self.encoding.caption, self.encoding, self.file)
        choices.setStretch(0, 1)
        self.lay_out(
            form(("Here", label(one_line(open_node.name))), ("There", choices)),
            self.summary,
            self.table,
            self.details,
            footer=(self.again,),
        )
        self.prefer_size(1000, 560)
        self.there.activated.connect(self._start)
        self.host.activated.connect(self._compare)
        self.encoding.activated.connect(self._compare)
        self.table.chosen.connect(self._show_details)
        open_node.closing.connect(self.close)
        self._start()

    def _ask_for_file(self) -> None:
        def chosen(path: Path) -> None:
            self._others.append(path)
            self.there.addItem(one_line(path.name))
            self.there.setCurrentIndex(self.there.count() - 1)
            self._start()

        ask_for_file(self, "Compare Definitions", chosen, "Definitions (*.json);;All files (*)")

    def _start(self) -> None:
        self._offer_hosts([], None)
        self.encoding.setCurrentIndex(0)
        self.encoding.hide()
        self.encoding.caption.hide()
        self._compare()

    def _compare(self) -> None:
        self.problem.say("")
        self.summary.setText("")
        self.details.hide()
        self.again.setEnabled(bool(self._others))
        if not self._others:
            hint = "Choose a file of definitions, or first open the other virtual host."
            self.table.present([], "export", "Nothing to compare with yet", hint)
            return
        self.table.present([], "refresh", "Comparing…", "")
        node, other = self._open_node.node, self._others[self.there.currentIndex()]
        host, encoding = self.host.currentData(), self.encoding.value()

        def work() -> list[tuple[Comparison, HostFile]]:
            if isinstance(other, Path):
                there = read_host_file(other, host, encoding, node.routing.host)
            else:
                there = HostFile(other.node.routing.definitions(), None, [])
            return [(compare_hosts(node.routing.definitions(), there.definitions), there)]

        self._latest.run(work, lambda result: self._show(*result), failed=self._refuse)

    def _show(self, comparison: Comparison, there: HostFile) -> None:
        self._offer_hosts(there.hosts, there.host)
        self.summary.setText(comparison_text(comparison))
        hint = "Exclusive queues and those that the broker names are not compared."
        self.table.present(comparison.differences, "check", "They are alike", hint)
        if comparison.differences:
            self.details.show()
            self.table.choose(0)

    def _refuse(self, error: MessagingError) -> None:
        self.table.empty.hide()
        if isinstance(error, SeveralHosts):
            self._offer_hosts(error.names, None)
            self.host.setFocus()
            self.table.present(
                [], "node", "The file has several virtual hosts", "Choose one above."
            )
        elif isinstance(error, Misencoded):
            self.encoding.show()
            self.encoding.caption.show()
            self.problem.say(self.encoding.ask(error.finding))
        else:
            self.problem.say(error)

    def _offer_hosts(self, names: list[str], chosen: str | None) -> None:
        self.host.clear()
        for name in names:
            self.host.addItem(one_line(name), name)
        self.host.setCurrentIndex(names.index(chosen) if chosen in names else -1)
        self.host.setVisible(len(names) > 1)

    def _show_details(self, at: int) -> None:
        _, _, name, here, there = _cells(self.table.list.items[at])
        sides = (f"{side}: {text}" for side, text in (("Here", here), ("There", there)) if text)
        self.details.setText("  ·  ".join([name, *sides]))
        self.details.setCursorPosition(0)


def _cells(difference: HostDifference) -> list[str]:
    return list(map(one_line, difference_cells(difference)))
