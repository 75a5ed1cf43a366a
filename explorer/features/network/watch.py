"""Keeps a survey of one open node's network."""

from collections.abc import Callable

from PySide6.QtCore import QObject, Signal

from engine import Capability
from engine.service.channels.links import Links
from engine.service.channels.survey import ChannelState, Survey, survey
from engine.service.poller import NodePoller
from engine.service.worker import RETRY_SECONDS
from explorer.home import home
from explorer.state.nodes import OpenNodes
from explorer.state.open_node import OpenNode


class _SurveyPoller(NodePoller):
    def __init__(self, links: Links, changed: Callable[[Survey], object]) -> None:
        super().__init__(links.node)
        self._links = links
        self._changed = changed
        self._last: Survey | None = None

    def look(self) -> float | None:
        if (found := survey(self._links)) != self._last:
            self._last = found
            self._changed(found)
        # Another process may grant an approval, and the node would not hear of it.
        awaits = any(each.state is ChannelState.UNAPPROVED for each in found.channels)
        return RETRY_SECONDS if awaits else None


class NetworkWatch(QObject):
    """Keeps `survey` current for one node, and emits `changed`.

    It starts and stops among the node's changes, which end before the node closes.
    """

    changed = Signal()

    def __init__(self, open_node: OpenNode) -> None:
        super().__init__(open_node)
        self.open_node = open_node
        self.links = Links(open_node.node, home())
        self.survey = Survey(open_node.name)
        self._poller = _SurveyPoller(
            self.links, lambda s: open_node.changes.post(None, self._take, s)
        )
        open_node.changes.run(self._poller.start)
        open_node.closing.connect(self._close)

    def refresh(self) -> None:
        """Puts an approval into force. Call it on a worker."""
        self._poller.refresh()
        self.open_node.services.host.refresh()

    def _close(self) -> None:
        self.open_node.changes.run(self._poller.close)

    def _take(self, found: Survey) -> None:
        self.survey = found
        self.changed.emit()


def watch_networks(nodes: OpenNodes) -> None:
    """Gives each node with a file a `NetworkWatch`, which the page finds among its children."""

    def adopt(open_node: OpenNode) -> None:
        if open_node.can(Capability.HOSTING):
            NetworkWatch(open_node)

    nodes.for_each_open_node(adopt)
