"""For URLs that name the broker's STOMP port, as they had to before QueueScope spoke OpenWire."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from urllib.parse import urlsplit

from engine.brokers.activemq.connection import SpeaksStomp
from engine.brokers.activemq.jolokia import Jolokia
from engine.brokers.location import BrokerLocation, trash_path
from engine.model.errors import ConnectionRefused, MessagingError
from engine.network.remote.errors import WrongPort

# Each has the plain form first, and then the one with TLS.
_USUAL_STOMP_PORTS = (61613, 61612)
_OPENWIRE = ({"tcp", "nio", "auto", "auto+nio"}, {"ssl", "nio+ssl", "auto+ssl", "auto+nio+ssl"})
_STOMP = ({"stomp", "stomp+nio"}, {"stomp+ssl", "stomp+nio+ssl"})


@contextmanager
def naming_the_right_one(where: BrokerLocation, jolokia: Jolokia) -> Iterator[None]:
    """Raises `WrongPort` if logging in fails because the port is, or was, STOMP's."""
    try:
        yield
    except (SpeaksStomp, ConnectionRefused) as error:
        if where.others:  # no such URL is from those days
            raise
        is_stomp, ports = isinstance(error, SpeaksStomp), []
        if is_stomp or where.port in _USUAL_STOMP_PORTS:
            with suppress(MessagingError):
                jolokia.bind("")
                ports = _ports(jolokia.of_broker("TransportConnectors"), _OPENWIRE[where.tls])
        if not is_stomp and (not ports or where.port in ports):
            raise
        right = replace(where, port=ports[0] if ports else where.backend.ports[where.tls])
        wrong = WrongPort(
            f"{where.place} is for STOMP, and QueueScope speaks OpenWire to ActiveMQ. Use the "
            f"broker's OpenWire port, which is {'' if ports else 'usually '}{right.port}."
        )
        wrong.url = str(right)
        raise wrong from None


def adopt_old_trash(where: BrokerLocation, jolokia: Jolokia) -> None:
    """Has the broker keep the Trash that it had under its STOMP port, if there is one."""
    connectors = jolokia.of_broker("TransportConnectors")
    if where.others or where.port not in _ports(connectors, _OPENWIRE[where.tls]):
        return  # the port is forwarded, so the broker's other ports may be another's here
    old = _ports(connectors, _STOMP[where.tls]) + _ports(connectors, _STOMP[not where.tls])
    if not old and where.port == where.backend.ports[where.tls]:
        old = [_USUAL_STOMP_PORTS[where.tls]]
    for port in old:
        if trash_path((former := replace(where, port=port)).guid).exists():
            where.follow(former)
            return


def _ports(connectors: object, schemes: set[str]) -> list[int]:
    found = []
    for url in connectors.values() if isinstance(connectors, dict) else ():
        with suppress(ValueError):
            parts = urlsplit(str(url))
            if parts.scheme in schemes and parts.port:
                found.append(parts.port)
    return found
