"""Shows how a file will be read, before its messages are stored."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QWidget

from engine import Message, QueueInfo
from engine.operations.files.importing import import_messages
from engine.operations.files.previewing import Preview, preview, properties_text
from explorer.features.files.column_mapping import ColumnMapping
from explorer.features.files.encoding_choice import EncodingChoice
from explorer.shared import cells
from explorer.state.jobs import Job
from explorer.state.open_node import OpenNode
from explorer.state.tasks import Latest
from explorer.state.workspace import Workspace
from explorer.text.wording import left_out_text, one_line, size_text
from explorer.widgets.basics import ElidedLabel, label, row
from explorer.widgets.dialog import Dialog
from explorer.widgets.table import Table
from explorer.widgets.table_model import Column, ListModel

_COLUMNS = (
    Column("Label", 12),
    Column("Priority", 7, numeric=True),
    Column("Body", 20),
    Column("Size", 7, numeric=True, muted=True),
    Column("Properties", 0),
)
_AS_ONE = "All are stored, or none."
_IN_STEPS = "The file is checked first. A broker that fails or fills up may store only some."


class ImportDialog(Dialog):
    """Previews the first messages of a file or folder, and then starts the import."""

    def __init__(
        self,
        parent: QWidget,
        workspace: Workspace,
        open_node: OpenNode,
        info: QueueInfo,
        path: Path,
    ) -> None:
        super().__init__(parent, "Import Messages", "Import")
        self._workspace, self._open_node, self._info, self._path = workspace, open_node, info, path
        self._latest = Latest(open_node.queries, self)
        self.question = label(f"Import {path.name} to “{info.path}”", "strong", wrap=True)
        self.description = ElidedLabel("muted")
        self.encoding = EncodingChoice()
        self.notes = label(wrap=True)
        self.notes.hide()
        self.columns = ColumnMapping()
        self.columns.hide()
        self.model = ListModel[Message](_COLUMNS, _cells)
        self.table = Table(self.model, "The first messages", framed=True)
        self.lay_out(
            self.question,
            row(self.description, self.encoding.caption, self.encoding),
            self.notes,
            self.columns,
            label("The first messages", "strong"),
            self.table,
            footer=(label(_AS_ONE if open_node.has_live_lists else _IN_STEPS, "muted"),),
        )
        self.prefer_size(940, 640)
        self.encoding.activated.connect(self._read_afresh)
        self.columns.changed.connect(self._read)
        self._read()

    def submit(self) -> None:
        open_node, info, path = self._open_node, self._info, self._path
        mapping, encoding = dict(self.columns.chosen), self.encoding.value()
        self.accept()
        self._workspace.jobs.start(
            Job(open_node, f"Importing {path.name}"),
            lambda progress: import_messages(
                open_node.open(info), path, progress, mapping=mapping, encoding=encoding
            ),
            lambda count: f"Imported {count} to “{info.address}”",
        )

    def _read_afresh(self) -> None:
        self.columns.chosen.clear()  # the headings may read differently now
        self._read()

    def _read(self) -> None:
        read = partial(preview, self._path, dict(self.columns.chosen), self.encoding.value())
        self.ok.setEnabled(False)
        self._latest.run(lambda: [read()], self._show, failed=self.fail)

    def _show(self, found: Preview) -> None:
        self.description.setText(found.description)
        self.columns.show_columns(found.columns, found.examples)
        self.model.set_items(found.messages)
        notes = filter(None, (found.sample, left_out_text(found.left_out)))
        self.notes.setText("\n".join(map(one_line, notes)))
        self.notes.setVisible(bool(self.notes.text()))
        problem = self.encoding.ask(found.misencoded) if found.misencoded else found.problem
        self.problem.say(problem or ("" if found.messages else "It holds no messages."))
        self.ok.setEnabled(not self.problem.text())


def _cells(message: Message) -> tuple[str, ...]:
    return (
        one_line(message.label),
        str(message.priority),
        cells.preview(message),
        size_text(message.size),
        one_line(properties_text(message)),
    )
