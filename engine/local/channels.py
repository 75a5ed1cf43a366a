"""Store-and-forward on a local node."""

from collections.abc import Callable, Sequence

from engine.api.channels import Batch, Channels, Numbers
from engine.local.jobs import accepting, forwarding
from engine.local.runtime.database import Database


class LocalChannels(Channels):
    def __init__(self, database: Database) -> None:
        self._database = database

    def take(self, neighbour: str, name: str, nodes: Sequence[str]) -> Batch | None:
        if not self._database.read(forwarding.has_work, neighbour, nodes):
            return None
        return self._database.write(forwarding.take, neighbour, name, nodes, sync=True)

    def settle(self, neighbour: str, number: int) -> None:
        self._database.write(forwarding.settle, neighbour, number, sync=True)

    def accept(self, neighbour: str, batch: Batch, may_send: Callable[[str], bool]) -> None:
        self._database.write(accepting.accept, neighbour, batch, may_send, sync=True)

    def in_doubt(self, neighbour: str) -> dict[str, int]:
        return self._database.read(forwarding.in_doubt, neighbour)

    def abandon(self, neighbour: str) -> int:
        return self._database.write(forwarding.abandon, neighbour, sync=True)

    def numbers(self, neighbour: str) -> Numbers | None:
        return self._database.read(forwarding.numbers, neighbour)

    def doubt(self) -> None:
        self._database.write(forwarding.doubt, self._database.found_arrivals, sync=True)

    def mark(self) -> int:
        return self._database.read(lambda session: session.last_arrival)

    def has_left(self, node: str, mark: int) -> bool:
        return self._database.read(forwarding.has_left, node, mark)
