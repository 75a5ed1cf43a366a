"""The Server tab."""

from PySide6.QtWidgets import QWidget

from engine import Capability
from explorer.state.commands import Tab
from explorer.state.workspace import Workspace


def _page(workspace: Workspace) -> QWidget:
    from explorer.features.server.page import ServerPage

    return ServerPage(workspace)


TABS = (Tab("page.server", "Server", Capability.HOSTING, _page, "stomp", "Ser&ver", "client"),)
