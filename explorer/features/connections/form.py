"""The fields that say where a served node or a broker is, and how to speak to it."""

import re
from dataclasses import replace
from urllib.parse import unquote

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit, QWidget

from engine import InvalidSetting, MessagingError
from engine.api.backend import Backend, UrlField
from engine.backends import BACKENDS, SERVED, Remote, parse_url
from engine.brokers.location import BrokerLocation
from engine.network.dialling import is_loopback, place
from engine.network.remote.location import Location
from explorer.widgets.basics import button, label, panel, row
from explorer.widgets.dialog import form
from explorer.widgets.fields import Dropdown, Switch, Text, Whole
from explorer.widgets.file_dialogs import ask_for_file

_URL_WITH_PASSWORD = re.compile(r"([^/]*//[^:/?@]*):([^/?]*)(@.*)")
_WITH_PORT = re.compile(r"(\[.*\]|[^:]*):([0-9]{1,5})")
_HOST_HINT = "A name or an address, or paste a URL"
_CLUSTER_HINT = "One host, several with commas, or paste a URL"


class ConnectionForm(QWidget):
    """The fields of a connection. It shows those that the chosen back end has."""

    moved = Signal()  # it names another host or port
    refused = Signal(object)  # why a pasted URL will not do, or ""

    def __init__(self) -> None:
        super().__init__()
        self.kind = Dropdown({each.title: each for each in BACKENDS})
        self.host = Text(hint=_HOST_HINT)
        self.port = Whole(SERVED.ports[0], 1, 65535)
        self.user, self.password = Text(), Text()
        self.password.setEchoMode(QLineEdit.EchoMode.Password)
        self.remember = Switch("Remember the password in the system keyring")
        self.virtual_host = Text(hint="/", blank="/")
        self.web, self._web_caption = Text(), label()
        self.tls = Switch("Encrypt with TLS", True)
        self.fingerprint = Text(hint="Optional; else the first one seen is pinned")
        self.authority = Text(hint="Optional; else the system's authorities are trusted")
        self.consent = Switch("Connect unencrypted all the same")
        self.warning = label(role="error", wrap=True)
        self._authority_row = panel(row(self.authority, button("Browse…", self._browse)))
        self._form = form(
            ("&Kind", self.kind),
            ("Host", row(self.host, label("Port"), self.port)),
            ("&User", self.user),
            ("&Password", self.password),
            ("", self.remember),
            ("&Virtual host", self.virtual_host),
        )
        self._form.addRow(self._web_caption, self.web)
        for caption, field in (
            ("", self.tls),
            ("&Fingerprint", self.fingerprint),
            ("Authority file", self._authority_row),
            ("", self.warning),
            ("", self.consent),
        ):
            self._form.addRow(caption, field)
        self.setLayout(self._form)
        self._form.setRowVisible(self.remember, False)
        for name in ("host", "port", "authority"):
            getattr(self, name).setAccessibleName(name.capitalize())
        self._typed, self._was_near, self._usual_port = "", False, self.port.value()
        self._exposed: list[str] = []
        self.host.textEdited.connect(self._notice_paste)
        self.host.editingFinished.connect(self._take_url)
        for signal in (self.host.textChanged, self.port.valueChanged):
            signal.connect(self.moved)
        for signal in (self.moved, self.kind.currentIndexChanged, self.tls.toggled):
            signal.connect(self._adapt)
        self.web.textChanged.connect(self._adapt)
        self._adapt()

    def offer_keyring(self, exists: bool) -> None:
        """Offers to remember the password, if there is a keyring to keep it."""
        self._form.setRowVisible(self.remember, exists)

    def fill(self, known: Remote) -> None:
        """Fills in the fields from a location. Consent to go unencrypted is left to the user."""
        backend = known.backend if isinstance(known, BrokerLocation) else SERVED
        self.kind.setCurrentIndex(BACKENDS.index(backend))
        self.host.setText(_hosts_text(known))
        self.user.setText(known.user)
        if isinstance(known, BrokerLocation):
            self.tls.setChecked(known.tls)
            self.virtual_host.setText(known.virtual_host)
            self.web.setText(known.web)
            self.authority.setText(known.authority)
        else:
            self.tls.setChecked(known.is_encrypted)
            self.fingerprint.setText(known.fingerprint)
        self.port.setValue(known.port)
        self._typed = self.host.text()

    def location(self) -> Remote:
        """The location that was entered. Raises `MessagingError` if it must not be dialled."""
        self._take_url()
        if "://" in self._host:
            parse_url(self._host)
        typed = self._as_typed()
        if not typed.host or (self._backend.needs_user and not typed.user):
            raise InvalidSetting("Enter the host, and your user name there.")
        hosts = typed.members if isinstance(typed, BrokerLocation) else [typed]
        if any(re.search(r"[/?#@,\s]", each.host) for each in hosts):
            raise InvalidSetting("A host is a name or an address, such as depot.example.")
        if isinstance(typed, Location):
            return Location.parse(typed.url)
        checked = BrokerLocation.parse(str(typed), typed.backend)
        if checked.exposed and not checked.consented:
            raise InvalidSetting(f"Nothing was sent. Use TLS, or tick “{self.consent.text()}”.")
        return checked

    @property
    def _backend(self) -> Backend:
        return BACKENDS[self.kind.currentIndex()]

    @property
    def _host(self) -> str:
        return self.host.text().strip().strip("[]")

    def _as_typed(self) -> Remote:
        user, port, tls = self.user.text().strip(), self.port.value(), self.tls.value()
        backend = self._backend
        if not backend.is_broker:
            return Location(user, self._host, port, tls, self.fingerprint.text())
        (host, port), *others = _hosts_in(self.host.text(), port)
        return BrokerLocation(
            backend,
            user,
            host,
            port,
            tls,
            self.virtual_host.value() if UrlField.VIRTUAL_HOST in backend.fields else "/",
            self.web.text().strip(),
            self.authority.text().strip(),
            self.consent.value(),
            tuple(others),
        )

    def _notice_paste(self, text: str) -> None:
        is_pasted, self._typed = text[:-1] != self._typed and self._typed[:-1] != text, text
        if is_pasted:
            self._take_url()

    def _take_url(self) -> None:
        url, password = self.host.text().strip(), ""
        if "://" not in url:
            return
        if parts := _URL_WITH_PASSWORD.fullmatch(url):
            url, password = parts[1] + parts[3], unquote(parts[2])
            self.host.setText(url)
        self.password.setText(password)  # one that was typed was meant for another place
        try:
            self.fill(parse_url(url))
            self.refused.emit("")
        except MessagingError as error:
            self.refused.emit(error)

    def _adapt(self) -> None:
        backend = self._backend
        is_near = all(is_loopback(host) for host, _ in _hosts_in(self.host.text(), 0))
        self.host.setPlaceholderText(_CLUSTER_HINT if backend.is_broker else _HOST_HINT)
        is_tls_optional = backend.is_broker or is_near
        if is_near != self._was_near or not is_tls_optional:
            self._was_near = is_near
            self.tls.setChecked(not is_near)
        self.tls.setEnabled(is_tls_optional)
        usual = backend.ports[self.tls.value()]
        before, self._usual_port = self._usual_port, usual
        if self.port.value() == before:
            self.port.setValue(usual)
        for field, widget in (
            (UrlField.VIRTUAL_HOST, self.virtual_host),
            (UrlField.WEB_URL, self.web),
            (UrlField.FINGERPRINT, self.fingerprint),
            (UrlField.AUTHORITY, self._authority_row),
        ):
            self._form.setRowVisible(widget, field in backend.fields)
        typed = self._as_typed()
        if isinstance(typed, BrokerLocation):
            self._web_caption.setText(f"{typed.web_interface.option.capitalize()} URL")
            self.web.setAccessibleName(self._web_caption.text())
            usual_urls = ", ".join(replace(typed, web="").web_urls)
            self.web.setPlaceholderText(usual_urls if typed.host else "The usual one")
        self._warn(typed)

    def _warn(self, typed: Remote) -> None:
        try:
            exposed = typed.exposed if isinstance(typed, BrokerLocation) and typed.host else []
        except ValueError:  # half a URL
            exposed = []
        if exposed != self._exposed:  # the tick was for other places
            self._exposed = exposed
            self.consent.setChecked(False)
        self.warning.setText(
            f"Anyone on the way to {' and '.join(exposed)} could read the password and messages."
        )
        for each in (self.warning, self.consent):
            self._form.setRowVisible(each, bool(exposed))

    def _browse(self) -> None:
        kinds = "Certificates (*.pem *.crt);;All files (*)"
        ask_for_file(self, "Authority File", lambda path: self.authority.setText(str(path)), kinds)


def _hosts_in(text: str, usual_port: int) -> list[tuple[str, int]]:
    """The hosts that were typed, at least one, each with its own port or else the usual one."""
    hosts = []
    for typed in [each.strip() for each in text.split(",") if each.strip()] or [""]:
        found = _WITH_PORT.fullmatch(typed)
        host, port = (found[1], int(found[2])) if found else (typed, usual_port)
        hosts.append((host.strip("[]"), port))
    return hosts


def _hosts_text(known: Remote) -> str:
    """Its hosts as they are typed, with their ports only where those differ."""
    hosts = [(known.host, known.port), *(known.others if isinstance(known, BrokerLocation) else ())]
    if all(port == known.port for _, port in hosts):
        return ", ".join(host for host, _ in hosts)
    return ", ".join(place(host, port) for host, port in hosts)
