"""One message: its failure, body, properties, history and relations. Or two, side by side."""

from dataclasses import replace

from msgspec import structs
from PySide6.QtWidgets import QFrame, QTabWidget

from engine import Capability, Message, MessagingError
from engine.failures import failure_of
from engine.failures.conventions import OURS
from explorer.features.inspector.body import BodyView
from explorer.features.inspector.comparison import Comparison, differences
from explorer.features.inspector.failure import FailureView
from explorer.features.inspector.history import HistoryList, RelatedList
from explorer.features.inspector.properties import PropertyTable, entries
from explorer.features.security.verdict import VerdictLine
from explorer.shared.cells import full_title, title
from explorer.shared.loading import whole_message
from explorer.state.commands import Commands
from explorer.state.tasks import Latest
from explorer.state.workspace import Workspace
from explorer.widgets.basics import ElidedLabel, column, offer_tab, panel
from explorer.widgets.notices import Banner

_LACKS = "It is shown without {}."


class Inspector(QFrame):
    """Shows the workspace's current message in tabs, or compares the two that are selected."""

    def __init__(self, workspace: Workspace, commands: Commands) -> None:
        super().__init__()
        self._workspace = workspace
        self._identity: object = None
        self._body: bytes | None = None  # once read, it is kept for saving
        self._comparing = Latest(workspace.decoding, self)
        self.setProperty("role", "surface")
        self.title = ElidedLabel("strong")
        self.verdict = VerdictLine(workspace)
        self.note = Banner("note")
        self.failure = FailureView(workspace)
        self.body = BodyView(workspace, commands)
        self.properties = PropertyTable(workspace)
        self.history = HistoryList(workspace)
        self.related = RelatedList(workspace)
        self.comparison = Comparison()
        self.tabs = QTabWidget()
        for page, name in (
            (self.failure, "Failure"),
            (self.body, "Body"),
            (self.properties, "Properties"),
            (self.history, "History"),
            (self.related, "Related"),
        ):
            self.tabs.addTab(page, name)
        offer_tab(self.tabs, self.failure, False)
        heading = column(self.title, self.verdict, spacing=2, margins=(16, 10, 16, 2))
        self._content = panel(column(self.note, heading, self.tabs, spacing=0))
        self.setLayout(column(self._content, self.comparison))
        self.body.message_read.connect(self._keep_body)
        workspace.shown_changed.connect(self._show)
        workspace.compared_changed.connect(self._compare)
        self._show()
        self._compare()

    def find_in_body(self) -> None:
        """Opens the Find strip of the stack trace if that is in view, or else of the body."""
        if self.failure.trace.isVisible():
            self.failure.find_bar.start()
            return
        self.tabs.setCurrentWidget(self.body)
        self.body.find_bar.start()

    def _arrange(self) -> None:
        shown, compared = self._workspace.shown, self._workspace.compared
        self._content.setVisible(bool(shown and not compared))
        self.comparison.setVisible(bool(compared))

    def _show(self) -> None:
        shown = self._workspace.shown
        self._arrange()
        identity = None
        if shown:
            identity = (shown.open_node, shown.address, shown.message.id, shown.message.key)
        is_another, self._identity = identity != self._identity, identity
        if is_another:  # otherwise the body stays where the user scrolled it
            self._body = None
            self.body.load(shown)
            self.verdict.restart()
            self.history.restart()
            self.related.restart()
        if shown is None:
            return
        self.title.setText(title(shown.message))
        if is_another:
            self._show_failure(shown.message)
        notes = [shown.note] if shown.note else []
        if shown.message.lacks:
            notes.append(_LACKS.format(shown.message.lacks))
        if shown.message.reason and not self.tabs.isTabVisible(0):
            notes.append(f"Reason: {shown.message.reason}")
        self.note.say(" ".join(notes))
        offer_tab(self.tabs, self.history, shown.open_node.can(Capability.TRACING))
        on_broker = not shown.open_node.has_live_lists
        self.properties.entries.set_items(entries(shown.message, on_broker))
        self._restore_body()

    def _show_failure(self, message: Message) -> None:
        """Offers the Failure tab, unless the note of a node's own reason says all that there is."""
        failure, was_offered = failure_of(message), self.tabs.isTabVisible(0)
        if failure is None or failure.convention == OURS:
            offer_tab(self.tabs, self.failure, False)
            return
        self.failure.display(message, failure)
        offer_tab(self.tabs, self.failure, True)
        if not was_offered:  # from one failure to the next, the user's choice of a tab stays
            self.tabs.setCurrentWidget(self.failure)

    def _keep_body(self, message: Message) -> None:
        self._body = message.body
        self._restore_body()

    def _restore_body(self) -> None:
        """Gives the shown message its body, so it can be saved even after it has left its queue."""
        shown = self._workspace.shown
        if shown and shown.message.headers_only and self._body is not None:
            whole = structs.replace(shown.message, body=self._body, headers_only=False)
            self._workspace.show(replace(shown, message=whole))

    def _compare(self) -> None:
        self._comparing.cancel()
        self.comparison.wait()
        self._arrange()
        if compared := self._workspace.compared:
            left, right = compared
            choice = self._workspace.choice(left.open_node, left.address)
            titles = full_title(left.message), full_title(right.message)
            self._comparing.run(
                lambda: differences(whole_message(left), whole_message(right), choice),
                lambda found: self.comparison.display(titles, found),
                failed=self._fail_to_compare,
            )

    def _fail_to_compare(self, error: MessagingError) -> None:
        self.comparison.verdict.setText(f"They cannot be compared. {error}")
