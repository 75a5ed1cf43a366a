"""Shows how a file of definitions differs from a node, and applies it."""

from pathlib import Path

from PySide6.QtWidgets import QWidget

from engine.operations.files.text import Misencoded
from engine.service.definition_files.importing import Difference, apply, compare, summary
from explorer.features.files.encoding_choice import EncodingChoice
from explorer.state.open_node import OpenNode
from explorer.state.tasks import Latest
from explorer.state.workspace import Workspace
from explorer.text.wording import one_line
from explorer.widgets.basics import label, row
from explorer.widgets.dialog import Dialog
from explorer.widgets.fields import Fixed
from explorer.widgets.table import Table
from explorer.widgets.table_model import Column, ListModel

_COLUMNS = (Column("What", 18, muted=True), Column("Name", 24), Column("Settings", 0))


class ImportDefinitionsDialog(Dialog):
    """Lists what importing a file of definitions would change, and then imports it."""

    def __init__(
        self, parent: QWidget, workspace: Workspace, open_node: OpenNode, path: Path
    ) -> None:
        super().__init__(parent, "Import Definitions", "Import")
        self._workspace, self._open_node, self._path = workspace, open_node, path
        self._latest = Latest(open_node.queries, self)
        self.encoding = EncodingChoice()
        self.question = label(f"Import {path.name} to “{open_node.name}”", "strong", wrap=True)
        self.model = ListModel[Difference](_COLUMNS, _cells)
        self.table = Table(self.model, "Differences", framed=True)
        self.details = Fixed("")  # a long definition can be read to its end here
        self.details.setAccessibleName("The selected row's settings")
        self.details.setPlaceholderText("The default settings")
        self.details.hide()
        note = "Nothing is deleted. An imported trigger or bridge runs only once you approve it."
        self.lay_out(
            self.question,
            row(label(note, "muted"), None, self.encoding.caption, self.encoding),
            self.table,
            self.details,
        )
        self.prefer_size(880, 460)
        self.table.chosen.connect(self._show_details)
        self.encoding.activated.connect(self._read)
        self._read()

    def submit(self) -> None:
        node, differences = self._open_node.node, self.model.items

        def done(_: None) -> None:
            self._workspace.said.emit(f"Imported the definitions: {summary(differences)}.")
            self.accept()

        self.set_busy(True)
        self._open_node.changes.run(lambda: apply(node, differences), done, self.fail, self)

    def _read(self) -> None:
        node, path, encoding = self._open_node.node, self._path, self.encoding.value()
        self.set_busy(True)
        self._latest.run(lambda: [compare(node, path, encoding)], self._show, failed=self._refuse)

    def _refuse(self, error: object) -> None:
        self.model.set_items([])
        self.details.hide()
        self.problem.say(
            self.encoding.ask(error.finding) if isinstance(error, Misencoded) else error
        )

    def _show(self, differences: list[Difference]) -> None:
        self.model.set_items(differences)
        self.set_busy(not differences)
        if differences:
            self.details.show()
            self.table.choose(0)
        else:
            self.table.empty.say("check", "No difference", "The node has all these definitions.")

    def _show_details(self, at: int) -> None:
        self.details.setText(one_line(self.model.items[at].details))
        self.details.setCursorPosition(0)


def _cells(difference: Difference) -> tuple[str, ...]:
    what = f"{difference.verb.capitalize()} {difference.kind}"
    return what, one_line(difference.name), one_line(difference.details)
