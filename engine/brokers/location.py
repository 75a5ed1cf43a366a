"""The URL of a broker, and the GUID that comes from it."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit
from uuid import NAMESPACE_URL, UUID, uuid5

from engine.api.backend import Backend, UrlField, WebInterface
from engine.files import writing_errors
from engine.home import home
from engine.model.errors import InvalidAddress
from engine.network.dialling import is_loopback, place
from engine.network.remote.errors import ConsentNeeded


def trash_path(guid: UUID) -> Path:
    """The file of the undo store for the broker with that GUID."""
    return home() / "brokers" / f"{guid}.ledger"


@dataclass(frozen=True)
class BrokerLocation:
    """Where a broker is, who logs in, and how safely. It never holds a password."""

    backend: Backend
    user: str  # ActiveMQ may have no logins
    host: str
    port: int
    tls: bool
    virtual_host: str = "/"
    web: str = ""  # empty for the usual place on the same host
    authority: str = ""  # a file of certificates to trust in place of the system's
    consented: bool = False  # to going unencrypted

    def __str__(self) -> str:
        options = {
            self.web_interface.option: self.web,
            "ca": self.authority,
            "unencrypted": "allow" if self.consented else "",
        }
        url = self.account
        if UrlField.VIRTUAL_HOST in self.backend.fields:
            url += f"/{quote(self.virtual_host, safe='')}"
        if given := {name: value for name, value in options.items() if value}:
            url += f"?{urlencode(given, safe=':/@', quote_via=quote)}"
        return url

    @property
    def place(self) -> str:
        """The host and the port."""
        return place(self.host, self.port)

    @property
    def account(self) -> str:
        """The URL up to its port, under which a password is remembered."""
        user = f"{quote(self.user, safe='')}@" if self.user else ""
        return f"{self.backend.schemes[self.tls]}://{user}{self.place}"

    @property
    def name(self) -> str:
        """The name of its node, such as "RabbitMQ localhost:5672"."""
        name = f"{self.backend.title} {self.place}"
        return name if self.virtual_host == "/" else f"{name} {self.virtual_host}"

    @property
    def guid(self) -> UUID:
        """The GUID of its node. It comes from the name, unless `follow` has kept an older one."""
        with suppress(OSError, ValueError):
            return UUID(self._alias.read_text("ascii"))
        return uuid5(NAMESPACE_URL, self.name)

    @property
    def web_interface(self) -> WebInterface:
        """Where this kind of broker usually has its HTTP interface."""
        assert self.backend.web
        return self.backend.web

    @property
    def web_url(self) -> str:
        """The URL of its HTTP interface: the one that was given, or else the usual one."""
        scheme, usual = "https" if self.tls else "http", self.web_interface
        return self.web or f"{scheme}://{place(self.host, usual.ports[self.tls])}{usual.path}"

    @property
    def exposed(self) -> list[str]:
        """The places beyond this machine that would be spoken to unencrypted."""
        web = urlsplit(self.web_url)
        ways = (
            (self.tls, self.host, self.place),
            (web.scheme == "https", web.hostname or "", web.netloc.rpartition("@")[2]),
        )
        return [name for is_safe, host, name in ways if not (is_safe or is_loopback(host))]

    @property
    def _alias(self) -> Path:
        return trash_path(uuid5(NAMESPACE_URL, self.name)).with_suffix(".alias")

    def follow(self, old: "BrokerLocation") -> None:
        """Gives the broker the GUID that it had at `old`, unless it has a Trash here already.

        So its Trash, the logs of other nodes and the window's settings all still mean it.
        """
        if self.guid != old.guid and not trash_path(self.guid).exists():
            with writing_errors(self._alias):
                home().mkdir(mode=0o700, parents=True, exist_ok=True)
                self._alias.parent.mkdir(mode=0o700, exist_ok=True)
                self._alias.write_text(str(old.guid), "ascii")

    def check_consent(self) -> None:
        """Raises `ConsentNeeded` if anything is exposed, unless the URL allows that."""
        if self.exposed and not self.consented:
            raise ConsentNeeded(
                f"The password and the messages would go to {' and '.join(self.exposed)} "
                f"unencrypted. Use {self.backend.schemes[True]}:// and https://, or add "
                "unencrypted=allow to the URL's options."
            )

    @staticmethod
    def parse(url: str, backend: Backend) -> "BrokerLocation":
        """Reads a URL of that back end. No error repeats any of it, as it may hold a password."""
        assert backend.web
        option, has_path = backend.web.option, UrlField.VIRTUAL_HOST in backend.fields
        form = f"{backend.schemes[0]}://USER@HOST:PORT{'/VHOST' if has_path else ''}?{option}=URL"
        malformed = InvalidAddress(f"The URL of {backend.title} is {form}.")
        try:
            url.encode()
            parts = urlsplit(url)
            options = dict(parse_qsl(parts.query.replace("+", "%2B"), keep_blank_values=True))
            web = urlsplit(options.pop(option, ""))
            has_password = parts.password is not None or web.password is not None
            port, ports = parts.port, (parts.port, web.port)
        except ValueError:
            raise malformed from None
        if has_password:
            raise InvalidAddress(
                "A URL cannot hold a password, since it would be shown and saved. "
                "Use QUEUESCOPE_PASSWORD or the system keyring."
            )
        user, path = unquote(parts.username or ""), unquote(parts.path[1:])
        if not parts.hostname or 0 in ports or parts.fragment:
            raise malformed
        if (backend.needs_user and not user) or (path and not has_path):
            raise malformed
        if web.geturl() and not (web.scheme in ("http", "https") and web.hostname):
            raise InvalidAddress(f"The {option} URL begins with http:// or https://.")
        authority, consent = options.pop("ca", ""), options.pop("unencrypted", None)
        if options or consent not in (None, "allow"):
            raise InvalidAddress(f"The URL's options are {option}=, ca= and unencrypted=allow.")
        tls = parts.scheme == backend.schemes[True]
        return BrokerLocation(
            backend,
            user,
            parts.hostname,
            port or backend.ports[tls],
            tls,
            virtual_host=path or "/",
            web=web.geturl().rstrip("/"),
            authority=authority,
            consented=bool(consent),
        )
