"""Makes a node of a backup. It shows its own progress, since no node need be open."""

from pathlib import Path

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QProgressBar, QWidget

from engine import MessagingError, Progress
from engine.urls import restore
from explorer.state.workspace import Workspace
from explorer.text.wording import progress_text
from explorer.widgets.basics import button, label, row
from explorer.widgets.dialog import Dialog, form
from explorer.widgets.fields import Switch, Text
from explorer.widgets.file_dialogs import NODE_FILES, ask_for_file

_TICK_MILLISECONDS = 100


class RestoreDialog(Dialog):
    """Asks where the restored node is to go, restores it and opens it."""

    def __init__(self, parent: QWidget, workspace: Workspace, backup: Path) -> None:
        super().__init__(parent, "Restore Backup", "Restore")
        self._workspace, self._backup = workspace, backup
        self._progress = Progress()
        self.target = Text(str(backup.with_name(f"{backup.stem}-restored.mq")))
        self.target.setAccessibleName("The node file to make")
        self.replace = Switch("&Replace the node that is there, and keep its file beside it")
        self._bar = QProgressBar()
        self._bar.setTextVisible(False)
        self._bar.hide()
        self._ticks = QTimer(self)
        self._ticks.timeout.connect(self._show_progress)
        self.lay_out(
            label(f"Restore {backup.name}", "strong", wrap=True),
            label("The backup is checked first, and stays as it is.", "muted"),
            form(
                ("Node file", row(self.target, button("&Browse…", self._browse))),
                ("", self.replace),
            ),
            None,
            self._bar,
        )
        self.prefer_size(640, 290)  # with room for a problem of several lines

    def submit(self) -> None:
        workspace, backup, progress = self._workspace, self._backup, self._progress
        location, replace = self.target.text().strip(), self.replace.value()

        def done(kept: Path | None) -> None:
            aside = f" The replaced file is kept as {kept.name}." if kept else ""
            workspace.open_file(location)
            words = progress_text(lambda count: f"Restored {count}", progress, cancelled=False)
            workspace.said.emit(f"{words}{aside}")
            self.accept()

        def failed(error: MessagingError) -> None:
            self._ticks.stop()
            self._bar.hide()
            self.fail(error)

        self.set_busy(True)
        self._bar.show()
        self._ticks.start(_TICK_MILLISECONDS)
        workspace.tasks.run(
            lambda: restore(backup, location, progress, replace=replace), done, failed, self
        )

    def reject(self) -> None:
        self._progress.cancel()
        super().reject()

    def _browse(self) -> None:
        def chosen(path: Path) -> None:
            self.target.setText(str(path))

        ask_for_file(self, "Restore As", chosen, NODE_FILES, self.target.text(), replaces=False)

    def _show_progress(self) -> None:
        self._bar.setValue(round(100 * (self._progress.fraction or 0)))
