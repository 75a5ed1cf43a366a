"""Uses a queue as a program does: exclusive receive, cursors, acknowledgements and listeners."""

import time
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QFormLayout, QPushButton, QWidget

from engine import Access, AckMode, Message, MessagingError, QueueInfo
from engine.api.queue import Where
from explorer.features.queues.client_session import ClientSession
from explorer.shared.cells import title
from explorer.state.open_node import OpenNode
from explorer.state.workspace import Shown, Workspace
from explorer.text.wording import NO_DEAD_LETTER, clock_text
from explorer.widgets.basics import button, label, panel, row
from explorer.widgets.dialog import Confirmation, Dialog, form
from explorer.widgets.fields import Dropdown, Switch, Text
from explorer.widgets.table import Table
from explorer.widgets.table_model import Column, ListModel

_LOG_ENTRIES = 500
_ACCESSES = {"Receive": Access.RECEIVE, "Peek": Access.PEEK, "Send": Access.SEND, "All": Access.ALL}
_MODES = {
    "Client": AckMode.CLIENT,
    "Automatic": AckMode.AUTO,
    "Duplicates allowed": AckMode.DUPS_OK,
}


class ClientEntry(NamedTuple):
    """One row of the client's log: a call and its outcome."""

    at: float
    call: str
    outcome: str
    message: Message | None = None


