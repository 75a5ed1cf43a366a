"""A row for each job that is running, or that did not do all that it was asked."""

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QFrame, QProgressBar, QWidget

from explorer.state.jobs import Job
from explorer.state.workspace import Workspace
from explorer.widgets.basics import ElidedLabel, button, column, label, row
from explorer.widgets.notices import Banner

_TICK_MILLISECONDS = 200  # a job that ends before the first tick is never shown
_STEPS = 1000


class JobRow(QFrame):
    """A running job's title, progress and Cancel button."""

    def __init__(self, job: Job) -> None:
        super().__init__()
        self._job = job
        self.title = ElidedLabel()
        self.title.setText(job.title)
        self.counts = label(role="muted")
        self.bar = QProgressBar()
        self.bar.setTextVisible(False)
        self.bar.setFixedWidth(120)
        self.cancel = button("Stop" if job.endless else "Cancel", self._cancel)
        self.setLayout(row(self.title, self.counts, self.bar, self.cancel, margins=(14, 4, 10, 4)))
        self.hide()
        timer = QTimer(self)
        timer.timeout.connect(self._follow)
        timer.start(_TICK_MILLISECONDS)

    def _follow(self) -> None:
        progress = self._job.progress
        whole = "" if progress.total is None else f" of {progress.total:,}"
        self.counts.setText(f"{progress.done:,}{whole}" if progress.done or whole else "")
        self.bar.setVisible(progress.fraction is not None or not self._job.endless)
        self.bar.setMaximum(0 if progress.fraction is None else _STEPS)
        self.bar.setValue(round((progress.fraction or 0) * _STEPS))
        self.show()

    def _cancel(self) -> None:
        self.cancel.setEnabled(False)
        self._job.progress.cancel()


class JobStrip(QWidget):
    """The running jobs, and a note on the last one that fell short."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.rows: dict[Job, JobRow] = {}
        self.shortfall = Banner("note", closable=True)
        self._layout = column(self.shortfall, spacing=0)
        self.setLayout(self._layout)
        workspace.jobs.started.connect(self._add)
        workspace.jobs.ended.connect(self._remove)

    def _add(self, job: Job) -> None:
        if not job.only_looks:
            self.shortfall.say("")
        self.rows[job] = JobRow(job)
        self._layout.addWidget(self.rows[job])

    def _remove(self, job: Job, words: str, is_whole: bool) -> None:
        self.rows.pop(job).deleteLater()
        if job.only_looks:
            return
        if not is_whole:
            self.shortfall.say(words)
        elif words:
            self._workspace.said.emit(words)
