"""The URL of a broker."""

from dataclasses import dataclass
from enum import Enum
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

from engine.model.errors import InvalidAddress
from engine.network.dialling import is_loopback, place
from engine.network.remote.errors import ConsentNeeded


@dataclass(frozen=True)
class _Spelling:
    title: str
    schemes: tuple[str, str]  # without TLS and with it, as are the ports
    ports: tuple[int, int]
    option: str  # which names the URL of its HTTP interface
    web_ports: tuple[int, int]
    web_path: str


class Product(_Spelling, Enum):
    RABBITMQ = "RabbitMQ", ("amqp", "amqps"), (5672, 5671), "management", (15672, 15671), ""
    ACTIVEMQ = (
        *("ActiveMQ", ("activemq", "activemq+ssl"), (61613, 61612)),
        *("jolokia", (8161, 8162), "/api/jolokia"),
    )

    @staticmethod
    def of(url: str) -> "Product | None":
        scheme, separator, _ = url.lower().partition("://")
        return next((each for each in Product if separator and scheme in each.schemes), None)


@dataclass(frozen=True)
class BrokerLocation:
    product: Product
    user: str  # ActiveMQ may have no logins
    host: str
    port: int
    tls: bool
    virtual_host: str = "/"
    web: str = ""  # empty for the usual place on the same host
    authority: str = ""  # a file of certificates to trust in place of the system's
    consented: bool = False  # to going unencrypted

    def __str__(self) -> str:
        has_path = self.product is Product.RABBITMQ
        options = {
            self.product.option: self.web,
            "ca": self.authority,
            "unencrypted": "allow" * self.consented,
        }
        query = urlencode({k: v for k, v in options.items() if v}, safe=":/@", quote_via=quote)
        path = f"/{quote(self.virtual_host, safe='')}" * has_path
        return f"{self.account}{path}{'?' * bool(query)}{query}"

    @property
    def place(self) -> str:
        return place(self.host, self.port)

    @property
    def account(self) -> str:
        user = f"{quote(self.user, safe='')}@" * bool(self.user)
        return f"{self.product.schemes[self.tls]}://{user}{self.place}"

    @property
    def name(self) -> str:
        own_host = f" {self.virtual_host}" * (self.virtual_host != "/")
        return f"{self.product.title} {self.place}{own_host}"

    @property
    def web_url(self) -> str:
        usual = place(self.host, self.product.web_ports[self.tls])
        return self.web or f"http{'s' * self.tls}://{usual}{self.product.web_path}"

    @property
    def exposed(self) -> list[str]:
        """The places beyond this machine that would be spoken to unencrypted."""
        web = urlsplit(self.web_url)
        ways = (
            (self.tls, self.host, self.place),
            (web.scheme == "https", web.hostname or "", web.netloc.rpartition("@")[2]),
        )
        return [name for is_safe, host, name in ways if not (is_safe or is_loopback(host))]

    def check_consent(self) -> None:
        if self.exposed and not self.consented:
            raise ConsentNeeded(
                f"The password and the messages would go to {' and '.join(self.exposed)} "
                f"unencrypted. Use {self.product.schemes[True]}:// and https://, or add "
                "unencrypted=allow to the URL's options."
            )

    @staticmethod
    def parse(url: str) -> "BrokerLocation":
        """No error repeats any of the text, which may hold a password."""
        product = Product.of(url)
        if product is None:
            raise InvalidAddress("A broker's URL begins with amqp:// or activemq://.")
        is_rabbit = product is Product.RABBITMQ
        form = f"{product.schemes[0]}://USER@HOST:PORT{'/VHOST' * is_rabbit}?{product.option}=URL"
        malformed = InvalidAddress(f"The URL of {product.title} is {form}.")
        try:
            url.encode()
            parts = urlsplit(url)
            options = dict(parse_qsl(parts.query.replace("+", "%2B"), keep_blank_values=True))
            web = urlsplit(options.pop(product.option, ""))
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
        if not parts.hostname or 0 in ports or parts.fragment or (not user if is_rabbit else path):
            raise malformed
        if web.geturl() and not (web.scheme in ("http", "https") and web.hostname):
            raise InvalidAddress(f"The {product.option} URL begins with http:// or https://.")
        authority, consent = options.pop("ca", ""), options.pop("unencrypted", None)
        if options or consent not in (None, "allow"):
            raise InvalidAddress(
                f"The URL's options are {product.option}=, ca= and unencrypted=allow."
            )
        tls = parts.scheme == product.schemes[True]
        return BrokerLocation(
            *(product, user, parts.hostname, port or product.ports[tls], tls),
            *(path or "/", web.geturl().rstrip("/"), authority, bool(consent)),
        )
