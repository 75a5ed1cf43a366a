"""Writes and sends a message. If that fails, the dialog stays open with all that was typed."""

import threading
import time
from collections.abc import Callable, Iterator

from PySide6.QtGui import QKeyEvent, QKeySequence, QShortcut
from PySide6.QtWidgets import QProgressBar, QTabWidget, QWidget

from engine import InvalidSetting, Message, MessagingError
from engine.model.address import TOPIC
from explorer.dialogs.body_editor import BodyEditor
from explorer.dialogs.header_fields import HeaderFields
from explorer.dialogs.value_table import ValueTable
from explorer.messages.cells import title
from explorer.state.link import Link
from explorer.state.workspace import Shown, Workspace
from explorer.widgets.basics import label, panel, row
from explorer.widgets.dialog import Confirmation, Dialog, form
from explorer.widgets.fields import Switch, Text, Whole
from explorer.wording import counted

MOST_COPIES = 10_000_000
REPLY_SECONDS = 60
_STOP_CHECK_SECONDS = 0.2
_BATCH_MESSAGES = 1000
_BATCH_BYTES = 2 * 2**20


class SendDialog(Dialog):
    def __init__(
        self,
        parent: QWidget,
        workspace: Workspace,
        link: Link,
        address: str,
        request: Message | None = None,
    ) -> None:
        super().__init__(
            parent, f"{'Reply' if request else 'Send a Message'} on {link.name}", "Send"
        )
        self._workspace = workspace
        self._link = link
        self._sent = 0
        self._working = False
        self._stop = threading.Event()
        self.address = Text(address, choices=link.destinations())
        self.headers = HeaderFields(link.destinations())
        self.body = BodyEditor()
        self.properties = ValueTable("property")
        self.tabs = QTabWidget()
        self.tabs.addTab(self.body, "Body")
        self.tabs.addTab(panel(row(self.properties, margins=(0, 12, 0, 0))), "Properties")
        for name, page in self.headers.pages().items():
            self.tabs.addTab(page, name)
        self.copies = Whole(1, 1, MOST_COPIES)
        self.wait_for_reply = Switch("Wait for a reply")
        self.wait_for_reply.setToolTip(f"On a temporary queue, for up to {REPLY_SECONDS} seconds")
        self.wait_for_reply.toggled.connect(self.copies.setDisabled)
        self.wait_for_reply.toggled.connect(self.headers.fields["reply_to"].setDisabled)
        self._progress = QProgressBar()
        self._progress.setTextVisible(False)
        self._progress.hide()
        fields = self.headers.fields
        naming = row(fields["label"], label("Priority"), fields["priority"])
        footer = (form(("&Copies", self.copies)), self.wait_for_reply)
        self.lay_out(
            form(("&Send to", self.address), ("Label", naming)),
            self.tabs,
            self._progress,
            footer=footer,
        )
        self.ok.setToolTip("Ctrl+Enter")
        QShortcut(QKeySequence("Ctrl+Return"), self).activated.connect(self.ok.click)
        link.closing.connect(self.close)
        if request:
            fields["correlation_id"].setText(request.id)
            fields["label"].setText(f"Re: {title(request)}"[:249])
        self.prefer_size(640, 500)
        self.body.text.setFocus()

    def submit(self) -> None:
        try:
            read_body, content_type = self.body.reader()
            headers = self.headers.values() | {"properties": self.properties.as_dict()}
            if self.wait_for_reply.value() and self._link.transaction:
                raise InvalidSetting("No reply can come while the request waits for a commit.")
        except MessagingError as error:
            self.fail(error)
            return

        def compose() -> Message:
            return Message(read_body(), content_type=content_type, **headers)

        self._sent = 0
        self._stop.clear()
        self.set_busy(True)
        (self._request if self.wait_for_reply.value() else self._send)(compose, self.address.text())

    def set_busy(self, busy: bool) -> None:
        super().set_busy(busy)
        self._working = busy and not self.wait_for_reply.value()
        self._progress.setVisible(busy)
        self.ok.setText("Send")
        self.cancel.setText("Stop" if self._working else "Cancel")

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Escape is easily pressed by a slip, so it asks before a typed body is thrown away."""
        typed = self.ok.isEnabled() and not self.body.text.document().isEmpty()
        if typed and event.matches(QKeySequence.StandardKey.Cancel):
            prompt = Confirmation(self, "Discard", self.reject)
            prompt.ask("Discard this message?", "It has not been sent.")
            prompt.open()
        else:
            super().keyPressEvent(event)

    def reject(self) -> None:
        """While copies are going out, stops them first, so that the count can be reported."""
        self._stop.set()
        if not self._working or self._link.is_closing:
            super().reject()

    def _send(self, compose: Callable[[], Message], address: str) -> None:
        link, copies, transaction, stop = (
            self._link,
            self.copies.value(),
            self._link.transaction,
            self._stop,
        )

        def batches() -> Iterator[int]:
            message, sent = compose(), 0
            size = max(1, min(_BATCH_MESSAGES, _BATCH_BYTES // (len(message.body) + 1)))
            with link.node.open(address) as queue:
                while sent < copies and not (stop.is_set() or link.is_closing):
                    batch = [message] * min(size, copies - sent)
                    sent += len(queue.send_many(batch, transaction=transaction))
                    yield sent

        def finished() -> None:
            verb = "Staged" if transaction else "Sent"
            report = f"{verb} {counted(self._sent)} to “{address}”."
            if address.startswith(TOPIC):
                report += " A topic keeps nothing: only matching subscriptions have a copy."
            self._workspace.said.emit(report)
            if self._sent < copies:
                self._fall_short("Stopped.")
            else:
                self.accept()

        self._progress.setRange(0, copies)
        self._progress.setValue(0)
        link.changes.stream(batches, self._count, finished, self._fall_short, self)

    def _count(self, sent: int) -> None:
        self._sent = sent
        self._progress.setValue(sent)

    def _fall_short(self, cause: object) -> None:
        copies = self.copies.value()
        if self._sent:
            self.copies.setValue(copies - self._sent)
            cause = f"{cause} {self._sent:,} of {copies:,} copies were sent; Send sends the rest."
        self.fail(cause)

    def _request(self, compose: Callable[[], Message], address: str) -> None:
        link, workspace, stop = self._link, self._workspace, self._stop

        def ask() -> Message | None:
            # `Queue.request` cannot be given up, and would keep its queue and thread to the end.
            with link.node.create_temporary_queue() as replies:
                with link.node.open(address) as queue:
                    sent = queue.send(compose(), reply_to=replies.address)
                end, reply = time.monotonic() + REPLY_SECONDS, None
                while not (reply or stop.is_set()) and time.monotonic() < end:
                    reply = replies.receive(_STOP_CHECK_SECONDS, correlation_id=sent)
                return reply

        def answered(reply: Message | None) -> None:
            if reply is None:
                self.fail(f"The request was sent, but no reply came in {REPLY_SECONDS} seconds.")
                return
            workspace.show(Shown(link, address, reply, "This is the reply to your request."))
            self.accept()

        self._progress.setRange(0, 0)
        self.ok.setText(f"Waiting up to {REPLY_SECONDS} s…")
        link.waits.run(ask, answered, self.fail, self)
