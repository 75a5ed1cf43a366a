"""Runs a node's links: dials its neighbours, and keeps the routes current."""

from pathlib import Path
from typing import TYPE_CHECKING

from engine.api.node import Node
from engine.model.address import fold
from engine.service.channels import network_state
from engine.service.channels.links import Links
from engine.service.channels.model import Link
from engine.service.definitions.supervisor import Supervisor

if TYPE_CHECKING:
    from engine.service.channels.dialler import Dialler


class ChannelSupervisor(Supervisor[Link]):
    """Calls a node's neighbours, and keeps its routes current. Only one process calls at a time."""

    def __init__(self, node: Node, home: Path) -> None:
        self._links = Links(node, home)
        super().__init__(self._links, self._add, lambda _: None)
        self._diallers: list[Dialler] = []

    def look(self) -> float | None:
        dues = [super().look()]
        self._diallers = [each for each in self._diallers if not each.stopping.is_set()]
        dues += [each.call_if_due() for each in self._diallers]
        if not self.node.read_only and any(each.approved for each in self._links.entries()):
            known = network_state.update(self.node)
            current = network_state.own_advert(self.node, known.routes, self.node.describe())
            if known.adverts[fold(self.node.name)].edges != current.edges:
                dues.append(network_state.BACKLOG_SECONDS)
        return min((due for due in dues if due is not None), default=None)

    def _add(self, _: str, link: Link) -> "Dialler":
        from engine.service.channels.dialler import Dialler  # most nodes have no links

        self._diallers.append(Dialler(self._links, link, self.refresh))
        return self._diallers[-1]
