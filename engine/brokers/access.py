"""What it takes to reach a broker: its login, verified TLS, and its HTTP interface."""

import socket
import ssl
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit
from weakref import WeakSet

import httpx

from engine.api.resource import Resource
from engine.brokers.location import BrokerLocation
from engine.model import errors

PATIENCE_SECONDS = 30.0  # the longest that a broker may be silent when it owes an answer


@dataclass(frozen=True)
class Login:
    """A broker's location with its password."""

    location: BrokerLocation
    password: str = field(repr=False)
    timeout: float  # for connecting

    @cached_property
    def tls(self) -> ssl.SSLContext:
        """A TLS context that checks the certificate's authority and its host name."""
        file = self.location.authority
        try:
            context = ssl.create_default_context(cafile=Path(file).expanduser() if file else None)
        except OSError as error:
            cause = "it holds no certificate" if isinstance(error, ssl.SSLError) else error.strerror
            raise errors.NodeError(f"Cannot read {file}: {cause}.") from None
        if file:  # from Python 3.13, this flag refuses what a plain `openssl req -x509` makes
            context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        return context


def unreachable(place: str, error: BaseException) -> errors.NodeError:
    """The engine's error for one that came from connecting, however deep its cause lies."""
    cause: BaseException | None = error
    while cause:
        if isinstance(cause, ssl.SSLCertVerificationError):
            return errors.CertificateChanged(
                f"The certificate of {place} is not trusted ({cause.verify_message.rstrip('.')}), "
                "so no password was sent. Name its authority's file with ca=."
            )
        if isinstance(cause, ssl.SSLError):
            return errors.ConnectionLost(f"TLS with {place} failed: {cause.reason}.")
        if isinstance(cause, ConnectionRefusedError):
            return errors.ConnectionRefused(f"{place} refused the connection; nothing serves it.")
        if isinstance(cause, TimeoutError | httpx.TimeoutException):
            return errors.TimedOut(f"{place} did not answer in time.")
        cause = cause.__cause__ or cause.__context__
    reason = str(getattr(error, "strerror", None) or error).rstrip(".")
    return errors.ConnectionLost(f"{place} cannot be reached: {reason}.")


class HttpApi(Resource):
    """A client of a broker's HTTP interface, which its errors call `what`.

    It follows no redirect and uses no proxy, so the password goes only where the URL says.
    """

    def __init__(self, login: Login, what: str) -> None:
        parts = urlsplit(login.location.web_url)
        place, user = parts.netloc.rpartition("@")[2], unquote(parts.username or "")
        self.origin = f"{parts.scheme}://{place}"
        self.url = self.origin + parts.path
        self.name = f"{what} at {self.url}"
        self._user = user or login.location.user
        self._is_closed = False
        self._sockets: WeakSet[socket.socket] = WeakSet()
        self._client = httpx.Client(
            auth=(self._user, login.password) if self._user else None,
            # With no TLS, an empty context trusts nothing and saves reading the system's store.
            verify=login.tls
            if parts.scheme == "https"
            else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
            timeout=httpx.Timeout(PATIENCE_SECONDS, connect=login.timeout),
            limits=httpx.Limits(keepalive_expiry=2),  # RabbitMQ hangs up after 5 idle seconds
            trust_env=False,
        )

    def request(self, method: str, path: str, **options: Any) -> httpx.Response:
        """Makes one request, and returns the response whatever its status."""
        try:
            watched = {"trace": self._note_socket}
            return self._client.request(method, self.url + path, extensions=watched, **options)
        except (httpx.HTTPError, httpx.InvalidURL, RuntimeError) as error:
            if self._is_closed:
                raise errors.NodeClosed("The connection to the broker is closed.") from None
            if isinstance(error, RuntimeError):
                raise
            raise unreachable(self.name, error) from None

    def wrong_login(self) -> errors.WrongLogin:
        """The error for a login that the interface has refused."""
        return errors.WrongLogin(f"{self.name} does not know “{self._user}” with that password.")

    def close(self) -> None:
        self._is_closed = True
        self._hang_up()
        self._client.close()

    def _hang_up(self) -> None:
        """Shuts the sockets down, since closing one would not wake a thread that waits on it."""
        for each in self._sockets.copy():
            with each, suppress(OSError):
                socket.socket.shutdown(each, socket.SHUT_RDWR)

    def _note_socket(self, event: str, details: dict[str, Any]) -> None:
        if event in ("connection.connect_tcp.complete", "connection.start_tls.complete"):
            self._sockets.add(details["return_value"].get_extra_info("socket"))
            if self._is_closed:  # while it was being dialled, so nothing else would end it
                self._hang_up()
