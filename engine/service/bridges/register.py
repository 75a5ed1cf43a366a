"""A node's bridges and how they fare, as any process can see and change them."""

import dataclasses
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from engine.api.node import Node
from engine.backends import is_broker, parse_url
from engine.service.bridges.model import BRIDGES, STATUSES, Bridge, BridgeState, End, Status
from engine.service.definitions.bookkeeping import read, write
from engine.service.definitions.supervisor import Entry, Register, ServiceState

_AT_REST = {
    ServiceState.MALFORMED: BridgeState.MALFORMED,
    ServiceState.OFF: BridgeState.PAUSED,
    ServiceState.UNAPPROVED: BridgeState.UNAPPROVED,
    ServiceState.ON: BridgeState.STOPPED,
}


@dataclass(frozen=True)
class Report(Entry[Bridge]):
    """A bridge's entry, together with its status."""

    status: Status = field(default_factory=Status)


class Bridges(Register[Bridge]):
    """A node's bridges, with their approvals and statuses."""

    def __init__(self, node: Node, home: Path) -> None:
        super().__init__(node, BRIDGES, home)

    def reports(self) -> tuple[Report, ...]:
        """Every bridge and how it fares. One that nobody runs shows why."""
        if not (entries := self.entries()):
            return ()
        statuses, runner = read(self.node, STATUSES), self.node.claimant(self.claim_name)
        reports = []
        for entry in entries:
            status = statuses.get(entry.name, Status())
            if not (runner and entry.state is ServiceState.ON):
                state = _AT_REST[entry.state]
                status = replace(status, state=state, backlog=None, retry_at=None)
            reports.append(Report(**vars(entry), status=status))
        return tuple(reports)

    def status(self, name: str) -> Status:
        """What was last written of a bridge, whether or not it still runs."""
        return read(self.node, STATUSES).get(name, Status())

    def write_status(self, name: str, status: Status) -> None:
        """Stores a bridge's status, unless the bridge has been removed."""
        if name in self.node.definitions(BRIDGES.name):  # a runner outlives its bridge by a moment
            write(self.node, STATUSES, name, status)

    def save(self, name: str, value: Bridge, replacing: str | None = None) -> None:
        carried = self.status(replacing).carried if replacing else 0
        super().save(name, value, replacing)
        if replacing:
            write(self.node, STATUSES, replacing, None)
        self.write_status(name, Status(carried=carried))

    def switch(self, seen: Entry[Bridge], on: bool) -> None:
        """Pauses or resumes a bridge. One that is stuck tries its message again."""
        if on and (status := self.status(seen.name)).state is BridgeState.STUCK:
            self.write_status(seen.name, replace(status, state=BridgeState.STARTING))
        super().switch(seen, on)

    def change_port(self, broker_name: str, port: int) -> None:
        """Has the bridges reach a broker at another port. That keeps approvals, but gives none."""

        def moved(end: End) -> End:
            if not (is_broker(end.node) and end.node_name == broker_name):
                return end
            return replace(end, node=str(dataclasses.replace(parse_url(end.node), port=port)))

        for entry in self.entries():
            if (old := entry.value) and old.uses(broker_name):
                new = replace(old, source=moved(old.source), target=moved(old.target))
                stored = BRIDGES.save(self.node, entry.name, new, entry.name)
                if entry.approved:
                    self.approve(stored)

    def remove(self, name: str) -> None:
        super().remove(name)
        write(self.node, STATUSES, name, None)
