"""Keeps a node's triggers running."""

from collections.abc import Callable
from pathlib import Path

from engine.api.node import Node
from engine.service.definitions.supervisor import Register, ServiceList, Supervisor
from engine.service.triggers.model import TRIGGERS, Firing, Trigger
from engine.service.worker import Worker


class TriggerSupervisor(Supervisor[Trigger]):
    """Runs the node's triggers from `start` until `close`. `fired` is called on any thread."""

    def __init__(
        self,
        node: Node,
        home: Path,
        changed: Callable[[ServiceList[Trigger]], object],
        fired: Callable[[Firing], object],
    ) -> None:
        super().__init__(Register(node, TRIGGERS, home), self._run_trigger, changed)
        self._fired = fired

    def _run_trigger(self, name: str, trigger: Trigger) -> Worker:
        from engine.service.triggers.running import RunningTrigger  # most nodes have none

        return RunningTrigger(self.node, name, trigger, self._fired)
