"""Writes and sends a message. If that fails, the dialog stays open with all that was typed."""

import threading
import time
from collections.abc import Callable, Iterator

from msgspec.structs import replace
from PySide6.QtWidgets import QProgressBar, QWidget

from engine import Capability, InvalidSetting, Message, MessagingError
from engine.api.replies import reply_selector
from engine.api.routing import EXCHANGE_PREFIX, Exchange, exchange_in
from engine.model.address import TOPIC
from engine.model.wording import counted
from engine.operations.reading import in_steps
from engine.operations.templates import Maker
from engine.service.channels.survey import Listed, directory
from explorer.features.compose.draft import DraftDialog
from explorer.features.compose.route_preview import Question, RoutePreview
from explorer.features.security.signing_fields import SigningFields
from explorer.shared.cells import title
from explorer.state.open_node import OpenNode
from explorer.state.workspace import Shown, Workspace
from explorer.widgets.dialog import form
from explorer.widgets.fields import Switch, Text, Whole

MOST_COPIES = 10_000_000
REPLY_SECONDS = 60
_STOP_CHECK_SECONDS = 0.2


class SendDialog(DraftDialog):
    """Sends a message or many copies of it, or sends a request and waits for the reply.

    With a `request`, the message is a reply to that one.
    """

    def __init__(
        self,
        parent: QWidget,
        workspace: Workspace,
        open_node: OpenNode,
        address: str,
        request: Message | None = None,
    ) -> None:
        heading = f"{'Reply' if request else 'Send a Message'} on {open_node.name}"
        super().__init__(parent, heading, "Send", workspace, open_node, address)
        self._sent = 0
        self._numbered = 0  # by earlier tries, so that a template's counter carries on
        self._working = False
        self._stop = threading.Event()
        self.copies = Whole(1, 1, MOST_COPIES)
        self.wait_for_reply = Switch("Wait for a reply")
        self.wait_for_reply.setToolTip(f"On a temporary queue, for up to {REPLY_SECONDS} seconds")
        self.wait_for_reply.toggled.connect(self.copies.setDisabled)
        self.wait_for_reply.toggled.connect(self.headers.fields["reply_to"].setDisabled)
        self.signing = SigningFields()
        self.tabs.insertTab(self.tabs.indexOf(self.preview), self.signing, "Signature")
        self._progress = QProgressBar()
        self._progress.setTextVisible(False)
        self._progress.hide()
        footer = (form(("&Copies", self.copies)), self.wait_for_reply)
        self.route = RoutePreview(open_node, self._route_question)
        self.routing_key = self._routing_key_field()
        self.arrange(self.route, self._progress, footer=footer)
        self.address.textChanged.connect(self._offer_route)
        self._offer_route()
        if open_node.can(Capability.ROUTING):
            open_node.queries.run(
                lambda: open_node.node.routing.exchanges(),
                self._offer_exchanges,
                lambda _: None,
                self,
            )
        self.wait_for_reply.setVisible(open_node.can(Capability.TEMPORARY_QUEUES))
        if open_node.has_live_lists:
            offer_far_addresses(open_node, self.address)
        if self.route.isVisibleTo(self):
            self.prefer_size(820, 700)
            self.routing_key.setFocus()
        if request:
            self.headers.fields["correlation_id"].setText(request.id)
            self.headers.fields["label"].setText(f"Re: {title(request)}"[:249])

    def submit(self) -> None:
        try:
            compose, self._signer = self.composer(), self.signing.signer()
            if self.wait_for_reply.value() and self._open_node.transaction:
                raise InvalidSetting("No reply can come while the request waits for a commit.")
        except MessagingError as error:
            self.fail(error)
            return
        self._numbered, self._sent = self._numbered + self._sent, 0
        self._stop.clear()
        self.set_busy(True)
        send = self._request if self.wait_for_reply.value() else self._send
        send(compose, self.address.text())

    def set_busy(self, busy: bool) -> None:
        super().set_busy(busy)
        self._working = busy and not self.wait_for_reply.value()
        self._progress.setVisible(busy)
        self.ok.setText("Send")
        self.cancel.setText("Stop" if self._working else "Cancel")

    def reject(self) -> None:
        """Closes the dialog, or only stops the copies that are going out, so as to report them."""
        self._stop.set()
        if not self._working or self._open_node.is_closing:
            super().reject()

    def _routing_key_field(self) -> Text:
        """Repeats that header's field under the address, since an exchange goes by it."""
        header = self.headers.fields["routing_key"]
        field = Text(hint=header.placeholderText())

        def follow(text: str) -> None:
            if text != field.text():  # or the cursor would jump to the end
                field.setText(text)

        field.textEdited.connect(header.setText)
        header.textChanged.connect(follow)
        self._top.insertRow(1, "Routing key", field)
        return field

    def _offer_route(self) -> None:
        is_exchange = exchange_in(self.address.text()) is not None
        is_routed = is_exchange and self._open_node.can(Capability.ROUTING)
        self._top.setRowVisible(self.routing_key, is_routed)
        self.route.setVisible(is_routed)

    def _offer_exchanges(self, exchanges: list[Exchange]) -> None:
        addresses = [EXCHANGE_PREFIX + each.name for each in exchanges if not each.internal]
        self.address.offer([*self._open_node.destinations(), *addresses])

    def _route_question(self) -> Question:
        try:
            properties = self.properties.as_dict()
        except MessagingError:  # one is half typed, or has a placeholder
            properties = None
        return exchange_in(self.address.text()) or "", self.routing_key.text(), properties

    def _send(self, compose: Callable[[], Maker], address: str) -> None:
        open_node, transaction, stop = self._open_node, self._open_node.transaction, self._stop
        copies, first, signer = self.copies.value(), self._numbered + 1, self._signer

        def batches() -> Iterator[int]:
            messages, sent = map(signer(), map(compose(), range(first, first + copies))), 0
            with open_node.node.open(address) as queue:
                for batch in in_steps(messages):
                    if stop.is_set() or open_node.is_closing:
                        return
                    sent += len(queue.send_many(batch, transaction=transaction))
                    yield sent

        def finished() -> None:
            verb = "Staged" if transaction else "Sent"
            report = f"{verb} {counted(self._sent)} to “{address}”."
            if address.startswith(TOPIC):
                report += " A topic keeps nothing: only matching subscriptions have a copy."
            self._workspace.said.emit(report)
            if self._sent < copies:
                self._fail_to_send("Stopped.")
            else:
                self.accept()

        self._progress.setRange(0, copies)
        self._progress.setValue(0)
        open_node.changes.stream(batches, self._count, finished, self._fail_to_send, self)

    def _count(self, sent: int) -> None:
        self._sent = sent
        self._progress.setValue(sent)

    def _fail_to_send(self, cause: object) -> None:
        copies = self.copies.value()
        if self._sent:
            self.copies.setValue(copies - self._sent)
            cause = f"{cause} {self._sent:,} of {copies:,} copies were sent; Send sends the rest."
        self.fail(cause)

    def _request(self, compose: Callable[[], Maker], address: str) -> None:
        open_node, workspace = self._open_node, self._workspace
        stop, signer = self._stop, self._signer

        def ask() -> Message | None:
            # `Queue.request` cannot be given up, and would keep its queue and thread to the end.
            with open_node.node.create_temporary_queue() as replies:
                with open_node.node.open(address) as queue:
                    asked = signer()(replace(compose()(1), reply_to=replies.address))
                    selector = reply_selector(queue.send(asked), asked.correlation_id)
                end, reply = time.monotonic() + REPLY_SECONDS, None
                while not (reply or stop.is_set()) and time.monotonic() < end:
                    reply = replies.receive(_STOP_CHECK_SECONDS, selector=selector)
                return reply

        def answered(reply: Message | None) -> None:
            if reply is None:
                self.fail(f"The request was sent, but no reply came in {REPLY_SECONDS} seconds.")
                return
            workspace.show(Shown(open_node, address, reply, "This is the reply to your request."))
            self.accept()

        self._progress.setRange(0, 0)
        self.ok.setText(f"Waiting up to {REPLY_SECONDS} s…")
        open_node.waits.run(ask, answered, self.fail, self)


def offer_far_addresses(open_node: OpenNode, field: Text) -> None:
    """Adds the queues of linked nodes to a field's suggestions, once they have been read."""

    def offer(found: tuple[Listed, ...]) -> None:
        if found:
            field.offer({*open_node.destinations(), *(each.address for each in found)})

    # Where the directory may not be read, the node's own queues are still offered.
    open_node.queries.run(lambda: directory(open_node.node), offer, lambda _: None, field)
