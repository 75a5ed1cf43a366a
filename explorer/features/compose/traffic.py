"""Starts a traffic generator or a test consumer."""

from PySide6.QtWidgets import QLayout, QWidget

from engine import InvalidSetting, MessagingError, Progress, QueueInfo
from engine.operations.templates import Maker, Template
from engine.operations.traffic import Failures, Pace, consume, generate
from engine.query.selectors import compile_selector
from explorer.features.compose.draft import DraftDialog
from explorer.state.jobs import Job
from explorer.state.open_node import OpenNode
from explorer.state.workspace import Workspace
from explorer.widgets.basics import label, row
from explorer.widgets.dialog import Dialog, form
from explorer.widgets.fields import SECONDS, Amount, Dropdown, Text

_STARTER = Template(
    '{"number": {{counter}}, "at": "{{now}}", "amount": {{random 1.00 99.99}}}',
    {"label": "Test {{counter}}", "content_type": "application/json"},
)


class _PaceFields:
    def __init__(self) -> None:
        self.rate = Text("10")
        self.rate.setAccessibleName("Messages a second")
        self.count = Amount("The count", None, "No limit")
        self.duration = Amount("The duration", None, "Until stopped", SECONDS)

    def rows(self) -> list[tuple[str, QWidget | QLayout]]:
        return [
            ("Rate", row(self.rate, label("messages a second"))),
            ("C&ount", self.count),
            ("D&uration", self.duration),
        ]

    def value(self) -> Pace:
        count = self.count.value()
        rate = _number(self.rate, "The rate")
        return Pace(rate, None if count is None else int(count), self.duration.value())


class GenerateDialog(DraftDialog):
    """Starts a job that sends messages from a template at a set rate."""

    def __init__(
        self, parent: QWidget, workspace: Workspace, open_node: OpenNode, address: str
    ) -> None:
        title = f"Generate Traffic on {open_node.name}"
        super().__init__(parent, title, "Start", workspace, open_node, address)
        self.pace = _PaceFields()
        self.arrange(form(*self.pace.rows()))
        self.prefer_size(660, 660)
        self.load(_STARTER)

    def submit(self) -> None:
        open_node, address = self._open_node, self.address.text()
        try:
            compose, pace = self.composer(), self.pace.value()
        except MessagingError as error:
            self.fail(error)
            return

        def send_the_first() -> Maker:
            """So that a mistake shows while all that was typed is still here."""
            make = compose()
            with open_node.node.open(address) as queue:
                queue.send(make(1))
            return make

        def start(make: Maker) -> None:
            def work(progress: Progress) -> None:
                with open_node.node.open(address) as queue:
                    generate(queue, make, pace, progress)

            job = Job(open_node, f"Sending {pace.rate:,g} a second to “{address}”", endless=True)
            job.progress.done = 1
            self._workspace.jobs.start(job, work, lambda count: f"Sent {count} to “{address}”")
            self.accept()

        self.set_busy(True)
        open_node.changes.run(send_the_first, start, self.fail, self)


class ConsumeDialog(Dialog):
    """Starts a job that receives messages at a set rate, and fails a share of them."""

    def __init__(
        self, parent: QWidget, workspace: Workspace, open_node: OpenNode, info: QueueInfo
    ) -> None:
        super().__init__(parent, "Test Consumer", "Remove Messages")
        self._workspace = workspace
        self._open_node = open_node
        self._info = info
        self.ok.setProperty("role", "danger")
        self.warning = label(f"This removes messages from “{info.path}”.", "strong", wrap=True)
        detail = (
            "It receives them as a program would, so they skip the Trash and cannot be restored."
        )
        self.pace = _PaceFields()
        self.selector = Text(hint="All messages, whatever the list's filter", blank=None)
        self.percent = Text("0")
        self.percent.setAccessibleName("Percent that fail")
        self.failure = Dropdown({"are rolled back": False, "are rejected as dead letters": True})
        self.failure.setAccessibleName("What becomes of failures")
        failing = row(self.percent, label("%"), self.failure)
        fields = form(*self.pace.rows(), ("&Selector", self.selector), ("Failures", failing))
        self.lay_out(self.warning, label(detail, "muted", wrap=True), fields)
        self.cancel.setDefault(True)  # as before anything else that cannot be undone
        self.setMinimumWidth(480)
        self.pace.rate.setFocus()
        open_node.closing.connect(self.close)

    def submit(self) -> None:
        open_node, info, selector = self._open_node, self._info, self.selector.value()
        try:
            pace = self.pace.value()
            failures = Failures(_number(self.percent, "The share"), self.failure.value())
            compile_selector(selector)
        except MessagingError as error:
            self.fail(error)
            return

        def work(progress: Progress) -> None:
            with open_node.open(info) as queue:
                consume(queue, pace, selector, failures, progress)

        def outcome(count: str) -> str:
            return f"Received {count} from “{info.address}”: {failures.words(job.progress.done)}"

        job = Job(
            open_node, f"Removing {pace.rate:,g} a second from “{info.address}”", endless=True
        )
        self._workspace.jobs.start(job, work, outcome)
        self.accept()


def _number(field: Text, what: str) -> float:
    try:
        return float(field.text())
    except ValueError:
        problem = f"{what} must be a number such as 2.5, not “{field.text()}”."
        raise InvalidSetting(problem) from None
