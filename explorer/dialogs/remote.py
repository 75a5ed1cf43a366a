"""Adds a remote node to the tree, or logs in to one that is there."""

from collections.abc import Callable
from typing import TypeVar

from PySide6.QtWidgets import QLineEdit, QWidget

from engine import InvalidSetting, Node, connect
from engine.network.dialling import is_loopback
from engine.network.remote import passwords, trust
from engine.network.remote.errors import OtherCertificate, PasswordNeeded
from engine.network.remote.location import Location
from explorer.state.absences import Absence
from explorer.state.tasks import Tasks
from explorer.state.workspace import Workspace
from explorer.widgets.basics import button, label, row
from explorer.widgets.dialog import Dialog, form
from explorer.widgets.fields import Switch, Text, Whole
from explorer.widgets.notices import Banner
from explorer.wording import duration_text

T = TypeVar("T")

_NO_KEYRING = "There is no system keyring, so you are asked for the password at each start."


class RemoteDialog(Dialog):
    def __init__(
        self, parent: QWidget, workspace: Workspace, absence: Absence | None = None
    ) -> None:
        title = f"Log In to {absence.name}" if absence else "Add Remote Node"
        super().__init__(parent, title, "Log In" if absence else "Add")
        self._workspace = workspace
        self._replaces = absence and absence.location
        self._shown = ""  # the fingerprint of a certificate that was refused
        self._tasks = Tasks(None, self)
        known = (absence and absence.remote) or Location("", "")
        self.host = Text(known.host, "A name or an address")
        self.port = Whole(known.port, 1, 65535)
        self.port.setAccessibleName("Port")
        self.user, self.password = Text(known.user), Text()
        self.password.setEchoMode(QLineEdit.EchoMode.Password)
        self.fingerprint = Text(known.fingerprint, "Optional; else the first one seen is pinned")
        self.tls = Switch("Encrypt with TLS", known.tls)
        self.remember = Switch("Remember the password in the system keyring")
        self.remember.hide()
        self.hint = label(role="muted", wrap=True)
        self.outcome = Banner("note")
        self.test = button("Test", self._test)
        self.trust = button("Trust the New Certificate", self._trust, "danger")
        self.trust.hide()
        fields = form(
            ("Host", row(self.host, label("Port"), self.port)),
            ("User", self.user),
            ("Password", self.password),
            ("", self.remember),
            ("Fingerprint", self.fingerprint),
            ("", self.tls),
        )
        self.host.setAccessibleName("Host")
        self.lay_out(fields, self.hint, None, self.outcome, footer=(self.test, self.trust))
        self.prefer_size(540, 360)
        self.host.textChanged.connect(self._offer_tls)
        for edited in (self.host.textChanged, self.port.valueChanged):
            edited.connect(self.trust.hide)  # it was another node's certificate
        self._offer_tls()
        self._tasks.run(passwords.can_remember, self._offer_keyring)
        (self.password if absence else self.host).setFocus()
        if absence and absence.error and not isinstance(absence.error, PasswordNeeded):
            self.fail(absence.error)

    def submit(self) -> None:
        remember = self.remember.isChecked()

        def keep_password(node: Node, location: Location, password: str | None) -> Node:
            if password and remember:
                passwords.remember(location, password)
            elif password:
                passwords.forget(location)
            return node

        self._connect(keep_password, self._add)

    def set_busy(self, busy: bool) -> None:
        super().set_busy(busy)
        self.test.setEnabled(not busy)
        self.trust.hide()
        self.outcome.say("Connecting…" * busy)

    def fail(self, error: object) -> None:
        if isinstance(error, OtherCertificate):
            self._shown = error.fingerprint
            super().fail(
                "The node showed another certificate than the expected one, so no password was "
                "sent. Trust it only if the node's owner confirms this fingerprint:\n"
                + _grouped(error.fingerprint)
            )
            self.trust.show()
        else:
            super().fail("Enter the password." if type(error) is PasswordNeeded else error)

    def _offer_tls(self) -> None:
        is_optional = is_loopback(self.host.text().strip())
        if is_optional != self.tls.isEnabled():
            self.tls.setEnabled(is_optional)
            self.tls.setChecked(not is_optional)

    def _offer_keyring(self, exists: bool) -> None:
        self.remember.setVisible(exists)
        self.hint.setText("" if exists else _NO_KEYRING)

    def _trust(self) -> None:
        self.fingerprint.setText(self._shown)
        self.submit()

    def _test(self) -> None:
        def report(node: Node, location: Location, _: object) -> str:
            with node:
                said = f"“{node.name}” answered in {duration_text(node.ping())}."
            pin = location.is_encrypted and trust.pinned(location)
            return f"{said} Its fingerprint is\n{_grouped(pin)}" if pin else said

        self._connect(report, self._show_report)

    def _show_report(self, report: str) -> None:
        self.set_busy(False)
        self.outcome.say(report)

    def _add(self, node: Node) -> None:
        if self._replaces and self._replaces != node.location:
            self._workspace.absences.remove(self._replaces)
        self._workspace.adopt(node, "")
        self.accept()

    def _connect(
        self, then: Callable[[Node, Location, str | None], T], done: Callable[[T], object]
    ) -> None:
        host, user = self.host.text().strip().strip("[]"), self.user.text().strip()
        port, tls, fingerprint = self.port.value(), self.tls.isChecked(), self.fingerprint.text()
        password = self.password.text() or None

        def work() -> T:
            if not (host and user):
                raise InvalidSetting("Enter the node's host, and your user name there.")
            location = Location.parse(Location(user, host, port, tls, fingerprint).url)
            return then(connect(location.url, password=password), location, password)

        self.set_busy(True)
        self._tasks.run(work, done, self.fail)


def _grouped(fingerprint: str) -> str:
    """So that it can be read aloud, and wraps."""
    return " ".join(fingerprint[at : at + 8] for at in range(0, len(fingerprint), 8))
