"""The Network tab."""

from PySide6.QtWidgets import QWidget

from engine import Capability
from explorer.state.commands import Tab
from explorer.state.workspace import Workspace


def _page(workspace: Workspace) -> QWidget:
    from explorer.features.network.page import NetworkPage

    return NetworkPage(workspace)


TABS = (
    Tab("page.network", "Network", Capability.HOSTING, _page, "channels", "Net&work", "public"),
)
