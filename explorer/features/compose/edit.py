"""Edits a message, shows the difference, and then sends just what was shown."""

from collections.abc import Iterator

from msgspec.structs import replace
from PySide6.QtWidgets import QStackedWidget, QWidget

from engine import Message, MessageNotFound, MessagingError
from engine.bodies.text.splicing import Unencodable
from engine.failures.revival import revival_of
from engine.operations.mending import revise
from engine.operations.origins import NO_ORIGIN, Origins, Way
from engine.operations.well_formed import new_fault
from explorer.features.compose.body_reviser import BodyReviser, Original
from explorer.features.compose.message_dialog import MessageDialog
from explorer.features.inspector.comparison import Comparison, Differences, differences
from explorer.shared.cells import title
from explorer.state.tasks import Latest
from explorer.state.workspace import Shown, Workspace
from explorer.widgets.basics import button
from explorer.widgets.fields import Switch

_RESTORED = ("exchange", "routing_key", "time_to_live")  # by a revival, unless they were edited
_GONE = "The original has left its queue, so this can only be sent as a new message."
_TAKEN = "Someone else has taken the original, so nothing was sent. Send sends this as a new one."


def way_back(shown: Shown) -> Way:
    """Where an edit of the message goes at first: to its origin, or else where it is. It waits."""
    way = Origins(shown.open_node.node, shown.address).way_back(shown.message)
    return Way(shown.address) if way is NO_ORIGIN else way


class EditDialog(MessageDialog):
    """The Edit and Resend dialog. It has two pages: the fields, and then the review."""

    def __init__(
        self, parent: QWidget, workspace: Workspace, shown: Shown, original: Original, way: Way
    ) -> None:
        message, open_node = original.message, shown.open_node
        heading, address = f"Edit “{title(message)}”", way.queue
        super().__init__(parent, heading, "Review", workspace, open_node, address)
        self._original = original
        self._lying_in = shown.address
        self._source = None if shown.note else open_node.infos.get(shown.address)
        self._reviewed: Message | None = None
        self._comparing = Latest(workspace.decoding, self)
        self.body = BodyReviser(workspace, original, self.fail)
        self.add_body(self.body)
        self.headers.load(message)
        self.properties.load(message.properties)
        self.comparison = Comparison()
        self.replacing = Switch("Replace the &original", on=bool(self._source))
        self.replacing.setEnabled(bool(self._source))
        tip = f"It goes to the Trash. {open_node.undo_promise}"
        self.replacing.setToolTip(tip if self._source else _GONE)
        self.back = button("&Back", self._edit)
        self._pages = QStackedWidget()
        self._pages.addWidget(self.tabs)
        self._pages.addWidget(self.comparison)
        self.anyway.toggled.connect(self.ok.setEnabled)
        footer = (self.replacing, self.back, self.anyway)
        self.lay_out(self._top, self._pages, footer=footer)
        self.prefer_size(780, 580)
        self._edit()
        if not way.queue:
            self.address.offer(way.choices)
            self.address.setPlaceholderText("The queue where it failed")
            self.problem.say(way.refusal())

    def submit(self) -> None:
        if self._reviewed is None:
            self._review()
        else:
            self._send(self._reviewed)

    def reject(self) -> None:
        """Closes the dialog, but not while it is sending: a failure would then go untold."""
        if self.back.isEnabled() or self._open_node.is_closing:
            self._comparing.cancel()
            super().reject()

    def _show_page(self, reviewing: bool) -> None:
        self._pages.setCurrentIndex(int(reviewing))
        self._naming.setDisabled(reviewing)
        self.back.setVisible(reviewing)
        self.ok.setText("Send" if reviewing else "Review")
        self.set_busy(reviewing)

    def _edit(self) -> None:
        self._comparing.cancel()
        self._reviewed = None
        self.anyway.setChecked(False)
        self.anyway.hide()
        self._show_page(reviewing=False)
        (self.tabs if self.tabs.currentIndex() else self.body.current_field()).setFocus()

    def _review(self) -> None:
        if not (address := self.address.text()):
            self.fail("Name the queue that it is to go to, in Send to.")
            return
        try:
            headers = self.headers.values() | {"properties": self.properties.as_dict()}
        except MessagingError as error:
            self.fail(error)
            return
        headers["content_type"] = self.body.new_content_type()
        read_body, old, choice = self.body.reader(), self._original.message, self._original.choice
        revival = None if address == self._lying_in else revival_of(old, self._lying_in)
        edited = {
            x: headers[x] for x in _RESTORED if x in headers and headers[x] != getattr(old, x)
        }

        def compare() -> Iterator[tuple[Message, Differences, str] | None]:
            body = read_body()
            new = replace(old, body=body, size=len(body), **headers)
            if revival:
                new = replace(revival.applied(new), reason=None, destination=None, **edited)
            fault = new_fault(old, new, choice)
            for found in differences(old, new, choice):
                yield (new, found, fault) if found else None

        self.comparison.wait()
        self._show_page(reviewing=True)
        self._comparing.run(compare, self._show, failed=self._refuse)

    def _show(self, compared: tuple[Message, Differences, str]) -> None:
        self._reviewed, found, fault = compared
        self.comparison.display(("Original", "Edited"), found)
        body, others = self.comparison.body, self.comparison.properties
        only_others = len(others.changed) and not len(body.changed)
        self.comparison.tabs.setCurrentWidget(others if only_others else body)
        self.problem.say(fault)
        self.anyway.setVisible(bool(fault))
        self.ok.setEnabled(not fault)
        (self.back if fault else self.ok).setFocus()

    def _refuse(self, error: MessagingError) -> None:
        self._edit()
        self.fail(error)
        if isinstance(error, Unencodable):
            self.tabs.setCurrentWidget(self.body)
            self.body.point_at(error.character)

    def _send(self, new: Message) -> None:
        open_node, address, old = self._open_node, self.address.text(), self._original.message
        source = self._source if self.replacing.value() else None
        transaction = None if source else open_node.transaction
        choice, force = self._original.choice, self.anyway.value()

        def send() -> None:
            with open_node.node.open(address) as target:
                if source is None:
                    target.send(new, transaction=transaction)
                    return
                with open_node.open(source) as queue:
                    revise(queue, old.key, new, target, choice, force)

        def sent(_: None) -> None:
            verb = "Staged" if transaction else "Sent"
            instead = ", in place of the original" if source else ""
            self._workspace.said.emit(f"{verb} “{title(old)}” to “{address}”{instead}.")
            self.accept()

        self.set_busy(True)
        self.back.setEnabled(False)
        self.anyway.setEnabled(False)
        open_node.changes.run(send, sent, self._fail_to_send, self)

    def _fail_to_send(self, error: MessagingError) -> None:
        self.back.setEnabled(True)
        self.anyway.setEnabled(True)
        taken = isinstance(error, MessageNotFound)
        if taken:
            self.replacing.setChecked(False)
        self.fail(_TAKEN if taken else error)
