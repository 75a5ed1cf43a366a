"""The URL of a broker, and the GUID that comes from it."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import SplitResult, parse_qsl, quote, unquote, urlencode, urlsplit
from uuid import NAMESPACE_URL, UUID, uuid5

from engine.api.backend import Backend, UrlField, WebInterface
from engine.files import writing_errors
from engine.home import home
from engine.model.errors import InvalidAddress
from engine.network.dialling import is_loopback, place
from engine.network.remote.errors import ConsentNeeded

_MOST_HOSTS = 16
_BETWEEN_URLS = re.compile(r"/*\s*,\s*(?=https?://)", re.IGNORECASE)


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
    web: str = ""  # URLs with commas between them; empty for the usual place on each host
    authority: str = ""  # a file of certificates to trust in place of the system's
    consented: bool = False  # to going unencrypted
    others: tuple[tuple[str, int], ...] = ()  # a cluster's further hosts, with their ports

    def __str__(self) -> str:
        options = {
            self.web_interface.option: self.web,
            "ca": self.authority,
            "unencrypted": "allow" if self.consented else "",
        }
        url = self._login_at(",".join(each.place for each in self.members))
        if UrlField.VIRTUAL_HOST in self.backend.fields:
            url += f"/{quote(self.virtual_host, safe='')}"
        if given := {name: value for name, value in options.items() if value}:
            url += f"?{urlencode(given, safe=':/@,', quote_via=quote)}"
        return url

    @property
    def members(self) -> list["BrokerLocation"]:
        """A location for each of its hosts alone, in the order in which they are tried."""
        hosts = dict.fromkeys([(self.host, self.port), *self.others])
        return [replace(self, host=host, port=port, others=()) for host, port in hosts]

    @property
    def place(self) -> str:
        """The host and the port. Several are sorted, so that their order changes no name."""
        return ",".join(sorted(place(each.host, each.port) for each in self.members))

    @property
    def account(self) -> str:
        """The URL up to its ports, under which a password is remembered.

        It names all the hosts, so that adding one to a URL does not send it a saved password.
        """
        return self._login_at(self.place)

    @property
    def name(self) -> str:
        """The name of its node, such as "RabbitMQ localhost:5672"."""
        name = f"{self.backend.title} {self.place}"
        return name if self.virtual_host == "/" else f"{name} {self.virtual_host}"

    @property
    def guid(self) -> UUID:
        """The GUID of its node. It comes from the name, unless an older one has been kept.

        A cluster takes that of one of its hosts: the one whose Trash was last used, if any has one.
        """
        with suppress(OSError, ValueError):
            return UUID(self._alias.read_text("ascii"))
        if self.others:
            members = sorted(self.members, key=lambda each: each.place)
            return max((each.guid for each in members), key=_last_use)
        return uuid5(NAMESPACE_URL, self.name)

    @property
    def web_interface(self) -> WebInterface:
        """Where this kind of broker usually has its HTTP interface."""
        assert self.backend.web
        return self.backend.web

    @property
    def web_urls(self) -> list[str]:
        """The URLs of its HTTP interface: those that were given, or else each host's usual one."""
        scheme, usual = "https" if self.tls else "http", self.web_interface
        places = (place(each.host, usual.ports[self.tls]) for each in self.members)
        derived = [f"{scheme}://{each}{usual.path}" for each in places]
        return list(dict.fromkeys(_BETWEEN_URLS.split(self.web) if self.web else derived))

    @property
    def exposed(self) -> list[str]:
        """The places beyond this machine that would be spoken to unencrypted."""
        ways = [(self.tls, each.host, each.place) for each in self.members] + [
            (web.scheme == "https", web.hostname or "", web.netloc.rpartition("@")[2])
            for web in map(urlsplit, self.web_urls)
        ]
        return [name for is_safe, host, name in ways if not (is_safe or is_loopback(host))]

    @property
    def _alias(self) -> Path:
        return trash_path(uuid5(NAMESPACE_URL, self.name)).with_suffix(".alias")

    def follow(self, old: "BrokerLocation") -> None:
        """Gives the broker the GUID that it had at `old`, unless it has a Trash here already.

        So its Trash, the logs of other nodes and the window's settings all still mean it.
        """
        if self.guid != old.guid and not trash_path(self.guid).exists():
            self._keep(old.guid)

    def pin(self) -> None:
        """Has a cluster keep its GUID, whichever of its hosts is later used alone."""
        if self.others and not self._alias.exists():
            self._keep(self.guid)

    def _keep(self, guid: UUID) -> None:
        with writing_errors(self._alias):
            home().mkdir(mode=0o700, parents=True, exist_ok=True)
            self._alias.parent.mkdir(mode=0o700, exist_ok=True)
            self._alias.write_text(str(guid), "ascii")

    def _login_at(self, places: str) -> str:
        user = f"{quote(self.user, safe='')}@" if self.user else ""
        return f"{self.backend.schemes[self.tls]}://{user}{places}"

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
            parts, hosts = _split(url)
            options = dict(parse_qsl(parts.query.replace("+", "%2B"), keep_blank_values=True))
            given = options.pop(option, "")
            webs = [urlsplit(each) for each in _BETWEEN_URLS.split(given) if given]
            has_password = any(each.password is not None for each in (parts, *webs))
            ports = [each.port for each in (*hosts, *webs)]
        except ValueError:
            raise malformed from None
        if has_password:
            raise InvalidAddress(
                "A URL cannot hold a password, since it would be shown and saved. "
                "Use QUEUESCOPE_PASSWORD or the system keyring."
            )
        user, path = unquote(parts.username or ""), unquote(parts.path[1:])
        if not all(each.hostname for each in hosts) or 0 in ports or parts.fragment:
            raise malformed
        if max(len(hosts), len(webs)) > _MOST_HOSTS:
            raise InvalidAddress(f"A URL names at most {_MOST_HOSTS} hosts.")
        if (backend.needs_user and not user) or (path and not has_path):
            raise malformed
        if not all(map(_is_web_url, webs)):
            raise InvalidAddress(f"Each {option} URL begins with http:// or https://.")
        authority, consent = options.pop("ca", ""), options.pop("unencrypted", None)
        if options or consent not in (None, "allow"):
            raise InvalidAddress(f"The URL's options are {option}=, ca= and unencrypted=allow.")
        tls = parts.scheme == backend.schemes[True]
        (host, port), *others = dict.fromkeys(
            (each.hostname or "", each.port or backend.ports[tls]) for each in hosts
        )
        return BrokerLocation(
            backend,
            user,
            host,
            port,
            tls,
            virtual_host=path or "/",
            web=",".join(each.geturl().rstrip("/") for each in webs),
            authority=authority,
            consented=bool(consent),
            others=tuple(others),
        )


def _split(url: str) -> tuple[SplitResult, list[SplitResult]]:
    """The parts of a URL as if it had only its first host, and each host with its port."""
    found = re.fullmatch(r"([^/]*//(?:[^/?#]*@)?)([^/?#]*)(.*)", url, re.DOTALL)
    if not found:
        raise ValueError
    hosts = found[2].split(",")
    return urlsplit(found[1] + hosts[0] + found[3]), [urlsplit(f"//{x.strip()}") for x in hosts]


def _is_web_url(parts: SplitResult) -> bool:
    host = parts.hostname or ""
    return parts.scheme in ("http", "https") and bool(host) and "," not in host


def _last_use(guid: UUID) -> float:
    with suppress(OSError):
        return trash_path(guid).stat().st_mtime
    return 0.0
