"""Keeps a node's bridges running, and tells how they fare."""

from collections.abc import Callable
from pathlib import Path

from engine.api.node import Node
from engine.service.bridges.model import Bridge
from engine.service.bridges.register import Bridges, Report
from engine.service.definitions.supervisor import ServiceList, Supervisor
from engine.service.worker import Worker

Changed = Callable[[ServiceList[Bridge], tuple[Report, ...]], object]


class BridgeSupervisor(Supervisor[Bridge]):
    """Runs the node's bridges from `start` until `close`. `changed` hears of them, whoever does."""

    def __init__(self, node: Node, home: Path, changed: Changed) -> None:
        self._bridges = bridges = Bridges(node, home)
        super().__init__(bridges, self._run_bridge, lambda _: None)
        self._reported = changed
        self._seen: object = None

    def look(self) -> float | None:
        due = super().look()
        assert self._service_list
        if (seen := (self._service_list, self._bridges.reports())) != self._seen:
            self._seen = seen
            self._reported(*seen)
        return due

    def _run_bridge(self, name: str, bridge: Bridge) -> Worker:
        from engine.service.bridges.running import RunningBridge  # which imports the brokers

        return RunningBridge(self._bridges, name, bridge)
