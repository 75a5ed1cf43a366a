"""Adds a remote node or a broker to the tree, or logs in to one that is there."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import TypeVar

from PySide6.QtWidgets import QWidget

from engine import CertificateChanged, MessagingError, Node, connect
from engine.backends import Remote
from engine.brokers.location import BrokerLocation
from engine.model.wording import counted
from engine.network.remote import passwords, trust
from engine.network.remote.errors import ConsentNeeded, OtherCertificate, PasswordNeeded
from engine.network.remote.location import Location
from explorer.features.connections.form import ConnectionForm
from explorer.state.offline_nodes import OfflineNode
from explorer.state.tasks import Tasks
from explorer.state.workspace import Workspace
from explorer.text.wording import duration_text
from explorer.widgets.basics import button, label
from explorer.widgets.dialog import Dialog
from explorer.widgets.notices import Banner

T = TypeVar("T")

_NO_KEYRING = "There is no system keyring, so you are asked for the password at each start."


class ConnectionDialog(Dialog):
    """The Add Connection and Log In dialog. It closes only once it has connected."""

    def __init__(
        self, parent: QWidget, workspace: Workspace, offline_node: OfflineNode | None = None
    ) -> None:
        title = f"Log In to {offline_node.name}" if offline_node else "Add Connection"
        super().__init__(parent, title, "Log In" if offline_node else "Add")
        self._workspace = workspace
        self._replaces = offline_node.location if offline_node else None
        self._shown = ""  # the fingerprint of a certificate that was refused
        self._tasks = Tasks(None, self)
        self.form = form = ConnectionForm()
        self.hint = label(role="muted", wrap=True)
        self.outcome = Banner("note")
        self.test = button("Test", self._test)
        self.trust = button("Trust the New Certificate", self._trust, "danger")
        self.trust.hide()
        self.lay_out(form, self.hint, None, self.outcome, footer=(self.test, self.trust))
        self.prefer_size(600, 500)
        form.moved.connect(self.trust.hide)  # it was another node's certificate
        form.refused.connect(self.problem.say)
        self._tasks.run(passwords.can_remember, self._offer_keyring)
        (form.password if offline_node else form.host).setFocus()
        if offline_node and (known := offline_node.remote):
            form.fill(known)
            form.consent.setChecked(isinstance(known, BrokerLocation) and known.consented)
            error = offline_node.error
            if error and not isinstance(error, PasswordNeeded | ConsentNeeded):
                self.fail(error)

    def submit(self) -> None:
        remember = self.form.remember.isChecked()

        def keep_password(node: Node, location: Remote, password: str | None) -> Node:
            with ExitStack() as on_failure:
                on_failure.enter_context(node)
                if password and remember:
                    passwords.remember(location, password)
                elif password:
                    passwords.forget(location)
                on_failure.pop_all()
            return node

        self._connect(keep_password, self._add)

    def set_busy(self, busy: bool) -> None:
        super().set_busy(busy)
        self.test.setEnabled(not busy)
        self.trust.hide()
        self.outcome.say("Connecting…" if busy else "")

    def fail(self, error: object) -> None:
        if isinstance(error, OtherCertificate):
            self._shown = error.fingerprint
            super().fail(
                "The node showed another certificate than the expected one, so no password was "
                "sent. Trust it only if the node's owner confirms this fingerprint:\n"
                + _grouped(error.fingerprint)
            )
            self.trust.show()
        elif isinstance(error, CertificateChanged):  # a broker's; here the URL's option is a field
            super().fail(str(error).replace("with ca=", "under “Authority file”"))
        else:
            super().fail("Enter the password." if type(error) is PasswordNeeded else error)

    def _offer_keyring(self, exists: bool) -> None:
        self.form.offer_keyring(exists)
        self.hint.setText("" if exists else _NO_KEYRING)

    def _trust(self) -> None:
        self.form.fingerprint.setText(self._shown)
        self.submit()

    def _test(self) -> None:
        def report(node: Node, location: Remote, _: object) -> str:
            with node:
                said = f"“{node.name}” answered in {duration_text(node.ping())}."
                if isinstance(location, BrokerLocation):  # the list comes by its other URL
                    return f"{said} It has {counted(len(node.list_queues()), 'queue')}."
            pin = trust.pinned(location) if location.is_encrypted else None
            return f"{said} Its fingerprint is\n{_grouped(pin)}" if pin else said

        self._connect(report, self._show_report)

    def _show_report(self, report: str) -> None:
        self.set_busy(False)
        self.outcome.say(report)

    def _add(self, node: Node) -> None:
        if self._replaces and self._replaces != node.location:
            self._workspace.offline_nodes.remove(self._replaces)
        self._workspace.adopt(node, "")
        self.accept()

    def _connect(
        self, then: Callable[[Node, Remote, str | None], T], done: Callable[[T], object]
    ) -> None:
        try:
            location = self.form.location()
        except MessagingError as error:
            self.fail(error)
            return
        url = location.url if isinstance(location, Location) else str(location)
        password = self.form.password.text() or None

        def work() -> T:
            return then(connect(url, password=password), location, password)

        self.set_busy(True)
        self._tasks.run(work, done, self.fail)


def _grouped(fingerprint: str) -> str:
    """A fingerprint in groups of eight, so that it can be read aloud, and wraps."""
    return " ".join(fingerprint[at : at + 8] for at in range(0, len(fingerprint), 8))
