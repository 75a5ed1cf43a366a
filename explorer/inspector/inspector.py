"""One message: its body, properties, history and relations."""

from dataclasses import replace

from msgspec import structs
from PySide6.QtWidgets import QFrame, QTabWidget

from engine import Message, MessageNotFound, MessagingError
from explorer.commands import Commands
from explorer.inspector import rendering
from explorer.inspector.body import BodyView
from explorer.inspector.properties import PropertyTable, entries
from explorer.inspector.story import Related, Timeline
from explorer.messages.cells import title
from explorer.state.tasks import Task
from explorer.state.updates import PREVIEW_BYTES
from explorer.state.workspace import Shown, Workspace
from explorer.widgets.basics import ElidedLabel, column, panel, row
from explorer.widgets.notices import Banner, EmptyState


class Inspector(QFrame):
    def __init__(self, workspace: Workspace, commands: Commands) -> None:
        super().__init__()
        self._workspace = workspace
        self._identity: object = None
        self._body: bytes | None = None  # once read, it is kept for saving
        self._task: Task | None = None
        self.setProperty("role", "surface")
        self.title = ElidedLabel("strong")
        self.note = Banner("note")
        self.body = BodyView(commands)
        self.properties = PropertyTable()
        self.history = Timeline(workspace)
        self.related = Related(workspace)
        self.tabs = QTabWidget()
        for page, name in (
            (self.body, "Body"),
            (self.properties, "Properties"),
            (self.history, "History"),
            (self.related, "Related"),
        ):
            self.tabs.addTab(page, name)
        heading = row(self.title, margins=(16, 10, 16, 2))
        self._content = panel(column(self.note, heading, self.tabs, spacing=0))
        self.setLayout(column(self._content))
        self.empty = EmptyState(self)
        workspace.shown_changed.connect(self._show)
        self._show()

    def _show(self) -> None:
        shown = self._workspace.shown
        self._content.setVisible(shown is not None)
        identity = shown and (shown.link, shown.address, shown.message.id, shown.message.key)
        is_another, self._identity = identity != self._identity, identity
        if is_another and self._task:
            self._task.cancel()
        if shown and not shown.message.headers_only:
            self._body = shown.message.body
        elif is_another:
            self._body = None
        if shown is None:
            self.body.wait()
            self.empty.say(
                "peek", "No message selected", "Select one to read it. Looking changes nothing."
            )
            return
        self.empty.hide()
        self.title.setText(title(shown.message))
        reason = shown.message.reason
        self.note.say(" ".join(filter(None, (shown.note, reason and f"Reason: {reason}"))))
        self.properties.entries.set_items(entries(shown.message))
        if is_another:  # otherwise the body stays where the user scrolled it
            self._load_body(shown)
            self.history.restart()
            self.related.restart()
        elif self._body is not None and shown.message.headers_only:
            whole = structs.replace(shown.message, body=self._body, headers_only=False)
            self._workspace.show(replace(shown, message=whole))

    def _load_body(self, shown: Shown) -> None:
        message = shown.message
        if not message.headers_only and message.size <= PREVIEW_BYTES:
            self.body.display(message, rendering.read(message))
            return
        self.body.wait()

        def read() -> tuple[Message, rendering.Reading]:
            whole = whole_message(shown)
            return whole, rendering.read(whole)

        self._task = shown.link.queries.run(read, self._take_body, self._lack_body, self)

    def _take_body(self, result: tuple[Message, rendering.Reading]) -> None:
        self.body.display(*result)
        if shown := self._workspace.shown:  # so that it can be saved even after it has left
            self._workspace.show(replace(shown, message=result[0]))

    def _lack_body(self, error: MessagingError) -> None:
        self.body.wait(str(error))


def whole_message(shown: Shown) -> Message:
    """On a worker: the message with its body."""
    message = shown.message
    if not message.headers_only:
        return message
    for whole in shown.link.node.open(shown.address).fetch([message.key]):
        return whole
    gone = "It left its queue more than a minute ago." if message.key else "It has not arrived yet."
    raise MessageNotFound(gone)
