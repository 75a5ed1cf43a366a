"""Whether a new message is signed, and with which certificate."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QLayout, QWidget

from engine import InvalidSetting, Message
from engine.service import trust
from explorer.features.security.certificates import CERTIFICATE_FILES
from explorer.home import home
from explorer.widgets.basics import button, column, label, row
from explorer.widgets.dialog import form
from explorer.widgets.fields import Dropdown, Text
from explorer.widgets.file_dialogs import ask_for_file

Sign = Callable[[Message], Message]

_WAYS = {"Do not sign": None, "With my own certificate": "own", "With another certificate": "file"}
_HINT = "A signature counts on a node that trusts its certificate: see the node's Security tab."


class SigningFields(QWidget):
    """The Signature tab of the Send dialog."""

    def __init__(self) -> None:
        super().__init__()
        self.way = Dropdown(_WAYS)
        self.certificate = Text(hint="A file in PEM", blank=None)
        self.key = Text(hint="Only if the key has a file of its own", blank=None)
        self._form = form(
            ("Si&gn", self.way),
            ("Certificate", self._browsable(self.certificate, "Certificate", CERTIFICATE_FILES)),
            ("Private key", self._browsable(self.key, "Private Key", "All files (*)")),
            top=12,
        )
        self.setLayout(column(self._form, label(_HINT, "muted", wrap=True), None))
        self.way.currentIndexChanged.connect(self._adapt)
        self._adapt()

    def signer(self) -> Callable[[], Sign]:
        """Returns a function that gives the signer. Call that on a worker: it reads files."""
        if self.way.value() is None:
            return lambda: lambda message: message
        if self.way.value() == "own":
            return lambda: trust.signer(home()).sign
        if not self.certificate.value():
            raise InvalidSetting("Choose the certificate to sign with.")
        file = Path(self.certificate.value())
        key = Path(self.key.value()) if self.key.value() else None
        return lambda: trust.signer(home(), file, key).sign

    def _browsable(self, field: Text, title: str, kinds: str) -> QLayout:
        def browse() -> None:
            ask_for_file(self, title, lambda path: field.setText(str(path)), kinds)

        field.setAccessibleName(title)
        return row(field, button("Browse…", browse))

    def _adapt(self) -> None:
        for line in (1, 2):
            self._form.setRowVisible(line, self.way.value() == "file")
