"""The URL of a remote node."""

import re
from dataclasses import dataclass
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from engine.api.backend import DEFAULT_PORT, SERVED_SCHEME
from engine.model.errors import InvalidAddress
from engine.network.dialling import is_loopback, place

_FORM = f"{SERVED_SCHEME}://USER@HOST:PORT"


@dataclass(frozen=True)
class Location:
    """Where a served node is, and as which user to log in."""

    user: str
    host: str
    port: int = DEFAULT_PORT
    tls: bool = False  # asked for, where it could be done without
    fingerprint: str = ""  # of the certificate to expect, whichever is pinned

    def __str__(self) -> str:
        """The URL without the fingerprint, since the first connection pins that."""
        query = "?tls=1" if self.is_encrypted and is_loopback(self.host) else ""
        return f"{SERVED_SCHEME}://{self.account}{query}"

    @property
    def url(self) -> str:
        """The URL with all its options."""
        query = f"fingerprint={quote(self.fingerprint)}&tls={self.tls:d}"
        return f"{SERVED_SCHEME}://{self.account}?{query}"

    @property
    def place(self) -> str:
        """The host and the port."""
        return place(self.host, self.port)

    @property
    def name(self) -> str:
        """What to call the node until it has told its own name."""
        return self.place

    @property
    def account(self) -> str:
        """The user and the place, under which the keyring has the password."""
        return f"{quote(self.user, safe='')}@{self.place}"

    @property
    def is_encrypted(self) -> bool:
        """Whether the connection uses TLS, as it always does beyond this machine."""
        return self.tls or bool(self.fingerprint) or not is_loopback(self.host)

    @staticmethod
    def parse(url: str) -> "Location":
        """Reads a URL. No error repeats any of its text, which may hold a password."""
        if ":" in url.partition("://")[2].rpartition("@")[0]:
            raise InvalidAddress(
                "A URL cannot hold a password, since it would be shown and saved. "
                "Use QUEUESCOPE_PASSWORD or the system keyring."
            )
        try:
            parts = urlsplit(url)
            user, host, port = unquote(parts.username or ""), parts.hostname, parts.port
            url.encode()
        except ValueError:
            raise InvalidAddress(f"A remote node's URL is {_FORM}.") from None
        if not (user and host) or port == 0 or parts.path.strip("/") or parts.fragment:
            raise InvalidAddress(f"A remote node's URL is {_FORM}.")
        options = dict(parse_qsl(parts.query, keep_blank_values=True))
        tls = options.pop("tls", "0")
        fingerprint = re.sub(r"[:\s]", "", options.pop("fingerprint", "")).lower()
        if options or tls not in ("0", "1"):
            raise InvalidAddress("A remote node's URL takes only ?fingerprint= and ?tls=1.")
        if not re.fullmatch(r"([0-9a-f]{64})?", fingerprint):
            raise InvalidAddress("A fingerprint is the 64 hex digits of a SHA-256 hash.")
        return Location(user, host, port or DEFAULT_PORT, tls == "1", fingerprint)
