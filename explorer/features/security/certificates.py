"""The certificates that a node trusts."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QWidget

from engine.service import trust
from engine.x509 import Certificate
from explorer.home import home
from explorer.state.open_node import OpenNode
from explorer.state.workspace import Workspace
from explorer.text.security import CERTIFICATE_HEADINGS, certificate_cells
from explorer.widgets.basics import button, column, label, row
from explorer.widgets.dialog import Confirmation
from explorer.widgets.file_dialogs import ask_for_file
from explorer.widgets.table_model import Column, ListModel
from explorer.widgets.tinted_table import TintedTable

CERTIFICATE_FILES = "Certificates (*.pem *.crt *.cer *.der);;All files (*)"

Trusted = tuple[str, Certificate | None]


class TrustedCertificates(QWidget):
    """Lists the certificates that the selected node trusts, and adds and removes them."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._changeable = False
        columns = list(map(Column, CERTIFICATE_HEADINGS, (30, 12, 0)))
        model = ListModel[Trusted](columns, lambda each: certificate_cells(*each), lambda e: e[0])
        self.table = TintedTable(
            model, "Trusted certificates", 0, lambda each: None if each[1] else "danger"
        )
        self.trust_file = button("Trust a File…", self._choose)
        self.trust_own = button("Trust Mine…", lambda: self._offer(None))
        self.trust_own.setToolTip("The certificate with which you sign. It is made on first use.")
        self.distrust = button("Distrust…", self._ask_to_distrust)
        buttons = row(self.trust_file, self.trust_own, self.distrust, spacing=4)
        heading = row(label("Trusted certificates", "strong"), None, buttons, margins=(8, 8, 12, 4))
        self.setLayout(column(heading, self.table, spacing=0))
        self.table.picked.connect(self._enable)

    def present(self, found: dict[str, Certificate | None]) -> None:
        """Lists these certificates, by fingerprint. None is one that cannot be read."""
        hint = "A queue that demands a signature takes only messages signed with one of these."
        self.table.present(list(found.items()), "check", "No trusted certificates", hint)
        self._enable()

    def allow_changes(self, allowed: bool) -> None:
        """Enables or disables the buttons."""
        self._changeable = allowed
        self._enable()

    def _enable(self) -> None:
        self.trust_file.setEnabled(self._changeable)
        self.trust_own.setEnabled(self._changeable)
        self.distrust.setEnabled(self._changeable and len(self.table.selected_rows()) > 0)

    def _choose(self) -> None:
        ask_for_file(self, "Trust a Certificate", self._offer, CERTIFICATE_FILES)

    def _offer(self, file: Path | None) -> None:
        if open_node := self._workspace.open_node:
            open_node.queries.run(
                lambda: trust.certificate_in(home(), file),
                lambda found: self._ask(
                    open_node,
                    "Trust",
                    (found.fingerprint, found),
                    lambda: trust.trust(open_node.node, found),
                ),
                owner=self,
            )

    def _ask_to_distrust(self) -> None:
        if open_node := self._workspace.open_node:
            chosen = self.table.list.items[self.table.selected_rows()[0]]
            self._ask(
                open_node, "Distrust", chosen, lambda: trust.distrust(open_node.node, chosen[0])
            )

    def _ask(
        self, open_node: OpenNode, verb: str, which: Trusted, work: Callable[[], object]
    ) -> None:
        subject, until, fingerprint = certificate_cells(*which)
        prompt = Confirmation(self, verb, lambda: open_node.changes.run(work))
        groups = " ".join(fingerprint[at : at + 8] for at in range(0, len(fingerprint), 8))
        prompt.ask(
            f"{verb} “{subject[:200]}” on {open_node.name}?",
            f"Valid until: {until}\nFingerprint: {groups}",
        )
        prompt.open()
