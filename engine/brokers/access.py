"""What it takes to reach a broker: its login, verified TLS, and its HTTP interface."""

import socket
import ssl
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar
from urllib.parse import unquote, urlsplit
from weakref import WeakKeyDictionary

import httpx

from engine.api.resource import Resource
from engine.brokers.location import BrokerLocation
from engine.model import errors
from engine.network import failover
from engine.network.failover import Failover

T = TypeVar("T")

PATIENCE_SECONDS = 30.0  # the longest that a broker may be silent when it owes an answer


@dataclass(frozen=True)
class Login:
    """A broker's location with its password, and which of its hosts are in use."""

    location: BrokerLocation
    password: str = field(repr=False)
    timeout: float  # for connecting

    @cached_property
    def hosts(self) -> Failover[BrokerLocation]:
        """The hosts for the protocol that carries messages."""
        return Failover(self.location.members)

    @cached_property
    def webs(self) -> Failover[str]:
        """The URLs of the HTTP interface."""
        return Failover(self.location.web_urls)

    def reach(self, log_in: Callable[[BrokerLocation, float], T], timeout: float) -> T:
        """Logs in at a host that works. If that is another, the HTTP interface goes along."""
        before = self.hosts.current
        connection = self.hosts.reach(log_in, timeout)
        if self.hosts.current != before:
            self._follow()
        return connection

    def leave(self, host: BrokerLocation) -> None:
        """Goes on to the next host, since this one has fallen silent."""
        self.hosts.leave(host)
        self._follow()

    def at_other_webs(self) -> Iterator["Login"]:
        """A login for each HTTP interface but the one in use, which keeps to that one."""
        for web in self.webs.hosts:
            if web != self.webs.current:
                login = replace(self, timeout=failover.QUICK_SECONDS)
                login.webs.hosts, login.webs.current = [web], web
                yield login

    def _follow(self) -> None:
        hosts, webs = self.hosts, self.webs
        if len(webs.hosts) == len(hosts.hosts):
            webs.current = webs.hosts[hosts.hosts.index(hosts.current)]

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
        self._login, self._what = login, what
        self._is_closed = False
        self._sockets: WeakKeyDictionary[socket.socket, str] = WeakKeyDictionary()  # with the URL
        has_tls = any(urlsplit(each).scheme == "https" for each in login.webs.hosts)
        self._client = httpx.Client(
            # With no TLS, an empty context trusts nothing and saves reading the system's store.
            verify=login.tls if has_tls else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
            limits=httpx.Limits(keepalive_expiry=2),  # RabbitMQ hangs up after 5 idle seconds
            trust_env=False,
        )

    @property
    def url(self) -> str:
        """The URL that is in use."""
        return _Web.of(self._login.webs.current).url

    @property
    def name(self) -> str:
        """What errors call it."""
        return f"{self._what} at {self.url}"

    def request(
        self,
        method: str,
        path: str,
        timeout: float | None = None,
        only_reads: bool = False,
        headers: dict[str, str] | None = None,
        **options: Any,
    ) -> httpx.Response:
        """Makes one request, and returns the response whatever its status.

        Once it has been sent, it goes to another host only if it is a GET, or `only_reads`.
        """
        webs, can_repeat = self._login.webs, only_reads or method == "GET"

        def attempt(given: str, patience: float) -> httpx.Response | errors.NodeError:
            web = _Web.of(given)
            name, user = f"{self._what} at {web.url}", web.user or self._login.location.user
            try:
                with self._watching(web.url):
                    response = self._client.request(
                        method,
                        web.url + path,
                        auth=(user, self._login.password) if user else None,
                        headers=self.headers(web.origin) | (headers or {}),
                        timeout=httpx.Timeout(timeout or PATIENCE_SECONDS, connect=patience),
                        extensions={"trace": partial(self._note_socket, web.url)},
                        **options,
                    )
            except (httpx.HTTPError, httpx.InvalidURL, RuntimeError) as error:
                if self._is_closed:
                    raise errors.NodeClosed("The connection to the broker is closed.") from None
                if isinstance(error, RuntimeError):
                    raise
                is_unsent = isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
                if is_unsent or (can_repeat and not isinstance(error, httpx.ReadTimeout)):
                    raise unreachable(name, error) from None
                webs.leave(given)
                return unreachable(name, error)
            if _is_out_of_order(response) and can_repeat and webs.has_choice:
                raise errors.ConnectionLost(f"{name} failed with status {response.status_code}.")
            return response

        outcome = webs.reach(attempt, self._login.timeout)
        if isinstance(outcome, errors.NodeError):
            raise outcome
        return outcome

    def headers(self, origin: str) -> dict[str, str]:
        """The headers of each request to the host with that origin."""
        return {}

    def wrong_login(self) -> errors.WrongLogin:
        """The error for a login that the interface has refused."""
        user = _Web.of(self._login.webs.current).user or self._login.location.user
        return errors.WrongLogin(f"{self.name} does not know “{user}” with that password.")

    def close(self) -> None:
        self._is_closed = True
        self._hang_up()
        self._client.close()

    @contextmanager
    def _watching(self, url: str) -> Iterator[None]:
        """Hangs up on one of several hosts if, while it owes an answer, it answers nothing else."""
        done, traced = threading.Event(), {"trace": partial(self._note_socket, url)}

        def watch() -> None:
            while not done.wait(failover.QUICK_SECONDS):
                try:
                    self._client.head(url, timeout=failover.QUICK_SECONDS, extensions=traced)
                except (httpx.HTTPError, RuntimeError):
                    self._hang_up(url)

        if self._login.webs.has_choice:
            threading.Thread(target=watch, name="HTTP watch", daemon=True).start()
        try:
            yield
        finally:
            done.set()

    def _hang_up(self, only: str | None = None) -> None:
        """Shuts the sockets down, since closing one would not wake a thread that waits on it."""
        for each, url in self._sockets.copy().items():
            if only in (None, url):
                with suppress(OSError):
                    socket.socket.shutdown(each, socket.SHUT_RDWR)
            if only is None:
                each.close()

    def _note_socket(self, url: str, event: str, details: dict[str, Any]) -> None:
        if event in ("connection.connect_tcp.complete", "connection.start_tls.complete"):
            self._sockets[details["return_value"].get_extra_info("socket")] = url
            if self._is_closed:  # while it was being dialled, so nothing else would end it
                self._hang_up()


def _is_out_of_order(response: httpx.Response) -> bool:
    """Whether the host has failed. A health check gives its findings as JSON under a 503."""
    is_report = response.status_code == 503 and "json" in response.headers.get("content-type", "")
    return response.is_server_error and not is_report


class _Web(NamedTuple):
    """The parts of an HTTP interface's URL."""

    user: str
    origin: str
    url: str  # without the user

    @staticmethod
    def of(given: str) -> "_Web":
        parts = urlsplit(given)
        origin = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
        return _Web(unquote(parts.username or ""), origin, origin + parts.path)
