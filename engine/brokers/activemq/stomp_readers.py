"""Where STOMP consumers read, since the broker refuses their ACK for a message with a kept id."""

import re
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from msgspec import DecodeError, json

from engine.brokers.activemq import names
from engine.brokers.activemq.jolokia import Jolokia
from engine.brokers.activemq.topics import ADVISORIES
from engine.files import draft_beside
from engine.model.errors import MessagingError
from engine.protocols.openwire import commands as wire

REMEMBERED_DAYS = 30
_LOOK_SECONDS = 5.0
_LISTS = ("QueueSubscribers", "TopicSubscribers", "DurableTopicSubscribers")
_IS_SESSIONLESS = re.compile(r"consumerId=[^,]*_-1_\d+(,|$)").search  # as STOMP's consumers are
_ONLY_OPENWIRE = ("tcp", "ssl", "nio", "nio+ssl", "vm")
_IS_WILD = re.compile(r">|&ast;").search


class StompReaders:
    """Notes in a file on which day each destination last had one, as it may be down for a while."""

    def __init__(self, jolokia: Jolokia, path: Path) -> None:
        self._jolokia, self._path = jolokia, path
        self._looked_at = -_LOOK_SECONDS

    def look(self) -> None:
        """Notes those that are subscribed, unless that has just been done."""
        if time.monotonic() - self._looked_at >= _LOOK_SECONDS:
            self._subscribed()

    def may_read(self, targets: Iterable[wire.Destination]) -> bool:
        """Whether one is subscribed to anything now, or lately was to one of these."""
        if self._subscribed():
            return True
        # An MBean's name has _ for the commas of a list of destinations.
        wanted = [f"_{names.in_mbean(each.name or '')}_" for each in targets]
        return any(_IS_WILD(x) or any(y in f"_{x}_" for y in wanted) for x in self._remembered())

    def _subscribed(self) -> set[str]:
        self._looked_at = time.monotonic()
        lists = (self._jolokia.of_broker(*_LISTS) or {}).values()
        mbeans = (x["objectName"] for each in lists if isinstance(each, list) for x in each)
        consumers = map(_keys, filter(_IS_SESSIONLESS, mbeans))
        likely = [x for x in consumers if not x["destinationName"].startswith(ADVISORIES)]
        others = self._openwire_clients() if likely else set()
        if found := {each["destinationName"] for each in likely if each["clientId"] not in others}:
            self._remember(found)
        return found

    def _openwire_clients(self) -> set[str]:
        """Those that cannot speak STOMP. An application server's consumers lack sessions too."""
        urls = self._jolokia.of_broker("TransportConnectors") or {}
        plain = {name for name, url in urls.items() if url.partition(":")[0] in _ONLY_OPENWIRE}
        connections = map(_keys, self._jolokia.read("connectionViewType=clientId,*", "Slow") or {})
        return {each["connectionName"] for each in connections if each["connectorName"] in plain}

    def _remembered(self) -> dict[str, int]:
        try:
            days = json.decode(self._path.read_bytes(), type=dict[str, int])
        except (OSError, DecodeError):
            return {}
        return {name: day for name, day in days.items() if _today() - day <= REMEMBERED_DAYS}

    def _remember(self, found: set[str]) -> None:
        before = self._remembered()
        if (days := before | dict.fromkeys(found, _today())) == before:
            return
        with suppress(OSError, MessagingError):  # a full disk must not stop a listing
            self._path.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._path.parent.mkdir(mode=0o700, exist_ok=True)
            with draft_beside(self._path) as draft:
                draft.write_bytes(json.encode(days))
                draft.replace(self._path)


def _keys(mbean: str) -> dict[str, str]:
    return dict(re.findall(r"(\w+)=([^,]*)", mbean))


def _today() -> int:
    return int(time.time() // 86400)
