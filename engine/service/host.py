"""Runs a node's services, for `serve`, the window and the `run` verbs alike.

A new kind of service is one more row in `KINDS`, and an event if it has something to report.
"""

from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from engine.api.node import Node
from engine.api.resource import Resource
from engine.model.capabilities import Capability
from engine.service.alerts import AlertWatch, Breach, Situation
from engine.service.bridges.model import Bridge
from engine.service.bridges.register import Report
from engine.service.bridges.supervisor import BridgeSupervisor
from engine.service.channels.supervisor import ChannelSupervisor
from engine.service.definitions.supervisor import ServiceList
from engine.service.poller import NodePoller
from engine.service.triggers.model import Firing, Trigger
from engine.service.triggers.supervisor import TriggerSupervisor


@dataclass(frozen=True)
class TriggersChanged:
    """The node's triggers, their approvals or who runs them have changed."""

    service_list: ServiceList[Trigger]


@dataclass(frozen=True)
class BridgesChanged:
    """The node's bridges, who runs them or how they fare have changed."""

    service_list: ServiceList[Bridge]
    reports: tuple[Report, ...]


@dataclass(frozen=True)
class AlertsChanged:
    """The node's alerts, or the queues for which they hold, have changed."""

    situation: Situation
    started: list[Breach]  # those that are worth a notification


ServiceEvent = Firing | TriggersChanged | BridgesChanged | AlertsChanged
ServiceListener = Callable[[ServiceEvent], object]


@dataclass(frozen=True)
class ServiceKind:
    """How to make the poller that runs one kind of service, and what the node must offer for it."""

    make: Callable[[Node, Path, ServiceListener], NodePoller]
    needs: Capability | None = None


def _triggers(node: Node, home: Path, report: ServiceListener) -> NodePoller:
    return TriggerSupervisor(node, home, lambda found: report(TriggersChanged(found)), report)


def _bridges(node: Node, home: Path, report: ServiceListener) -> NodePoller:
    return BridgeSupervisor(node, home, lambda *news: report(BridgesChanged(*news)))


def _alerts(node: Node, home: Path, report: ServiceListener) -> NodePoller:
    return AlertWatch(node, lambda *news: report(AlertsChanged(*news)))


def _channels(node: Node, home: Path, report: ServiceListener) -> NodePoller:
    return ChannelSupervisor(node, home)


KINDS = {
    "triggers": ServiceKind(_triggers, Capability.HOSTING),
    "bridges": ServiceKind(_bridges, Capability.HOSTING),
    "alerts": ServiceKind(_alerts),
    "channels": ServiceKind(_channels, Capability.HOSTING),
}


class ServiceHost(Resource):
    """Runs those `kinds` of service that the node can have, from now until `close`.

    `home` keeps this user's approvals. `report` gets every event, on any thread.
    """

    def __init__(
        self,
        node: Node,
        kinds: Iterable[str] = KINDS,
        *,
        home: Path,
        report: ServiceListener = lambda _: None,
    ) -> None:
        self._pollers = [
            kind.make(node, home, report)
            for kind in (KINDS[name] for name in kinds)
            if kind.needs is None or kind.needs in node.capabilities
        ]
        with ExitStack() as running:
            for poller in self._pollers:
                running.enter_context(poller).start()
            self._running = running.pop_all()

    def refresh(self) -> None:
        """Puts into force a change that the node knows nothing of, such as an approval."""
        for poller in self._pollers:
            poller.refresh()

    def close(self) -> None:
        self._running.close()