class ClientDialog(Dialog):
    """The Open as a Client dialog: a button for each call, and a log of the outcomes."""

    def __init__(
        self, parent: QWidget, workspace: Workspace, open_node: OpenNode, info: QueueInfo
    ) -> None:
        super().__init__(parent, f"Client of {info.path}", None)
        self._workspace = workspace
        self._open_node = open_node
        self._address = open_node.holder_of_messages(info).address
        self._session = ClientSession(open_node.node, info.address)
        self._heard = deque[ClientEntry](maxlen=_LOG_ENTRIES)  # filled by a listener's thread
        self._is_open = False
        self.access, self.mode = Dropdown(_ACCESSES), Dropdown(_MODES)
        self.exclusive = Switch("Exclusive")
        self.selector = Text(hint="Selector (optional)", blank=None)
        self.by = Dropdown({"Id": "id", "Correlation id": "correlation_id"})
        self.wanted = Text(hint="A whole id, or its number")
        self.buttons: dict[str, QPushButton] = {}
        self.toggle = button("Open", self._open_or_close, "primary")
        self._options = panel(
            row(self.access, self.exclusive, label("Acknowledge"), self.mode, self.selector)
        )
        self._calls = panel(self._call_buttons())
        self.buttons["Listen"].setCheckable(True)
        columns = (Column("Time", 8, muted=True), Column("Call", 20), Column("Outcome", 0))
        self.log = ListModel[ClientEntry](columns, lambda e: (clock_text(e.at), e.call, e.outcome))
        self.table = Table(self.log, "Calls", framed=True)
        self.table.empty.say(
            "client", "Open the queue, then make calls", "Each outcome is listed here."
        )
        self.table.chosen.connect(self._inspect)
        self.lay_out(row(self._options, self.toggle), self._calls, self.table)
        self._collector = QTimer(self)
        self._collector.setInterval(100)
        self._collector.timeout.connect(self._collect)
        self.finished.connect(self._finish)
        open_node.closing.connect(self.close)
        self._show_state(False)
        self.prefer_size(760, 560)

    def _call_buttons(self) -> QFormLayout:
        session, call = self._session, self._call
        cursor = (
            call("Peek Current", lambda: session.cursor.peek_current()),
            call("Peek Next", lambda: session.cursor.peek_next()),
            call("Receive Current", session.receive_current),
        )
        consumer = (
            call("Receive", session.receive),
            call("Acknowledge All", lambda: session.consumer.acknowledge(), "done"),
            call("Recover All", lambda: session.consumer.recover(), "done"),
            self._button("Reject Selected", self._reject),
        )
        by_id = (
            self._button("Peek It", lambda: self._by("Peek", session.peek_by)),
            self._button("Receive It", lambda: self._by("Receive", session.receive_by)),
        )
        events = (
            call("Notify Once", lambda: session.notify(self._hear("Notified")), "armed"),
            self._button("Listen", self._listen),
            call("Send a Test Message", session.send_test, "sent"),
        )
        return form(
            ("Cursor", row(*cursor, None)),
            ("Consumer", row(*consumer, None)),
            ("By", row(self.by, self.wanted, *by_id)),
            ("Events", row(*events, None)),
        )

    def _button(self, text: str, clicked: Callable[[], object]) -> QPushButton:
        self.buttons[text] = button(text, clicked)
        return self.buttons[text]

    def _call(
        self, text: str, work: Callable[[], Message | None], otherwise: str = "no message"
    ) -> QPushButton:
        return self._button(text, lambda: self._run(text, work, otherwise))

    def _run(
        self,
        call: str,
        work: Callable[[], Message | None],
        otherwise: str,
        then: Callable[[bool], object] = bool,
    ) -> None:
        def done(message: Message | None) -> None:
            self._add(
                [_entry(call, message) if message else ClientEntry(time.time(), call, otherwise)]
            )
            self.table.choose(0)
            then(True)

        def failed(error: MessagingError) -> None:
            self._add([ClientEntry(time.time(), call, f"{type(error).__name__}: {error}")])
            then(False)

        self._open_node.changes.run(work, done, failed, self)

    def _open_or_close(self) -> None:
        session = self._session
        self.toggle.setEnabled(False)
        if self._is_open:
            self._run("Close", session.close, "closed", lambda _: self._show_state(False))
        else:
            access, exclusive = self.access.value(), self.exclusive.value()
            mode, selector = self.mode.value(), self.selector.value()
            self._run(
                "Open",
                lambda: session.open(access, exclusive, mode, selector),
                "open",
                self._show_state,
            )

    def _show_state(self, is_open: bool) -> None:
        self._is_open = is_open
        self.toggle.setEnabled(True)
        self.toggle.setText("Close Queue" if is_open else "Open Queue")
        self._options.setEnabled(not is_open)
        self._calls.setEnabled(is_open)
        self.buttons["Listen"].setChecked(False)
        if is_open:
            self._collector.start()

    def _by(self, verb: str, work: Callable[[Where], Message | None]) -> None:
        text = self.wanted.text()
        # Lists show only an id's number.
        id = f"{self._open_node.node.guid}\\{text}" if text.isdecimal() else text
        where = Where(id=id) if self.by.value() == "id" else Where(correlation_id=text)
        self._run(f"{verb} by {self.by.currentText().lower()}", lambda: work(where), "no message")

    def _reject(self) -> None:
        chosen = (self.log.items[row].message for row in self.table.selected_rows())
        message = next(chosen, None)
        if message is None:
            self._add(
                [ClientEntry(time.time(), "Reject", "First select a received message below.")]
            )
            return

        def reject() -> None:
            self._run("Reject", lambda: self._session.consumer.reject(message), "rejected")

        if message.dead_letter or not self._open_node.has_live_lists:
            reject()
        else:
            prompt = Confirmation(self, "Reject", reject)
            prompt.ask(f"Reject 1 message, “{title(message)}”?", NO_DEAD_LETTER)
            prompt.open()

    def _listen(self) -> None:
        listen, heard = self.buttons["Listen"], self._hear("Listener received")
        if listen.isChecked():
            self._run("Listen", lambda: self._session.listen(heard), "listening", listen.setChecked)
        else:
            self._run("Listen", self._session.stop_listening, "stopped")

    def _hear(self, call: str) -> Callable[[Message], None]:
        heard = self._heard
        return lambda message: heard.append(_entry(call, message))

    def _collect(self) -> None:
        if self.buttons["Listen"].isChecked() and (error := self._session.listener_error):
            self.buttons["Listen"].setChecked(False)
            self._heard.append(ClientEntry(time.time(), "Listener stopped", str(error)))
        if self._heard:
            self._add([self._heard.popleft() for _ in range(len(self._heard))])

    def _add(self, oldest_first: list[ClientEntry]) -> None:
        self.table.empty.hide()
        self.log.set_items([*reversed(oldest_first), *self.log.items][:_LOG_ENTRIES])
        self.table.scrollToTop()

    def _inspect(self, row: int) -> None:
        entry = self.log.items[row]
        if entry.message:
            note = f"From the client's log, at “{entry.call}”. It may have moved since."
            self._workspace.show(Shown(self._open_node, self._address, entry.message, note))

    def _finish(self) -> None:
        self._open_node.changes.run(self._session.close)


def _entry(call: str, message: Message) -> ClientEntry:
    again = f" (delivery {message.delivery_count})" if message.delivery_count > 1 else ""
    return ClientEntry(time.time(), call, title(message) + again, message)
