"""A node's bridges and how they fare, as any process can see and change them."""

from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from engine.api.node import Node
from engine.service.bridges.model import BRIDGES, STATUSES, Bridge, State, Status
from engine.service.channels.keeping import keep, read
from engine.service.definitions.supervisor import Entry, Register, ServiceState

_AT_REST = {
    ServiceState.MALFORMED: State.MALFORMED,
    ServiceState.OFF: State.PAUSED,
    ServiceState.UNAPPROVED: State.UNAPPROVED,
    ServiceState.ON: State.STOPPED,
}


@dataclass(frozen=True)
class Report(Entry[Bridge]):
    status: Status = field(default_factory=Status)


class Bridges(Register[Bridge]):
    def __init__(self, node: Node, home: Path) -> None:
        super().__init__(node, BRIDGES, home)

    def reports(self) -> tuple[Report, ...]:
        if not (entries := self.entries()):
            return ()
        statuses, runner = read(self.node, STATUSES), self.node.claimant(self.duty)
        reports = []
        for entry in entries:
            status = statuses.get(entry.name, Status())
            if not (runner and entry.standing is ServiceState.ON):
                state = _AT_REST[entry.standing]
                status = replace(status, state=state, backlog=None, retry_at=None)
            reports.append(Report(**vars(entry), status=status))
        return tuple(reports)

    def status(self, name: str) -> Status:
        return read(self.node, STATUSES).get(name, Status())

    def note(self, name: str, status: Status) -> None:
        if name in self.node.definitions(BRIDGES.name):  # a runner outlives its bridge by a moment
            keep(self.node, STATUSES, name, status)

    def save(self, name: str, value: Bridge, replacing: str | None = None) -> None:
        carried = self.status(replacing).carried if replacing else 0
        super().save(name, value, replacing)
        if replacing:
            keep(self.node, STATUSES, replacing, None)
        self.note(name, Status(carried=carried))

    def switch(self, seen: Entry[Bridge], on: bool) -> None:
        """One that is stuck tries its message again."""
        if on and (status := self.status(seen.name)).state is State.STUCK:
            self.note(seen.name, replace(status, state=State.STARTING))
        super().switch(seen, on)

    def remove(self, name: str) -> None:
        super().remove(name)
        keep(self.node, STATUSES, name, None)
